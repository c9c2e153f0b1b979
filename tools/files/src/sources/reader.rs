//! Reading files in order while all cores decode them.
//!
//! The calling thread splits the files into work and runs a little ahead of what it hands out.
//! The work goes to the thread pool in batches, whose results are taken in the order that they left.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};

use anyhow::Result;
use dormouse::{Memory, Modality, Snapshot};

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
    /// How many parts of the file came before.
    part: u64,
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
    /// How many parts the file that is being split has given.
    parts: u64,
    /// In a second reading, the only parts of each file to give, rising.
    wanted: Option<Vec<Vec<u64>>>,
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
        let (file, source, ahead, ready, place, faults, parts, wanted) = Default::default();
        Ok(Self { files, context, file, source, ahead, ready, place, faults, parts, wanted })
    }

    /// Gives stand-ins for a pretrained model's vectors, which [`repeat`](Self::repeat) then makes.
    pub(crate) fn postpone_models(&mut self) {
        self.context.catalogue.postpone_models();
    }

    /// The numbers of the last event's file, and of its part in that file.
    pub(crate) fn part(&self) -> (usize, u64) {
        (self.place.file, self.place.part)
    }

    /// Whether the memory of the last event has a stand-in for its vector.
    pub(crate) fn is_postponed(&self, memory: &Memory) -> bool {
        let modality = self.context.catalogue.postponed_modality();
        matches!(self.files[self.place.file].kind, Kind::Photo | Kind::Bag)
            && modality.is_some_and(|modality| memory.values(modality).is_some())
    }

    /// Begins again, to give only some parts of each file, and with their real vectors.
    pub(crate) fn repeat(&mut self, wanted: Vec<Vec<u64>>) {
        self.context.catalogue.resume_models();
        (self.file, self.wanted) = (0, Some(wanted));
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
    pub(crate) fn take_recordings(&mut self) -> Recordings {
        std::mem::take(&mut self.context.recordings)
    }

    fn run_ahead(&mut self) {
        while self.file < self.files.len()
            && self.ahead.len() < AHEAD_BATCHES_PER_THREAD * rayon::current_num_threads()
            && self.ahead.iter().map(|(bytes, _)| bytes).sum::<usize>() < AHEAD_BYTES_MAX
        {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES && self.file < self.files.len() {
                let (place, task) = self.split();
                if matches!(task, Task::Work(_)) && !self.is_wanted(place) {
                    continue;
                }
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

    fn is_wanted(&self, place: Place) -> bool {
        self.wanted
            .as_ref()
            .is_none_or(|wanted| wanted[place.file].binary_search(&place.part).is_ok())
    }

    /// Whether a second reading can leave the next file shut. Recordings are always read, since
    /// `--every` thins out each part by the one before.
    fn is_file_unwanted(&self) -> bool {
        self.files[self.file].kind != Kind::Bag
            && self.wanted.as_ref().is_some_and(|wanted| wanted[self.file].is_empty())
    }

    /// The next thing that the files hold.
    fn split(&mut self) -> (Place, Task) {
        let mut place = Place { file: self.file, part: self.parts, ..Place::default() };
        let mut source = match self.source.take() {
            Some(source) => source,
            None if self.is_file_unwanted() => Box::new(Nothing),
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
                (self.source, self.parts) = (Some(source), self.parts + 1);
                Task::Work(work)
            }
            Ok(None) => {
                (self.file, self.parts) = (self.file + 1, 0);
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

/// Stands for a file that is not opened.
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
