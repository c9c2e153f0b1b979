//! How the cells of a row describe a memory.

use dormouse::{Fields, Memory, Orientation, Place};

use super::cell::{read_list, unguarded, yes_or_no};
use super::{Column, Locale, Role, Table};
use crate::Result;
use crate::error::{Context, bail, require};

impl Table {
    /// Gives the memory all that a row holds but its vector. A gap changes nothing.
    pub fn fill(&self, cells: &[&str], memory: &mut Memory) -> Result<()> {
        let width = self.columns.len();
        require!(
            cells.iter().skip(width).all(|cell| cell.is_empty()),
            "it has {} cells under a header of {width}; put quotes around a cell that holds the \
             separator",
            cells.len()
        );
        let mut parts = Parts::default();
        for (cell, column) in cells.iter().zip(&self.columns) {
            if column.is_read() && !column.is_gap(cell) {
                parts
                    .read(cell, column, &self.locale, memory)
                    .with_context(|| format!("column {:?}", column.name))?;
            }
        }
        if let Some((name, cell)) = parts.time {
            let time = self.time_format.read(cell, parts.clock, &self.locale);
            memory.time = Some(time.with_context(|| format!("column {name:?}"))?);
        }
        parts.apply(memory)
    }
}

/// The parts of a memory that several columns make together.
#[derive(Default)]
struct Parts<'a> {
    /// The time and each note come with the name of their column.
    time: Option<(&'a str, &'a str)>,
    notes: Vec<(&'a str, &'a str)>,
    clock: Option<&'a str>,
    place: [Option<f64>; 3],
    quaternion: [Option<f64>; 4],
    yaw: Option<f64>,
    tags: Vec<String>,
    fields: Fields,
}

impl<'a> Parts<'a> {
    fn read(
        &mut self,
        cell: &'a str,
        column: &'a Column,
        locale: &Locale,
        memory: &mut Memory,
    ) -> Result<()> {
        let number = || locale.number(cell).map(Some);
        match column.role {
            Role::Vector | Role::Field | Role::Ignore => {}
            Role::Time => self.time = Some((&column.name, cell)),
            Role::Clock => self.clock = Some(cell),
            Role::X => self.place[0] = number()?,
            Role::Y => self.place[1] = number()?,
            Role::Z => self.place[2] = number()?,
            Role::Qx => self.quaternion[0] = number()?,
            Role::Qy => self.quaternion[1] = number()?,
            Role::Qz => self.quaternion[2] = number()?,
            Role::Qw => self.quaternion[3] = number()?,
            Role::Yaw => self.yaw = number()?,
            Role::Tags => add_tags(&column.name, unguarded(cell), &mut self.tags),
            Role::Note => self.notes.push((&column.name, unguarded(cell))),
            Role::Frame => memory.frame = Some(unguarded(cell).into()),
            Role::Episode => memory.episode = Some(episode(cell, locale)?),
            Role::Key => memory.key = Some(unguarded(cell).into()),
            Role::Source => memory.source = Some(unguarded(cell).into()),
            Role::Score => memory.score = number()?,
            Role::Pinned => memory.pinned = Some(yes_or_no(cell)?),
        }
        if let Some(field) = &column.field
            && let Some(value) = field.read(cell, locale)?
        {
            let is_first = self.fields.insert(&field.name, value).is_none();
            require!(is_first, "field {:?} has two values", field.name);
        }
        Ok(())
    }

    fn apply(self, memory: &mut Memory) -> Result<()> {
        match self.place {
            [Some(x), Some(y), z] => memory.place = Some(Place { x, y, z }),
            [None, None, None] => {}
            _ => bail!("a place needs both x and y"),
        }
        memory.orientation = orientation(self.quaternion, self.yaw)?.or(memory.orientation);
        for (name, value) in self.fields {
            memory.fields.insert(name, value);
        }
        if !self.tags.is_empty() {
            memory.tags = Some(self.tags);
        }
        match self.notes[..] {
            [] => {}
            [(_, note)] => memory.note = Some(note.into()),
            _ => {
                let lines = self.notes.iter().map(|(name, note)| format!("{name}: {note}"));
                memory.note = Some(lines.collect::<Vec<_>>().join("\n"));
            }
        }
        Ok(())
    }
}

fn episode(cell: &str, locale: &Locale) -> Result<u64> {
    let episode = cell.parse().ok().or_else(|| locale.integer(cell)?.try_into().ok());
    episode.with_context(|| format!("{cell:?} is not a whole number from 0 up"))
}

fn add_tags(column: &str, cell: &str, tags: &mut Vec<String>) {
    // The tag `true` would say nothing, so it becomes `open=true`, with the name of its column.
    let flags = ["true", "false", "yes", "no"];
    if let Some(flag) = flags.iter().find(|flag| flag.eq_ignore_ascii_case(cell))
        && !matches!(&*column.to_lowercase(), "tags" | "tag" | "label")
    {
        return tags.push(format!("{}={flag}", column.to_lowercase()));
    }
    tags.extend(read_list(cell));
}

/// A quaternion is preferred to a heading. A quaternion of zeros is how ROS says that it has none.
fn orientation(quaternion: [Option<f64>; 4], yaw: Option<f64>) -> Result<Option<Orientation>> {
    let given = quaternion.iter().flatten().count();
    require!(given == 0 || given == 4, "an orientation needs all of qx, qy, qz and qw");
    let quaternion = quaternion.map(Option::unwrap_or_default);
    if quaternion == [0.0; 4] {
        return Ok(yaw.map(Orientation::from_yaw).transpose()?);
    }
    Ok(Some(Orientation::new(quaternion)?))
}
