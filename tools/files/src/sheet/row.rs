//! How the cells of a row describe a memory.

use anyhow::{Context, Result, bail, ensure};
use dormouse::{Fields, Kind, Memory, Orientation, Place, Time};

use super::field::{Field, declaration};
use super::text::{is_missing, read_list, unguarded, yes_or_no};
use super::{Role, Spelling, TimeForm};

#[derive(Clone)]
pub struct Column {
    /// As in the header, or else its number.
    pub name: String,
    pub role: Role,
    /// A column of tags may be a field as well.
    pub field: Option<Field>,
}

impl Column {
    /// Whether its cells are taken as they are written.
    pub fn is_text(&self) -> bool {
        let declared = || declaration(&self.name).map(|(_, kind)| kind);
        let kind = || self.field.as_ref().map(|field| field.kind).or_else(declared);
        self.role.is_text()
            || self.role == Role::Field && matches!(kind(), Some(Kind::Text | Kind::Texts))
    }

    /// Whether the cell stands for no value here, as `NaN` does among numbers.
    pub fn is_gap(&self, cell: &str) -> bool {
        !self.is_text() && is_missing(cell)
    }
}

#[derive(Clone)]
pub struct RowFormat {
    pub columns: Vec<Column>,
    pub spelling: Spelling,
    pub time_form: TimeForm,
}

impl RowFormat {
    /// Gives the memory all but its vector. An empty cell changes nothing.
    pub fn fill(&self, cells: &[&str], memory: &mut Memory) -> Result<()> {
        let (spelling, width) = (&self.spelling, self.columns.len());
        if cells.iter().skip(width).any(|cell| !cell.is_empty()) {
            bail!(
                "it has {} cells under a header of {width}; quote a cell that holds the separator",
                cells.len()
            );
        }
        let (mut x, mut y, mut z, mut tags, mut notes) = (None, None, None, Vec::new(), Vec::new());
        let (mut quaternion, mut yaw, mut fields) = ([None; 4], None, Fields::default());
        for (&cell, Column { name, role, field }) in cells.iter().zip(&self.columns) {
            let mut read = || {
                match role {
                    _ if cell.is_empty() => {}
                    Role::Vector | Role::Clock | Role::Field | Role::Ignore => {}
                    Role::Time => memory.time = Some(self.time(cell, cells)?),
                    Role::X => x = Some(spelling.number(cell)?),
                    Role::Y => y = Some(spelling.number(cell)?),
                    Role::Z => z = Some(spelling.number(cell)?),
                    Role::Qx => quaternion[0] = Some(spelling.number(cell)?),
                    Role::Qy => quaternion[1] = Some(spelling.number(cell)?),
                    Role::Qz => quaternion[2] = Some(spelling.number(cell)?),
                    Role::Qw => quaternion[3] = Some(spelling.number(cell)?),
                    Role::Yaw => yaw = Some(spelling.number(cell)?),
                    Role::Frame => memory.frame = Some(unguarded(cell).into()),
                    Role::Episode => memory.episode = Some(self.episode(cell)?),
                    Role::Key => memory.key = Some(unguarded(cell).into()),
                    Role::Tags => add_tags(name, unguarded(cell), &mut tags),
                    Role::Note => notes.push((name, unguarded(cell))),
                    Role::Source => memory.source = Some(unguarded(cell).into()),
                    Role::Score => memory.score = Some(spelling.number(cell)?),
                    Role::Pinned => memory.pinned = Some(yes_or_no(cell)?),
                }
                if let Some(field) = field
                    && let Some(value) = field.read(cell, spelling)?
                {
                    let is_first = fields.insert(&field.name, value).is_none();
                    ensure!(is_first, "field {:?} has two values", field.name);
                }
                anyhow::Ok(())
            };
            read().with_context(|| format!("column {name:?}"))?;
        }
        match (x, y, z) {
            (Some(x), Some(y), z) => memory.place = Some(Place { x, y, z }),
            (None, None, None) => {}
            _ => bail!("a place needs both x and y"),
        }
        memory.orientation = orientation(quaternion, yaw)?.or(memory.orientation);
        for (name, value) in fields {
            memory.fields.insert(name, value);
        }
        if !tags.is_empty() {
            memory.tags = Some(tags);
        }
        match notes[..] {
            [] => {}
            [(_, note)] => memory.note = Some(note.into()),
            _ => {
                let lines = notes.iter().map(|(name, note)| format!("{name}: {note}"));
                memory.note = Some(lines.collect::<Vec<_>>().join("\n"));
            }
        }
        Ok(())
    }

    /// As [`Self::fill`], for a row in which `NaN` and the like stand for empty cells.
    pub fn fill_from<'a>(
        &self,
        cells: impl Iterator<Item = &'a str>,
        memory: &mut Memory,
    ) -> Result<()> {
        let mut cells: Vec<_> = cells.collect();
        for (cell, column) in cells.iter_mut().zip(&self.columns) {
            if column.is_gap(cell) {
                *cell = "";
            }
        }
        self.fill(&cells, memory)
    }

    fn episode(&self, cell: &str) -> Result<u64> {
        let episode = cell.parse().ok().or_else(|| self.spelling.integer(cell)?.try_into().ok());
        episode.with_context(|| format!("{cell:?} is not a whole number from 0 up"))
    }

    fn time(&self, cell: &str, cells: &[&str]) -> Result<Time> {
        let clock = self.columns.iter().position(|column| column.role == Role::Clock);
        let rest = clock.and_then(|at| cells.get(at)).filter(|cell| !cell.is_empty());
        self.time_form.read(cell, rest.copied(), &self.spelling)
    }
}

fn add_tags(column: &str, cell: &str, tags: &mut Vec<String>) {
    // Alone, such a word would say nothing.
    let flags = ["true", "false", "yes", "no"];
    if let Some(flag) = flags.iter().find(|flag| flag.eq_ignore_ascii_case(cell))
        && !matches!(&*column.to_lowercase(), "tags" | "tag" | "label")
    {
        return tags.push(format!("{}={flag}", column.to_lowercase()));
    }
    tags.extend(read_list(cell));
}

/// A quaternion goes before a heading. One of zeros is how ROS writes that there is none.
fn orientation(quaternion: [Option<f64>; 4], yaw: Option<f64>) -> Result<Option<Orientation>> {
    let given = quaternion.iter().flatten().count();
    ensure!(given == 0 || given == 4, "an orientation needs all of qx, qy, qz and qw");
    let quaternion = quaternion.map(Option::unwrap_or_default);
    if quaternion == [0.0; 4] {
        return Ok(yaw.map(Orientation::from_yaw).transpose()?);
    }
    Ok(Some(Orientation::new(quaternion)?))
}
