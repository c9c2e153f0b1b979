//! Which columns make the vector, in which order and scale, and for which modality.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use dormouse::{Memory, Metric, Modality, SENSORY, limits};

use super::layout::Layout;
use super::sample::Sample;
use crate::sheet::{Role, RowFormat, exported, is_missing};
use crate::sources::{Context, Options, Purpose, Recipe};

/// A column that spreads this many times as far as every other decides all distances.
const DOMINANCE: f64 = 30.0;

pub struct Vector {
    pub modality: String,
    /// What made the values, if that is taken from the modality.
    encoder: Option<String>,
    /// The position of each value's column, and what the value is multiplied by.
    pub parts: Vec<(usize, f64)>,
}

impl Vector {
    /// Most tables make one vector. An export makes one for each of its modalities, and a table of
    /// fields without other numbers makes none.
    pub fn plan_all(
        format: &RowFormat,
        layout: &Layout,
        sample: &Sample,
        context: &mut Context<'_>,
    ) -> Result<Vec<Self>> {
        if context.catalogue.purpose() == Purpose::Import {
            let has_fields = format.columns.iter().any(|column| column.role == Role::Field);
            let has_numbers = format.columns.iter().any(|column| column.role == Role::Vector);
            if !has_numbers && (has_fields || layout.is_export) {
                return Ok(Vec::new());
            }
        }
        if layout.is_export
            && let Some(vectors) = Self::of_export(format, context)
        {
            return Ok(vectors);
        }
        Ok(vec![Self::plan(format, layout.header.is_some(), sample, context)?])
    }

    /// An export's vectors go back, as they are, to the modalities that its header names. `None` if
    /// the options or the store rule that out, so that it is read as any other table.
    fn of_export(format: &RowFormat, context: &mut Context<'_>) -> Option<Vec<Self>> {
        let mut vectors = Self::by_modality(format)?;
        let is_import = context.catalogue.purpose() == Purpose::Import;
        let Options { modality: named, standardize, .. } = context.options;
        let fits = match &vectors[..] {
            [vector] => {
                let found = context.catalogue.find(&vector.modality);
                found.map_or(is_import, |(modality, _)| modality.width == vector.parts.len())
                    && named.as_ref().is_none_or(|name| *name == vector.modality)
                    && !standardize
            }
            several => !several.is_empty() && is_import && named.is_none(),
        };
        if !fits {
            return None;
        }
        for vector in &mut vectors {
            vector.encoder = context.encoder_of_exported(&vector.modality);
        }
        Some(vectors)
    }

    /// `None` unless each column of numbers has a name such as `visual_0`.
    fn by_modality(format: &RowFormat) -> Option<Vec<Self>> {
        let mut vectors = Vec::<Self>::new();
        for (at, column) in format.columns.iter().enumerate() {
            if column.role != Role::Vector {
                continue;
            }
            let modality = exported::modality(&column.name)?;
            match vectors.last_mut().filter(|vector| vector.modality == modality) {
                Some(vector) => vector.parts.push((at, 1.0)),
                None => vectors.push(Self {
                    modality: modality.into(),
                    encoder: None,
                    parts: vec![(at, 1.0)],
                }),
            }
        }
        Some(vectors)
    }

    fn plan(
        format: &RowFormat,
        has_header: bool,
        sample: &Sample,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        let mut columns = match known_columns(format, context) {
            Some(known) if context.catalogue.purpose() == Purpose::Recall => known,
            _ => columns_with_pose(format, context).map_or_else(|| columns(format), Ok)?,
        };
        let name = |at: &usize| format.columns[*at].name.to_lowercase();
        let names: Vec<_> = columns.iter().filter(|_| has_header).map(name).collect();
        let spreads: Vec<_> = columns.iter().map(|at| spread(format, sample, *at)).collect();
        let (modality, recipe) = match choose(&names, columns.len(), context)? {
            Some(found) => found,
            None => {
                let scale = |spread: &f64| if spread.is_normal() { spread.recip() } else { 1.0 };
                let scales = spreads.iter().filter(|_| context.options.standardize).map(scale);
                let recipe = Recipe {
                    columns: names.clone(),
                    scales: scales.collect(),
                    ..Recipe::default()
                };
                let encoder = context.options.encoder.clone().unwrap_or_default();
                let usual = Modality::new(SENSORY, columns.len(), Metric::L2).encoder(encoder);
                (context.catalogue.add(usual, "table", recipe.clone()), recipe)
            }
        };
        ensure!(
            !recipe.is_lost,
            "the record of the columns and scales of modality {modality:?} is damaged; restore a \
             backup, or import into a new modality with --modality"
        );
        if recipe.scales.is_empty() {
            ensure!(
                !context.options.standardize,
                "modality {modality:?} holds unscaled values; name a new one with --modality"
            );
            if let Some(at) =
                dominant(&spreads).filter(|_| context.catalogue.purpose() == Purpose::Import)
            {
                let warning = format!(
                    "column {:?} varies far more than the others, so it decides what is near; \
                     --standardize evens them out, and --column NAME=ignore leaves one out",
                    format.columns[columns[at]].name
                );
                context.warn_once(&warning);
            }
        }
        if are_same(&names, &recipe.columns) {
            let order: HashMap<_, _> = recipe.columns.iter().zip(0..).collect();
            columns.sort_by_cached_key(|at| order.get(&name(at)).copied());
        } else if has_header && !recipe.columns.is_empty() {
            let warning = format!("{modality:?} has columns of other names; these go by position");
            context.warn_once(&warning);
        }
        let scales = recipe.scales.into_iter().chain(std::iter::repeat(1.0));
        Ok(Self { modality, encoder: None, parts: columns.into_iter().zip(scales).collect() })
    }

    /// Whether one of its values comes from the column at this position.
    pub fn has_column(&self, position: usize) -> bool {
        self.parts.iter().any(|(at, _)| *at == position)
    }

    /// Whether the row has all of its cells, and they are all empty.
    pub fn is_absent(&self, cells: &[&str]) -> bool {
        self.parts.iter().all(|(at, _)| cells.get(*at) == Some(&""))
    }

    /// Gives the memory this vector. `number` reads the column at a position, and gives `None` for
    /// a gap.
    pub fn add_to(
        &self,
        memory: Memory,
        format: &RowFormat,
        number: impl Fn(usize) -> Result<Option<f64>>,
    ) -> Result<Memory> {
        let mut values = Vec::with_capacity(self.parts.len());
        for &(at, scale) in &self.parts {
            let name = &format.columns[at].name;
            let Some(value) = number(at)? else {
                bail!("column {name:?} has no number; --fill repeats the one above");
            };
            let (value, most) = (value * scale, limits::VALUE_MAX);
            ensure!(value.abs() <= most.into(), "column {name:?} is past the limit of ±{most:e}");
            values.push(value as f32);
        }
        let memory = memory.vector(&self.modality, values);
        Ok(if let Some(encoder) = &self.encoder { memory.encoder(encoder) } else { memory })
    }
}

/// In a table of nothing but `x,y,z`, such as an accelerometer's, those are the vector too.
fn columns(format: &RowFormat) -> Result<Vec<usize>> {
    let with = |roles: &[Role]| -> Vec<_> {
        (0..format.columns.len()).filter(|at| roles.contains(&format.columns[*at].role)).collect()
    };
    let found = [with(&[Role::Vector]), with(&[Role::X, Role::Y, Role::Z])];
    let Some(columns) = found.into_iter().find(|columns| !columns.is_empty()) else {
        bail!("it has no column of numbers to make vectors of; --column NAME=vector names one");
    };
    let (width, most) = (columns.len(), limits::WIDTH_MAX);
    ensure!(width <= most, "it has {width} columns of numbers, over the limit of {most}");
    Ok(columns)
}

/// A modality may have been made with `tx`, `yaw` or `episode` among its columns. Later tables of those
/// columns still belong to it.
fn columns_with_pose(format: &RowFormat, context: &Context<'_>) -> Option<Vec<usize>> {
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
        (is_wanted && are_same(&names, &recipe.columns)).then_some(positions)
    })
}

/// The columns that an import made a modality of, if the table has them all. So a query needs none
/// of that import's options, and its few rows cannot give a column another role.
fn known_columns(format: &RowFormat, context: &Context<'_>) -> Option<Vec<usize>> {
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

/// The modality that such a table belongs to, if there is one yet.
fn choose(
    names: &[String],
    width: usize,
    context: &Context<'_>,
) -> Result<Option<(String, Recipe)>> {
    let is_recall = context.catalogue.purpose() == Purpose::Recall;
    if let Some(name) = &context.options.modality {
        let found = context.catalogue.find(name).map(|(_, recipe)| (name.clone(), recipe.clone()));
        return Ok(found);
    }
    let encoder = context.options.encoder.as_deref().unwrap_or_default();
    let fit = |(modality, recipe): &(Modality, Recipe)| match modality.encoder == encoder {
        _ if modality.width != width => None,
        true if are_same(names, &recipe.columns) => Some(0),
        true if names.is_empty() || recipe.columns.is_empty() => Some(1),
        _ => is_recall.then_some(2),
    };
    let best = context.catalogue.all().iter().filter_map(fit).min();
    let fitting: Vec<_> =
        context.catalogue.all().iter().filter(|it| best.is_some() && fit(it) == best).collect();
    match fitting[..] {
        [] if is_recall => {
            bail!("it has {width} columns of numbers, and no modality has that width")
        }
        [] => Ok(None),
        [(modality, recipe)] => Ok(Some((modality.name.clone(), recipe.clone()))),
        _ => {
            let names: Vec<_> = fitting.iter().map(|(modality, _)| &modality.name).collect();
            bail!("modalities {names:?} all have width {width}; choose with --modality")
        }
    }
}

/// Whatever their order.
fn are_same(names: &[String], others: &[String]) -> bool {
    let [mut names, mut others] = [names, others].map(Vec::from_iter);
    names.sort_unstable();
    others.sort_unstable();
    !names.is_empty() && names == others
}

/// The standard deviation.
fn spread(format: &RowFormat, sample: &Sample, at: usize) -> f64 {
    let cells = sample.column(at).filter(|cell| !is_missing(cell));
    let values: Vec<_> = cells.filter_map(|cell| format.spelling.number(cell).ok()).collect();
    let count = values.len().max(1) as f64;
    // From the first, so that a constant column gives exactly zero.
    let offsets = values.iter().map(|value| value - values[0]);
    let mean = offsets.clone().sum::<f64>() / count;
    (offsets.map(|offset| (offset - mean).powi(2)).sum::<f64>() / count).sqrt()
}

fn dominant(spreads: &[f64]) -> Option<usize> {
    let widest = (0..spreads.len()).max_by(|a, b| spreads[*a].total_cmp(&spreads[*b]))?;
    let others = spreads.iter().enumerate().filter(|(at, _)| *at != widest);
    let next = others.map(|(_, spread)| *spread).fold(0.0, f64::max);
    (next > 0.0 && spreads[widest] > DOMINANCE * next).then_some(widest)
}
