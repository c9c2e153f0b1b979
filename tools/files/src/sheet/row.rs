//! How the cells of a row describe a memory.

use dormouse::{Fields, Kind, Memory, Orientation, Place, Time};

use super::cell::{is_missing, read_list, unguarded, yes_or_no};
use super::field::{Field, declaration};
use super::{Locale, Role, TimeFormat};
use crate::Result;
use crate::error::{Context, bail, require};

/// A full turn, rounded up. Headings beyond it may be in degrees.
pub const YAW_MAX: f64 = 6.3;

#[derive(Clone)]
pub struct Column {
    /// Its name in the header, or else its number.
    pub name: String,
    pub role: Role,
    /// The field that its cells go to. A column of tags may have one too.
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

    /// Whether [`RowFormat::fill`] needs its cells.
    pub fn is_read(&self) -> bool {
        !matches!(self.role, Role::Vector | Role::Ignore)
    }

    /// Whether a cell has no value: it is empty, or it is a word such as `NaN` among numbers.
    pub fn is_gap(&self, cell: &str) -> bool {
        cell.is_empty() || is_missing(cell) && !self.is_text()
    }
}

/// All that is needed to read the rows of one table.
#[derive(Clone)]
pub struct RowFormat {
    pub columns: Vec<Column>,
    pub locale: Locale,
    pub time_format: TimeFormat,
}

impl RowFormat {
    /// The positions of the columns that have one of these roles.
    pub fn positions(&self, roles: &[Role]) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|at| roles.contains(&self.columns[*at].role))
    }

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
                self.read_cell(cell, column, cells, memory, &mut parts)
                    .with_context(|| format!("column {:?}", column.name))?;
            }
        }
        parts.apply(memory)
    }

    fn read_cell<'a>(
        &self,
        cell: &'a str,
        column: &'a Column,
        row: &[&str],
        memory: &mut Memory,
        parts: &mut Parts<'a>,
    ) -> Result<()> {
        let number = || self.locale.number(cell).map(Some);
        match column.role {
            Role::Vector | Role::Clock | Role::Field | Role::Ignore => {}
            Role::Time => memory.time = Some(self.time(cell, row)?),
            Role::X => parts.place[0] = number()?,
            Role::Y => parts.place[1] = number()?,
            Role::Z => parts.place[2] = number()?,
            Role::Qx => parts.quaternion[0] = number()?,
            Role::Qy => parts.quaternion[1] = number()?,
            Role::Qz => parts.quaternion[2] = number()?,
            Role::Qw => parts.quaternion[3] = number()?,
            Role::Yaw => parts.yaw = number()?,
            Role::Frame => memory.frame = Some(unguarded(cell).into()),
            Role::Episode => memory.episode = Some(self.episode(cell)?),
            Role::Key => memory.key = Some(unguarded(cell).into()),
            Role::Tags => add_tags(&column.name, unguarded(cell), &mut parts.tags),
            Role::Note => parts.notes.push((&column.name, unguarded(cell))),
            Role::Source => memory.source = Some(unguarded(cell).into()),
            Role::Score => memory.score = number()?,
            Role::Pinned => memory.pinned = Some(yes_or_no(cell)?),
        }
        if let Some(field) = &column.field
            && let Some(value) = field.read(cell, &self.locale)?
        {
            let is_first = parts.fields.insert(&field.name, value).is_none();
            require!(is_first, "field {:?} has two values", field.name);
        }
        Ok(())
    }

    fn episode(&self, cell: &str) -> Result<u64> {
        let episode = cell.parse().ok().or_else(|| self.locale.integer(cell)?.try_into().ok());
        episode.with_context(|| format!("{cell:?} is not a whole number from 0 up"))
    }

    fn time(&self, cell: &str, cells: &[&str]) -> Result<Time> {
        let clock = self.positions(&[Role::Clock]).next();
        let rest = clock.and_then(|at| cells.get(at)).filter(|cell| !is_missing(cell));
        self.time_format.read(cell, rest.copied(), &self.locale)
    }
}

/// The parts of a memory that several columns make together.
#[derive(Default)]
struct Parts<'a> {
    place: [Option<f64>; 3],
    quaternion: [Option<f64>; 4],
    yaw: Option<f64>,
    tags: Vec<String>,
    /// Each with the name of its column.
    notes: Vec<(&'a str, &'a str)>,
    fields: Fields,
}

impl Parts<'_> {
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
