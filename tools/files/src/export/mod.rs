//! Writing a store out.

mod csv;
mod jsonl;
#[cfg(feature = "media")]
mod mcap;
mod npy;

use anyhow::Result;
use dormouse::{Filter, MemoryId, Modality, Snapshot};
pub use jsonl::jsonl;
pub use npy::npy;
use rayon::prelude::*;

pub use self::csv::csv;
#[cfg(feature = "media")]
pub use self::mcap::mcap;
use crate::Progress;

/// About how much is made at a time.
const ROUND_BYTES: usize = 4 << 20;
/// Sizes may change at any point, so a round never has more.
const ROUND_ITEMS_MAX: usize = 256;

fn ids(snapshot: &Snapshot, filter: &Filter) -> Result<Vec<MemoryId>> {
    Ok(snapshot.ids(&filter.clone().into())?)
}

/// The modalities of the memories that pass a filter, or the store's only one.
fn in_use<'a>(snapshot: &'a Snapshot, filter: &Filter) -> Result<Vec<&'a Modality>> {
    let (all, mut used) = (snapshot.modalities(), Vec::new());
    for modality in all {
        if all.len() == 1 || snapshot.count(&filter.clone().modality(&modality.name))? > 0 {
            used.push(modality);
        }
    }
    Ok(used)
}

/// Makes the bytes of each item on all cores, and hands them over in order.
fn in_order<T: Sync>(
    items: &[T],
    progress: Progress,
    make: impl Fn(&T) -> Result<Vec<u8>> + Sync,
    mut take: impl FnMut(&T, &[u8]) -> Result<()>,
) -> Result<()> {
    let (mut rest, mut count, mut made) = (items, 1, Vec::new());
    let mut previous: &[T] = &[];
    while !previous.is_empty() || !rest.is_empty() {
        let (round, mut making) =
            (rest.split_off(..count.min(rest.len())).unwrap_or_default(), Ok(Vec::new()));
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| making = round.par_iter().map(&make).collect());
            previous
                .iter()
                .zip(&made)
                .try_for_each(|(item, bytes): (_, &Vec<u8>)| take(item, bytes))
        })?;
        (previous, made) = (round, making?);
        let largest = made.iter().map(Vec::len).max().unwrap_or(0);
        count = (ROUND_BYTES / (largest + 1)).clamp(1, ROUND_ITEMS_MAX.min(2 * count));
        progress("exporting", 1.0 - rest.len() as f32 / items.len() as f32);
    }
    Ok(())
}
