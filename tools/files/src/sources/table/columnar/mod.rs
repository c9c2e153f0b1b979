//! `.npz` and Parquet files, which are tables of typed columns: one memory a row.
//!
//! Columns of single values get their roles as in a table of text. A column of lists of numbers, or
//! an array of two dimensions, is a vector already. Beside one, other numbers become fields.

mod column;
mod npz;
#[cfg(feature = "parquet")]
mod parquet;

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use column::{Batch, Batches, Column, Values};
use dormouse::Memory;

use super::layout::Layout;
use super::sample::{Sample, Sampler};
use super::vector::Vector;
use super::{announce, roles};
use crate::sheet::{Role, RowFormat};
use crate::sources::{Context, Input, Source, Work, extension, modality_for};

pub(in crate::sources) fn open(
    input: &Input,
    context: &mut Context<'_>,
) -> Result<Box<dyn Source>> {
    match &*extension(&input.path) {
        #[cfg(feature = "parquet")]
        "parquet" => parquet::open(input, context),
        _ => npz::open(input, context),
    }
}

/// The role that the user gave to the column of this name.
fn chosen_role(name: &str, context: &Context<'_>) -> Option<Role> {
    let mut chosen = context.options.columns.iter();
    chosen.find(|(wanted, _)| wanted.eq_ignore_ascii_case(name)).map(|(_, role)| *role)
}

/// Decides what each column is. `unused` names those that the file has and that were left out.
fn table(
    input: &Input,
    columns: Vec<Column>,
    unused: &[String],
    rows: u64,
    context: &mut Context<'_>,
) -> Result<Box<dyn Source>> {
    ensure!(rows > 0, "it has no rows");
    let (mut lists, scalars): (Vec<_>, Vec<_>) = columns.into_iter().partition(|it| it.is_vector);
    let mut chosen = context.options.columns.clone();
    for name in lists.iter().map(|list| &list.name).chain(unused) {
        ensure!(
            matches!(chosen_role(name, context), None | Some(Role::Vector | Role::Ignore)),
            "column {name:?} can have only the role `vector` or `ignore`"
        );
        chosen.retain(|(wanted, _)| !wanted.eq_ignore_ascii_case(name));
    }
    lists.retain(|list| chosen_role(&list.name, context) != Some(Role::Ignore));
    let modalities = modalities(input, &mut lists, rows, context)?;

    let layout = Layout::of(scalars.iter().map(|column| column.name.clone()).collect());
    let sample = sample(&layout, &scalars, rows)?;
    let (format, vectors) = if lists.is_empty() {
        let format = roles::assign(&layout, &sample, &chosen)?;
        let vectors = Vector::plan_all(&format, &layout, &sample, context)?;
        (format, vectors)
    } else {
        (roles_beside_lists(&layout, &sample, chosen, context)?, Vec::new())
    };
    let described = lists.iter().zip(&modalities);
    let described =
        described.map(|(list, modality)| format!("vector for {modality:?}: {:?}", list.name));
    announce(input, &layout, &sample, &format, &vectors, described.collect(), context);

    let mut above = Vec::new();
    for (at, column) in scalars.iter().enumerate() {
        if context.options.fill && format.columns[at].role.is_filled() {
            let is_needed = vectors.iter().any(|vector| vector.has_column(at));
            above.push((at, if is_needed { column.first(rows, Values::number)? } else { None }));
        }
    }
    let form = Form { format, vectors, modalities };
    let remember = Arc::new(move |batch: &Batch, row| form.remember(batch, row));
    let batches = Batches::new(scalars.iter().chain(&lists), rows)?;
    Ok(Box::new(Rows { above, ..Rows::new(input, batches, rows, remember) }))
}

/// Where the vectors of each list go. One list goes where the rows of a `.npy` file would, and
/// several go to modalities of their own names.
fn modalities(
    input: &Input,
    lists: &mut Vec<Column>,
    rows: u64,
    context: &Context<'_>,
) -> Result<Vec<String>> {
    let names: Vec<_> = lists.iter().map(|list| list.name.clone()).collect();
    let named = context.options.modality.as_deref();
    match (&lists[..], named) {
        ([list], _) if named.is_some() || context.catalogue.find(&list.name).is_none() => {
            let width = list.first(rows, |values, row| values.vector(row).map(<[f32]>::len))?;
            let Some(width) = width else { bail!("every list of column {:?} is empty", list.name) };
            let known = context.catalogue.stored().iter().map(|(modality, _)| modality);
            Ok(vec![modality_for(width, named, known)?])
        }
        ([_, _, ..], Some(named)) => {
            ensure!(
                names.iter().any(|name| name == named),
                "it has the vectors {names:?}; give --modality one of those names, or leave the \
                 others out with --column NAME=ignore"
            );
            log::info!("{}: of {names:?}, only {named:?} is read", input.path.display());
            lists.retain(|list| list.name == named);
            Ok(vec![named.into()])
        }
        _ => Ok(names),
    }
}

fn sample(layout: &Layout, scalars: &[Column], rows: u64) -> Result<Sample> {
    let (mut sampler, mut batches) = (Sampler::new(layout), Batches::new(scalars, rows)?);
    while let Some(Batch { rows, columns }) = batches.read()? {
        for row in 0..rows {
            let cells = || columns.iter().map(|values| values.text(row)).collect();
            sampler.add(|at| Some(columns[at].text(row)), cells);
        }
    }
    Ok(sampler.finish())
}

/// The numbers that would make a table's vector become fields.
fn roles_beside_lists(
    layout: &Layout,
    sample: &Sample,
    mut chosen: Vec<(String, Role)>,
    context: &Context<'_>,
) -> Result<RowFormat> {
    ensure!(
        !context.options.standardize && chosen.iter().all(|(_, role)| *role != Role::Vector),
        "its vectors are ready-made; to make them of other columns, or to standardize those, \
         leave the ready-made ones out with --column NAME=ignore"
    );
    let guessed = roles::assign(layout, sample, &chosen)?.columns;
    let numbers = guessed.into_iter().filter(|column| column.role == Role::Vector);
    chosen.extend(numbers.map(|column| (column.name, Role::Field)));
    roles::assign(layout, sample, &chosen)
}

/// All that it takes to make a memory of a row. A batch has the scalar columns, and then the lists.
struct Form {
    format: RowFormat,
    /// Those that are made of scalar columns.
    vectors: Vec<Vector>,
    /// Of each list.
    modalities: Vec<String>,
}

impl Form {
    fn remember(&self, batch: &Batch, row: usize) -> Result<Memory> {
        let (scalars, lists) = batch.columns.split_at(self.format.columns.len());
        // The vector's numbers are taken as they are, which is far quicker than through text.
        let cells = scalars.iter().zip(&self.format.columns).map(|(values, column)| {
            let is_read = !matches!(column.role, Role::Vector | Role::Ignore);
            if is_read { values.text(row) } else { "".into() }
        });
        let cells: Vec<_> = cells.collect();
        let mut memory = Memory::new();
        self.format.fill_from(cells.iter().map(|cell| &**cell), &mut memory)?;
        for vector in &self.vectors {
            memory = vector.add_to(memory, &self.format, |at| Ok(scalars[at].number(row)))?;
        }
        for (values, modality) in lists.iter().zip(&self.modalities) {
            if let Some(vector) = values.vector(row) {
                memory = memory.vector(modality, vector);
            }
        }
        Ok(memory)
    }
}

/// Makes the memory of one row of a batch.
type Remember = Arc<dyn Fn(&Batch, usize) -> Result<Memory> + Send + Sync>;

/// Hands out the rows of batches, for any core to make memories of.
struct Rows {
    batches: Batches,
    remember: Remember,
    /// Whether a row of a batch is a memory at all.
    is_memory: fn(&Batch, usize) -> bool,
    /// For `--fill`: the position of each column whose gaps are filled, and its last number.
    above: Vec<(usize, Option<f64>)>,
    name: Arc<str>,
    batch: Arc<Batch>,
    next_in_batch: usize,
    next_row: u64,
    row_count: u64,
}

impl Rows {
    fn new(input: &Input, batches: Batches, row_count: u64, remember: Remember) -> Self {
        Self {
            batches,
            remember,
            is_memory: |_, _| true,
            above: Vec::new(),
            name: input.name.as_str().into(),
            batch: Arc::new(Batch { rows: 0, columns: Vec::new() }),
            next_in_batch: 0,
            next_row: 0,
            row_count,
        }
    }

    fn fill_gaps(&mut self, batch: &mut Batch) {
        for (at, above) in &mut self.above {
            let filled = (0..batch.rows).map(|row| {
                *above = batch.columns[*at].number(row).or(*above);
                above.unwrap_or(f64::NAN)
            });
            batch.columns[*at] = Values::Floats(filled.collect());
        }
    }
}

impl Source for Rows {
    fn read(&mut self, _: &mut Context<'_>) -> Result<Option<Work>> {
        loop {
            if self.next_in_batch == self.batch.rows {
                let Some(mut batch) = self.batches.read()? else { return Ok(None) };
                self.fill_gaps(&mut batch);
                (self.batch, self.next_in_batch) = (Arc::new(batch), 0);
            }
            let (row, number) = (self.next_in_batch, self.next_row);
            self.next_in_batch += 1;
            self.next_row += 1;
            if !(self.is_memory)(&self.batch, row) {
                continue;
            }
            let (batch, remember, name) =
                (self.batch.clone(), self.remember.clone(), self.name.clone());
            return Ok(Some(Work::due(self.batches.row_bytes, move || {
                let mut memory = remember(&batch, row)?;
                memory.source.get_or_insert_with(|| format!("{name}#{number}"));
                Ok(memory)
            })));
        }
    }

    fn position(&self) -> u64 {
        self.next_row.saturating_sub(1)
    }

    fn share(&self) -> f32 {
        self.next_row as f32 / self.row_count as f32
    }
}
