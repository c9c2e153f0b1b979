//! The little of each memory that a decision needs, kept in RAM so that none waits for the disk.

use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use dormouse::{EMOTION, Filter, MemoryId, Snapshot, Store, Summary};

use crate::config::VALUE_MAX;
use crate::{Error, Hormones, Result};

/// How often a background reader looks for new memories.
const READING_PERIOD: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gist {
    pub emotion: Hormones,
    /// The action and its outcome. Memories that no brain wrote have none.
    deed: Option<(u16, f32)>,
    episode: u64,
}

impl Gist {
    /// The deed as a memory's note, where people and other robots can read it too.
    pub fn note(action: usize, outcome: f32) -> String {
        format!("action {action}, outcome {outcome:.3}")
    }

    pub fn deed_among(&self, actions: usize) -> Option<(usize, f32)> {
        self.deed.map(|(action, outcome)| (action.into(), outcome)).filter(|deed| deed.0 < actions)
    }

    pub fn emotion_of(values: Option<&[f32]>) -> Hormones {
        let levels = values.and_then(|values| <[f32; Hormones::WIDTH]>::try_from(values).ok());
        levels.map(Hormones::from).unwrap_or_default()
    }

    pub fn read(snapshot: &Snapshot, id: MemoryId) -> dormouse::Result<Self> {
        let deed = |note: &str| {
            let (action, outcome) = note.strip_prefix("action ")?.split_once(", outcome ")?;
            let outcome = outcome.parse().ok().filter(|outcome: &f32| outcome.is_finite())?;
            Some((action.parse().ok()?, outcome.clamp(-VALUE_MAX, VALUE_MAX)))
        };
        let emotion = Self::emotion_of(snapshot.vector(id, EMOTION)?.as_deref());
        let details = snapshot.details(id)?;
        let deed = details.note.as_deref().and_then(deed);
        Ok(Self { emotion, deed, episode: details.episode.unwrap_or(0) })
    }
}

struct Entry {
    id: MemoryId,
    /// Tells when the memory has been rewritten.
    revision: u64,
    /// None while it is read again, or if it cannot be.
    gist: Option<Gist>,
}

impl Entry {
    fn read(snapshot: &Snapshot, &Summary { id, revision, .. }: &Summary) -> Self {
        let gist = Gist::read(snapshot, id)
            .inspect_err(|error| log::warn!("memory {id} will not steer the brain: {error}"));
        Self { id, revision, gist: gist.ok() }
    }
}

type Shelf = Vec<Entry>;

/// The gist of every memory, by rising id.
pub(crate) struct Gists {
    shelf: Shelf,
    reader: Reader,
}

enum Reader {
    Inline {
        last: MemoryId,
    },
    /// Dropping the sender ends the thread.
    Thread {
        arrivals: Receiver<Shelf>,
        rewritten: Sender<MemoryId>,
        thread: thread::JoinHandle<()>,
    },
}

impl Gists {
    /// Reads every memory's gist now, and later ones in [`Self::catch_up`].
    pub fn inline(snapshot: &Snapshot) -> Self {
        let mut last = MemoryId(0);
        Self { shelf: read_after(snapshot, &mut last), reader: Reader::Inline { last } }
    }

    /// Reads every memory's gist now, and later ones on a thread.
    pub fn background(store: Store) -> Result<Self> {
        let mut last = MemoryId(0);
        let shelf = read_after(&store.snapshot(), &mut last);
        let (rewritten, stale) = crossbeam_channel::unbounded();
        let (arrived, arrivals) = crossbeam_channel::unbounded();
        let thread = thread::Builder::new().name("brain-gists".into()).spawn(move || {
            loop {
                let stale = match stale.recv_timeout(READING_PERIOD) {
                    Err(RecvTimeoutError::Disconnected) => return,
                    stale => stale.ok(),
                };
                let snapshot = store.snapshot();
                let mut new = read_after(&snapshot, &mut last);
                let stale = stale.and_then(|id| snapshot.summary(id).ok());
                new.extend(stale.map(|memory| Entry::read(&snapshot, &memory)));
                if !new.is_empty() {
                    _ = arrived.send(new);
                }
            }
        });
        let thread = thread.map_err(|_| Error::LearnerGone)?;
        Ok(Self { shelf, reader: Reader::Thread { arrivals, rewritten, thread } })
    }

    /// A memory that was rewritten is read again: at once if inline, and else it has no gist until
    /// the thread has done so.
    pub fn get(&mut self, snapshot: &Snapshot, id: MemoryId) -> Option<Gist> {
        let at = self.shelf.binary_search_by_key(&id, |entry| entry.id).ok()?;
        let (entry, memory) = (&mut self.shelf[at], snapshot.summary(id).ok()?);
        if entry.revision < memory.revision {
            *entry = match &self.reader {
                Reader::Inline { .. } => Entry::read(snapshot, &memory),
                Reader::Thread { rewritten, .. } => {
                    _ = rewritten.send(id);
                    Entry { id, revision: memory.revision, gist: None }
                }
            };
        }
        entry.gist
    }

    /// The highest episode of any memory that a brain wrote, or 0.
    pub fn last_episode(&self) -> u64 {
        let gists = self.shelf.iter().filter_map(|entry| entry.gist);
        gists.filter(|gist| gist.deed.is_some()).map(|gist| gist.episode).max().unwrap_or(0)
    }

    /// Takes in new memories, and lets forgotten ones go once they are the greater part.
    pub fn catch_up(&mut self, snapshot: &Snapshot) {
        if self.shelf.len() > 2 * snapshot.stats().memories {
            self.shelf.retain(|entry| snapshot.contains(entry.id));
        }
        match &mut self.reader {
            Reader::Inline { last } => self.shelf.extend(read_after(snapshot, last)),
            Reader::Thread { arrivals, .. } => {
                for entry in arrivals.try_iter().flatten() {
                    match self.shelf.binary_search_by_key(&entry.id, |entry| entry.id) {
                        Ok(at) => self.shelf[at] = entry,
                        Err(at) => self.shelf.insert(at, entry),
                    }
                }
            }
        }
    }
}

impl Drop for Gists {
    /// The thread holds the store open, so it must be gone before anyone opens the store again.
    fn drop(&mut self) {
        let idle = Reader::Inline { last: MemoryId(0) };
        if let Reader::Thread { rewritten, thread, .. } = std::mem::replace(&mut self.reader, idle)
        {
            drop(rewritten);
            _ = thread.join();
        }
    }
}

fn read_after(snapshot: &Snapshot, last: &mut MemoryId) -> Shelf {
    let stats = snapshot.stats();
    let known = std::mem::replace(last, stats.last_id);
    let read = |memory: Summary| Entry::read(snapshot, &memory);
    // Ids can lie far apart, as after an import, and then the list is the shorter way.
    if stats.last_id.0 - known.0 <= stats.memories as u64 {
        let new =
            (known.0 + 1..=stats.last_id.0).filter_map(|id| snapshot.summary(MemoryId(id)).ok());
        return new.filter(|memory| !memory.is_dream).map(read).collect();
    }
    let facts = Filter::new();
    let all = snapshot.list(&facts).expect("an empty filter is valid");
    all.skip_while(|memory| memory.id <= known).map(read).collect()
}
