//! Reading files in order while all cores decode them.
//!
//! The calling thread splits the files into parts, such as rows, and gathers those into batches. It
//! sends each batch to the thread pool, and stays a few batches ahead of its caller. The results
//! are taken in the order in which the batches left, so entries come out in the order of the files.
//!
//! ```text
//! files ── split ──▶ [batch 4] [batch 3] [batch 2] ──▶ batch 1 ── read ──▶ caller
//!                    └─── decoded on any core ───┘
//! ```
//!
//! An error travels with the batches too, so it is reported only after all entries before it.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};

use dormouse::{Memory, Modality, Snapshot};
use dormouse_encoders::{Purpose, Recipe};

use super::context::ReadContext;
use super::entry::Entry;
use super::input::Input;
use super::kind::FileKind;
use super::options::Options;
use super::recordings::{MessageRef, Recordings};
use super::source::{Source, Work};
use super::{bag, columnar, jsonl, npy, photo, sound, table};
use crate::text::count;
use crate::{Error, Result};

const BATCH_BYTES: usize = 128 << 10;
const AHEAD_BATCHES_PER_THREAD: usize = 4;
const AHEAD_BYTES_MAX: usize = 64 << 20;
/// With `skip_bad`, this many bad parts are named, and the rest are only counted.
const NAMED_BAD_PARTS_MAX: u64 = 20;

/// What reading gives.
#[expect(clippy::large_enum_variant, reason = "a box would cost an allocation for each row")]
pub enum Event {
    /// A modality that the entries after this need, or a new recipe for one.
    Modality(Modality, Recipe),
    /// The next entry of the file.
    Entry(Entry),
    /// The end of the file.
    End,
}

/// Names one part among all the files.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct PartId {
    /// The file's position in the list of inputs.
    pub file: usize,
    /// How many parts of the file come before it, including bad ones.
    pub part: u64,
}

/// Where an event or an error comes from.
#[derive(Clone, Copy, Default)]
struct Origin {
    id: PartId,
    /// `None` if the file could not be opened.
    position: Option<u64>,
    /// How much of the file had been read, from 0 to 1.
    progress: f32,
    message_ref: Option<MessageRef>,
}

enum Failure {
    /// It spoils one part or one file, and the rest can be read.
    Skippable(Error),
    Fatal(Error),
}

type Outcome = Result<Event, Failure>;

/// What a batch holds for each event.
enum Task {
    Done(Outcome),
    Work(Work),
}

/// A batch that has been sent to the thread pool.
struct PendingBatch {
    bytes: usize,
    outcomes: Receiver<Vec<(Origin, Outcome)>>,
}

/// Gives the entries of files. Its errors name the file and the position in it.
pub struct Reader<'a> {
    splitter: Splitter<'a>,
    ahead: VecDeque<PendingBatch>,
    /// What is left of the oldest batch.
    ready: std::vec::IntoIter<(Origin, Outcome)>,
    /// The origin of the last event.
    origin: Origin,
    bad_parts: u64,
}

impl<'a> Reader<'a> {
    /// `store` is the one that the entries are for, if it exists yet.
    pub fn new(
        files: &'a [Input],
        options: &'a Options,
        purpose: Purpose,
        store: Option<&Snapshot>,
    ) -> Result<Self> {
        let context = ReadContext::new(options, purpose, store)?;
        Ok(Self {
            splitter: Splitter {
                files,
                context,
                next: PartId::default(),
                source: None,
                wanted: None,
            },
            ahead: VecDeque::new(),
            ready: Vec::new().into_iter(),
            origin: Origin::default(),
            bad_parts: 0,
        })
    }

    /// The next event, or `None` after the end of the last file.
    pub fn read(&mut self) -> Result<Option<Event>> {
        loop {
            let Some((origin, outcome)) = self.ready.next() else {
                self.run_ahead();
                let Some(batch) = self.ahead.pop_front() else { return Ok(None) };
                self.ready = batch.outcomes.recv().expect("a batch sends its outcomes").into_iter();
                continue;
            };
            self.origin = origin;
            match outcome {
                Ok(event) => return Ok(Some(event)),
                Err(Failure::Skippable(error)) => self.skip_or_fail(error)?,
                Err(Failure::Fatal(error)) => return Err(error.context(self.position())),
            }
        }
    }

    fn skip_or_fail(&mut self, mut error: Error) -> Result<()> {
        if self.splitter.context.options.skip_bad {
            self.bad_parts += 1;
            if self.bad_parts <= NAMED_BAD_PARTS_MAX {
                log::warn!("left out {}: {error}", self.position());
            }
            return Ok(());
        }
        let has_other_parts =
            matches!(self.input().kind, FileKind::Table | FileKind::Columnar | FileKind::Bag);
        if has_other_parts || self.splitter.files.len() > 1 {
            error =
                error.reworded(|cause| format!("{cause} (the option `skip_bad` leaves it out)"));
        }
        Err(error.context(self.position()))
    }

    /// Where the last event lies, such as "log.csv, line 7".
    pub fn position(&self) -> String {
        self.input().describe_position(self.origin.position)
    }

    /// How much of all the files has been read, from 0 to 1.
    pub fn progress(&self) -> f32 {
        let files_read = self.origin.id.file as f32 + self.origin.progress.min(1.0);
        files_read / self.splitter.files.len() as f32
    }

    /// Logs what is known only once all is read.
    ///
    /// # Errors
    /// If the options name a topic that no recording had.
    pub fn finish(&self) -> Result<()> {
        if self.bad_parts > NAMED_BAD_PARTS_MAX {
            log::warn!("left out {} in all", count(self.bad_parts, "bad part"));
        }
        let context = &self.splitter.context;
        context.recordings.topics.report(&context.options.selection)
    }

    /// The file of the last event.
    fn input(&self) -> &Input {
        &self.splitter.files[self.origin.id.file]
    }

    /// Starts batches until enough are under way.
    fn run_ahead(&mut self) {
        while !self.splitter.is_finished()
            && self.ahead.len() < AHEAD_BATCHES_PER_THREAD * rayon::current_num_threads()
            && self.ahead.iter().map(|batch| batch.bytes).sum::<usize>() < AHEAD_BYTES_MAX
        {
            let (tasks, bytes) = self.splitter.next_batch();
            let needs_decoding =
                tasks.iter().any(|(_, task)| matches!(task, Task::Work(Work::Deferred { .. })));
            let (sender, outcomes) = mpsc::channel();
            let run = move || {
                let outcomes = tasks.into_iter().map(|(origin, task)| (origin, task.run()));
                // After an error, nobody waits for the outcomes.
                let _ = sender.send(outcomes.collect());
            };
            self.ahead.push_back(PendingBatch { bytes, outcomes });
            if !needs_decoding {
                // Running ahead would gain nothing, and the batch would have left the CPU's cache.
                return run();
            }
            rayon::spawn(run);
        }
    }
}

/// What only an import needs.
impl Reader<'_> {
    /// The part of the last event.
    pub(crate) fn part(&self) -> PartId {
        self.origin.id
    }

    /// How many files, rows and messages have been left out as bad.
    pub(crate) fn bad_parts(&self) -> u64 {
        self.bad_parts
    }

    /// The ROS message that the last event was made of.
    pub(crate) fn message_ref(&self) -> Option<MessageRef> {
        self.origin.message_ref
    }

    /// The times and poses of the ROS messages, once all is read.
    pub(crate) fn take_recordings(&mut self) -> Recordings {
        std::mem::take(&mut self.splitter.context.recordings)
    }

    /// Gives placeholders for a pretrained model's vectors, until [`restart`](Self::restart).
    pub(crate) fn postpone_models(&mut self) {
        self.splitter.context.catalogue.postpone_models();
    }

    /// Whether the memory of the last event has a placeholder for its vector.
    pub(crate) fn is_postponed(&self, memory: &Memory) -> bool {
        let modality = self.splitter.context.catalogue.postponed_modality();
        matches!(self.input().kind, FileKind::Photo | FileKind::Bag)
            && modality.is_some_and(|modality| memory.values(modality).is_some())
    }

    /// Begins again, and gives only the `wanted` parts of each file, with their real vectors.
    pub(crate) fn restart(&mut self, wanted: Vec<Vec<u64>>) {
        self.splitter.context.catalogue.resume_models();
        self.splitter.next = PartId::default();
        self.splitter.wanted = Some(wanted);
    }
}

/// Goes through the files and cuts them into tasks.
struct Splitter<'a> {
    files: &'a [Input],
    context: ReadContext<'a>,
    next: PartId,
    /// The file of the next part, once it is open.
    source: Option<Box<dyn Source>>,
    /// In a second reading, the only parts of each file to give, in ascending order.
    wanted: Option<Vec<Vec<u64>>>,
}

impl Splitter<'_> {
    fn is_finished(&self) -> bool {
        self.next.file == self.files.len()
    }

    /// Returns the tasks, and about how many bytes they hold.
    fn next_batch(&mut self) -> (Vec<(Origin, Task)>, usize) {
        let mut tasks = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES && !self.is_finished() {
            let (origin, task) = self.next_task();
            if matches!(task, Task::Work(_)) && !self.is_wanted(origin.id) {
                continue;
            }
            for (modality, recipe) in self.context.catalogue.take_changed() {
                tasks.push((origin, Task::Done(Ok(Event::Modality(modality, recipe)))));
            }
            bytes += task.bytes();
            tasks.push((origin, task));
        }
        (tasks, bytes)
    }

    fn next_task(&mut self) -> (Origin, Task) {
        let mut origin = Origin { id: self.next, ..Origin::default() };
        let mut source = match self.source.take() {
            Some(source) => source,
            None if self.can_skip_file() => Box::new(EmptySource),
            None => match open(&self.files[self.next.file], &mut self.context) {
                Ok(source) => source,
                Err(error) if self.files.len() == 1 => return (origin, self.stop(error)),
                Err(error) => {
                    self.source = Some(Box::new(EmptySource));
                    return (origin, Task::Done(Err(Failure::Skippable(error))));
                }
            },
        };
        let read = source.read(&mut self.context);
        origin.position = Some(source.position());
        origin.progress = source.progress();
        origin.message_ref = source.message_ref();
        let task = match read {
            Ok(Some(work)) => {
                self.source = Some(source);
                self.next.part += 1;
                Task::Work(work)
            }
            Ok(None) => {
                self.next = PartId { file: self.next.file + 1, part: 0 };
                Task::Done(Ok(Event::End))
            }
            Err(error) => self.stop(error),
        };
        (origin, task)
    }

    fn is_wanted(&self, PartId { file, part }: PartId) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted[file].binary_search(&part).is_ok())
    }

    /// Whether a second reading needs nothing of the next file. ROS recordings are always read,
    /// since which messages the option `every` takes from a file depends on the file before it.
    fn can_skip_file(&self) -> bool {
        let file = self.next.file;
        self.files[file].kind != FileKind::Bag
            && self.wanted.as_ref().is_some_and(|wanted| wanted[file].is_empty())
    }

    fn stop(&mut self, error: Error) -> Task {
        self.next.file = self.files.len();
        Task::Done(Err(Failure::Fatal(error)))
    }
}

fn open(input: &Input, context: &mut ReadContext<'_>) -> Result<Box<dyn Source>> {
    match input.kind {
        FileKind::Photo => Ok(photo::open(input)),
        FileKind::Sound => sound::open(input, context),
        FileKind::Table => table::open(input, context),
        FileKind::Columnar => columnar::open(input, context),
        FileKind::Bag => bag::open(input, context),
        FileKind::Npy => npy::open(&input.path, context),
        FileKind::JsonLines => jsonl::open(&input.path),
    }
}

/// Stands for a file that is not opened.
struct EmptySource;

impl Source for EmptySource {
    fn read(&mut self, _: &mut ReadContext<'_>) -> Result<Option<Work>> {
        Ok(None)
    }
}

impl Task {
    fn bytes(&self) -> usize {
        match self {
            Self::Work(Work::Ready(entry)) => entry.bytes(),
            Self::Work(Work::Deferred { bytes, .. }) => size_of::<Entry>() + bytes,
            Self::Done(_) => size_of::<Entry>(),
        }
    }

    fn run(self) -> Outcome {
        match self {
            Self::Done(outcome) => outcome,
            Self::Work(Work::Ready(entry)) => Ok(Event::Entry(entry)),
            Self::Work(Work::Deferred { decode, .. }) => {
                Ok(Event::Entry(Entry::Memory(decode().map_err(Failure::Skippable)?)))
            }
        }
    }
}
