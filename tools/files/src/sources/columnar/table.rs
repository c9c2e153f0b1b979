//! Typed columns as a table, whose single values get their roles as in a table of text.

use dormouse::Memory;

use super::column::{Batch, Batches, TypedColumn, Values};
use super::rows::{Decoder, Rows};
use crate::Result;
use crate::error::{bail, require};
use crate::sources::context::ReadContext;
use crate::sources::input::Input;
use crate::sources::source::Source;
use crate::sources::table::{VectorColumns, announce, plan_vectors};
use crate::table::{Layout, Role, Sampler, Table};
use crate::text::shown;

/// The role that the user gave to the column of this name.
pub fn chosen_role(name: &str, context: &ReadContext<'_>) -> Option<Role> {
    let mut chosen = context.options.columns.iter();
    chosen.find(|(wanted, _)| wanted.eq_ignore_ascii_case(name)).map(|(_, role)| *role)
}

/// Decides what each column is. `unused` names those that the file has and that were left out.
pub fn open(
    input: &Input,
    columns: Vec<TypedColumn>,
    unused: &[String],
    rows: u64,
    context: &mut ReadContext<'_>,
) -> Result<Box<dyn Source>> {
    require!(rows > 0, "it has no rows");
    let (mut lists, scalars): (Vec<_>, Vec<_>) =
        columns.into_iter().partition(|column| column.is_vector);
    let mut chosen = context.options.columns.clone();
    for name in lists.iter().map(|list| &list.name).chain(unused) {
        require!(
            matches!(chosen_role(name, context), None | Some(Role::Vector | Role::Ignore)),
            BadOptions,
            "column {name:?} can have only the role `vector` or `ignore`"
        );
        chosen.retain(|(wanted, _)| !wanted.eq_ignore_ascii_case(name));
    }
    lists.retain(|list| chosen_role(&list.name, context) != Some(Role::Ignore));
    let modalities = modalities(input, &mut lists, rows, context)?;

    let sampler = sample(&scalars, rows)?;
    let (table, vectors) = if lists.is_empty() {
        let table = sampler.into_table(&chosen, Role::Vector)?;
        let vectors = plan_vectors(&table, context)?;
        (table, vectors)
    } else {
        require!(
            !context.options.standardize && chosen.iter().all(|(_, role)| *role != Role::Vector),
            BadOptions,
            "its vectors are ready-made; to make them of other columns, or to standardize those, \
             leave the ready-made ones out with the column role `ignore`"
        );
        (sampler.into_table(&chosen, Role::Field)?, Vec::new())
    };
    let described = lists.iter().zip(&modalities);
    let described =
        described.map(|(list, modality)| format!("vector for {modality:?}: {:?}", list.name));
    announce(input, &table, &vectors, described.collect(), context);

    let mut above = Vec::new();
    for (at, column) in scalars.iter().enumerate() {
        if context.options.fill && table.columns[at].role.is_filled() {
            let is_needed = vectors.iter().any(|vector| vector.positions.contains(&at));
            above.push((at, if is_needed { column.first(rows, Values::number)? } else { None }));
        }
    }

    let batches = Batches::new(scalars.iter().chain(&lists), rows)?;
    let mut source = Rows::new(input, batches, rows, TableDecoder { table, vectors, modalities });
    source.above = above;
    Ok(Box::new(source))
}

/// Where the vectors of each list go. One list goes where the rows of a `.npy` file would, and
/// several go to modalities of their own names.
fn modalities(
    input: &Input,
    lists: &mut Vec<TypedColumn>,
    rows: u64,
    context: &ReadContext<'_>,
) -> Result<Vec<String>> {
    let names: Vec<_> = lists.iter().map(|list| list.name.clone()).collect();
    let named = context.options.modality.as_deref();
    match (&lists[..], named) {
        ([list], _) if named.is_some() || context.catalogue.find(&list.name).is_none() => {
            let width = list.first(rows, |values, row| values.vector(row).map(<[f32]>::len))?;
            let Some(width) = width else { bail!("every list of column {:?} is empty", list.name) };
            Ok(vec![context.modality_for(width)?])
        }
        ([_, _, ..], Some(named)) => {
            require!(
                names.iter().any(|name| name == named),
                BadOptions,
                "it has the vectors {names:?}; give the option `modality` one of those names, or \
                 leave the others out with the column role `ignore`"
            );
            log::info!("{}: of {names:?}, only {named:?} is read", shown(&input.path));
            lists.retain(|list| list.name == named);
            Ok(vec![named.into()])
        }
        _ => Ok(names),
    }
}

fn sample(scalars: &[TypedColumn], rows: u64) -> Result<Sampler> {
    let names = scalars.iter().map(|column| column.name.clone()).collect();
    let mut sampler = Sampler::new(Layout::with_header(b',', names, 0));
    let mut batches = Batches::new(scalars, rows)?;
    while let Some(Batch { rows, columns }) = batches.read()? {
        for row in 0..rows {
            let cells = || columns.iter().map(|values| values.text(row)).collect();
            sampler.add(|at| Some(columns[at].text(row)), cells);
        }
    }
    Ok(sampler)
}

/// All that it takes to make a memory of a row. A batch has the scalar columns, and then the lists.
struct TableDecoder {
    table: Table,
    /// Those that are made of scalar columns.
    vectors: Vec<VectorColumns>,
    /// The modality of each list.
    modalities: Vec<String>,
}

impl Decoder for TableDecoder {
    fn decode(&self, batch: &Batch, row: usize) -> Result<Memory> {
        let (scalars, lists) = batch.columns.split_at(self.table.columns.len());
        // The vector's numbers are taken as they are, which is far quicker than through text.
        let cells = scalars
            .iter()
            .zip(&self.table.columns)
            .map(|(values, column)| if column.is_read() { values.text(row) } else { "".into() });
        let cells: Vec<_> = cells.collect();
        let mut memory = Memory::new();
        self.table.fill(&cells.iter().map(|cell| &**cell).collect::<Vec<_>>(), &mut memory)?;
        for vector in &self.vectors {
            memory =
                vector.add_to(memory, &self.table, |column| Ok(scalars[column.at].number(row)))?;
        }
        for (values, modality) in lists.iter().zip(&self.modalities) {
            if let Some(vector) = values.vector(row) {
                memory = memory.vector(modality, vector);
            }
        }
        Ok(memory)
    }
}
