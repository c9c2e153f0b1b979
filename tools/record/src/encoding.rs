//! Encoding a sensor's messages on a thread of its own, so that a slow encoder holds up neither the
//! poses nor another sensor.
//!
//! A thumbnail costs as much as a vector, so the thread also judges which readings look new, and
//! makes whole memories only of those. Their poses are not known yet. So it passes on one familiar
//! reading a second as well, which is kept if it proves to be from a new spot.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use dormouse::{Memory, Modality, Store};
use dormouse_encoders::{Catalogue, Choices, Purpose};
use dormouse_ros::{Encoding, Sense, Type};
use parking_lot::Mutex;

use crate::novelty::Novelty;
use crate::{Error, Result};

/// How long to wait before trying again to load a model or to make a modality.
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// How often a reading that looks familiar is passed on, in case the robot has moved.
const FAMILIAR_PERIOD: Duration = Duration::from_secs(1);

/// What became of one message.
pub enum Encoded {
    /// It may be worth keeping. If it does not look new, its pose will decide.
    Memory {
        memory: Box<Memory>,
        looks_new: bool,
    },
    /// It looks like a reading that was kept lately.
    Known,
    BadMessage(dormouse_ros::Error),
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
        let mut worker = Worker {
            senses,
            kind,
            modality: None,
            novelty: Novelty::default(),
            last_passed: Instant::now(),
        };
        std::thread::Builder::new()
            .name("encoder".into())
            .spawn(move || {
                for bytes in queue {
                    if done.send(worker.encode(&bytes)).is_err() {
                        break;
                    }
                }
            })
            .map_err(Error::Thread)?;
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
        self.results.recv().unwrap_or_else(|_| {
            Encoded::NoEncoder(Error::Encoder("the encoder has stopped".into()))
        })
    }
}

struct Worker {
    senses: Arc<Senses>,
    kind: Type,
    /// The modality of the vectors that `novelty` has seen.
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
        match message.and_then(|message| sense.encode_sparingly(&message.body, is_passed)) {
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
            Some(Err((when, cause))) if when.elapsed() < RETRY_AFTER => {
                return Err(Error::Encoder(cause.clone()));
            }
            _ => {}
        }
        let sense = self.find(kind);
        let outcome = sense.as_ref().map_err(|error| (Instant::now(), error.to_string()));
        found.insert(kind, outcome.cloned());
        sense
    }

    fn find(&self, kind: Type) -> Result<Sense> {
        self.store.refresh()?;
        let snapshot = self.store.snapshot();
        let catalogue = Catalogue::new(self.choices.clone(), Purpose::Import, Some(&snapshot));
        let mut catalogue = catalogue?;
        let sense = Sense::new(kind, &mut catalogue)?;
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
