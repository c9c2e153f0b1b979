//! Staging changes to states, the named blobs of which a store keeps two versions.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::catalog::Catalog;
use crate::contents::Contents;
use crate::format::record::StateHead;
use crate::format::{Delta, Extent, StateEntry};
use crate::{Modality, Result};

const VERSIONS_KEPT: usize = 2;

#[derive(Default)]
pub(in crate::write) struct StagedStates<'a>(BTreeMap<Cow<'a, str>, StateChange<'a>>);

#[derive(Default)]
struct StateChange<'a> {
    /// The new versions, newest first.
    versions: Vec<Cow<'a, [u8]>>,
    /// Whether the stored versions go, rather than follow the new ones.
    removes_stored: bool,
}

impl<'a> StagedStates<'a> {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn put(&mut self, name: &'a str, bytes: &'a [u8]) {
        let versions = &mut self.0.entry(name.into()).or_default().versions;
        versions.insert(0, bytes.into());
        versions.truncate(VERSIONS_KEPT);
    }

    pub(super) fn remove(&mut self, name: &'a str) {
        self.replace(name.into(), Vec::new());
    }

    /// Removes the state that holds a modality's [recipe](Modality::recipe_state), if there is one.
    pub(super) fn remove_recipe(&mut self, catalog: &Catalog, modality: &str) {
        let name = Modality::recipe_state(modality);
        if self.0.contains_key(&*name) || !catalog.states.versions(&name).is_empty() {
            self.replace(name.into(), Vec::new());
        }
    }

    /// Moves the newest sound version of a modality's recipe to the modality's new name.
    pub(super) fn rename_recipe(
        &mut self,
        contents: &Contents,
        old: &str,
        new: &str,
    ) -> Result<()> {
        let name = Modality::recipe_state(old);
        let recipe = match self.0.get(&*name) {
            Some(staged) => staged.versions.first().map(|bytes| bytes.to_vec()),
            None => contents.sound_state(&name)?,
        };
        self.remove_recipe(&contents.catalog, old);
        if let Some(recipe) = recipe {
            let versions = vec![Cow::Owned(recipe); VERSIONS_KEPT];
            self.replace(Modality::recipe_state(new).into(), versions);
        }
        Ok(())
    }

    fn replace(&mut self, name: Cow<'a, str>, versions: Vec<Cow<'a, [u8]>>) {
        self.0.insert(name, StateChange { versions, removes_stored: true });
    }

    /// The bytes of the new versions, without their heads.
    pub fn new_bytes(&self) -> u64 {
        self.0.values().flat_map(|state| &state.versions).map(|new| new.len() as u64).sum()
    }

    /// The most that the records of the new versions take.
    pub(super) fn record_bytes(&self) -> usize {
        let mut total = 0;
        for (name, change) in &self.0 {
            for bytes in &change.versions {
                total += StateHead::BYTES_MAX + name.len() + bytes.len();
            }
        }
        total
    }

    /// Whether the states are sure to take less space after the commit than before it.
    pub fn take_less_space(&self, catalog: &Catalog) -> bool {
        let mut dropped = 0;
        for (name, change) in &self.0 {
            for version in catalog.states.versions(name).iter().skip(change.stored_kept()) {
                dropped += version.bytes as usize;
            }
        }
        self.record_bytes() < dropped
    }

    /// Hands each new version to `add_record`, and lists all kept versions in the delta.
    pub(super) fn write(
        &self,
        catalog: &Catalog,
        delta: &mut Delta,
        add_record: &mut dyn FnMut(&[&[u8]]) -> Result<Extent>,
    ) -> Result<()> {
        // One commit can bring two versions, and salvage tells the newer by its higher number.
        let numbers = [2 * delta.counters.revision + 1, 2 * delta.counters.revision];
        for (name, change) in &self.0 {
            let mut versions = Vec::with_capacity(VERSIONS_KEPT);
            for (bytes, number) in change.versions.iter().zip(numbers) {
                versions.push(add_record(&[&StateHead::new(name, number, bytes).encode(), bytes])?);
            }
            versions.extend(catalog.states.versions(name).iter().take(change.stored_kept()));
            delta.states.push(StateEntry { name: name.to_string(), versions });
        }
        Ok(())
    }
}

impl StateChange<'_> {
    /// How many of the stored versions may stay.
    fn stored_kept(&self) -> usize {
        if self.removes_stored { 0 } else { VERSIONS_KEPT - self.versions.len() }
    }
}
