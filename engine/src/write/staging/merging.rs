//! Staging merges: those of a night, and a memory that is remembered unless it is known.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Staged;
use super::edit::Depth;
use crate::catalog::{Catalog, Partition};
use crate::contents::Contents;
use crate::error::if_sound;
use crate::index::Index;
use crate::model::Score;
use crate::sleep::merge::{MergeRule, SEARCH_LIMITS, Sightings};
use crate::view::View;
use crate::{Error, Memory, MemoryId, Merge, Result, Time};

static NO_PARTS: LazyLock<Memory> = LazyLock::new(Memory::default);

/// The vectors of the memories that the commit adds, which the store's indexes do not have yet.
#[derive(Default)]
pub(super) struct NewVectors {
    /// For each modality, an index and the highest id that has been added to it.
    indexes: HashMap<usize, (Index, u64)>,
}

impl<'a> Staged<'a> {
    pub(super) fn merge(&mut self, contents: &Contents, merge: &Merge) -> Result<()> {
        let catalog = &contents.catalog;
        let mut sightings = stored_sightings(catalog, merge.survivor)?;
        let mut score = Score(0);
        for &(id, _) in &merge.absorbed {
            sightings = sightings.and(stored_sightings(catalog, id)?);
            score = score.max(self.standing(catalog, id)?.0);
            self.remove(id);
        }
        self.absorb(contents, merge.survivor, sightings, score, merge.absorbed.len())
    }

    pub(super) fn remember_unless_known(
        &mut self,
        view: &View,
        memory: &'a Memory,
        now: Time,
    ) -> Result<()> {
        let is_protected = memory.key.is_some() || memory.pinned == Some(true);
        let known = if is_protected { None } else { self.find_same(view, memory, now)? };
        let Some((id, sightings)) = known else {
            return self.remember(&view.contents, memory, &mut std::iter::empty(), now);
        };
        let score = Score::new(memory.score.unwrap_or(self.schema.settings().score_initial));
        self.absorb(&view.contents, id, sightings, score, 1)?;
        self.committed.remembered.push(id);
        self.committed.known += 1;
        Ok(())
    }

    /// Gives the survivor `id` the merged sightings and the highest of the scores, and reinforces
    /// it once for each of the `count` memories that it absorbs.
    fn absorb(
        &mut self,
        contents: &Contents,
        id: MemoryId,
        sightings: Sightings,
        highest_score: Score,
        count: usize,
    ) -> Result<()> {
        let catalog = &contents.catalog;
        self.note_field_names(catalog, Sightings::FIELDS.into_iter())?;
        self.alter(contents, id, Depth::Row, &NO_PARTS, &mut std::iter::empty(), &|survivor| {
            sightings.write_to(survivor);
            Ok(())
        })?;
        if let Some(rewrite) = self.rewrites.get_mut(&id) {
            rewrite.time = sightings.last;
        }
        let (score, standing) = self.standing(catalog, id)?;
        self.set_standing(id, score.max(highest_score), standing.pinned, standing.dreamt);
        self.reinforce(catalog, id, count)
    }

    /// Finds a memory of the same thing as `memory`: the nearest stored one, or else the nearest
    /// that this commit adds. Returns its id, and the sightings of the two together.
    fn find_same(
        &mut self,
        view: &View,
        memory: &Memory,
        now: Time,
    ) -> Result<Option<(MemoryId, Sightings)>> {
        let time = memory.time.or(Some(now));
        let vectors = memory.vectors.clone();
        let memory = Memory { time, vectors, ..memory.without_bulk() };
        let schema = self.schema.clone();
        let rule = MergeRule(&schema);
        let Some(search) = rule.search(&memory) else { return Ok(None) };
        self.index_new_vectors(&view.contents.catalog, search.modality);
        let stored = view.indexes.get(Partition::new(search.modality, false));
        for index in stored.into_iter().chain([&self.new_vectors.indexes[&search.modality].0]) {
            let mut checked = 0;
            for limit in SEARCH_LIMITS {
                let hits = search.search(index, limit)?;
                for &id in hits.iter().skip(checked) {
                    if let Some(other) = self.outline(&view.contents, id)?
                        && rule.distance_if_same(search, &memory, &other).is_some()
                    {
                        let both = Sightings::of(&memory).zip(Sightings::of(&other));
                        return Ok(both.map(|(new, known)| (id, new.and(known))));
                    }
                }
                checked = hits.len();
                if checked < limit {
                    break;
                }
            }
        }
        Ok(None)
    }

    fn index_new_vectors(&mut self, catalog: &Catalog, modality: usize) {
        let (index, last_id) = self.new_vectors.indexes.entry(modality).or_insert_with(|| {
            let modality = &self.schema.modalities[modality];
            (Index::new(modality.metric, modality.width), catalog.counters.last_id)
        });
        for (id, rewrite) in self.rewrites.range(MemoryId(*last_id + 1)..) {
            if rewrite.modalities() >> modality & 1 == 1 {
                index.insert(*id, rewrite.vector(modality));
            }
        }
        index.flush();
        *last_id = self.counters.last_id;
    }

    /// A memory as it is staged so far, without the bytes of its payload. `None` if it is forgotten
    /// or damaged.
    fn outline(&self, contents: &Contents, id: MemoryId) -> Result<Option<Memory>> {
        if self.forgotten.contains(&id) {
            return Ok(None);
        }
        if let Some(rewrite) = self.rewrites.get(&id) {
            return Ok(Some(rewrite.outline(&self.schema)));
        }
        let mut memory = if_sound(contents.outline(id))?;
        if let Some((memory, edit)) = memory.as_mut().zip(self.edits.get(&id)) {
            edit.apply_to(memory);
        }
        Ok(memory)
    }
}

fn stored_sightings(catalog: &Catalog, id: MemoryId) -> Result<Sightings> {
    let mut memory = Memory::new();
    catalog.copy_to(id, catalog.row(id)?, &mut memory);
    Sightings::of(&memory).ok_or_else(|| Error::Invalid(format!("memory {id} cannot be merged")))
}
