//! The little of each memory that a decision needs, kept in RAM so that none waits for the disk.

use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use dormouse::{EMOTION, Filter, MemoryId, Snapshot, Store};

use crate::config::VALUE_MAX;
use crate::{Error, Hormones, Result};

/// How often a background reader looks for new memories.
const READING_PERIOD: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gist {
    pub emotion: Hormones,
    /// The action and its outcome. Memories that no brain wrote have none.
    deed: Option<(u16, f32)>,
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
        Ok(Self { emotion, deed: snapshot.details(id)?.note.as_deref().and_then(deed) })
    }
}

type Shelf = Vec<(MemoryId, Gist)>;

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
        stop: Sender<()>,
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
        let (stop, stopped) = crossbeam_channel::bounded(0);
        let (arrived, arrivals) = crossbeam_channel::unbounded();
        let thread = thread::Builder::new().name("brain-gists".into()).spawn(move || {
            while stopped.recv_timeout(READING_PERIOD) == Err(RecvTimeoutError::Timeout) {
                let new = read_after(&store.snapshot(), &mut last);
                if !new.is_empty() {
                    _ = arrived.send(new);
                }
            }
        });
        let thread = thread.map_err(|_| Error::LearnerGone)?;
        Ok(Self { shelf, reader: Reader::Thread { arrivals, stop, thread } })
    }

    pub fn get(&self, id: MemoryId) -> Option<&Gist> {
        let at = self.shelf.binary_search_by_key(&id, |&(id, _)| id).ok()?;
        Some(&self.shelf[at].1)
    }

    /// Takes in new memories, and lets forgotten ones go once they are the greater part.
    pub fn catch_up(&mut self, snapshot: &Snapshot) {
        if self.shelf.len() > 2 * snapshot.stats().memories {
            self.shelf.retain(|&(id, _)| snapshot.contains(id));
        }
        match &mut self.reader {
            Reader::Inline { last } => self.shelf.extend(read_after(snapshot, last)),
            Reader::Thread { arrivals, .. } => self.shelf.extend(arrivals.try_iter().flatten()),
        }
    }
}

impl Drop for Gists {
    /// The thread holds the store open, so it must be gone before anyone opens the store again.
    fn drop(&mut self) {
        let idle = Reader::Inline { last: MemoryId(0) };
        if let Reader::Thread { stop, thread, .. } = std::mem::replace(&mut self.reader, idle) {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn read_after(snapshot: &Snapshot, last: &mut MemoryId) -> Shelf {
    let mut shelf = Vec::new();
    let known = std::mem::replace(last, snapshot.stats().last_id);
    if known == *last {
        return shelf;
    }
    let facts = Filter::new();
    let ids = snapshot.list(&facts).expect("an empty filter is valid").map(|memory| memory.id);
    for id in ids.skip_while(|&id| id <= known) {
        match Gist::read(snapshot, id) {
            Ok(gist) => shelf.push((id, gist)),
            Err(error) => log::warn!("memory {id} will not steer the brain: {error}"),
        }
    }
    shelf
}
