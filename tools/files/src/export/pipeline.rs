//! Serialising on all cores while one thread writes.
//!
//! The items go through in rounds. While the pool serialises one round, the calling thread writes
//! the round before it. The first round has one item, and later ones grow until they hold a few
//! megabytes.

use rayon::prelude::*;

use crate::progress::Progress;

/// About how many bytes one round makes.
pub const ROUND_BYTES: usize = 4 << 20;
/// The next items may be far larger than the last, so a round never has more than this.
const ROUND_ITEMS_MAX: usize = 256;

/// Calls `serialise` for each item on any core, and `write` for each result in the items' order.
///
/// # Errors
/// The first that either gives.
pub fn write_in_order<T: Sync, E: Send>(
    items: &[T],
    progress: Progress,
    serialise: impl Fn(&T) -> Result<Vec<u8>, E> + Sync,
    mut write: impl FnMut(&T, &[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut waiting = items;
    let mut round_items = 1;
    let mut unwritten: Vec<(&T, Vec<u8>)> = Vec::new();
    while !waiting.is_empty() || !unwritten.is_empty() {
        let round = waiting.split_off(..round_items.min(waiting.len())).unwrap_or_default();
        let mut serialised = Ok(Vec::new());
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                serialised = round
                    .par_iter()
                    .map(|item| Ok((item, serialise(item)?)))
                    .collect::<Result<_, E>>();
            });
            unwritten.iter().try_for_each(|(item, bytes)| write(item, bytes))
        })?;
        unwritten = serialised?;
        let largest = unwritten.iter().map(|(_, bytes)| bytes.len()).max().unwrap_or(0);
        round_items = (ROUND_BYTES / (largest + 1)).clamp(1, ROUND_ITEMS_MAX.min(2 * round_items));
        progress("exporting", 1.0 - waiting.len() as f32 / items.len() as f32);
    }
    Ok(())
}
