//! Choosing the columns of a table's vector, their order and scale, and its modality.
//!
//! A modality that was made from a table has a [`Recipe`], which keeps the names and scales of its
//! columns. A later table with the same names joins that modality, even if they are in another
//! order. So `left,right` and `Right,Left` give vectors that can be compared, while `pascals,damp`
//! gets a modality of its own.

use std::collections::{HashMap, HashSet};

use dormouse::{Metric, Modality, SENSORY, limits};
use dormouse_encoders::Recipe;

use super::vector::VectorColumns;
use crate::Result;
use crate::error::require;
use crate::sheet::{Role, RowFormat, exported, is_missing};
use crate::sources::context::ReadContext;
use crate::sources::modality::ambiguous;
use crate::sources::options::Options;
use crate::table::{Layout, Sample};

/// A column whose standard deviation is this many times that of every other decides all distances.
const DOMINANCE: f64 = 30.0;

/// Most tables make one vector. An export makes one for each of its modalities, and a table of
/// fields without other numbers makes none.
pub fn plan_vectors(
    format: &RowFormat,
    layout: &Layout,
    sample: &Sample,
    context: &mut ReadContext<'_>,
) -> Result<Vec<VectorColumns>> {
    let has = |role| format.positions(&[role]).next().is_some();
    if context.is_import() && !has(Role::Vector) && (has(Role::Field) || layout.is_export) {
        return Ok(Vec::new());
    }
    if layout.is_export
        && let Some(vectors) = exported_vectors(format, context)
    {
        return Ok(vectors);
    }
    Ok(vec![plan_vector(format, layout.header.is_some(), sample, context)?])
}

/// An export's vectors go back unchanged to the modalities that its header names. Returns `None` if
/// the options or the store rule that out. The export is then read as any other table.
fn exported_vectors(
    format: &RowFormat,
    context: &mut ReadContext<'_>,
) -> Option<Vec<VectorColumns>> {
    let mut vectors = Vec::<VectorColumns>::new();
    for at in format.positions(&[Role::Vector]) {
        let modality = exported::modality(&format.columns[at].name)?;
        match vectors.last_mut().filter(|vector| vector.modality == modality) {
            Some(vector) => vector.parts.push((at, 1.0)),
            None => vectors.push(VectorColumns {
                modality: modality.into(),
                encoder: None,
                parts: vec![(at, 1.0)],
            }),
        }
    }
    let Options { modality: named, standardize, .. } = context.options;
    let fits = match &vectors[..] {
        [vector] => {
            let found = context.catalogue.find(&vector.modality);
            found.map_or(context.is_import(), |(modality, _)| modality.width == vector.parts.len())
                && named.as_ref().is_none_or(|name| *name == vector.modality)
                && !standardize
        }
        several => !several.is_empty() && context.is_import() && named.is_none(),
    };
    if !fits {
        return None;
    }
    for vector in &mut vectors {
        vector.encoder = context.encoder_of_exported(&vector.modality);
    }
    Some(vectors)
}

fn plan_vector(
    format: &RowFormat,
    has_header: bool,
    sample: &Sample,
    context: &mut ReadContext<'_>,
) -> Result<VectorColumns> {
    let of_query = if context.is_import() { None } else { known_columns(format, context) };
    let mut columns = match of_query.or_else(|| columns_with_pose(format, context)) {
        Some(columns) => columns,
        None => number_columns(format)?,
    };
    let name = |at: &usize| format.columns[*at].name.to_lowercase();
    let names: Vec<_> = if has_header { columns.iter().map(name).collect() } else { Vec::new() };
    let deviations: Vec<_> =
        columns.iter().map(|at| standard_deviation(format, sample, *at)).collect();
    let (modality, recipe) = match find_modality(&names, columns.len(), context)? {
        Some(found) => found,
        None => add_modality(&names, &deviations, context),
    };
    require!(
        !recipe.is_lost,
        BadOptions,
        "the store's record of the columns and scales of modality {modality:?} is damaged; \
         restore a backup, or import into a new modality with the option `modality`"
    );
    if recipe.scales.is_empty() {
        require!(
            !context.options.standardize,
            BadOptions,
            "modality {modality:?} holds unscaled values; to standardize, name a new one with \
             the option `modality`"
        );
        if context.is_import()
            && let Some(at) = dominant(&deviations)
        {
            context.warn_once(&format!(
                "column {:?} varies far more than the others, so it decides what is near; \
                 the option `standardize` evens them out, and the column role `ignore` leaves \
                 one out",
                format.columns[columns[at]].name
            ));
        }
    }
    if have_same_names(&names, &recipe.columns) {
        let order: HashMap<_, _> = recipe.columns.iter().zip(0..).collect();
        columns.sort_by_cached_key(|at| order.get(&name(at)).copied());
    } else if has_header && !recipe.columns.is_empty() {
        context.warn_once(&format!(
            "the columns of modality {modality:?} have other names, so these are matched by \
             position"
        ));
    }
    let scales = recipe.scales.into_iter().chain(std::iter::repeat(1.0));
    Ok(VectorColumns { modality, encoder: None, parts: columns.into_iter().zip(scales).collect() })
}

fn add_modality(
    names: &[String],
    deviations: &[f64],
    context: &mut ReadContext<'_>,
) -> (String, Recipe) {
    let mut recipe = Recipe { columns: names.into(), ..Recipe::default() };
    if context.options.standardize {
        let scale = |deviation: &f64| if deviation.is_normal() { deviation.recip() } else { 1.0 };
        recipe.scales = deviations.iter().map(scale).collect();
    }
    let encoder = context.options.encoder.clone().unwrap_or_default();
    let modality = Modality::new(SENSORY, deviations.len(), Metric::L2).encoder(encoder);
    (context.catalogue.add(modality, "table", recipe.clone()), recipe)
}

/// The columns that have the role `Vector`. If the only numbers are `x,y,z`, as in an
/// accelerometer's log, those are the vector too.
fn number_columns(format: &RowFormat) -> Result<Vec<usize>> {
    let mut columns: Vec<_> = format.positions(&[Role::Vector]).collect();
    if columns.is_empty() {
        columns.extend(format.positions(&[Role::X, Role::Y, Role::Z]));
    }
    require!(
        !columns.is_empty(),
        "it has no column of numbers to make vectors of; name one with the column role `vector`"
    );
    let (width, most) = (columns.len(), limits::WIDTH_MAX);
    require!(width <= most, "it has {width} columns of numbers, over the limit of {most}");
    Ok(columns)
}

/// A modality may have been made with `tx`, `yaw` or `episode` among its columns. Later tables of
/// those columns still belong to it.
fn columns_with_pose(format: &RowFormat, context: &ReadContext<'_>) -> Option<Vec<usize>> {
    let may_join = |role: Role| {
        role.is_orientation() || matches!(role, Role::X | Role::Y | Role::Z | Role::Episode)
    };
    if !format.columns.iter().any(|column| may_join(column.role)) {
        return None;
    }
    let named = context.options.modality.as_ref();
    context.catalogue.all().iter().find_map(|(modality, recipe)| {
        let (mut positions, mut names) = (Vec::new(), Vec::new());
        for (at, column) in format.columns.iter().enumerate() {
            let name = column.name.to_lowercase();
            if column.role == Role::Vector
                || may_join(column.role) && recipe.columns.contains(&name)
            {
                positions.push(at);
                names.push(name);
            }
        }
        let is_wanted = named.is_none_or(|name| *name == modality.name);
        (is_wanted && have_same_names(&names, &recipe.columns)).then_some(positions)
    })
}

/// For a query: the columns that an import made a modality of, if the table has them all. The query
/// then needs none of that import's options, and its few rows cannot change a column's role.
fn known_columns(format: &RowFormat, context: &ReadContext<'_>) -> Option<Vec<usize>> {
    let Options { columns: chosen, modality: named, .. } = context.options;
    let names = format.columns.iter().map(|column| column.name.to_lowercase());
    let positions: HashMap<_, _> = names.zip(0..).collect();
    let found = context.catalogue.all().iter().filter_map(|(modality, recipe)| {
        let columns = recipe.columns.iter().map(|name| positions.get(name).copied());
        let is_wanted = named.as_ref().is_none_or(|name| *name == modality.name);
        columns.collect::<Option<Vec<usize>>>().filter(|found| is_wanted && !found.is_empty())
    });
    let is_vector = |at: &&usize| format.columns[**at].role == Role::Vector;
    let best = found.max_by_key(|found| (found.iter().filter(is_vector).count(), found.len()));
    // Columns of one name can be told apart only by their order.
    best.filter(|found| chosen.is_empty() && HashSet::<_>::from_iter(found).len() == found.len())
}

/// How well a modality of the right width suits a table, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    SameNames,
    /// The table or the modality has no names for its columns.
    Unnamed,
    /// That is enough for a query, but not for an import.
    WidthOnly,
}

/// The modality that a table with these columns belongs to, if there is one yet.
fn find_modality(
    names: &[String],
    width: usize,
    context: &ReadContext<'_>,
) -> Result<Option<(String, Recipe)>> {
    if let Some(name) = &context.options.modality {
        return Ok(context.catalogue.find(name).map(|(_, recipe)| (name.clone(), recipe.clone())));
    }
    let encoder = context.options.encoder.as_deref().unwrap_or_default();
    let fit = |(modality, recipe): &(Modality, Recipe)| {
        let has_encoder = modality.encoder == encoder;
        if modality.width != width {
            None
        } else if has_encoder && have_same_names(names, &recipe.columns) {
            Some(Fit::SameNames)
        } else if has_encoder && (names.is_empty() || recipe.columns.is_empty()) {
            Some(Fit::Unnamed)
        } else {
            (!context.is_import()).then_some(Fit::WidthOnly)
        }
    };
    let all = context.catalogue.all();
    let Some(best) = all.iter().filter_map(fit).min() else {
        require!(
            context.is_import(),
            "it has {width} columns of numbers, and no modality has that width"
        );
        return Ok(None);
    };
    let fitting: Vec<_> = all.iter().filter(|entry| fit(entry) == Some(best)).collect();
    if let [(modality, recipe)] = fitting[..] {
        return Ok(Some((modality.name.clone(), recipe.clone())));
    }
    let names: Vec<_> = fitting.iter().map(|(modality, _)| &*modality.name).collect();
    Err(ambiguous(&names, width))
}

/// Whether two lists have the same names, in any order.
fn have_same_names(names: &[String], others: &[String]) -> bool {
    let [mut names, mut others] = [names, others].map(Vec::from_iter);
    names.sort_unstable();
    others.sort_unstable();
    !names.is_empty() && names == others
}

fn standard_deviation(format: &RowFormat, sample: &Sample, at: usize) -> f64 {
    let cells = sample.column(at).filter(|cell| !is_missing(cell));
    let values: Vec<_> = cells.filter_map(|cell| format.locale.number(cell).ok()).collect();
    let count = values.len().max(1) as f64;
    // The values are taken relative to the first, so that a constant column gives exactly zero.
    let offsets = values.iter().map(|value| value - values[0]);
    let mean = offsets.clone().sum::<f64>() / count;
    (offsets.map(|offset| (offset - mean).powi(2)).sum::<f64>() / count).sqrt()
}

/// The position of a deviation that is far greater than all the others.
fn dominant(deviations: &[f64]) -> Option<usize> {
    let widest = (0..deviations.len()).max_by(|a, b| deviations[*a].total_cmp(&deviations[*b]))?;
    let others = deviations.iter().enumerate().filter(|(at, _)| *at != widest);
    let next = others.map(|(_, deviation)| *deviation).fold(0.0, f64::max);
    (next > 0.0 && deviations[widest] > DOMINANCE * next).then_some(widest)
}
