//! A store's modalities and settings, as users see them and as records number them.

use crate::error::require;
use crate::{Error, Modality, Result, Settings, SettingsPatch, limits};

/// A store's modalities and settings. With one, input can be checked before any store is touched.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Schema {
    /// In the order that they were added.
    pub modalities: Vec<Modality>,
    /// The store's settings.
    pub settings: Settings,
}

impl Schema {
    pub(crate) fn position(&self, name: &str) -> Result<usize> {
        self.modalities.iter().position(|modality| modality.name == name).ok_or_else(|| {
            let known = self.modalities.iter().map(|modality| modality.name.clone()).collect();
            Error::UnknownModality { name: name.into(), known }
        })
    }

    /// Adds the modality, or checks that it agrees with the one of its name.
    pub fn define(&mut self, new: &Modality) -> Result<()> {
        new.check()?;
        let Some(old) = self.modalities.iter().find(|old| old.name == new.name) else {
            let count = self.modalities.len() + 1;
            limits::check("the number of modalities", count, limits::MODALITIES_MAX)?;
            self.modalities.push(new.clone());
            return Ok(());
        };
        old.check_width(new.width)?;
        let (name, metric) = (&old.name, old.metric);
        require!(new.metric == metric, "modality {name:?} has metric {metric}, not {}", new.metric);
        if new.encoder.is_empty() { Ok(()) } else { old.check_encoder(&new.encoder) }
    }

    /// Checks that a store could have these modalities and settings.
    pub fn check(&self) -> Result<()> {
        limits::check("the number of modalities", self.modalities.len(), limits::MODALITIES_MAX)?;
        self.modalities.iter().try_for_each(Modality::check)?;
        self.check_settings()
    }

    pub(crate) fn check_settings(&self) -> Result<()> {
        self.settings.merge_within.keys().try_for_each(|name| self.position(name).map(drop))?;
        self.settings.check()
    }
}

/// A schema in which each modality keeps its number for ever, so that renaming or dropping one
/// changes no record.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NumberedSchema {
    /// By number, with the dropped ones, whose vectors may still lie in records.
    pub modalities: Vec<Modality>,
    /// The lasting name of each modality, by which a dream's record calls it. No two are alike, and
    /// none ever changes.
    pub record_names: Vec<String>,
    /// A bit for each modality that has been dropped.
    pub dropped: u64,
    /// The commit up to which memories have been merged under the present settings.
    pub merged_at: u64,
    /// What was forgotten on request up to this commit has left the disk.
    pub erased_at: u64,
    /// The layout of the steps, unless they are plain or none has been pushed.
    pub step_layout: Option<std::sync::Arc<crate::StepLayout>>,
    /// What users see.
    pub live: Schema,
}

impl NumberedSchema {
    /// Numbers the modalities by their positions.
    pub fn new(schema: Schema) -> Self {
        let record_names = schema.modalities.iter().map(|modality| modality.name.clone()).collect();
        Self {
            modalities: schema.modalities.clone(),
            record_names,
            live: schema,
            ..Self::default()
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.live.settings
    }

    /// The number of the live modality of this name.
    pub fn number(&self, name: &str) -> Result<usize> {
        // The modality at position n has the number of the n-th bit that is not dropped.
        let mut live = !self.dropped;
        for _ in 0..self.live.position(name)? {
            live &= live - 1;
        }
        Ok(live.trailing_zeros() as usize)
    }

    /// The modalities whose bits are set, with their numbers.
    pub fn among(&self, bits: u64) -> impl Iterator<Item = (usize, &Modality)> {
        self.modalities.iter().enumerate().filter(move |(number, _)| bits >> number & 1 == 1)
    }

    /// Turns a bit for each number into a bit for each position among the live modalities.
    pub fn positions(&self, numbers: u64) -> u64 {
        if self.dropped == 0 {
            return numbers;
        }
        let live = self.among(!self.dropped).enumerate();
        live.fold(0, |bits, (position, (number, _))| bits | (numbers >> number & 1) << position)
    }

    /// Whether each set bit is the number of a modality.
    pub fn has_all(&self, bits: u64) -> bool {
        (u64::BITS - bits.leading_zeros()) as usize <= self.modalities.len()
    }

    pub fn is_dropped(&self, number: usize) -> bool {
        self.dropped >> number & 1 == 1
    }

    /// Whether the records that were written under `old` mean the same under this one.
    pub fn extends(&self, old: &Self) -> bool {
        let is_same = |(a, b): (&Modality, &Modality)| (a.width, a.metric) == (b.width, b.metric);
        self.record_names.starts_with(&old.record_names)
            && self.modalities.iter().zip(&old.modalities).all(is_same)
            && self.dropped & old.dropped == old.dropped
    }

    pub fn check(&self) -> Result<()> {
        let count = self.modalities.len();
        limits::check("the number of modalities ever defined", count, limits::MODALITIES_MAX)?;
        self.modalities.iter().try_for_each(Modality::check)?;
        self.live.check_settings()
    }

    /// The record name that a modality has, or that a new one of this name would get.
    pub fn record_name(&self, name: &str) -> String {
        if let Some((number, _)) = self.among(!self.dropped).find(|(_, live)| live.name == name) {
            return self.record_names[number].clone();
        }
        let mut record_name = name.to_owned();
        while self.record_names.contains(&record_name) {
            record_name.push('+');
        }
        record_name
    }

    pub fn define(&mut self, new: &Modality) -> Result<()> {
        let is_new = self.live.modalities.iter().all(|old| old.name != new.name);
        let record_name = self.record_name(&new.name);
        self.live.define(new)?;
        if is_new {
            self.record_names.push(record_name);
            self.modalities.push(new.clone());
        }
        self.check()
    }

    pub fn rename(&mut self, old: &str, new: &str) -> Result<()> {
        let position = self.live.position(old)?;
        let number = self.number(old)?;
        let is_free = old == new || self.live.position(new).is_err();
        require!(is_free, "modality {old:?} cannot be renamed: the store has a {new:?} already");
        self.modalities[number].name = new.into();
        self.live.modalities[position].name = new.into();
        let merge_within = &mut self.live.settings.merge_within;
        if let Some(distance) = merge_within.remove(old) {
            merge_within.insert(new.into(), distance);
        }
        self.check()
    }

    pub fn drop_modality(&mut self, name: &str) -> Result<()> {
        self.dropped |= 1 << self.number(name)?;
        self.live.modalities.retain(|modality| modality.name != name);
        self.live.settings.merge_within.remove(name);
        // Memories that differed only in this modality may merge now.
        self.merged_at = 0;
        Ok(())
    }

    pub fn configure(&mut self, patch: &SettingsPatch) -> Result<()> {
        let old = self.settings();
        let new = patch.applied_to(self.settings());
        if (&old.merge_within, old.merge_radius) != (&new.merge_within, new.merge_radius) {
            self.merged_at = 0;
        }
        self.live.settings = new;
        self.live.check_settings()
    }
}
