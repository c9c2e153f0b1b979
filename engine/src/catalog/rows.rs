//! Applying the parts of a delta that are about memories.
//!
//! Opening a store spends most of its time here. So entries are taken in runs that belong in one
//! page, which is then found, and made writable, only once.

use std::sync::Arc;

use super::apply::{Checked, OUTSIDE_FILE, expect};
use super::id_map::PAGE_IDS;
use super::{BRANCH_IDS, Catalog, Edit, Partition, Row, RowPage};
use crate::format::{Counters, Delta, EditEntry, Extent, Labels, RowEntry, record, stored_place};
use crate::{MemoryId, Orientation};

impl Catalog {
    pub(super) fn forget(&mut self, ids: &[MemoryId]) -> Checked {
        for ids in ids.chunk_by(|a, b| a.0 / BRANCH_IDS == b.0 / BRANCH_IDS) {
            for id in ids {
                let row = self.rows.remove(id.0).ok_or("it forgets an unknown memory")?;
                self.count_out(id.0, &row);
                self.clear_pose_and_edit(id.0);
            }
            self.thin_block(ids[0].0 / BRANCH_IDS);
        }
        Ok(())
    }

    pub(super) fn put_rows(&mut self, delta: &Delta, log_bytes: u64) -> Checked {
        let mut labels = Vec::with_capacity(delta.labels.len());
        for new in &delta.labels {
            self.vocabulary.add_fields(new).ok_or("a field is of an unknown kind")?;
            self.has_incomplete_rows |= new.is_incomplete;
            labels.push(self.labels.share(new));
        }
        if !labels.is_empty() {
            self.distinct_label_bytes = self.labels.delta_bytes();
        }
        self.count_in(&delta.rows, &labels, log_bytes)?;
        let decay = self.counters.decay;
        let mut values = &delta.values[..];
        for entries in delta.rows.chunk_by(|a, b| same_page(a.id, b.id)) {
            let replaced = self.rows.insert_into_page(
                entries,
                |entry| entry.id.0,
                |&RowEntry { revision, time, extent, standing, labels: position, .. }, zone| {
                    let labels = labels[position as usize].clone();
                    let row = Row { revision, time, extent, standing, labels };
                    zone.widen(&row, decay);
                    row
                },
            );
            for (id, old) in replaced {
                self.count_out(id, &old);
                // An entry with the same revision only updates the row, and its pose stays.
                match self.rows.get(id).filter(|row| row.revision == old.revision) {
                    Some(row) if self.places.get(id).is_some() => {
                        self.vocabulary.count_places(row.labels.frame.as_deref(), 1);
                    }
                    Some(_) => {}
                    None => self.clear_pose_and_edit(id),
                }
            }
            for entries in entries.split(|entry| entry.value_bytes == 0) {
                self.put_values(entries, &mut values)?;
            }
        }
        for rows in delta.rows.chunk_by(|a, b| a.id.0 / BRANCH_IDS == b.id.0 / BRANCH_IDS) {
            self.widen_block(rows[0].id.0 / BRANCH_IDS, rows.iter().map(|row| row.time));
        }
        Ok(())
    }

    /// Gives rows of one page their values, which it takes from the front of `values`.
    fn put_values(&mut self, entries: &[RowEntry], values: &mut &[u8]) -> Checked {
        let bytes: usize = entries.iter().map(|entry| entry.value_bytes as usize).sum();
        let mut rest = values.split_off(..bytes).ok_or("values are missing")?;
        self.value_bytes += bytes as u64;
        let take = |entry: &RowEntry, (): &mut ()| {
            let own;
            (own, rest) = rest.split_at(entry.value_bytes as usize);
            own.into()
        };
        let replaced = self.values.insert_into_page(entries, |entry| entry.id.0, take);
        expect(replaced.is_empty(), "a memory comes twice")
    }

    pub(super) fn put_places(&mut self, delta: &Delta) -> Checked {
        const UNKNOWN: &str = "it places an unknown memory";
        let is_removal = |entry: &(MemoryId, [f64; 3])| stored_place(entry.1).is_none();
        for run in
            delta.places.chunk_by(|a, b| same_page(a.0, b.0) && is_removal(a) == is_removal(b))
        {
            let (first, _) = run[0];
            expect(self.has_rows(run.iter().map(|(id, _)| *id)), UNKNOWN)?;
            let (_, zone) = self.rows.get_mut(first.0).ok_or(UNKNOWN)?;
            run.iter()
                .filter_map(|entry| stored_place(entry.1))
                .for_each(|place| zone.widen_to_place(place));

            let page = self.rows.page(first.0).ok_or(UNKNOWN)?;
            let frame = |id: u64| page.get(id).and_then(|row| row.labels.frame.as_deref());
            let old = if is_removal(&run[0]) {
                run.iter().filter_map(|(id, _)| Some((id.0, self.places.remove(id.0)?))).collect()
            } else {
                for same in run.chunk_by(|(a, _), (b, _)| frame(a.0) == frame(b.0)) {
                    self.vocabulary.count_places(frame(same[0].0.0), same.len() as isize);
                }
                self.places.insert_into_page(run, |(id, _)| id.0, |(_, place), ()| *place)
            };
            for (id, _) in old {
                self.vocabulary.count_places(frame(id), -1);
            }
        }
        Ok(())
    }

    pub(super) fn put_orientations(&mut self, delta: &Delta) -> Checked {
        let mut new = Vec::new();
        let is_removal = |entry: &(MemoryId, [f64; 4])| entry.1 == [0.0; 4];
        let is_alike = |a: &_, b: &_| is_removal(a) == is_removal(b);
        for run in delta.orientations.chunk_by(|a, b| same_page(a.0, b.0) && is_alike(a, b)) {
            expect(self.has_rows(run.iter().map(|(id, _)| *id)), "it turns an unknown memory")?;
            new.clear();
            for &(id, numbers) in run {
                if is_removal(&run[0]) {
                    self.orientations.remove(id.0);
                } else {
                    new.push((id, Orientation::new(numbers).or(Err("a rotation is invalid"))?));
                }
            }
            self.orientations.insert_into_page(&new, |(id, _)| id.0, |(_, facing), ()| *facing);
        }
        Ok(())
    }

    pub(super) fn put_edits(&mut self, delta: &Delta, log_bytes: u64) -> Checked {
        for run in delta.edits.chunk_by(|a, b| same_page(a.id, b.id)) {
            let is_known = self.has_rows(run.iter().map(|entry| entry.id))
                && run.iter().all(|entry| entry.revision <= self.counters.revision);
            expect(is_known, "it updates an unknown memory")?;
            let edit = |&EditEntry { revision, is_head_stale, .. }: &_, (): &mut ()| Edit {
                revision,
                is_head_stale,
            };
            self.edits.insert_into_page(run, |entry| entry.id.0, edit);
        }
        for &(id, extent) in &delta.amendments {
            expect(self.contains(id), "it amends an unknown memory")?;
            // An empty extent says that the amendment has been merged into the record's head.
            let old = if extent == Extent::default() {
                self.amendments.remove(id.0)
            } else {
                self.hold(extent, log_bytes)?;
                self.amendments.insert(id.0, extent)
            };
            if let Some(old) = old {
                self.release(old);
            }
        }
        Ok(())
    }

    pub(super) fn move_rows(&mut self, delta: &Delta, log_bytes: u64) -> Checked {
        for &(id, extent) in &delta.moves {
            self.hold(extent, log_bytes)?;
            let (row, _) = self.rows.get_mut(id.0).ok_or("it moves an unknown memory")?;
            let old = std::mem::replace(&mut row.extent, extent);
            let is_copy = old.bytes == extent.bytes && row.labels.dropped == 0;
            expect(is_copy, "a record changes its length")?;
            self.release(old);
        }
        Ok(())
    }

    /// Checks new rows, and adds them to the catalog's counts. Whatever depends only on a row's
    /// labels or file is done once for all rows that share it.
    fn count_in(&mut self, rows: &[RowEntry], labels: &[Arc<Labels>], log_bytes: u64) -> Checked {
        struct Tally {
            rows: usize,
            vector_bytes: usize,
            dropped_bytes: u32,
        }
        let tally = |labels: &Arc<Labels>| Tally {
            rows: 0,
            vector_bytes: record::vectors_bytes(&self.schema, labels.stored_modalities()),
            dropped_bytes: record::vectors_bytes(&self.schema, labels.dropped) as u32,
        };
        let mut tallies: Vec<_> = labels.iter().map(tally).collect();
        let Counters { last_id, revision, .. } = self.counters;
        for rows in rows.chunk_by(|a, b| a.extent.file == b.extent.file) {
            let (live, file_bytes) = self.file_usage(rows[0].extent.file, log_bytes)?;
            for row in rows {
                let tally = tallies.get_mut(row.labels as usize).ok_or("a memory has no labels")?;
                expect(tally.vector_bytes < row.extent.bytes as usize, "a record is too short")?;
                expect(row.extent.end() <= file_bytes, OUTSIDE_FILE)?;
                expect(row.id.0 <= last_id && row.revision <= revision, "a memory is too new")?;
                *live += u64::from(row.extent.bytes - tally.dropped_bytes);
                tally.rows += 1;
            }
        }
        for (labels, Tally { rows, .. }) in
            labels.iter().zip(tallies).filter(|(_, tally)| tally.rows > 0)
        {
            let is_known = self.schema.has_all(labels.stored_modalities());
            expect(is_known, "a memory has an unknown modality")?;
            Partition::all_of(labels).for_each(|partition| self.vectors[partition.0] += rows);
            self.dreams += rows * usize::from(labels.dream);
            self.row_label_bytes += (rows * labels.delta_bytes()) as u64;
            self.keyed += rows * usize::from(labels.keyed);
        }
        Ok(())
    }

    /// Takes a removed or replaced row out of the catalog's counts.
    fn count_out(&mut self, id: u64, row: &Row) {
        row.partitions().for_each(|partition| self.vectors[partition.0] -= 1);
        self.dreams -= usize::from(row.labels.dream);
        self.row_label_bytes -= row.labels.delta_bytes() as u64;
        if self.places.get(id).is_some() {
            self.vocabulary.count_places(row.labels.frame.as_deref(), -1);
        }
        self.keyed -= usize::from(row.labels.keyed);
        self.value_bytes -= self.values.remove(id).map_or(0, |values| values.len() as u64);
        self.release(Extent { bytes: row.extent.bytes - self.dropped_bytes(row), ..row.extent });
    }

    /// The bytes of a record's vectors in dropped modalities. They count as garbage, so that
    /// compaction gets rid of them.
    pub fn dropped_bytes(&self, row: &Row) -> u32 {
        record::vectors_bytes(&self.schema, row.labels.dropped) as u32
    }

    /// Whether all of these ids, which belong in one page, have rows.
    fn has_rows(&self, mut ids: impl Iterator<Item = MemoryId> + Clone) -> bool {
        let page = ids.clone().next().and_then(|id| self.rows.page(id.0));
        let present = page.map_or(0, RowPage::present);
        ids.all(|id| present >> (id.0 % PAGE_IDS) & 1 == 1)
    }

    fn clear_pose_and_edit(&mut self, id: u64) {
        self.places.remove(id);
        self.orientations.remove(id);
        self.edits.remove(id);
        if let Some(amendment) = self.amendments.remove(id) {
            self.release(amendment);
        }
    }
}

fn same_page(a: MemoryId, b: MemoryId) -> bool {
    a.0 / PAGE_IDS == b.0 / PAGE_IDS
}
