//! Finding memories by the words of their notes and tags.
//!
//! Notes stay on disk, so this keeps an inverted index of them in RAM, and follows the store's
//! changes. A memory matches if it has any word of the question. Each word counts by how rare it
//! is, as in BM25. Among equal matches, memories with a note come first, so that a thousand frames
//! with the tag `kitchen` do not bury a fact. After that the newest comes first.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use dormouse::{Filter, MemoryId, Result, Snapshot, if_sound};

/// English words that would make a question match nearly every note.
const STOP_WORDS: &[&str] = &[
    "a", "an", "and", "are", "at", "did", "do", "for", "i", "in", "is", "it", "my", "of", "on",
    "or", "s", "the", "to", "was", "were", "what", "when", "where", "which", "with", "you",
];

/// An index of the words in a store's notes and tags.
#[derive(Default)]
pub struct Keywords {
    /// The store as it was indexed.
    indexed: Option<Snapshot>,
    memories_by_word: HashMap<String, BTreeSet<MemoryId>>,
    with_notes: BTreeSet<MemoryId>,
}

impl Keywords {
    /// Takes in what has changed since the last snapshot. The first call reads every note.
    ///
    /// # Errors
    /// If the disk fails. A damaged memory is left out.
    pub fn update(&mut self, snapshot: &Snapshot) -> Result<()> {
        let unread = if let Some(indexed) = &self.indexed {
            let changes = snapshot.changes_since(indexed);
            self.remove(changes.changed.iter().chain(&changes.removed).copied().collect());
            [changes.added, changes.changed].concat()
        } else {
            snapshot.ids(&Filter::new().into())?
        };
        for (&id, on_disk) in unread.iter().zip(snapshot.on_disk(&unread)) {
            let Some(on_disk) = if_sound(on_disk)? else { continue };
            let note = on_disk.note;
            if note.is_some() {
                self.with_notes.insert(id);
            }
            for word in note.iter().chain(snapshot.summary(id)?.tags).flat_map(|text| words(text)) {
                self.memories_by_word.entry(word).or_default().insert(id);
            }
        }
        self.indexed = Some(snapshot.clone());
        Ok(())
    }

    fn remove(&mut self, stale: BTreeSet<MemoryId>) {
        if stale.is_empty() {
            return;
        }
        self.with_notes.retain(|id| !stale.contains(id));
        self.memories_by_word.retain(|_, memories| {
            let found: Vec<_> = memories.intersection(&stale).copied().collect();
            for id in found {
                memories.remove(&id);
            }
            !memories.is_empty()
        });
    }

    /// The memories that pass the filter and best match the text, best first.
    ///
    /// # Errors
    /// As [`update`](Self::update), or if the store refuses the filter.
    pub fn search(
        &mut self,
        snapshot: &Snapshot,
        text: &str,
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<MemoryId>> {
        self.update(snapshot)?;
        let mut matches = Vec::new();
        for word in words(text).collect::<BTreeSet<_>>() {
            let Some(memories) = self.memories_by_word.get(&word) else { continue };
            let rarity = (snapshot.stats().memories as f64 / memories.len() as f64).ln_1p();
            matches.extend(memories.iter().map(|id| (*id, rarity)));
        }
        // The catalog is read several times as fast by rising id as in a hash table's order.
        matches.sort_by_key(|(id, _)| *id);
        let by_memory = matches.chunk_by(|a, b| a.0 == b.0);
        let (ids, weights): (Vec<_>, Vec<f64>) = by_memory
            .map(|words| (words[0].0, words.iter().map(|(_, rarity)| rarity).sum::<f64>()))
            .unzip();
        let mut ranked = Vec::new();
        for id in snapshot.passing(filter, &ids)? {
            let (has_note, time) = (self.with_notes.contains(&id), snapshot.summary(id)?.time);
            let weight = weights[ids.partition_point(|other| *other < id)];
            // The bits of positive floats are in the same order as their values.
            ranked.push(Reverse((weight.to_bits(), has_note, time, id)));
        }
        ranked.sort_unstable();
        Ok(ranked.into_iter().take(limit).map(|Reverse((.., id))| id).collect())
    }
}

/// The words of a text that are worth searching for, in lower case and without a plural's ending.
fn words(text: &str) -> impl Iterator<Item = String> {
    // Chinese and Japanese put no spaces between words, so each of their characters counts as one.
    let is_unspaced = |letter| matches!(letter, '\u{3040}'..='\u{9fff}');
    let spaced = text.split(move |letter: char| !letter.is_alphanumeric() || is_unspaced(letter));
    let unspaced = text.matches(is_unspaced);
    spaced.chain(unspaced).filter_map(|word| {
        // A capital A may be a name, as in "battery A".
        let (is_name, word) = (word == "A", word.to_lowercase());
        let is_stop_word = !is_name && STOP_WORDS.contains(&word.as_str());
        (!word.is_empty() && !is_stop_word).then(|| stem(&word))
    })
}

/// What an English noun has in common with its plural: "glass" and "glasses", "battery" and
/// "batteries".
fn stem(word: &str) -> String {
    if word.len() <= 2 {
        return word.into();
    }
    let singular = word.strip_suffix('s').filter(|rest| !rest.ends_with('s')).unwrap_or(word);
    let stem =
        singular.strip_suffix('e').filter(|rest| rest.ends_with(['s', 'x', 'z', 'h', 'i', 'o']));
    let stem = stem.unwrap_or(singular);
    stem.strip_suffix('y').map_or_else(|| stem.into(), |rest| format!("{rest}i"))
}
