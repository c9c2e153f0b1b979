//! Recognising a recording that has grown since it was imported.
//!
//! Most files are known by a hash of their content, which changes as a recorder appends to it. A
//! recording is known instead by a chain of hashes, with one link for each message that makes a
//! memory. Its name is the last link, and the name that it had when it was shorter is an earlier one.
//! Compressing it or changing its form keeps the chain too.

use dormouse::{Bookmark, Bookmarks};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::marks::Marks;

#[derive(Default)]
pub struct Chain {
    /// The name of the recording after each memory.
    links: Vec<u128>,
    /// The hash of its content, under which release 0.1.0 marked it.
    pub content_name: Option<u128>,
}

impl Chain {
    /// `digest` stands for a message and all else that decides what it imports as.
    pub fn push(&mut self, digest: u64) {
        self.links.push(xxh3_128_with_seed(&self.name().unwrap_or(0).to_le_bytes(), digest));
    }

    /// `None` if there is no link.
    pub fn name(&self) -> Option<u128> {
        self.links.last().copied()
    }

    /// Gives a recording that has no mark the furthest one that it had under an earlier name. `name`
    /// is its own, or a little more for a second copy in one import.
    pub fn inherit_mark(&self, name: u128, marks: &mut Marks) {
        let Some(own) = self.name().filter(|_| marks.get(name) == Bookmark::default()) else {
            return;
        };
        let copy = name.wrapping_sub(own);
        let earlier = self.links.iter().chain(&self.content_name);
        let furthest =
            earlier.map(|link| marks.get(link.wrapping_add(copy))).max_by_key(|mark| mark.done);
        if let Some(mark) = furthest.filter(|mark| mark.done > 0) {
            marks.set(name, mark);
        }
    }
}
