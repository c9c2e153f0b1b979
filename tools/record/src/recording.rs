//! Turning a live stream of messages into memories, however the messages are received.

use std::sync::Arc;
use std::time::{Duration, Instant};

use dormouse::{Store, Time};
use dormouse_ros::{Encoding, Locator, Selection, Type};

use crate::encoding::Senses;
use crate::log_once::LogOnce;
use crate::run_frames::RunFrames;
use crate::sensor::Sensor;
use crate::topics::TopicRole;
use crate::{Error, Result, Summary, clock};

/// The default of [`Options::every`]. It takes every scan of a lidar at 10 Hz in spite of jitter,
/// and every third frame of a camera at 30 Hz.
const EVERY_DEFAULT: Duration = Duration::from_millis(90);
/// Locating costs something for each frame of `/tf`, so it is done for several messages at once.
const STORE_PERIOD: Duration = Duration::from_millis(250);

/// What to record. The default suits most robots.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The sensors, the poses and the clock.
    pub selection: Selection,
    /// The least log time between two messages that are looked at on one topic. Default: 90 ms of
    /// the system's time, which bounds the work however fast a simulation runs.
    pub every: Option<Duration>,
    /// For pictures, a pretrained model's hub name or folder.
    pub encoder: Option<String>,
}

/// A topic that a recording knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TopicId(usize);

/// Makes memories of the messages that it is given. Only [`finish`](Self::finish) waits for an
/// encoder or for the disk.
pub struct Recording {
    store: Store,
    options: Options,
    senses: Arc<Senses>,
    simulated_time: Option<Time>,
    locator: Locator,
    topics: Vec<Topic>,
    run_frames: RunFrames,
    last_stored: Instant,
    log_once: LogOnce,
}

struct Topic {
    name: String,
    role: TopicRole,
    /// Its type, and its id in the locator. `None` for `/clock`.
    located: Option<(Type, dormouse_ros::TopicId)>,
    sensor: Option<Sensor>,
    last_looked_at: Option<Time>,
}

impl Recording {
    /// The store should have its background threads, which commit and keep the indexes up.
    ///
    /// # Errors
    /// If the options name an encoder that cannot be loaded or does not suit the store.
    pub fn new(store: &Store, options: Options) -> Result<Self> {
        let senses = Arc::new(Senses::new(store, options.encoder.clone()));
        if options.encoder.is_some() {
            senses.get(Type::Image)?;
        }
        Ok(Self {
            store: store.clone(),
            locator: Locator::new(&options.selection),
            options,
            senses,
            simulated_time: None,
            topics: Vec::new(),
            run_frames: RunFrames::default(),
            last_stored: Instant::now(),
            log_once: LogOnce::default(),
        })
    }

    /// Adds a topic, or finds it again.
    ///
    /// # Errors
    /// If the topic is not `/clock`, and the selection leaves it out.
    pub fn topic(&mut self, name: &str, type_name: &str) -> Result<TopicId> {
        let role = TopicRole::of(name, type_name, &self.options.selection)
            .ok_or_else(|| Error::NotRecorded { name: name.into(), type_name: type_name.into() })?;
        let known = self.topics.iter().position(|topic| topic.name == name && topic.role == role);
        if let Some(at) = known {
            if let Some(sensor) = &mut self.topics[at].sensor {
                sensor.reset_unusable();
            }
            return Ok(TopicId(at));
        }
        let kind = Type::named(type_name);
        let sensor = match role {
            TopicRole::Pictures(kind) | TopicRole::Readings(kind) => {
                Some(Sensor::new(name, kind, &self.store, self.senses.clone())?)
            }
            _ => None,
        };
        let located = kind.map(|kind| (kind, self.locator.add_topic(name, kind)));
        self.topics.push(Topic { name: name.into(), role, located, sensor, last_looked_at: None });
        Ok(TopicId(self.topics.len() - 1))
    }

    /// Takes a message in CDR, with its header of four bytes, that arrived at this system time.
    pub fn receive(&mut self, topic: TopicId, arrival: Time, bytes: Vec<u8>) {
        if !self.is_due(topic, arrival) {
            return self.count_skipped(topic);
        }
        let paced = self.pacing_time(arrival);
        let Topic { name, located, sensor, last_looked_at, .. } = &mut self.topics[topic.0];
        let Some((kind, located)) = *located else { return self.receive_tick(&bytes) };
        let logged = self.simulated_time.unwrap_or(arrival);
        let message = kind.read(&bytes, Encoding::Cdr);
        let Some(sensor) = sensor else {
            match message {
                Ok(message) => {
                    self.locator.observe(located, logged, &message);
                }
                Err(cause) => {
                    let text = format_args!("{name} has messages that cannot be read");
                    self.log_once.warn_because(text, cause);
                }
            }
            return;
        };
        sensor.counts.received += 1;
        let message = match message {
            Ok(message) => message,
            Err(cause) => return sensor.count_malformed(cause),
        };
        if sensor.accepts(&message.body)
            && let Some(ticket) = self.locator.observe(located, logged, &message)
        {
            *last_looked_at = Some(paced);
            sensor.submit(ticket, bytes);
        }
    }

    fn receive_tick(&mut self, bytes: &[u8]) {
        let Some(now) = clock::read_tick(bytes) else {
            return self.log_once.warn("/clock has messages that cannot be read");
        };
        if self.simulated_time.replace(now).is_none() {
            self.log_once.note("following the simulated time on /clock");
            // The pending messages came from the simulation too, but were logged by the system's
            // clock.
            self.sensors().for_each(Sensor::discard_pending);
        }
    }

    /// Stores what has waited long enough for its pose. Call it several times a second.
    ///
    /// # Errors
    /// If the store takes no more writes. A full or slow disk is no error.
    pub fn advance(&mut self) -> Result<()> {
        if self.last_stored.elapsed() >= STORE_PERIOD {
            self.last_stored = Instant::now();
            self.store_ready(false)?;
            self.locator.forget_old();
        }
        Ok(())
    }

    /// Stores what is pending, with the poses that are known, and waits until it is durable.
    ///
    /// # Errors
    /// If it cannot be committed.
    pub fn finish(mut self) -> Result<Summary> {
        self.store_ready(true)?;
        let mut summary = Summary::default();
        for sensor in self.sensors() {
            sensor.flush()?;
            summary.total += sensor.counts;
            *summary.topics.entry(sensor.name.clone()).or_default() += sensor.counts;
        }
        Ok(summary)
    }

    pub(crate) fn store_ready(&mut self, is_last: bool) -> Result<()> {
        for sensor in self.topics.iter_mut().filter_map(|topic| topic.sensor.as_mut()) {
            sensor.store_ready(&mut self.locator, &self.run_frames, is_last)?;
        }
        Ok(())
    }

    fn sensors(&mut self) -> impl Iterator<Item = &mut Sensor> {
        self.topics.iter_mut().filter_map(|topic| topic.sensor.as_mut())
    }

    fn is_due(&self, topic: TopicId, arrival: Time) -> bool {
        let every = self.options.every.unwrap_or(EVERY_DEFAULT);
        // The difference is absolute, because either clock may step back.
        let is_long_ago = |last: Time| {
            u128::from(self.pacing_time(arrival).0.abs_diff(last.0)) >= every.as_nanos()
        };
        self.topics[topic.0].last_looked_at.is_none_or(is_long_ago)
    }

    /// The clock that [`Options::every`] is measured on.
    fn pacing_time(&self, arrival: Time) -> Time {
        if self.options.every.is_some() { self.simulated_time.unwrap_or(arrival) } else { arrival }
    }
}

/// What the DDS subscriptions need from a recording.
impl Recording {
    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    pub(crate) fn run_frames(&self) -> RunFrames {
        self.run_frames.clone()
    }

    pub(crate) fn has_sensors(&self) -> bool {
        self.topics.iter().any(|topic| topic.sensor.is_some())
    }

    /// Whether a message that has just arrived is worth copying.
    pub(crate) fn wants(&self, topic: TopicId) -> bool {
        self.is_due(topic, Time::now())
    }

    /// Whether the topic has sent many messages, and none that could make a memory.
    pub(crate) fn is_useless(&self, topic: TopicId) -> bool {
        self.topics[topic.0].sensor.as_ref().is_some_and(Sensor::is_useless)
    }

    /// Whether most of the topic's messages never arrive.
    pub(crate) fn is_lossy(&self, topic: TopicId) -> bool {
        self.topics[topic.0].sensor.as_ref().is_some_and(Sensor::is_lossy)
    }

    /// Notes that `/clock` has no publisher. A simulation that is only paused still has one.
    pub(crate) fn stop_simulated_time(&mut self) {
        self.simulated_time = None;
    }

    pub(crate) fn count_skipped(&mut self, topic: TopicId) {
        if let Some(sensor) = &mut self.topics[topic.0].sensor {
            sensor.counts.received += 1;
            sensor.counts.skipped += 1;
        }
    }

    pub(crate) fn count_lost(&mut self, topic: TopicId, lost: u64) {
        if let Some(sensor) = &mut self.topics[topic.0].sensor {
            sensor.count_lost(lost);
        }
    }
}
