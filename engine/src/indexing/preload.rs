//! Reading the tables on another thread while the log is being read.
//!
//! Only the catalog tells which table files can be used, and what the metric and width of each are.
//! But nearly always all can be used, and the newest segment has a copy of the schema. So the
//! tables are read on that guess, and one is used only if the catalog then confirms the guess.

use std::sync::Arc;

use super::table_file::{TableFiles, Tier};
use crate::catalog::Partition;
use crate::disk::Folder;
use crate::format::names;
use crate::parallel::side_by_side;
use crate::{Metric, Modality, Result, segment};

/// Smaller tables are read too quickly to be worth a thread.
const BYTES_MIN: u64 = 4 << 20;

/// Tables that were read before the catalog, each with the metric and width that it was read as.
#[derive(Default)]
pub(crate) struct Preloaded(Vec<(Partition, (Metric, usize), Tier)>);

impl Preloaded {
    /// Runs `job`, and meanwhile reads the `files` if they are large. `listing` is the folder's.
    pub fn during<T: Send>(
        job: impl FnOnce() -> Result<T> + Send,
        files: &TableFiles,
        folder: &Arc<Folder>,
        listing: &[(String, u64)],
    ) -> Result<(T, Self)> {
        let tables = listing.iter().filter(|(name, _)| names::is_table(name));
        if tables.map(|(_, bytes)| bytes).sum::<u64>() < BYTES_MIN {
            return Ok((job()?, Self::default()));
        }
        let (mut preloaded, mut done) = (None, None);
        side_by_side(vec![
            Box::new(|| {
                preloaded = Self::read(files, folder, listing);
                Ok(())
            }),
            Box::new(|| job().map(|value| done = Some(value))),
        ])?;
        Ok((done.expect("the job has succeeded"), preloaded.unwrap_or_default()))
    }

    /// Leaves out whatever cannot be read. Loading the indexes tries that again, and reports it.
    fn read(files: &TableFiles, folder: &Arc<Folder>, listing: &[(String, u64)]) -> Option<Self> {
        let newest = listing.iter().filter_map(|(name, _)| names::segment_number(name)).max()?;
        let schema = segment::schema(&folder.open(&names::segment(newest), false).ok()??)?;
        let mut tables = Vec::new();
        files.read_each(&schema.modalities, &mut |partition, modality, tier| {
            tables.push((partition, (modality.metric, modality.width), tier));
        });
        Some(Self(tables))
    }

    /// The tables of a partition that were read as its `modality` requires.
    pub(super) fn tiers(&self, partition: Partition, modality: &Modality) -> Vec<Tier> {
        let wanted = (partition, (modality.metric, modality.width));
        let fitting = self.0.iter().filter(|(own, shape, _)| (*own, *shape) == wanted);
        fitting.map(|(.., tier)| tier.clone()).collect()
    }
}
