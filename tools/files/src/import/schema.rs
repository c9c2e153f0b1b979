//! Checking each entry against the schema, which grows as the files bring new modalities.

use std::collections::HashSet;

use dormouse::{
    Header, Item, Memory, Metric, Modality, Schema, Settings, Snapshot, Step, StepLayout, limits,
};
use xxhash_rust::xxh3::xxh3_128;

use super::request::Request;
use crate::Result;
use crate::error::require;
use crate::sources::{Entry, Options, Recipe, assign_encoders};

/// How far a squared length may be from 1 in a row that was normalised and then rounded to `f16`.
const UNIT_TOLERANCE: f32 = 0.01;
/// Up to this, ids stay exact in JSON and in `f64`, even after they are added to a store's own.
const EXPORTED_ID_MAX: u64 = 1 << 52;

/// The schema that the store will have after the import.
pub struct PlannedSchema<'a> {
    request: &'a Request,
    pub schema: Schema,
    /// The recipes that are new or changed, each with its modality's name.
    pub recipes: Vec<(String, Recipe)>,
    /// How many of the schema's modalities the store has already.
    stored_modalities: usize,
    /// The layout of the store's steps, or else of the first step that is imported.
    step_layout: Option<StepLayout>,
    /// New modalities with no metric given, all of whose vectors so far have length 1.
    maybe_cosine: HashSet<String>,
    /// Whether the store has never had a memory or a step, and no file has been checked yet.
    is_store_unused: bool,
    /// The hashes of the keys in the current file, if that is an export.
    exported_keys: HashSet<u128>,
}

impl<'a> PlannedSchema<'a> {
    pub fn new(request: &'a Request, store: Option<&Snapshot>) -> Self {
        let schema = store.map(|store| store.schema().clone()).unwrap_or_default();
        let stats = store.map(Snapshot::stats);
        Self {
            request,
            stored_modalities: schema.modalities.len(),
            schema,
            recipes: Vec::new(),
            step_layout: store.and_then(Snapshot::step_layout),
            maybe_cosine: HashSet::new(),
            is_store_unused: stats.is_none_or(|stats| stats.last_id.0 == 0 && stats.steps == 0),
            exported_keys: HashSet::new(),
        }
    }

    pub fn define(&mut self, modality: Modality, recipe: Recipe) -> Result<()> {
        self.schema.define(&modality)?;
        self.recipes.push((modality.name, recipe));
        Ok(())
    }

    pub fn end_file(&mut self) {
        self.is_store_unused = false;
        self.exported_keys.clear();
    }

    pub fn check_entry(&mut self, entry: &mut Entry) -> Result<()> {
        match entry {
            Entry::Memory(memory) => {
                if let [vector] = &mut memory.vectors[..]
                    && vector.encoder.is_none()
                {
                    vector.encoder.clone_from(&self.request.options.encoder);
                }
                self.check_memory(memory)
            }
            Entry::Exported(Item::Header(header)) => self.check_header(header),
            Entry::Exported(Item::Memory { id, memory, .. }) => {
                require!(id.0 <= EXPORTED_ID_MAX, "id {id} is over the limit of {EXPORTED_ID_MAX}");
                self.check_exported_memory(memory)
            }
            Entry::Exported(Item::Step(step)) => self.check_step(step),
            Entry::Exported(Item::State { name, .. }) => {
                let most = limits::NAME_BYTES_MAX;
                require!(
                    (1..=most).contains(&name.len()),
                    "a state's name takes 1 to {most} bytes"
                );
                Ok(())
            }
            Entry::Slept => Ok(()),
            Entry::Updated(key) => {
                let is_known = self.exported_keys.contains(&xxh3_128(key.as_bytes()));
                require!(is_known, "no memory has key {key:?}");
                Ok(())
            }
        }
    }

    fn check_header(&mut self, header: &Header) -> Result<()> {
        let Header { schema, last_id, sleeps, first_step, evicted } = header;
        require!(
            self.request.meta.is_none(),
            BadOptions,
            "an export describes its own memories, so leave out the option `meta`"
        );
        let greatest = *last_id.max(sleeps).max(first_step).max(evicted);
        require!(greatest <= EXPORTED_ID_MAX, "the counts in its header are over the limit");
        self.adopt_settings(&schema.settings);
        for modality in &schema.modalities {
            self.maybe_cosine.remove(&modality.name);
            self.schema.define(modality)?;
        }
        Ok(())
    }

    fn check_exported_memory(&mut self, memory: &mut Memory) -> Result<()> {
        if let Some(key) = &memory.key {
            let is_first = self.exported_keys.insert(xxh3_128(key.as_bytes()));
            require!(is_first, "key {key:?} comes twice");
        }
        // The score may have been reached under a higher `score_max`, so it is checked as if
        // capped.
        let score = memory.score;
        memory.score = score.map(|score| score.min(self.schema.settings.score_max));
        self.check_memory(memory)?;
        memory.score = score;
        Ok(())
    }

    /// All steps must have one layout. Only a replay log of release 0.1.0 may mix plain steps of
    /// several widths.
    fn check_step(&mut self, step: &Step) -> Result<()> {
        step.check()?;
        let layout = step.layout();
        let expected = self.step_layout.get_or_insert_with(|| layout.clone());
        require!(
            layout == *expected || (layout.is_plain() && expected.is_plain()),
            "the step has {layout}, but those before it have {expected}; import the file into a \
             store of its own"
        );
        Ok(())
    }

    /// An unused store with the default settings takes the export's. Any other keeps its own.
    fn adopt_settings(&mut self, exported: &Settings) {
        if self.is_store_unused && self.schema.settings == Settings::default() {
            self.schema.settings = exported.clone();
        } else if self.schema.settings != *exported {
            log::info!("the export has other settings; the store keeps its own");
        }
    }

    fn check_memory(&mut self, memory: &mut Memory) -> Result<()> {
        let Options { metric, encoder, .. } = &self.request.options;
        for vector in &memory.vectors {
            let (name, width) = (&vector.modality, vector.values.len());
            let is_new = !self.schema.modalities.iter().any(|modality| modality.name == *name);
            if is_new || metric.is_some() {
                let encoder = vector.encoder.as_ref().or(encoder.as_ref()).filter(|_| is_new);
                let modality = Modality::new(name, width, metric.unwrap_or(Metric::L2));
                self.schema.define(&modality.encoder(encoder.cloned().unwrap_or_default()))?;
                if metric.is_none() {
                    self.maybe_cosine.insert(name.clone());
                }
            }
            if self.maybe_cosine.contains(name) && !has_unit_length(&vector.values) {
                self.maybe_cosine.remove(name);
            }
        }
        assign_encoders(memory, &self.schema.modalities, encoder.as_slice())?;
        Ok(memory.check(&self.schema)?)
    }

    /// Gives the metric cosine to each new modality whose vectors all had length 1.
    pub fn choose_metrics(&mut self) {
        for modality in &mut self.schema.modalities {
            if self.maybe_cosine.contains(&modality.name) {
                modality.metric = Metric::Cosine;
            }
        }
    }

    /// Tells the user of the new modalities.
    pub fn announce_modalities(&self) {
        for Modality { name, width, metric, .. } in
            &self.schema.modalities[self.stored_modalities..]
        {
            let is_guessed = self.maybe_cosine.contains(name);
            let why = if is_guessed { ", as all its vectors have length 1" } else { "" };
            log::info!("new modality {name:?}: width {width}, metric {metric}{why}");
        }
    }
}

fn has_unit_length(values: &[f32]) -> bool {
    // Eight separate sums, so that the compiler can use vector instructions.
    let (chunks, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for chunk in chunks {
        for (sum, value) in sums.iter_mut().zip(chunk) {
            *sum += value * value;
        }
    }
    let square = sums.iter().sum::<f32>() + rest.iter().map(|value| value * value).sum::<f32>();
    (square - 1.0).abs() <= UNIT_TOLERANCE
}
