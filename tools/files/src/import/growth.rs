//! Recognising a ROS recording that has grown since it was imported.
//!
//! The hash of a file's content changes as a recorder appends to it. So the fingerprint of a
//! recording comes from a chain of hashes, with one link for each message that makes a memory:
//!
//! ```text
//! link 1 = hash(0, message 1)    link 2 = hash(link 1, message 2)    …
//! ```
//!
//! The last link is the fingerprint. When the recording was shorter, its fingerprint was an earlier
//! link of the same chain, so the bookmark from then is found again. The chain also stays the same
//! if the recording is compressed or converted to another format.

use dormouse::{Bookmark, Bookmarks};
use xxhash_rust::xxh3::xxh3_128_with_seed;

#[derive(Default)]
pub struct Chain {
    /// The fingerprint of the recording after each memory.
    links: Vec<u128>,
    /// The fingerprint by content, under which release 0.1.0 kept the recording's bookmark.
    pub old_fingerprint: Option<u128>,
}

impl Chain {
    /// `digest` is a hash of a message and of all else that decides what it imports as.
    pub fn push(&mut self, digest: u64) {
        let previous = self.fingerprint().unwrap_or(0);
        self.links.push(xxh3_128_with_seed(&previous.to_le_bytes(), digest));
    }

    /// `None` if there is no link.
    pub fn fingerprint(&self) -> Option<u128> {
        self.links.last().copied()
    }

    /// Gives a recording that has no bookmark the furthest one that it had when it was shorter.
    ///
    /// `fingerprint` is the chain's own, plus one for each equal file before it in the same import.
    pub fn inherit_bookmark(&self, fingerprint: u128, bookmarks: &mut impl Bookmarks) {
        let Some(own) = self.fingerprint() else { return };
        if bookmarks.get(fingerprint) != Bookmark::default() {
            return;
        }
        let copy_number = fingerprint.wrapping_sub(own);
        let earlier = self.links.iter().chain(&self.old_fingerprint);
        let earlier = earlier.map(|link| bookmarks.get(link.wrapping_add(copy_number)));
        if let Some(furthest) = earlier.max_by_key(|bookmark| bookmark.done)
            && furthest.done > 0
        {
            bookmarks.set(fingerprint, furthest);
        }
    }
}
