//! Typed columns as a table, whose single values get their roles as in a table of text.

use dormouse::Memory;

use super::column::{Batch, Batches, TypedColumn, Values};
use super::rows::{Decoder, Rows};
use crate::Result;
use crate::error::{bail, require};
use crate::sheet::{Role, RowFormat};
use crate::sources::context::ReadContext;
use crate::sources::input::Input;
use crate::sources::source::Source;
use crate::sources::table::{VectorColumns, announce, plan_vectors};
use crate::table::{Layout, Sample, Sampler, assign_roles};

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

    let layout = Layout::of(scalars.iter().map(|column| column.name.clone()).collect());
    let sample = sample(&layout, &scalars, rows)?;
    let (format, vectors) = if lists.is_empty() {
        let format = assign_roles(&layout, &sample, &chosen)?;
        let vectors = plan_vectors(&format, &layout, &sample, context)?;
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
            let is_needed =
                vectors.iter().any(|vector| vector.positions().any(|position| position == at));
            above.push((at, if is_needed { column.first(rows, Values::number)? } else { None }));
        }
    }

    let batches = Batches::new(scalars.iter().chain(&lists), rows)?;
    let mut source = Rows::new(input, batches, rows, TableDecoder { format, vectors, modalities });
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
            log::info!("{}: of {names:?}, only {named:?} is read", input.path.display());
            lists.retain(|list| list.name == named);
            Ok(vec![named.into()])
        }
        _ => Ok(names),
    }
}

fn sample(layout: &Layout, scalars: &[TypedColumn], rows: u64) -> Result<Sample> {
    let (mut sampler, mut batches) = (Sampler::new(layout), Batches::new(scalars, rows)?);
    while let Some(Batch { rows, columns }) = batches.read()? {
        for row in 0..rows {
            let cells = || columns.iter().map(|values| values.text(row)).collect();
            sampler.add(|at| Some(columns[at].text(row)), cells);
        }
    }
    Ok(sampler.finish())
}

/// Beside a ready-made vector, the numbers that would have made a table's vector become fields.
fn roles_beside_lists(
    layout: &Layout,
    sample: &Sample,
    mut chosen: Vec<(String, Role)>,
    context: &ReadContext<'_>,
) -> Result<RowFormat> {
    require!(
        !context.options.standardize && chosen.iter().all(|(_, role)| *role != Role::Vector),
        BadOptions,
        "its vectors are ready-made; to make them of other columns, or to standardize those, \
         leave the ready-made ones out with the column role `ignore`"
    );
    let guessed = assign_roles(layout, sample, &chosen)?.columns;
    let numbers = guessed.into_iter().filter(|column| column.role == Role::Vector);
    chosen.extend(numbers.map(|column| (column.name, Role::Field)));
    assign_roles(layout, sample, &chosen)
}

/// All that it takes to make a memory of a row. A batch has the scalar columns, and then the lists.
struct TableDecoder {
    format: RowFormat,
    /// Those that are made of scalar columns.
    vectors: Vec<VectorColumns>,
    /// The modality of each list.
    modalities: Vec<String>,
}

impl Decoder for TableDecoder {
    fn decode(&self, batch: &Batch, row: usize) -> Result<Memory> {
        let (scalars, lists) = batch.columns.split_at(self.format.columns.len());
        // The vector's numbers are taken as they are, which is far quicker than through text.
        let cells = scalars
            .iter()
            .zip(&self.format.columns)
            .map(|(values, column)| if column.is_read() { values.text(row) } else { "".into() });
        let cells: Vec<_> = cells.collect();
        let mut memory = Memory::new();
        self.format.fill(&cells.iter().map(|cell| &**cell).collect::<Vec<_>>(), &mut memory)?;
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
