//! One sensor's messages, on their way from arrival to the store.
//!
//! A message is encoded at once, so that its pixels need not be kept. It then waits for the poses
//! that come after it, and is stored if it is new. Every step has a bound, and counts what it
//! drops.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dormouse::{Error, Memory, Recorder, Store};
use dormouse_ros::{Clock, Located, Locator, Sense, Ticket, Type, Unplaced};

use crate::encoding::{Encoded, Encoder, Senses};
use crate::log_once::LogOnce;
use crate::recent_poses::RecentPoses;
use crate::run_frames::RunFrames;
use crate::{Counts, Result};

/// How many messages may wait for the encoder. Small ones come in bursts, and are soon done.
const RAW_PICTURES_QUEUED_MAX: usize = 3;
const COMPRESSED_PICTURES_QUEUED_MAX: usize = 16;
const READINGS_QUEUED_MAX: usize = 256;
/// How many may wait for their poses, which is five seconds of a fast IMU.
const PENDING_MAX: usize = 5000;

/// The least that a message waits. A node's topics are discovered one by one, and in this time its
/// `/tf_static` or `/clock` is found too.
const WAIT_MIN: Duration = Duration::from_secs(1);
/// The most that a message waits, which is the longest gap that poses are interpolated across.
const WAIT_MAX: Duration = Duration::from_secs(5);
/// If this many of its first messages all fail, a raw topic gives way to its compressed one.
const FAILURES_MAX: usize = 20;
/// Fewer lost messages say nothing of the network, even if hardly any have arrived yet.
const LOSSES_MIN: u64 = 30;

pub struct Sensor {
    pub name: String,
    pub counts: Counts,
    encoder: Encoder,
    /// In the order of the encoder's results.
    pending: VecDeque<Pending>,
    recent_poses: RecentPoses,
    recorder: Recorder,
    /// A message can fail on arrival, or later in the encoder.
    on_arrival: Failures,
    in_encoder: Failures,
    log_once: LogOnce,
}

/// How many messages have failed at one stage, as long as none has passed it.
#[derive(Default)]
struct Failures {
    count: usize,
    has_one_passed: bool,
}

impl Failures {
    fn is_hopeless(&self) -> bool {
        !self.has_one_passed && self.count >= FAILURES_MAX
    }
}

struct Pending {
    /// `None` if it is to be discarded.
    ticket: Option<Ticket>,
    since: Instant,
}

impl Sensor {
    pub fn new(name: &str, kind: Type, store: &Store, senses: Arc<Senses>) -> Result<Self> {
        let queue_length = match kind {
            Type::Image => RAW_PICTURES_QUEUED_MAX,
            Type::CompressedImage => COMPRESSED_PICTURES_QUEUED_MAX,
            _ => READINGS_QUEUED_MAX,
        };
        Ok(Self {
            name: name.into(),
            counts: Counts::default(),
            encoder: Encoder::start(senses, kind, queue_length)?,
            pending: VecDeque::new(),
            recent_poses: RecentPoses::default(),
            recorder: store.recorder(),
            on_arrival: Failures::default(),
            in_encoder: Failures::default(),
            log_once: LogOnce::default(),
        })
    }

    /// Whether a message that is well formed can make a memory. If not, it is counted.
    pub fn accepts(&mut self, body: &dormouse_ros::Body<'_>) -> bool {
        let Some(reason) = Sense::why_unusable(body) else {
            self.on_arrival.has_one_passed = true;
            return true;
        };
        self.on_arrival.count += 1;
        self.counts.bad += 1;
        self.log_once
            .warn_because(format_args!("{} has messages that are left out", self.name), reason);
        false
    }

    /// Whether many messages have come, and all were unusable or unreadable.
    pub fn is_useless(&self) -> bool {
        self.on_arrival.is_hopeless() || self.in_encoder.is_hopeless()
    }

    /// Gives new publishers of the topic a fresh start.
    pub fn reset_unusable(&mut self) {
        self.on_arrival = Failures::default();
        self.in_encoder = Failures::default();
    }

    /// Counts a message that could not be parsed on arrival.
    pub fn count_malformed(&mut self, cause: impl std::fmt::Display) {
        self.on_arrival.count += 1;
        self.count_unreadable(cause);
    }

    fn count_unreadable(&mut self, cause: impl std::fmt::Display) {
        self.counts.bad += 1;
        let text = format_args!("{} has messages that cannot be read", self.name);
        self.log_once.warn_because(text, cause);
    }

    pub fn count_lost(&mut self, lost: u64) {
        self.counts.lost = self.counts.lost.saturating_add(lost);
        if lost > 0 && self.is_lossy() {
            self.log_once.warn(format_args!(
                "most messages of {} are lost on their way; a higher net.core.rmem_max or a \
                 reliable publisher may help",
                self.name
            ));
        }
    }

    pub fn is_lossy(&self) -> bool {
        self.counts.lost > self.counts.received.max(LOSSES_MIN)
    }

    pub fn submit(&mut self, ticket: Ticket, bytes: Vec<u8>) {
        if self.pending.len() < PENDING_MAX && self.encoder.submit(bytes) {
            self.pending.push_back(Pending { ticket: Some(ticket), since: Instant::now() });
        } else {
            self.count_dropped(
                "the encoder cannot keep up; raise the option `every` to give it less to do",
            );
        }
    }

    fn count_dropped(&mut self, cause: impl std::fmt::Display) {
        self.counts.dropped += 1;
        self.log_once.warn_because(format_args!("messages of {} are dropped", self.name), cause);
    }

    pub fn discard_pending(&mut self) {
        for pending in &mut self.pending {
            pending.ticket = None;
        }
    }

    /// Stores the messages whose poses are known, or with `is_last` all of them.
    pub fn store_ready(
        &mut self,
        locator: &mut Locator,
        frames: &RunFrames,
        is_last: bool,
    ) -> Result<()> {
        while let Some(&Pending { ticket, since }) = self.pending.front() {
            if !is_last && (since.elapsed() < WAIT_MIN || !self.encoder.has_result()) {
                break;
            }
            let located = ticket.and_then(|ticket| locator.locate(ticket));
            let may_improve = located.as_ref().is_some_and(|located| {
                !located.is_final && !matches!(located.pose, Err(Unplaced::NoPoses))
            });
            if !is_last && may_improve && since.elapsed() < WAIT_MAX {
                break;
            }
            self.pending.pop_front();
            let encoded = self.encoder.next_result();
            self.in_encoder.has_one_passed |=
                matches!(encoded, Encoded::Memory { .. } | Encoded::Known);
            match (encoded, located) {
                (Encoded::Memory { mut memory, looks_new }, Some(located)) => {
                    located.apply(&mut memory);
                    if looks_new || !self.recent_poses.has_one_near(&memory) {
                        self.store(*memory, &located, frames)?;
                    } else {
                        self.counts.known += 1;
                    }
                }
                (Encoded::Memory { .. }, None) if ticket.is_none() => self.counts.skipped += 1,
                (Encoded::Memory { .. }, None) => {
                    self.count_dropped("they waited so long that their poses are no longer kept")
                }
                (Encoded::Known, _) => self.counts.known += 1,
                (Encoded::BadMessage(cause), _) => {
                    self.in_encoder.count += 1;
                    self.count_unreadable(cause);
                }
                (Encoded::NoEncoder(cause), _) => self.count_dropped(cause),
            }
        }
        if self.recorder.refused() > 0 {
            self.log_once.warn(format_args!("the store refuses memories of {}", self.name));
        }
        Ok(())
    }

    fn store(&mut self, memory: Memory, located: &Located, frames: &RunFrames) -> Result<()> {
        let memory = memory.tag(&self.name).source(&self.name);
        match self.recorder.remember(memory.clone()) {
            Ok(()) => {}
            Err(error @ (Error::Failed { .. } | Error::Closed | Error::ReadOnly)) => {
                return Err(error.into());
            }
            Err(error) => {
                self.count_dropped(error);
                return Ok(());
            }
        }
        self.recent_poses.add(&memory);
        self.counts.remembered += 1;
        self.counts.without_pose += u64::from(located.pose.is_err());
        if let Some(frame) = memory.frame {
            frames.note(frame);
        }
        self.log_origin(located);
        Ok(())
    }

    fn log_origin(&mut self, located: &Located) {
        let name = &self.name;
        if located.clock == Clock::Log {
            self.log_once.note(format_args!("memories of {name} get the time of their arrival"));
        }
        match &located.pose {
            Ok(placed) => {
                self.log_once
                    .note(format_args!("the pose of memories of {name} is {}", placed.explain()));
            }
            Err(reason) => {
                self.log_once
                    .warn(format_args!("a memory of {name} has no pose, because {reason}"));
            }
        }
    }

    /// Waits until its memories are durable.
    pub fn flush(&mut self) -> Result<()> {
        let flushed = self.recorder.flush();
        let refused = self.recorder.refused() as u64;
        self.counts.remembered -= refused;
        self.counts.dropped += refused;
        self.counts.without_pose = self.counts.without_pose.min(self.counts.remembered);
        match flushed {
            Err(error) if refused > 0 => {
                log::warn!("the store refused {refused} memories of {}: {error}", self.name);
                Ok(())
            }
            flushed => Ok(flushed?),
        }
    }
}
