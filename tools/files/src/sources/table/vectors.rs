//! Choosing the columns of a table's vector, their order and scale, and its modality.
//!
//! A modality that was made from a table has a [`Recipe`], which keeps the names and scales of its
//! columns. A later table with the same names joins that modality, even if they are in another
//! order. So `left,right` and `Right,Left` give vectors that can be compared, while `pascals,damp`
//! gets a modality of its own.

use std::collections::{HashMap, HashSet};

use dormouse::{Memory, Metric, Modality, SENSORY, limits};
use dormouse_encoders::Recipe;

use crate::Result;
use crate::error::{bail, require};
use crate::sources::context::ReadContext;
use crate::sources::modality::ambiguous;
use crate::sources::options::Options;
use crate::table::{Column, Locale, Role, Table, exported};

/// A column whose standard deviation is this many times that of every other decides all distances.
const DOMINANCE: f64 = 30.0;

/// A vector that is made of some of a table's columns.
pub struct VectorColumns {
    pub modality: String,
    /// The encoder that is assumed to have made the values.
    encoder: Option<String>,
    /// The column of each value.
    pub positions: Vec<usize>,
    /// What each value is multiplied by. Empty if none is scaled.
    scales: Vec<f64>,
}

impl VectorColumns {
    /// Gives the memory this vector. `number` reads a column's cell, and gives `None` for a gap.
    pub fn add_to(
        &self,
        memory: Memory,
        table: &Table,
        number: impl Fn(&Column) -> Result<Option<f64>>,
    ) -> Result<Memory> {
        let mut values = Vec::with_capacity(self.positions.len());
        for &at in &self.positions {
            let column @ Column { name, .. } = &table.columns[at];
            let Some(value) = number(column)? else {
                bail!(
                    "column {name:?} has no number; the option `fill` takes the number from the \
                     row above"
                );
            };
            let value = value * self.scales.get(values.len()).unwrap_or(&1.0);
            let most = limits::VALUE_MAX;
            require!(value.abs() <= most.into(), "column {name:?} is past the limit of ±{most:e}");
            values.push(value as f32);
        }
        let memory = memory.vector(&self.modality, values);
        Ok(if let Some(encoder) = &self.encoder { memory.encoder(encoder) } else { memory })
    }
}

/// Most tables make one vector. An export makes one for each of its modalities, and a table of
/// fields without other numbers makes none.
pub fn plan_vectors(table: &Table, context: &mut ReadContext<'_>) -> Result<Vec<VectorColumns>> {
    let is_export = table.layout.is_export;
    if context.is_import() && !table.has(Role::Vector) && (table.has(Role::Field) || is_export) {
        return Ok(Vec::new());
    }
    if is_export && let Some(vectors) = exported_vectors(table, context) {
        return Ok(vectors);
    }
    Ok(vec![plan_vector(table, context)?])
}

/// An export's vectors go back unchanged to the modalities that its header names. Returns `None` if
/// the options or the store rule that out. The export is then read as any other table.
fn exported_vectors(table: &Table, context: &mut ReadContext<'_>) -> Option<Vec<VectorColumns>> {
    let values = table.with_role(Role::Vector);
    let values = values.map(|column| Some((exported::modality(&column.name)?, column.at)));
    let values = values.collect::<Option<Vec<_>>>()?;
    let vectors: Vec<_> = values.chunk_by(|(left, _), (right, _)| left == right).collect();
    let Options { modality: named, standardize, .. } = context.options;
    let fits = if let [vector @ [(name, _), ..]] = vectors[..] {
        let found = context.catalogue.find(name);
        found.map_or(context.is_import(), |(modality, _)| modality.width == vector.len())
            && named.as_ref().is_none_or(|named| named == name)
            && !standardize
    } else {
        !vectors.is_empty() && context.is_import() && named.is_none()
    };
    let plan = |vector: &[(&str, usize)]| VectorColumns {
        modality: vector[0].0.into(),
        encoder: context.encoder_of_exported(vector[0].0),
        positions: vector.iter().map(|(_, at)| *at).collect(),
        scales: Vec::new(),
    };
    fits.then(|| vectors.into_iter().map(plan).collect())
}

fn plan_vector(table: &Table, context: &mut ReadContext<'_>) -> Result<VectorColumns> {
    let known = query_columns(table, context).or_else(|| columns_with_pose(table, context));
    let mut columns = known.map_or_else(|| number_columns(table), Ok)?;
    let names = if table.layout.header.is_some() { names_of(&columns) } else { Vec::new() };
    let deviations: Vec<_> =
        columns.iter().map(|column| standard_deviation(column, &table.locale)).collect();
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
                columns[at].name
            ));
        }
    }
    if have_same_names(&names, &recipe.columns) {
        let order: HashMap<_, _> = recipe.columns.iter().zip(0..).collect();
        columns.sort_by_cached_key(|column| order.get(&column.name.to_lowercase()).copied());
    } else if !names.is_empty() && !recipe.columns.is_empty() {
        context.warn_once(&format!(
            "the columns of modality {modality:?} have other names, so these are matched by \
             position"
        ));
    }
    let positions = columns.iter().map(|column| column.at).collect();
    Ok(VectorColumns { modality, encoder: None, positions, scales: recipe.scales })
}

/// The columns that have the role `Vector`. If the only numbers are `x,y,z`, as in an
/// accelerometer's log, those are the vector too.
fn number_columns(table: &Table) -> Result<Vec<&Column>> {
    let roles: &[_] = if table.has(Role::Vector) { &[Role::Vector] } else { &Role::PLACE };
    let columns: Vec<_> =
        table.columns.iter().filter(|column| roles.contains(&column.role)).collect();
    let (width, most) = (columns.len(), limits::WIDTH_MAX);
    require!(
        width > 0,
        "it has no column of numbers to make vectors of; name one with the column role `vector`"
    );
    require!(width <= most, "it has {width} columns of numbers, over the limit of {most}");
    Ok(columns)
}

/// The column names of each modality that was made from a table, and that the options allow.
fn stored_names<'a>(context: &'a ReadContext<'_>) -> impl Iterator<Item = &'a Vec<String>> {
    let named = context.options.modality.as_ref();
    let all = context.catalogue.all().iter();
    all.filter(move |(modality, _)| named.is_none_or(|name| *name == modality.name))
        .map(|(_, recipe)| &recipe.columns)
        .filter(|names| !names.is_empty())
}

/// A modality may have been made with `tx`, `yaw` or `episode` among its columns. Later tables of
/// those columns still belong to it.
fn columns_with_pose<'a>(table: &'a Table, context: &ReadContext<'_>) -> Option<Vec<&'a Column>> {
    stored_names(context).find_map(|stored| {
        let is_included = |Column { role, name, .. }: &&Column| {
            let may_join = role.is_pose() || *role == Role::Episode;
            *role == Role::Vector || may_join && stored.contains(&name.to_lowercase())
        };
        let columns: Vec<_> = table.columns.iter().filter(is_included).collect();
        have_same_names(&names_of(&columns), stored).then_some(columns)
    })
}

/// For a query: the columns that an import made a modality of, if the table has them all. The query
/// then needs none of that import's options, and its few rows cannot change a column's role.
fn query_columns<'a>(table: &'a Table, context: &ReadContext<'_>) -> Option<Vec<&'a Column>> {
    if context.is_import() || !context.options.columns.is_empty() {
        return None;
    }
    let by_name: HashMap<_, _> =
        table.columns.iter().map(|column| (column.name.to_lowercase(), column)).collect();
    let found = stored_names(context).filter_map(|stored| {
        stored.iter().map(|name| by_name.get(name).copied()).collect::<Option<Vec<_>>>()
    });
    let best = found.max_by_key(|columns| {
        (columns.iter().filter(|column| column.role == Role::Vector).count(), columns.len())
    })?;
    // Columns of one name can be told apart only by their order.
    (HashSet::<_>::from_iter(names_of(&best)).len() == best.len()).then_some(best)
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
    let (mut same_names, mut unnamed, mut same_width) = (Vec::new(), Vec::new(), Vec::new());
    for entry @ (modality, recipe) in context.catalogue.all() {
        let has_encoder = modality.encoder == encoder;
        if modality.width != width {
            continue;
        } else if has_encoder && have_same_names(names, &recipe.columns) {
            same_names.push(entry);
        } else if has_encoder && (names.is_empty() || recipe.columns.is_empty()) {
            unnamed.push(entry);
        } else if !context.is_import() {
            same_width.push(entry);
        }
    }
    match [same_names, unnamed, same_width].into_iter().find(|found| !found.is_empty()).as_deref() {
        Some([(modality, recipe)]) => Ok(Some((modality.name.clone(), recipe.clone()))),
        Some(several) => {
            let names: Vec<_> = several.iter().map(|(modality, _)| &*modality.name).collect();
            Err(ambiguous(&names, width))
        }
        None if context.is_import() => Ok(None),
        None => bail!("it has {width} columns of numbers, and no modality has that width"),
    }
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

/// As a recipe keeps them.
fn names_of(columns: &[&Column]) -> Vec<String> {
    columns.iter().map(|column| column.name.to_lowercase()).collect()
}

/// Whether two lists have the same names, in any order.
fn have_same_names(names: &[String], others: &[String]) -> bool {
    let [mut names, mut others] = [names, others].map(Vec::from_iter);
    names.sort_unstable();
    others.sort_unstable();
    !names.is_empty() && names == others
}

fn standard_deviation(column: &Column, locale: &Locale) -> f64 {
    let values: Vec<_> = column.sample.iter().filter_map(|cell| locale.number(cell).ok()).collect();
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
