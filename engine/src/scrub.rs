//! Scrubbing: reading every live record, so that all damage is found and set aside.

use crate::contents::Contents;
use crate::format::Extent;
use crate::index::share;
use crate::lock::Mutex;
use crate::{Builder, Error, Result, Step};

/// How often progress is reported.
pub(crate) const MEMORIES_PER_REPORT: usize = 1024;
/// A thread is worth starting for so many bytes.
const BYTES_PER_THREAD: u64 = 16 << 20;

/// One check among many, which is given its number, and adds the faults that it finds to the list.
type Check<'a> = &'a (dyn Fn(usize, &mut Vec<Error>) + Sync);

/// Runs `count` checks that read about so many `bytes` in all, on the threads that the options
/// allow. The faults come in the order of the checks.
pub(crate) fn run_checks(
    options: &Builder,
    work: &str,
    (count, bytes): (usize, u64),
    check: Check<'_>,
) -> Result<Vec<Error>> {
    let threads = options.thread_count().min(1 + (bytes / BYTES_PER_THREAD) as usize).max(1);
    let (caller, found) = (std::thread::current().id(), Mutex::new(Vec::new()));
    found.lock().resize_with(count, Vec::new);
    share(&mut vec![(); threads], 0..count, |(), number| {
        if std::thread::current().id() == caller {
            options.report(work, number as f32 / count as f32)?;
        }
        let mut faults = Vec::new();
        check(number, &mut faults);
        found.lock()[number] = faults;
        Ok(())
    })?;
    Ok(found.lock().drain(..).flatten().collect())
}

/// Reads every record, which sets the damaged ones aside, and returns what is wrong with them.
pub(crate) fn find_damage(contents: &Contents, options: &Builder) -> Result<Vec<Error>> {
    let (_, mut faults) = read_records(contents, options)?;
    match faults.iter().position(|fault| !matches!(fault, Error::Damaged { .. })) {
        Some(other) => Err(faults.swap_remove(other)),
        None => Ok(faults),
    }
}

/// Reads each record in the files that are open. Returns how many memories were whole, and the
/// errors of the reads that failed.
pub(crate) fn read_records(contents: &Contents, options: &Builder) -> Result<(usize, Vec<Error>)> {
    let catalog = &contents.catalog;
    let is_open = |extent: Extent| contents.files.contains_key(&extent.file);
    let rows = catalog.memories().filter(|(_, row)| is_open(row.extent));
    let ids: Vec<_> = rows.map(|(id, _)| id).collect();
    let batches: Vec<_> = ids.chunks(MEMORIES_PER_REPORT).collect();
    let size = (batches.len(), catalog.live_bytes());
    let mut faults = run_checks(options, "checking memories", size, &|number, faults| {
        faults.extend(contents.memories(batches[number].iter().copied()).filter_map(Result::err));
    })?;
    let sound = ids.len() - faults.len();

    let mut step = [Step::default()];
    for (number, _) in catalog.steps.iter().filter(|(_, step)| is_open(step.extent)) {
        faults.extend(contents.read_steps(number, &mut step).err());
    }
    for (name, versions) in catalog.states.iter() {
        for (age, _) in versions.iter().enumerate().filter(|(_, extent)| is_open(**extent)) {
            faults.extend(contents.state(name, age).err());
        }
    }
    Ok((sound, faults))
}
