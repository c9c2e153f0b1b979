//! Encoding a sensor's messages on a thread of its own, so that a slow encoder holds up neither the
//! poses nor another sensor.
//!
//! A thumbnail costs as much as a vector, so the thread also judges which readings look new, and
//! makes whole memories only of those. Their poses are not known yet. So it passes on one familiar
//! reading a second as well, which is kept if it proves to be from a new spot.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, bail};
use crossbeam_channel::{Receiver, Sender};
use dormouse::{Memory, Modality, Store};
use dormouse_encoders::{Catalogue, Choices, Purpose};
use dormouse_ros::{Encoding, Sense, Type};
use parking_lot::Mutex;

use crate::novelty::Novelty;

/// How long a model that could not be loaded, or a modality that could not be made, is left alone.
const RETRY_AFTER: Duration = Duration::from_secs(10);
const FAMILIAR_PERIOD: Duration = Duration::from_secs(1);

pub enum Encoded {
    Memory { memory: Box<Memory>, looks_new: bool },
    Known,
    BadMessage(Error),
    NoEncoder(Error),
}

pub struct Encoder {
    messages: Sender<Vec<u8>>,
    results: Receiver<Encoded>,
}

impl Encoder {
    /// Its thread ends when it is dropped.
    pub fn start(senses: Arc<Senses>, kind: Type, queue_length: usize) -> Result<Self> {
        let (messages, queue) = crossbeam_channel::bounded::<Vec<u8>>(queue_length);
        // The caller bounds how many results it leaves waiting.
        let (done, results) = crossbeam_channel::unbounded();
        let (modality, novelty) = Default::default();
        let mut worker = Worker { senses, kind, modality, novelty, last_passed: Instant::now() };
        std::thread::Builder::new().name("encoder".into()).spawn(move || {
            for bytes in queue {
                if done.send(worker.encode(&bytes)).is_err() {
                    break;
                }
            }
        })?;
        Ok(Self { messages, results })
    }

    /// Returns false, at once, if the queue is full.
    pub fn submit(&self, bytes: Vec<u8>) -> bool {
        self.messages.try_send(bytes).is_ok()
    }

    pub fn has_result(&self) -> bool {
        !self.results.is_empty()
    }

    /// Waits for the oldest message that was submitted.
    pub fn next_result(&self) -> Encoded {
        self.results.recv().unwrap_or_else(|_| Encoded::NoEncoder(Error::msg("it has stopped")))
    }
}

struct Worker {
    senses: Arc<Senses>,
    kind: Type,
    /// Whose vectors `novelty` has seen.
    modality: Option<Modality>,
    novelty: Novelty,
    last_passed: Instant,
}

impl Worker {
    fn encode(&mut self, bytes: &[u8]) -> Encoded {
        let sense = match self.senses.get(self.kind) {
            Ok(sense) => sense,
            Err(error) => return Encoded::NoEncoder(error),
        };
        let modality = self.senses.store.snapshot().modality(sense.modality()).ok().cloned();
        if modality != self.modality {
            let is_scene = !matches!(self.kind, Type::Imu | Type::Range);
            let is_built_in =
                modality.as_ref().is_some_and(|new| new.encoder.starts_with("dormouse-"));
            (self.modality, self.novelty) = (modality, Novelty::new(is_scene && is_built_in));
        }
        let (is_due, mut looks_new) = (self.last_passed.elapsed() >= FAMILIAR_PERIOD, false);
        let is_passed = |vector: &[f32]| {
            looks_new = self.novelty.is_new(vector);
            looks_new || is_due
        };
        let message = self.kind.read(bytes, Encoding::Cdr);
        match message.and_then(|message| sense.remember_sparingly(&message.body, is_passed)) {
            Ok(memory) if looks_new || is_due => {
                self.last_passed = Instant::now();
                Encoded::Memory { memory: memory.into(), looks_new }
            }
            Ok(_) => Encoded::Known,
            Err(error) => Encoded::BadMessage(error),
        }
    }
}

/// One sense for each kind of sensor, so that all cameras share a model.
pub struct Senses {
    store: Store,
    choices: Choices,
    found: Mutex<BTreeMap<Type, Result<Sense, Failure>>>,
}

/// When a sense could not be made, and why.
type Failure = (Instant, String);

impl Senses {
    pub fn new(store: &Store, encoder: Option<String>) -> Self {
        let choices = Choices { encoder, ..Choices::default() };
        Self { store: store.clone(), choices, found: Mutex::default() }
    }

    /// The store has the sense's modality when this returns.
    pub fn get(&self, kind: Type) -> Result<Sense> {
        let kind = if kind == Type::CompressedImage { Type::Image } else { kind };
        let mut found = self.found.lock();
        match found.get(&kind) {
            // Another program may have renamed or dropped the modality.
            Some(Ok(sense)) if self.store.snapshot().modality(sense.modality()).is_ok() => {
                return Ok(sense.clone());
            }
            Some(Err((when, cause))) if when.elapsed() < RETRY_AFTER => bail!("{cause}"),
            _ => {}
        }
        let sense = self.find(kind);
        let outcome = sense.as_ref().map_err(|error| (Instant::now(), format!("{error:#}")));
        found.insert(kind, outcome.cloned());
        sense
    }

    fn find(&self, kind: Type) -> Result<Sense> {
        self.store.refresh()?;
        let snapshot = self.store.snapshot();
        let mut catalogue = Catalogue::new(self.choices.clone(), Purpose::Import, Some(&snapshot))?;
        let sense = Sense::new(kind, &mut catalogue)?.map_err(Error::msg)?;
        let mut transaction = self.store.transaction();
        for (modality, recipe) in catalogue.take_changed() {
            let name = modality.name.clone();
            recipe.write(&name, transaction.define(modality))?;
        }
        if !transaction.is_empty() {
            transaction.commit()?;
        }
        Ok(sense)
    }
}
