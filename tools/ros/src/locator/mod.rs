//! The time and the pose of each sensor message.
//!
//! The locator keeps the times of all messages and all poses, and answers from those. An import asks
//! at the end of a recording, so the order in which topics were written makes no difference. A live
//! recorder asks once the poses after a message have come, and gets the same answer.
//!
//! Where the evidence is missing or conflicts, the answer is no pose and the reason, never a guess.
//! [`timeline`] explains the clocks, [`tree`] the frames, and [`pose_topics`] the fallback.

mod extent;
mod frames;
mod located;
mod pose_topics;
mod runs;
mod stamps;
#[cfg(test)]
mod tests;
mod timeline;
mod track;
mod tree;

use std::sync::Arc;

use dormouse::Time;
use frames::{FrameId, Frames, Role};
pub use located::{Clock, Located, Placed, Unplaced};
use pose_topics::{PoseTopics, is_within, shared_namespaces};
use timeline::{DELAY_MAX, Moment, Query, Timeline, is_date};
use track::{Found, Track, TrackKind};
use tree::{Search, Tree};

use crate::{Body, Link, Message, Selection, Transform, Type};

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
    /// Each with its `tf` topic. Robots in different namespaces have one each, with the same frames.
    trees: Vec<(Arc<str>, Tree)>,
    pose_topics: PoseTopics,
    heard: u64,
    /// How many messages had been heard at the last summary.
    summarised: u64,
    /// Whether all topics' stamps are dates from one steady clock, whatever the recorder's says.
    do_stamps_agree: bool,
}

struct Topic {
    name: Arc<str>,
    kind: Type,
    /// Of a sensor's messages, as are their frames.
    timeline: Timeline,
    frames: Vec<FrameId>,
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
            heard: 0,
            summarised: 0,
            do_stamps_agree: false,
        }
    }

    /// Adds a topic. Call it once for each.
    pub fn add_topic(&mut self, name: &str, kind: Type) -> TopicId {
        let (timeline, frames, forgotten) = Default::default();
        self.topics.push(Topic { name: name.into(), kind, timeline, frames, forgotten });
        TopicId(self.topics.len() - 1)
    }

    /// Takes note of a message that the recorder got at `logged`. A sensor's gets a ticket.
    pub fn hear(&mut self, topic: TopicId, logged: Time, message: &Message<'_>) -> Option<Ticket> {
        self.heard += 1;
        if let Body::Links(links) = &message.body {
            for link in links {
                self.hear_link(topic, logged, link);
            }
            return None;
        }
        let Topic { timeline, frames, forgotten, .. } = &mut self.topics[topic.0];
        timeline.push(Moment { logged, stamp: message.header.stamp, order: self.heard });
        frames.push(self.frames.id(&message.header.frame).unwrap_or(FrameId::UNNAMED));
        Some(Ticket { topic, number: *forgotten + frames.len() - 1 })
    }

    fn hear_link(&mut self, topic: TopicId, logged: Time, link: &Link<'_>) {
        let (parent, child) = (self.frames.id(&link.header.frame), self.frames.id(&link.child));
        let (Some(parent), Some(child)) = (parent, child) else { return };
        let moment = Moment { logged, stamp: link.header.stamp, order: self.heard };
        let Topic { name, kind, .. } = &self.topics[topic.0];
        if *kind != Type::TfMessage {
            return self.pose_topics.add(
                (name, *kind),
                [parent, child],
                (moment, link),
                &self.frames,
            );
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
        self.trees[at].1.add([parent, child], (moment, pose), is_static, &self.frames);
    }

    /// Keeps only about the last 30 s of each topic. A live recorder calls it every second or so.
    pub fn forget_old(&mut self) {
        for topic in &mut self.topics {
            let gone = topic.timeline.forget_old(KEPT_SECONDS, KEPT_MESSAGES_MAX);
            topic.frames.drain(..gone);
            topic.forgotten += gone;
        }
        self.tracks().for_each(|track| track.forget_old(KEPT_SECONDS, KEPT_MESSAGES_MAX));
        self.trees.iter_mut().for_each(|(_, tree)| tree.forget_static(KEPT_STATIC_POSES));
    }

    fn tracks(&mut self) -> impl Iterator<Item = &mut Track> {
        let of_topics = self.pose_topics.all.iter_mut().map(|topic| &mut topic.track);
        self.trees.iter_mut().flat_map(|(_, tree)| tree.tracks()).chain(of_topics)
    }

    /// The time and the pose of a ticket's message, by all that has been heard so far. `None` if the
    /// message has been [forgotten](Self::forget_old).
    pub fn locate(&mut self, ticket: Ticket) -> Option<Located> {
        self.summarise();
        let topic = &self.topics[ticket.topic.0];
        let at = ticket.number.checked_sub(topic.forgotten)?;
        let query = topic.timeline.query(at);
        let (time, clock) = self.time(&query);
        let search = Search { query: &query, clock: self.clock, frames: &self.frames };
        let pose = self.pose(topic, topic.frames[at], search);
        let is_final =
            pose.as_ref().map_or_else(|reason| reason.is_final(), |(_, is_final)| *is_final);
        let pose = pose.map(|(placed, _)| placed);
        Some(Located { time, clock, lag: query.moment.lag(), pose, is_final })
    }

    fn summarise(&mut self) {
        if std::mem::replace(&mut self.summarised, self.heard) == self.heard {
            return;
        }
        let has_robot_moved = self.pose_topics.all.iter().any(|topic| topic.is_of_moving_robot());
        for (_, tree) in &mut self.trees {
            tree.find_placeless(has_robot_moved, &self.frames);
        }
        let tracks = self.trees.iter_mut().flat_map(|(_, tree)| tree.tracks());
        let tracks = tracks.chain(self.pose_topics.all.iter_mut().map(|topic| &mut topic.track));
        // A correction is post-dated, and a link that never changes is often stamped carelessly.
        let of_tracks = tracks.map(|track| {
            (track.kind != TrackKind::Correction && track.extent.has_changed, &mut track.timeline)
        });
        let of_sensors =
            self.topics.iter_mut().map(|topic| (!topic.frames.is_empty(), &mut topic.timeline));
        let mut witnesses = Vec::new();
        for (is_witness, timeline) in of_sensors.chain(of_tracks) {
            timeline.summarise();
            witnesses.extend(is_witness.then_some(&timeline.stamps));
        }
        self.do_stamps_agree = witnesses
            .iter()
            .all(|stamps| stamps.are_steady_dates() && stamps.agree_with(witnesses[0]));
    }

    fn time(&self, query: &Query<'_>) -> (Time, Clock) {
        let Moment { logged, stamp, .. } = query.moment;
        let is_sound = |stamp: &Time| {
            let lags = [query.moment.lag(), query.usual_lag];
            lags.into_iter().flatten().any(|lag| lag.abs() <= DELAY_MAX)
                || query.timeline.stamps.are_proven()
                || query.timeline.summary.is_rushed
                || (is_date(*stamp) && (self.do_stamps_agree || !is_date(logged)))
        };
        let stamp = stamp
            .filter(|stamp| self.clock.map_or_else(|| is_sound(stamp), |it| it == Clock::Stamp));
        stamp.map_or((query.logged_on_time(), Clock::Log), |stamp| (stamp, Clock::Stamp))
    }

    /// The pose, and whether it is final.
    fn pose(
        &self,
        topic: &Topic,
        sensor: FrameId,
        search: Search<'_>,
    ) -> Result<(Placed, bool), Unplaced> {
        // A message that was turned into a fixed frame no longer says where its sensor is.
        let sensor = if self.frames.role(sensor).is_fixed() { FrameId::UNNAMED } else { sensor };
        let no_tree = (Arc::from(""), Tree::default());
        let (tf, tree) = self.tree_of(topic).unwrap_or(&no_tree);
        let base = tree.base(sensor, &self.frames);

        let is_anchored =
            |frame: &FrameId| !self.is_pose_named && tree.is_anchored(*frame, &self.frames);
        if let Some(start) = Some(sensor).filter(is_anchored).or(base.filter(is_anchored)) {
            let (frame, found) = tree.climb((start, Found::fixed(Transform::IDENTITY)), search)?;
            return Ok((self.placed(frame, &found, tf, start == sensor), found.is_final));
        }

        let is_foreign = |poses: &str| self.is_foreign(poses, topic);
        let ranked =
            self.pose_topics.ranked(&topic.name, self.is_pose_named, is_foreign, &self.frames)?;
        let (source, mut found) = pose_topics::best(&ranked, search)?;
        let body = Some(source.child).filter(|child| *child != FrameId::UNNAMED).or(base);
        let mounting = body
            .filter(|_| source.has_orientation())
            .and_then(|body| tree.relate([sensor, body], search));
        let is_of_sensor = mounting.is_some();
        if let Some(mounting) = mounting {
            found = found.then(mounting?);
        }
        let below = (source.frame, found);
        let (frame, found) = tree.climb(below.clone(), search).unwrap_or(below);
        let mut placed = self.placed(frame, &found, &source.name, is_of_sensor);
        placed.orientation = placed.orientation.filter(|_| source.has_orientation());
        Ok((placed, found.is_final))
    }

    fn placed(
        &self,
        frame: FrameId,
        found: &Found,
        source: &Arc<str>,
        is_of_sensor: bool,
    ) -> Placed {
        let name = self.frames.name(frame);
        let frame = match found.run.as_ref().filter(|_| self.frames.role(frame) != Role::Map) {
            Some(run) if name.is_empty() => Some(format!("odom@{}", run.name)),
            Some(run) => Some(format!("{name}@{}", run.name)),
            None => (!name.is_empty()).then(|| name.to_string()),
        };
        Placed {
            place: found.pose.place(),
            orientation: Some(found.pose.orientation()),
            frame,
            source: source.clone(),
            is_of_sensor,
            matched_by: if found.is_by_stamp { Clock::Stamp } else { Clock::Log },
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
