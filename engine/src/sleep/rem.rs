//! REM: drawing scenes in proportion to score.
//!
//! Boosting what is drawn makes a Pólya urn, in which early luck compounds until a few memories
//! fill every dream. Two rules prevent that. A night draws on the scores that it began with. And
//! each boost is half the last, so all the dreams of a memory's life are worth no more than two
//! first ones: only waking use can keep a memory alive. Dreams themselves are never drawn.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use fastrand::Rng;

use crate::catalog::{Catalog, Partition};
use crate::contents::Contents;
use crate::model::Score;
use crate::{Dream, Memory, MemoryId, Result, Settings};

/// A moment that never happened: for each modality, the vector of a memory drawn by its score.
#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    memory: Memory,
    sources: Vec<(String, MemoryId)>,
}

impl Scene {
    /// The scene's vector in a modality. It has one wherever the store has a memory to lend it.
    pub fn vector(&self, modality: &str) -> Option<&[f32]> {
        self.memory.values(modality)
    }

    /// The modalities of the scene, each with the memory that lent its vector.
    pub fn sources(&self) -> &[(String, MemoryId)] {
        &self.sources
    }

    /// Gives the dream a tag once it is [kept](crate::Night::keep).
    #[must_use]
    pub fn tag(self, tag: impl Into<String>) -> Self {
        Self { memory: self.memory.tag(tag), ..self }
    }

    pub(crate) fn into_memory(self, reaction: f32, night: u64) -> Memory {
        Memory { dream: Some(Dream { sources: self.sources, reaction, night }), ..self.memory }
    }
}

/// What a dream adds to a source that has been in `dreamt` dreams before.
pub(crate) fn boost(settings: &Settings, dreamt: u8) -> Score {
    Score(Score::new(settings.dream_boost).0.checked_shr(dreamt.into()).unwrap_or(0))
}

/// The facts of one modality, each with the running sum of the scores up to and including its own.
struct Urn(Vec<(u64, MemoryId)>);

impl Urn {
    fn new(catalog: &Catalog, modality: usize) -> Self {
        let facts =
            catalog.memories().filter(|(_, row)| row.is_in(Partition::new(modality, false)));
        let sums = facts.scan(0, |sum, (id, row)| {
            *sum += u64::from(catalog.score(row).0);
            Some((*sum, id))
        });
        Self(sums.collect())
    }

    fn draw(&self, rng: &mut Rng) -> Option<MemoryId> {
        let total = self.0.last().map(|(sum, _)| *sum).filter(|&total| total > 0)?;
        let ticket = rng.u64(..total);
        Some(self.0[self.0.partition_point(|(sum, _)| *sum <= ticket)].1)
    }
}

/// One night's draws.
pub(crate) struct Dreamer {
    pub rng: Rng,
    /// By modality. Each is filled at its first draw.
    urns: HashMap<usize, Urn>,
    /// The unpinned dreams, weakest first. Filled when the cap is first met.
    dreams: BinaryHeap<Reverse<(Score, MemoryId)>>,
}

impl Dreamer {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), urns: HashMap::new(), dreams: BinaryHeap::new() }
    }

    /// `None` if there is nothing to dream of.
    pub fn draw(&mut self, contents: &Contents) -> Result<Option<Scene>> {
        let catalog = &contents.catalog;
        let mut scene = Scene { memory: Memory::new(), sources: Vec::new() };
        for (number, modality) in catalog.schema.modalities.iter().enumerate() {
            if !catalog.schema.is_dropped(number)
                && let Some(id) = self.draw_id(catalog, number)
            {
                let values = contents.vector(id, number)?;
                scene.memory = scene.memory.vector(&modality.name, values);
                scene.sources.push((modality.name.clone(), id));
            }
        }
        Ok((!scene.sources.is_empty()).then_some(scene))
    }

    /// One of the facts that have a vector in a modality, in proportion to their scores.
    pub fn draw_id(&mut self, catalog: &Catalog, modality: usize) -> Option<MemoryId> {
        let urn = self.urns.entry(modality).or_insert_with(|| Urn::new(catalog, modality));
        let drawn = urn.draw(&mut self.rng)?;
        if catalog.row(drawn).is_ok_and(|row| row.has(modality)) {
            return Some(drawn);
        }
        // The memory has gone since the urn was filled.
        *urn = Urn::new(catalog, modality);
        urn.draw(&mut self.rng)
    }

    /// The dream that must go to make way for a new one, if the cap on dreams is reached.
    pub fn displaced(&mut self, catalog: &Catalog) -> Option<MemoryId> {
        if catalog.dreams < catalog.schema.settings().dream_cap(catalog.facts()) {
            return None;
        }
        let can_go = |id: MemoryId| catalog.rows.get(id.0).is_some_and(|row| !row.standing.pinned);
        while self.dreams.peek().is_some_and(|Reverse((_, id))| !can_go(*id)) {
            self.dreams.pop();
        }
        if self.dreams.is_empty() {
            let dreams = catalog.memories().filter(|(id, row)| row.labels.dream && can_go(*id));
            self.dreams = dreams.map(|(id, row)| Reverse((catalog.score(row), id))).collect();
        }
        self.dreams.peek().map(|Reverse((_, id))| *id)
    }

    /// Notes a new dream, which a later one may displace.
    pub fn kept(&mut self, id: MemoryId, score: Score) {
        if !self.dreams.is_empty() {
            self.dreams.push(Reverse((score, id)));
        }
    }
}
