//! Scrubbing: reading every live record, so that all damage is found and set aside.

use crate::contents::Contents;
use crate::format::Extent;
use crate::{Error, Result, Step};

/// How often progress is reported.
pub(crate) const MEMORIES_PER_REPORT: usize = 1024;

/// Is told the name of the work and the share done, and stops it by returning an error.
type Report<'a> = &'a dyn Fn(&str, f32) -> Result<()>;

/// Reads every record, which sets the damaged ones aside, and returns what is wrong with them.
pub(crate) fn find_damage(contents: &Contents, report: Report<'_>) -> Result<Vec<Error>> {
    let mut faults = Vec::new();
    read_records(contents, report, &mut |error| {
        if !matches!(error, Error::Damaged { .. }) {
            return Err(error);
        }
        faults.push(error);
        Ok(())
    })?;
    Ok(faults)
}

/// Reads each record in the files that are open, and returns how many memories were whole.
pub(crate) fn read_records(
    contents: &Contents,
    report: Report<'_>,
    on_error: &mut dyn FnMut(Error) -> Result<()>,
) -> Result<usize> {
    let (catalog, mut sound) = (&contents.catalog, 0);
    let is_open = |extent: Extent| contents.files.contains_key(&extent.file);
    let rows = catalog.memories().filter(|(_, row)| is_open(row.extent));
    let ids: Vec<_> = rows.map(|(id, _)| id).collect();
    for (done, memory) in contents.memories(ids.iter().copied()).enumerate() {
        if done % MEMORIES_PER_REPORT == 0 {
            report("checking memories", done as f32 / catalog.rows.len() as f32)?;
        }
        match memory {
            Ok(_) => sound += 1,
            Err(error) => on_error(error)?,
        }
    }
    let mut step = [Step::default()];
    for (number, _) in catalog.steps.iter().filter(|(_, step)| is_open(step.extent)) {
        contents.read_steps(number, &mut step).or_else(&mut *on_error)?;
    }
    for (name, versions) in catalog.states.iter() {
        for (age, _) in versions.iter().enumerate().filter(|(_, extent)| is_open(**extent)) {
            contents.state(name, age).map(drop).or_else(&mut *on_error)?;
        }
    }
    Ok(sound)
}
