//! Turning what is staged into records, and the delta that names them.

use std::collections::HashMap;

use super::{STATE_VERSIONS, Staged, open_step};
use crate::catalog::{Catalog, Keys};
use crate::format::record::{self, StateHead};
use crate::format::{Counters, Delta, Extent, RowEntry, StateEntry, StepEntry};
use crate::write::erasing::erasure_of;
use crate::{End, Result, Rows};

impl Staged<'_> {
    /// Hands each record to `add_record`, and returns the commit that follows `catalog`. Making
    /// room may have moved records and evicted other memories since staging.
    pub fn write(
        &self,
        catalog: &Catalog,
        mut add_record: &mut dyn FnMut(&[&[u8]]) -> Result<Extent>,
    ) -> Result<Delta> {
        let Counters { last_id, sleeps, .. } = self.counters;
        let mut delta = Delta::after(Counters { last_id, sleeps, ..catalog.counters });
        if self.counters.slept_at > self.counters.revision {
            delta.counters.slept_at = delta.counters.revision;
        }
        delta.schema = (self.schema != catalog.schema).then(|| (*self.schema).clone());
        delta.forgotten =
            self.forgotten.iter().copied().filter(|id| catalog.contains(*id)).collect();
        delta.counters.evicted =
            catalog.counters.evicted.max(self.counters.evicted) + self.turned_away;
        for id in &self.to_erase {
            if let Ok(row) = catalog.row(*id) {
                let has_dreams = self.with_dreams.contains(id);
                delta.counters.erasure.add(erasure_of(row, has_dreams, delta.counters.revision));
            }
        }
        delta.standings = self.standings.iter().map(|(id, standing)| (*id, *standing)).collect();
        let keys = self.new_keys.iter().filter(|(_, id)| self.rewrites.contains_key(id));
        delta.keys = keys.map(|(key, id)| (Keys::hash(key), *id)).collect();
        delta.keys.sort_by_cached_key(|&(hash, _)| hash);
        self.write_memories(&mut delta, &mut add_record)?;
        self.write_steps(catalog, &mut delta, &mut add_record)?;
        for (name, change) in &self.states {
            let versions = [1, 0].map(|newer| 2 * delta.counters.revision + newer);
            let new = change.versions.iter().zip(versions).map(|(bytes, version)| {
                add_record(&[&StateHead::new(name, version, bytes).encode(), bytes])
            });
            let stored = catalog.states.versions(name).iter().filter(|_| !change.removed);
            let versions =
                new.chain(stored.copied().map(Ok)).take(STATE_VERSIONS).collect::<Result<_>>()?;
            delta.states.push(StateEntry { name: (*name).into(), versions });
        }
        Ok(delta)
    }

    fn write_memories(
        &self,
        delta: &mut Delta,
        add_record: &mut impl FnMut(&[&[u8]]) -> Result<Extent>,
    ) -> Result<()> {
        let (mut bytes, mut known_labels) = (Vec::new(), HashMap::new());
        let Counters { revision, decay, .. } = delta.counters;
        delta.rows.reserve_exact(self.rewrites.len());
        for (&id, rewrite) in &self.rewrites {
            self.rows.map_or(Ok(()), Rows::check_stop)?;
            bytes.clear();
            let (time, place, labels) = rewrite.encode(id, revision, decay, &mut bytes);
            let (extent, standing) = (add_record(&[&bytes])?, rewrite.standing);
            let (labels, place) =
                (delta.intern(&labels, &mut known_labels), delta.add_place(place));
            delta.rows.push(RowEntry { id, revision, time, extent, standing, labels, place });
        }
        Ok(())
    }

    fn write_steps(
        &self,
        catalog: &Catalog,
        delta: &mut Delta,
        add_record: &mut impl FnMut(&[&[u8]]) -> Result<Extent>,
    ) -> Result<()> {
        if let Some((number, step)) = open_step(catalog).filter(|_| self.ends_stored_episode) {
            delta.steps.push((number, StepEntry { end: Some(End::Truncated), ..step }));
        }
        let next = self.counters.next_step + self.steps.len() as u64;
        let first = (catalog.counters.first_step.max(self.counters.first_step))
            .max(next.saturating_sub(self.schema.settings.steps_max));
        (delta.counters.first_step, delta.counters.next_step) = (first, next);
        let mut bytes = Vec::new();
        for (number, &(step, end)) in (self.counters.next_step..).zip(&self.steps) {
            if number >= first {
                bytes.clear();
                record::encode_step(&mut bytes, number, step);
                delta.steps.push((number, StepEntry { extent: add_record(&[&bytes])?, end }));
            }
        }
        Ok(())
    }
}
