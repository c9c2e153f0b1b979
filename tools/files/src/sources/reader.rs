//! Reading files in order while all cores decode them.
//!
//! The calling thread splits the files into work and runs a little ahead of what it hands out.
//! The work goes to the thread pool in batches, whose results are taken in the order that they left.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};

use anyhow::Result;
use dormouse::{Modality, Snapshot};

use super::{
    Context, Entry, Input, Kind, Options, Purpose, Receipt, Recipe, Recordings, Source, Work,
};
use crate::text::count;

const BATCH_BYTES: usize = 128 << 10;
const AHEAD_BATCHES_PER_THREAD: usize = 4;
const AHEAD_BYTES_MAX: usize = 64 << 20;
/// With `skip_bad`, so many faults are named and the rest are counted.
const NAMED_FAULTS_MAX: u64 = 20;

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

#[derive(Clone, Copy, Default)]
struct Place {
    file: usize,
    position: Option<u64>,
    share: f32,
    receipt: Option<Receipt>,
}

/// An error after which the rest can be read, and one after which it cannot.
enum Fault {
    Local(anyhow::Error),
    Fatal(anyhow::Error),
}

type Outcome = Result<Event, Fault>;
type Outcomes = Vec<(Place, Outcome)>;

enum Task {
    Known(Outcome),
    Work(Work),
}

/// Gives the entries of files, and says in its errors which file it is, and where in it.
pub struct Reader<'a> {
    files: &'a [Input],
    context: Context<'a>,
    /// The file that is being split.
    file: usize,
    source: Option<Box<dyn Source>>,
    /// The bytes and the results of each batch that is under way.
    ahead: VecDeque<(usize, Receiver<Outcomes>)>,
    ready: std::vec::IntoIter<(Place, Outcome)>,
    place: Place,
    faults: u64,
}

impl<'a> Reader<'a> {
    /// `store` is the one that the entries are for, if it exists yet.
    pub fn new(
        files: &'a [Input],
        options: &'a Options,
        purpose: Purpose,
        store: Option<&Snapshot>,
    ) -> Result<Self> {
        let context = Context::new(options, purpose, store)?;
        let (file, source, ahead, ready, place, faults) = Default::default();
        Ok(Self { files, context, file, source, ahead, ready, place, faults })
    }

    /// `None` after the end of the last file.
    pub fn read(&mut self) -> Result<Option<Event>> {
        loop {
            let Some((place, outcome)) = self.ready.next() else {
                self.run_ahead();
                let Some((_, batch)) = self.ahead.pop_front() else { return Ok(None) };
                self.ready = batch.recv()?.into_iter();
                continue;
            };
            self.place = place;
            let has_parts =
                matches!(self.files[place.file].kind, Kind::Table | Kind::Columnar | Kind::Bag);
            match outcome {
                Ok(event) => return Ok(Some(event)),
                Err(Fault::Local(error)) if self.context.options.skip_bad => {
                    self.faults += 1;
                    if self.faults <= NAMED_FAULTS_MAX {
                        log::warn!("left out {}: {error:#}", self.position());
                    }
                }
                Err(Fault::Local(error)) if self.files.len() > 1 || has_parts => {
                    let cause = anyhow::anyhow!("{error:#} (--skip-bad leaves it out)");
                    return Err(cause.context(self.position()));
                }
                Err(Fault::Local(error) | Fault::Fatal(error)) => {
                    return Err(error.context(self.position()));
                }
            }
        }
    }

    /// Where the last event lies, such as "log.csv, line 7".
    pub fn position(&self) -> String {
        self.files[self.place.file].place(self.place.position)
    }

    /// If the last event was a memory of a recording, what finds its time and pose.
    pub(crate) fn receipt(&self) -> Option<Receipt> {
        self.place.receipt
    }

    /// How much of all the files has been read, from 0 to 1.
    pub fn share(&self) -> f32 {
        (self.place.file as f32 + self.place.share.min(1.0)) / self.files.len() as f32
    }

    /// How many files, rows and messages have been left out as bad.
    pub fn faults(&self) -> u64 {
        self.faults
    }

    /// Says what can be known only once all is read.
    pub fn finish(&self) -> Result<()> {
        if self.faults > NAMED_FAULTS_MAX {
            log::warn!("left out {} in all", count(self.faults, "bad part"));
        }
        self.context.recordings.topics.report(&self.context.options.selection)
    }

    /// What redeems the receipts, once all is read.
    pub(crate) fn into_recordings(self) -> Recordings {
        self.context.recordings
    }

    fn run_ahead(&mut self) {
        while self.file < self.files.len()
            && self.ahead.len() < AHEAD_BATCHES_PER_THREAD * rayon::current_num_threads()
            && self.ahead.iter().map(|(bytes, _)| bytes).sum::<usize>() < AHEAD_BYTES_MAX
        {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES && self.file < self.files.len() {
                let (place, task) = self.split();
                for (modality, recipe) in self.context.catalogue.take_changed() {
                    batch.push((place, Task::Known(Ok(Event::Modality(modality, recipe)))));
                }
                bytes += match &task {
                    Task::Work(Work::Done(entry)) => entry.bytes(),
                    Task::Work(Work::Due { bytes, .. }) => size_of::<Entry>() + bytes,
                    Task::Known(_) => size_of::<Entry>(),
                };
                batch.push((place, task));
            }
            let has_work = batch.iter().any(|it| matches!(it.1, Task::Work(Work::Due { .. })));
            let (sender, receiver) = mpsc::channel();
            let run = move || {
                let outcomes = batch.into_iter().map(|(place, task)| (place, task.run()));
                // After an error, nobody waits for it.
                let _ = sender.send(outcomes.collect());
            };
            self.ahead.push_back((bytes, receiver));
            if !has_work {
                return run();
            }
            rayon::spawn(run);
        }
    }

    /// The next thing that the files hold.
    fn split(&mut self) -> (Place, Task) {
        let mut place = Place { file: self.file, ..Place::default() };
        let mut source = match self.source.take() {
            Some(source) => source,
            None => match self.files[self.file].open(&mut self.context) {
                Ok(source) => source,
                Err(error) if self.files.len() == 1 => return (place, self.stop(error)),
                Err(error) => {
                    self.source = Some(Box::new(Nothing));
                    return (place, Task::Known(Err(Fault::Local(error))));
                }
            },
        };
        let read = source.read(&mut self.context);
        (place.position, place.share) = (Some(source.position()), source.share());
        place.receipt = source.receipt();
        let task = match read {
            Ok(Some(work)) => {
                self.source = Some(source);
                Task::Work(work)
            }
            Ok(None) => {
                self.file += 1;
                Task::Known(Ok(Event::End))
            }
            Err(error) => self.stop(error),
        };
        (place, task)
    }

    fn stop(&mut self, error: anyhow::Error) -> Task {
        self.file = self.files.len();
        Task::Known(Err(Fault::Fatal(error)))
    }
}

/// Stands for a file that could not be opened.
struct Nothing;

impl Source for Nothing {
    fn read(&mut self, _: &mut Context<'_>) -> Result<Option<Work>> {
        Ok(None)
    }
}

impl Task {
    fn run(self) -> Outcome {
        match self {
            Self::Known(outcome) => outcome,
            Self::Work(Work::Done(entry)) => Ok(Event::Entry(entry)),
            Self::Work(Work::Due { make, .. }) => {
                make().map(|memory| Event::Entry(Entry::Memory(memory))).map_err(Fault::Local)
            }
        }
    }
}
