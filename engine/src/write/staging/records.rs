//! Turning what is staged into records, and the delta that names them.

use super::Staged;
use crate::Result;
use crate::catalog::{Catalog, Keys, Row};
use crate::format::{self, Counters, Delta, EditEntry, Erasure, Extent, Labels};

impl Staged<'_> {
    /// Hands each record to `add_record`, and returns the commit that follows `catalog`. Making
    /// room may have moved records and evicted other memories since staging.
    pub fn write(
        &self,
        catalog: &Catalog,
        add_record: &mut dyn FnMut(&[&[u8]]) -> Result<Extent>,
    ) -> Result<Delta> {
        let Counters { last_id, sleeps, .. } = self.counters;
        let mut delta = Delta::after(Counters { last_id, sleeps, ..catalog.counters });
        if self.counters.slept_at > self.counters.revision {
            delta.counters.slept_at = delta.counters.revision;
        }
        // A step cannot be read without its layout, so salvage must not depend on an earlier frame.
        let has_schema = self.schema != catalog.schema || !self.steps.is_empty();
        delta.schema = has_schema.then(|| format::schema::encode(&self.schema));
        delta.forgotten =
            self.forgotten.iter().copied().filter(|id| catalog.contains(*id)).collect();
        delta.counters.evicted = catalog.counters.evicted.max(self.counters.evicted);
        for id in &self.to_erase {
            if let Ok(row) = catalog.row(*id) {
                let has_copies = self.with_dreams.contains(id) || catalog.edits.get(id.0).is_some();
                delta.counters.erasure.add(erasure_of(row, has_copies, delta.counters.revision));
            }
        }
        delta.standings = self.standings.iter().map(|(id, standing)| (*id, *standing)).collect();
        let keys = self
            .new_keys
            .iter()
            .filter(|(_, id)| self.rewrites.contains_key(id) || self.edits.contains_key(id));
        delta.old_keys.clone_from(&self.old_keys);
        delta.keys = keys.map(|(key, id)| (Keys::hash(key), *id)).collect();
        delta.keys.sort_by_cached_key(|&(hash, _)| hash);
        self.write_memories(catalog, &mut delta, add_record)?;
        self.write_dropped(catalog, &mut delta);
        self.write_steps(catalog, &mut delta, add_record)?;
        self.states.write(catalog, &mut delta, add_record)?;
        Ok(delta)
    }

    fn write_memories(
        &self,
        catalog: &Catalog,
        delta: &mut Delta,
        add_record: &mut dyn FnMut(&[&[u8]]) -> Result<Extent>,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        let Counters { revision, decay, .. } = delta.counters;
        delta.rows.reserve_exact(self.rewrites.len());
        for (&id, rewrite) in &self.rewrites {
            if let Some(rows) = self.rows {
                rows.check_stop()?;
            }
            bytes.clear();
            rewrite.encode(id, revision, decay, &self.schema, &mut bytes);
            rewrite.add_to(delta, id, add_record(&[&bytes])?);
        }
        for (&id, edit) in &self.edits {
            edit.write(id, self.standings.get(&id).copied(), catalog, delta, add_record)?;
        }
        Ok(())
    }

    /// Takes the dropped modalities out of the rows. Their vectors stay in the records until
    /// compaction copies those.
    fn write_dropped(&self, catalog: &Catalog, delta: &mut Delta) {
        let newly_dropped = self.newly_dropped(catalog);
        let revision = delta.counters.revision;
        if newly_dropped == 0 {
            return;
        }
        for (id, row) in catalog.memories() {
            let lost = row.labels.modalities & newly_dropped;
            if lost != 0 && !self.forgotten.contains(&id) {
                let modalities = row.labels.modalities ^ lost;
                let dropped = row.labels.dropped | lost;
                catalog.add_row(
                    delta,
                    row.entry(id),
                    &Labels { modalities, dropped, ..(*row.labels).clone() },
                );
                delta.edits.push(EditEntry { id, revision, is_head_stale: true });
            }
        }
    }
}

/// Where the bytes of a memory that commit `revision` forgets may lie. `has_copies` says that it
/// has dreams or has been updated.
fn erasure_of(row: &Row, has_copies: bool, revision: u64) -> Erasure {
    // The catalog does not say where earlier versions or faded dreams lie, so those mean all
    // segments.
    let has_versions = row.labels.is_rewritten;
    let is_scattered = has_versions || has_copies || row.standing.dreamt > 0;
    Erasure {
        forgot_at: revision,
        written_from: if has_versions { 0 } else { row.revision },
        segments: if is_scattered { u64::MAX } else { Erasure::segment_bit(row.extent.file) },
        modalities: row.labels.modalities,
    }
}
