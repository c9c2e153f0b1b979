//! The time and the pose of each sensor message.
//!
//! The locator keeps the times of all messages and all poses, and answers from those. An import
//! asks at the end of a recording, so the order in which topics were written makes no difference. A
//! live recorder asks once the poses after a message have come, and gets the same answer.
//!
//! Where the evidence is missing or conflicts, the answer is no pose and the reason, never a guess.
//! [`timeline`] explains the clocks, [`tree`] the frames, and [`pose_topics`] the fallback.

mod coverage;
mod frames;
mod located;
mod pose_topics;
mod runs;
mod stamps;
#[cfg(test)]
mod tests;
mod timeline;
mod times;
mod track;
mod tree;

use std::sync::Arc;

use dormouse::Time;
use frames::{FrameId, FrameRole, Frames};
pub use located::{Located, Placed, Unplaced};
use pose_topics::{PoseTopics, is_within, shared_namespaces};
use timeline::{Query, Timeline};
use times::{DELAY_MAX, MessageTimes, is_date};
use track::{Estimate, Track, TrackKind};
use tree::{Lookup, Tree};

use crate::{Body, Clock, Link, Message, Selection, Transform, Type};

/// What [`Locator::forget_old`] keeps of each topic and link.
const KEPT_SECONDS: f64 = 30.0;
const KEPT_MESSAGES_MAX: usize = 1 << 14;
const KEPT_STATIC_POSES: usize = 4;

/// A topic that a locator knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TopicId(usize);

/// Stands for a sensor's message until it is located.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    topic: TopicId,
    /// Among the topic's messages.
    number: usize,
}

/// Finds the times and poses of the sensors' messages in one recording or live graph.
pub struct Locator {
    clock: Option<Clock>,
    is_pose_named: bool,
    topics: Vec<Topic>,
    frames: Frames,
    /// One tree for each `tf` topic, since robots in different namespaces may use the same frames.
    trees: Vec<(Arc<str>, Tree)>,
    pose_topics: PoseTopics,
    observed: u64,
    /// How many messages had been seen at the last summary.
    summarised: u64,
    /// Whether all topics' stamps are dates from one steady clock, whatever the recorder's says.
    do_stamps_agree: bool,
}

struct Topic {
    name: Arc<str>,
    kind: Type,
    /// The times of a sensor's messages. It stays empty for a topic of poses.
    timeline: Timeline,
    /// The frame of each message in the timeline.
    frames: Vec<FrameId>,
    /// How many older messages have been dropped from both.
    forgotten: usize,
}

impl Locator {
    /// It follows the selection's `pose` and `clock`. The caller leaves out the topics that
    /// [`Selection::choose`] refuses.
    pub fn new(selection: &Selection) -> Self {
        Self {
            clock: selection.clock,
            is_pose_named: selection
                .pose
                .as_ref()
                .is_some_and(|name| name.rsplit('/').next() != Some("tf")),
            topics: Vec::new(),
            frames: Frames::new(),
            trees: Vec::new(),
            pose_topics: PoseTopics::default(),
            observed: 0,
            summarised: 0,
            do_stamps_agree: false,
        }
    }

    /// Adds a topic. Call it once for each.
    pub fn add_topic(&mut self, name: &str, kind: Type) -> TopicId {
        let timeline = Timeline::default();
        self.topics.push(Topic {
            name: name.into(),
            kind,
            timeline,
            frames: Vec::new(),
            forgotten: 0,
        });
        TopicId(self.topics.len() - 1)
    }

    /// Takes note of a message that the recorder got at `logged`. A sensor's message gets a ticket.
    pub fn observe(
        &mut self,
        topic: TopicId,
        logged: Time,
        message: &Message<'_>,
    ) -> Option<Ticket> {
        self.observed += 1;
        if let Body::Links(links) = &message.body {
            for link in links {
                self.observe_link(topic, logged, link);
            }
            return None;
        }
        let Topic { timeline, frames, forgotten, .. } = &mut self.topics[topic.0];
        timeline.push(MessageTimes { logged, stamp: message.header.stamp, order: self.observed });
        frames.push(self.frames.id(&message.header.frame).unwrap_or(FrameId::UNNAMED));
        Some(Ticket { topic, number: *forgotten + frames.len() - 1 })
    }

    fn observe_link(&mut self, topic: TopicId, logged: Time, link: &Link<'_>) {
        let (parent, child) = (self.frames.id(&link.header.frame), self.frames.id(&link.child));
        let (Some(parent), Some(child)) = (parent, child) else { return };
        let times = MessageTimes { logged, stamp: link.header.stamp, order: self.observed };
        let Topic { name, kind, .. } = &self.topics[topic.0];
        if *kind != Type::TfMessage {
            return self.pose_topics.add(name, *kind, [parent, child], times, link, &self.frames);
        }
        let is_named = parent != FrameId::UNNAMED && child != FrameId::UNNAMED;
        let pose = Transform::new(link.position, link.quaternion);
        let Some(pose) = pose.filter(|_| is_named && parent != child) else { return };
        let tf = name.trim_end_matches("_static");
        let is_this = |(name, _): &(Arc<str>, Tree)| Selection::is_same_topic(name, tf);
        let at = self.trees.iter().position(is_this).unwrap_or_else(|| {
            self.trees.push((tf.into(), Tree::default()));
            self.trees.len() - 1
        });
        let is_static = tf.len() < name.len();
        self.trees[at].1.add([parent, child], times, pose, is_static, &self.frames);
    }

    /// Keeps only about the last 30 s of each topic. A live recorder calls it every second or so.
    pub fn forget_old(&mut self) {
        for topic in &mut self.topics {
            let gone = topic.timeline.forget_old(KEPT_SECONDS, KEPT_MESSAGES_MAX);
            topic.frames.drain(..gone);
            topic.forgotten += gone;
        }
        for track in self.tracks() {
            track.forget_old(KEPT_SECONDS, KEPT_MESSAGES_MAX);
        }
        for (_, tree) in &mut self.trees {
            tree.forget_static(KEPT_STATIC_POSES);
        }
    }

    fn tracks(&mut self) -> impl Iterator<Item = &mut Track> {
        let of_topics = self.pose_topics.all.iter_mut().map(|topic| &mut topic.track);
        self.trees.iter_mut().flat_map(|(_, tree)| tree.tracks()).chain(of_topics)
    }

    /// The time and the pose of a ticket's message, by all that has been seen so far. `None` if the
    /// message has been [forgotten](Self::forget_old).
    pub fn locate(&mut self, ticket: Ticket) -> Option<Located> {
        self.summarise();
        let topic = &self.topics[ticket.topic.0];
        let at = ticket.number.checked_sub(topic.forgotten)?;
        let query = topic.timeline.query(at);
        let (time, clock) = self.time(&query);
        let lookup = Lookup { query: &query, clock: self.clock, frames: &self.frames };
        let pose = self.pose(topic, topic.frames[at], lookup);
        let is_final =
            pose.as_ref().map_or_else(|reason| reason.is_final(), |(_, is_final)| *is_final);
        let pose = pose.map(|(placed, _)| placed);
        Some(Located { time, clock, lag: query.times.lag(), pose, is_final })
    }

    /// Works out what holds for the whole recording, if messages have arrived since the last time.
    fn summarise(&mut self) {
        if self.summarised == self.observed {
            return;
        }
        self.summarised = self.observed;
        let has_robot_moved = self.pose_topics.all.iter().any(|topic| topic.is_of_moving_robot());
        for (_, tree) in &mut self.trees {
            tree.find_placeless(has_robot_moved, &self.frames);
        }
        let tracks = self.trees.iter_mut().flat_map(|(_, tree)| tree.tracks());
        let tracks = tracks.chain(self.pose_topics.all.iter_mut().map(|topic| &mut topic.track));
        // Corrections are post-dated, and a link that never changes is often stamped carelessly. So
        // only the other tracks and the sensors are evidence about the clocks.
        let of_tracks = tracks.map(|track| {
            (track.kind != TrackKind::Correction && track.coverage.has_changed, &mut track.timeline)
        });
        let of_sensors =
            self.topics.iter_mut().map(|topic| (!topic.frames.is_empty(), &mut topic.timeline));
        let mut evidence = Vec::new();
        for (is_evidence, timeline) in of_sensors.chain(of_tracks) {
            timeline.summarise();
            if is_evidence {
                evidence.push(&timeline.stamps);
            }
        }
        self.do_stamps_agree = evidence
            .iter()
            .all(|stamps| stamps.are_steady_dates() && stamps.agree_with(evidence[0]));
    }

    /// A message's time is its stamp if there is evidence that the stamp is right, and else its log
    /// time.
    fn time(&self, query: &Query<'_>) -> (Time, Clock) {
        let MessageTimes { logged, stamp, .. } = query.times;
        let is_sound = |stamp: &Time| {
            let lags = [query.times.lag(), query.usual_lag];
            lags.into_iter().flatten().any(|lag| lag.abs() <= DELAY_MAX)
                || query.timeline.stamps.are_proven()
                || query.timeline.pace.is_log_rushed
                || (is_date(*stamp) && (self.do_stamps_agree || !is_date(logged)))
        };
        match (stamp, self.clock) {
            (Some(stamp), Some(Clock::Stamp)) => (stamp, Clock::Stamp),
            (Some(stamp), None) if is_sound(&stamp) => (stamp, Clock::Stamp),
            _ => (query.logged_on_time(), Clock::Log),
        }
    }

    /// The pose from `/tf`, or else from a topic of poses, and whether that answer is final.
    fn pose(
        &self,
        topic: &Topic,
        sensor: FrameId,
        lookup: Lookup<'_>,
    ) -> Result<(Placed, bool), Unplaced> {
        // A message that has been transformed into a fixed frame no longer names its sensor.
        let sensor = if self.frames.role(sensor).is_fixed() { FrameId::UNNAMED } else { sensor };
        let no_tree = (Arc::from(""), Tree::default());
        let (tf, tree) = self.tree_of(topic).unwrap_or(&no_tree);
        let base = tree.base(sensor, &self.frames);

        let is_anchored =
            |frame: &FrameId| !self.is_pose_named && tree.is_anchored(*frame, &self.frames);
        if let Some(start) = Some(sensor).filter(is_anchored).or(base.filter(is_anchored)) {
            let (frame, estimate) =
                tree.to_world_frame(start, Estimate::fixed(Transform::IDENTITY), lookup)?;
            return Ok((self.placed(frame, &estimate, tf, start == sensor), estimate.is_final));
        }

        let is_foreign = |poses: &str| self.is_foreign(poses, topic);
        let ranked =
            self.pose_topics.ranked(&topic.name, self.is_pose_named, is_foreign, &self.frames)?;
        let (source, mut estimate) = pose_topics::best(&ranked, lookup)?;
        let body = Some(source.child).filter(|child| *child != FrameId::UNNAMED).or(base);
        let mounting = body
            .filter(|_| source.has_orientation())
            .and_then(|body| tree.pose_in(sensor, body, lookup));
        let is_of_sensor = mounting.is_some();
        if let Some(mounting) = mounting {
            estimate = estimate.then(mounting?);
        }
        // `/tf` may still lead from the topic's frame to the map.
        let in_world = tree.to_world_frame(source.frame, estimate.clone(), lookup);
        let (frame, estimate) = in_world.unwrap_or((source.frame, estimate));
        let mut placed = self.placed(frame, &estimate, &source.name, is_of_sensor);
        placed.orientation = placed.orientation.filter(|_| source.has_orientation());
        Ok((placed, estimate.is_final))
    }

    fn placed(
        &self,
        frame: FrameId,
        estimate: &Estimate,
        source: &Arc<str>,
        is_of_sensor: bool,
    ) -> Placed {
        let name = self.frames.name(frame);
        let frame =
            match estimate.run.as_ref().filter(|_| self.frames.role(frame) != FrameRole::Map) {
                Some(run) if name.is_empty() => Some(format!("odom@{}", run.name)),
                Some(run) => Some(format!("{name}@{}", run.name)),
                None => (!name.is_empty()).then(|| name.to_string()),
            };
        Placed {
            place: estimate.pose.place(),
            orientation: Some(estimate.pose.orientation()),
            frame,
            source: source.clone(),
            is_of_sensor,
            matched_by: if estimate.is_by_stamp { Clock::Stamp } else { Clock::Log },
        }
    }

    /// The tree of the innermost namespace that holds the sensor. The only tree serves any sensor
    /// that does not seem to be another robot's.
    fn tree_of(&self, sensor: &Topic) -> Option<&(Arc<str>, Tree)> {
        let around = self.trees.iter().filter(|(tf, _)| is_within(&sensor.name, tf));
        around.max_by_key(|(tf, _)| tf.len()).or_else(|| {
            let [only] = &self.trees[..] else { return None };
            let has_own_poses = self
                .pose_topics
                .all
                .iter()
                .any(|poses| shared_namespaces(&poses.name, &sensor.name) > 0);
            (!has_own_poses && !self.is_foreign(&only.0, sensor)).then_some(only)
        })
    }

    /// Whether a pose topic is nearer to a sensor of the same name in another namespace, as
    /// `/r2/odom` is for `/r1/scan` when there is an `/r2/scan`.
    fn is_foreign(&self, poses: &str, sensor: &Topic) -> bool {
        let own = shared_namespaces(poses, &sensor.name);
        !is_within(&sensor.name, poses)
            && self.topics.iter().any(|other| {
                other.name.rsplit('/').next() == sensor.name.rsplit('/').next()
                    && shared_namespaces(poses, &other.name) > own
            })
    }
}
