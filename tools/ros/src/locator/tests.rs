//! A robot drives along x at one metre a second, so the right x of a message is its second.

use super::*;
use crate::Header;

/// The start of the drive on a clock that is right, in seconds.
const START: f64 = 1_760_000_000.0;
const DAY: f64 = 86_400.0;
const AHEAD: [f64; 4] = [0.0, 0.0, 0.0, 1.0];
const LEFT: [f64; 4] = [0.0, 0.0, 1.0, 1.0];

/// The log time and the stamp of a message that is made at some second of the drive.
type Times = fn(f64) -> (f64, f64);
const RIGHT: Times = |second| (START + second + 0.01, START + second);

fn time(seconds: f64) -> Time {
    Time::from_seconds(seconds).unwrap()
}

struct Graph {
    locator: Locator,
    topics: Vec<(String, TopicId)>,
    /// Each scan's ticket, and the second at which it was made.
    scans: Vec<(Ticket, f64)>,
}

impl Graph {
    fn new() -> Self {
        Self::with(&Selection::default())
    }

    fn with(selection: &Selection) -> Self {
        Self { locator: Locator::new(selection), topics: Vec::new(), scans: Vec::new() }
    }

    fn observe(
        &mut self,
        name: &str,
        kind: Type,
        logged: f64,
        message: &Message,
    ) -> Option<Ticket> {
        if !self.topics.iter().any(|topic| topic.0 == name) {
            self.topics.push((name.into(), self.locator.add_topic(name, kind)));
        }
        let topic = self.topics.iter().find(|topic| topic.0 == name).unwrap().1;
        self.locator.observe(topic, time(logged), message)
    }

    fn sense(&mut self, topic: &str, times: Times, second: f64) {
        let (logged, stamp) = times(second);
        let message = Message { header: header(stamp, "laser"), body: Body::Range(Some(1.0)) };
        let ticket = self.observe(topic, Type::Range, logged, &message).unwrap();
        self.scans.push((ticket, second));
    }

    /// `frames` is such as "odom>base_link", and the topic's name shows its type.
    fn link(&mut self, topic: &str, frames: &str, times: (f64, f64), pose: ([f64; 3], [f64; 4])) {
        let kind = match topic {
            _ if topic.contains("tf") => Type::TfMessage,
            _ if topic.contains("odom") => Type::Odometry,
            _ if topic.contains("amcl") => Type::PoseWithCovarianceStamped,
            _ => Type::PoseStamped,
        };
        let ((parent, child), (position, quaternion)) = (frames.split_once('>').unwrap(), pose);
        let link =
            Link { header: header(times.1, parent), child: child.into(), position, quaternion };
        let message = Message { header: Header::default(), body: Body::Links(vec![link]) };
        self.observe(topic, kind, times.0, &message);
    }

    fn odometry(&mut self, times: Times, second: f64) {
        self.link("/odom", "odom>base_link", times(second), ([second, 0.0, 0.0], AHEAD));
    }

    /// Twenty seconds of odometry, and of scans between its poses, in the order of their making.
    fn drive(mut self, odometry: Times, scans: Times) -> Self {
        for second in ticks(0, 200) {
            self.odometry(odometry, second);
            self.sense("/scan", scans, second + 0.03);
        }
        self.odometry(odometry, 20.0);
        self
    }

    fn located(&mut self) -> Vec<(Located, f64)> {
        let scans = self.scans.iter();
        scans.map(|&(ticket, second)| (self.locator.locate(ticket).unwrap(), second)).collect()
    }

    fn last(&mut self) -> Result<Placed, Unplaced> {
        self.located().pop().unwrap().0.pose
    }

    /// Checks that no scan is further from its place, and returns how many have one.
    #[track_caller]
    fn count_placed(&mut self, error_max: f64) -> usize {
        let placed = self
            .located()
            .into_iter()
            .filter_map(|(located, second)| Some((located.pose.ok()?, second)));
        let errors: Vec<_> = placed.map(|(pose, second)| (pose.place.x - second, second)).collect();
        let wrong: Vec<_> = errors.iter().filter(|(error, _)| error.abs() > error_max).collect();
        assert!(wrong.is_empty(), "wrong by so many metres at these seconds: {wrong:?}");
        errors.len()
    }
}

fn header(stamp: f64, frame: &str) -> Header<'_> {
    Header { stamp: (stamp != 0.0).then(|| time(stamp)), frame: frame.into() }
}

fn ticks(from: u32, to: u32) -> impl Iterator<Item = f64> {
    (from..to).map(|tick| f64::from(tick) / 10.0)
}

fn step(second: f64, by: f64) -> f64 {
    if second >= 10.0 { by } else { 0.0 }
}

const WRONG_STAMPS: [(&str, Times); 9] = [
    ("zero", |second| (START + second, 0.0)),
    ("uptime", |second| (START + second, 812.0 + second)),
    ("days behind", |second| (START + second, START + second - 6.0 * DAY)),
    ("seconds behind", |second| (START + second, START + second - 2.0)),
    ("seconds ahead", |second| (START + second, START + second + 1.5)),
    ("frozen", |second| (START + second, START - DAY)),
    ("steps back", |second| (START + second, START + second - step(second, 4.0))),
    ("steps on", |second| (START + second, START + second + step(second, 4.0))),
    ("is set", |second| (START + second, 20.0 + second + step(second, START - 20.0))),
];

#[test]
fn wrong_stamps_on_either_side_change_neither_time_nor_place() {
    for (name, wrong) in WRONG_STAMPS {
        for (odometry, scans) in [(RIGHT, wrong), (wrong, RIGHT)] {
            println!("{name}");
            let mut graph = Graph::new().drive(odometry, scans);
            assert_eq!(graph.count_placed(0.015), 200);
            for (located, second) in graph.located() {
                assert!((located.time.seconds() - START - second).abs() < 0.015, "{located:?}");
            }
        }
    }
}

#[test]
fn stamps_that_share_a_clock_place_exactly_whatever_the_log_says() {
    let logs: [(Times, Clock); 7] = [
        (RIGHT, Clock::Stamp),
        (|second| (START + 9.0 * DAY + second, START + second), Clock::Stamp),
        (|second| (40.0 + second, START + second), Clock::Stamp),
        // A converter writes a thousand times as fast, or gives all one time.
        (|second| (START + DAY + second / 1000.0, START + second), Clock::Stamp),
        (|second| (START + DAY, START + second), Clock::Stamp),
        // A simulation runs slowly, and pauses.
        (|second| (START + second * 3.0 + step(second, 60.0), 5.0 + second), Clock::Log),
        (|second| (START + second + DAY - step(second, 7.0), 5.0 + second), Clock::Log),
    ];
    for (times, clock) in logs {
        let mut graph = Graph::new().drive(times, times);
        let is_stepped = (times(10.0).0 - times(9.9).0).abs() > 1.0;
        assert_eq!(graph.count_placed(if is_stepped { 0.031 } else { 1e-5 }), 200);
        assert!(graph.located().iter().all(|(located, _)| located.clock == clock));
    }
}

#[test]
fn a_stalled_network_is_not_a_clock() {
    let stalled: Times = |second| {
        let arrival = if (8.0..11.0).contains(&second) { 11.0 } else { second };
        (START + arrival + 0.01, START + second)
    };
    for (odometry, scans) in [(RIGHT, stalled), (stalled, RIGHT)] {
        assert_eq!(Graph::new().drive(odometry, scans).count_placed(1e-5), 200);
    }
}

#[test]
fn a_long_queue_or_a_step_of_the_log_leaves_right_stamps_in_force() {
    let queued: Times = |second| (START + second + 0.3 * second.min(20.0 - second), START + second);
    let stepped: Times = |second| (START + second - 3600.0 + step(second, 3600.0), START + second);
    for (odometry, scans) in [(RIGHT, queued), (stepped, stepped)] {
        let mut graph = Graph::new().drive(odometry, scans);
        assert_eq!(graph.count_placed(1e-5), 200);
        assert!(graph.located().iter().all(|(located, _)| located.clock == Clock::Stamp));
    }
}

#[test]
fn stamps_in_the_future_are_no_delay() {
    let ahead: Times = |second| (START + second, START + second + 0.9);
    assert_eq!(Graph::new().drive(RIGHT, ahead).count_placed(0.015), 200);
}

#[test]
fn a_link_that_stays_at_the_origin_gives_way_to_odometry_that_moves() {
    for (topic, frames) in
        [("/tf", "odom>laser"), ("/tf", "odom>base_link"), ("/tf_static", "map>base_link")]
    {
        let mut graph = Graph::new().drive(RIGHT, RIGHT);
        for second in ticks(0, 201) {
            graph.link(topic, frames, RIGHT(second), ([0.0; 3], [0.0, 0.0, second, 9.0]));
        }
        assert_eq!(graph.count_placed(1e-5), 200, "{frames}");
    }
}

#[test]
fn a_correction_does_not_outlive_its_odometry() {
    for topic in ["/tf", "/tf_static"] {
        let mut graph = Graph::new();
        for second in ticks(0, 100) {
            let x = if second < 8.0 { second } else { second - 8.0 };
            graph.link("/tf", "odom>base_link", RIGHT(second), ([x, 0.0, 0.1], LEFT));
            if second < 8.0 {
                graph.link(topic, "map>odom", RIGHT(second), ([1.0, 0.0, 0.0], AHEAD));
            }
        }
        [7.0, 9.0].into_iter().for_each(|second| graph.sense("/scan", RIGHT, second));
        let frames =
            graph.located().into_iter().map(|(located, _)| located.pose.unwrap().frame.unwrap());
        assert!(frames.map(|frame| frame == "map").eq([true, false]), "{topic}");
    }
}

#[test]
fn a_localiser_that_leaps_or_has_died_is_not_followed() {
    let mut graph = Graph::new();
    for (second, x) in [(0.0, 0.1), (4.0, 15.0), (8.0, 15.3)] {
        graph.link("/amcl_pose", "map>", RIGHT(second), ([x, 0.0, 0.0], AHEAD));
    }
    graph.sense("/scan", RIGHT, 2.0);
    assert_eq!(graph.last().unwrap_err(), Unplaced::InAGap);
    for second in ticks(70, 400) {
        let lap = [second.sin(), second.cos(), 0.0];
        graph.link("/odom", "odom>base_link", RIGHT(second), (lap, AHEAD));
    }
    graph.sense("/scan", RIGHT, 39.0);
    assert!(graph.last().unwrap().frame.unwrap().starts_with("odom@"));
}

#[test]
fn one_robots_tree_does_not_serve_another() {
    let mut graph = Graph::new();
    for second in ticks(0, 20) {
        graph.link("/r1/tf", "odom>base_link", RIGHT(second), ([second, 1.0, 0.0], AHEAD));
        graph.link("/r2/odom", "odom>base_link", RIGHT(second), ([second, 2.0, 0.0], AHEAD));
        graph.link("/r2/seen", "map>", RIGHT(second), ([second, 3.0, 0.0], AHEAD));
    }
    graph.sense("/r2/scan", RIGHT, 1.0);
    assert_eq!(graph.last().unwrap().place.y, 2.0);
}

#[test]
fn stamps_of_whole_seconds_give_way_to_the_log() {
    let rounded: Times = |second| (START + second, START + second.floor());
    assert_eq!(Graph::new().drive(RIGHT, rounded).count_placed(0.031), 200);
}

#[test]
fn times_that_come_twice_keep_their_own_poses_in_any_order_of_topics() {
    for by in [-6.0, -100.0, 1e6] {
        let times = |second| (START + second + step(second, by), START + second + step(second, by));
        let odometry = |graph: &mut Graph, second| {
            graph.link("/odom", "odom>base_link", times(second), ([second, 0.0, 0.0], AHEAD));
        };
        let scan = |graph: &mut Graph, second: f64| {
            let (logged, stamp) = times(second);
            let message = Message { header: header(stamp, "laser"), body: Body::Range(None) };
            let ticket = graph.observe("/scan", Type::Range, logged, &message).unwrap();
            graph.scans.push((ticket, second));
        };
        let [mut mixed, mut poses_last] = [Graph::new(), Graph::new()];
        for second in ticks(0, 200) {
            odometry(&mut mixed, second);
            scan(&mut mixed, second + 0.03);
            scan(&mut poses_last, second + 0.03);
        }
        ticks(0, 200).for_each(|second| odometry(&mut poses_last, second));
        assert_eq!([mixed.count_placed(0.031), poses_last.count_placed(0.031)], [200; 2], "{by}");
    }
}

#[test]
fn the_user_can_name_the_clock() {
    let late: Times = |second| (START + second + 3.0, START + second);
    let selection = Selection { clock: Some(Clock::Stamp), ..Selection::default() };
    assert_eq!(Graph::with(&selection).drive(late, RIGHT).count_placed(1e-5), 200);
    let skewed: Times = |second| (START + second + 0.01, START + second - 0.6);
    let selection = Selection { clock: Some(Clock::Log), ..Selection::default() };
    assert_eq!(Graph::with(&selection).drive(skewed, RIGHT).count_placed(0.015), 200);
}

#[test]
fn there_is_no_pose_where_the_poses_are_missing() {
    let mut graph = Graph::new();
    ticks(50, 100).chain(ticks(140, 170)).for_each(|second| graph.odometry(RIGHT, second));
    [1.0, 7.05, 12.0, 19.0].into_iter().for_each(|second| graph.sense("/scan", RIGHT, second));
    let reasons =
        graph.located().into_iter().map(|(located, _)| (located.pose.err(), located.is_final));
    let expected = [
        (Some(Unplaced::BeforeThePoses), true),
        (None, true),
        (Some(Unplaced::InAGap), true),
        (Some(Unplaced::AfterThePoses), false),
    ];
    assert_eq!(reasons.collect::<Vec<_>>(), expected);
}

#[test]
fn tf_gives_the_sensors_pose_in_the_map_and_else_in_odom() {
    let mut graph = Graph::new();
    for second in ticks(0, 200) {
        graph.link("/tf", "odom>base_link", RIGHT(second), ([second, 0.0, 0.0], AHEAD));
        if second >= 10.0 {
            // A localiser dates its correction a second ahead.
            graph.link(
                "/tf",
                "map>odom",
                (START + second, START + second + 1.0),
                ([5.0, 0.0, 0.0], LEFT),
            );
        }
    }
    graph.sense("/scan", RIGHT, 2.05);
    graph.sense("/scan", RIGHT, 15.05);
    graph.link("/tf_static", "base_link>laser", (START + 19.0, 0.0), ([0.2, 0.0, 0.3], LEFT));
    let poses: Vec<_> =
        graph.located().into_iter().map(|(located, _)| located.pose.unwrap()).collect();
    for (pose, (place, yaw)) in
        poses.iter().zip([([2.25, 0.0, 0.3], 90.0), ([5.0, 15.25, 0.3], 180.0)])
    {
        assert!(
            pose.place.distance(dormouse::Place::from_slice(&place).unwrap()) < 1e-5,
            "{pose:?}"
        );
        assert!(
            (pose.orientation.unwrap().yaw().to_degrees().abs() - yaw).abs() < 1e-5,
            "{pose:?}"
        );
        assert!(pose.is_of_sensor);
    }
    assert!(poses[0].frame.as_ref().unwrap().starts_with("odom@2025-10-09T08:53:20Z-"));
    assert_eq!(poses[1].frame.as_deref(), Some("map"));
}

#[test]
fn a_tree_that_hangs_from_nothing_or_loops_gives_no_pose() {
    for links in [["tilt_base>tilt_axis", "tilt_axis>laser"], ["a>laser", "laser>a"]] {
        let mut graph = Graph::new();
        for second in ticks(0, 20) {
            links
                .iter()
                .for_each(|link| graph.link("/tf", link, RIGHT(second), ([second; 3], AHEAD)));
        }
        graph.sense("/scan", RIGHT, 1.0);
        assert_eq!(graph.last().unwrap_err(), Unplaced::NoPoses);
    }
}

#[test]
fn odometry_on_its_topic_joins_the_tree_above_and_below() {
    let mut graph = Graph::new().drive(RIGHT, RIGHT);
    assert!(!graph.last().unwrap().is_of_sensor);
    graph.link("/tf_static", "base_link>laser", (START, 0.0), ([0.0, 1.0, 0.0], AHEAD));
    graph.link("/tf_static", "map>odom", (START, 0.0), ([0.0, 2.0, 0.0], AHEAD));
    let pose = graph.last().unwrap();
    assert_eq!((pose.place.y, pose.frame.as_deref(), pose.is_of_sensor), (3.0, Some("map"), true));
}

#[test]
fn odometry_that_starts_again_gets_another_frame() {
    // The driver restarts at once, or the robot boots and has moved before it is heard again.
    for (pause, restart_at) in [(0.0, 0.0), (90.0, 0.4)] {
        let mut graph = Graph::new();
        for second in ticks(0, 100) {
            let (x, second) = if second < 3.0 {
                (second, second)
            } else {
                (second - 3.0 + restart_at, second + pause)
            };
            graph.link("/odom", "odom>base_link", RIGHT(second), ([x, 0.0, 0.0], AHEAD));
            graph.sense("/scan", RIGHT, second + 0.03);
        }
        let poses: Vec<_> =
            graph.located().into_iter().map(|(located, _)| located.pose.unwrap()).collect();
        let runs: Vec<_> = poses.chunk_by(|a, b| a.frame == b.frame).map(<[_]>::len).collect();
        assert_eq!(runs, [30, 70]);
        assert_eq!(poses[29].place.x, 2.9, "no pose lies between two runs");
    }
}

#[test]
fn a_depth_is_no_place_but_a_robot_that_stands_still_has_one() {
    for (topic, z, is_placed) in [
        ("/amcl_depth", -1.0, false),
        ("/pose", -1.0, false),
        ("/odom", 0.1, true),
        ("/pose", 0.0, true),
    ] {
        let mut graph = Graph::new();
        ticks(0, 20)
            .for_each(|second| graph.link(topic, "odom>", RIGHT(second), ([0.0, 0.0, z], AHEAD)));
        graph.sense("/scan", RIGHT, 1.0);
        assert_eq!(graph.last().err(), (!is_placed).then_some(Unplaced::NoPosition), "{topic}");
        ticks(0, 20)
            .for_each(|second| graph.link("/z", "map>", RIGHT(second), ([second, 0.0, z], AHEAD)));
        assert_eq!(graph.count_placed(1e-5), 1);
    }
}

#[test]
fn odometry_carries_a_localisers_last_pose() {
    let mut graph = Graph::new();
    for second in [0.0, 4.0, 8.0, 12.0, 16.0] {
        graph.link("/amcl_pose", "map>", RIGHT(second), ([second, 7.0, 0.0], AHEAD));
    }
    for second in ticks(0, 201) {
        graph.link("/odom", "odom>base_link", RIGHT(second), ([3.0, second, 0.0], LEFT));
        graph.sense("/scan", RIGHT, second);
    }
    assert_eq!(graph.count_placed(1e-5), 201);
    assert_eq!(graph.last().unwrap().frame.as_deref(), Some("map"));
}

#[test]
fn each_robot_keeps_its_own_poses() {
    for topic in ["odom", "tf"] {
        let mut graph = Graph::new();
        for second in ticks(0, 20) {
            for (robot, y) in [("r1", 1.0), ("r2", 2.0)] {
                let pose = ([second, y, 0.0], AHEAD);
                graph.link(&format!("/{robot}/{topic}"), "odom>base_link", RIGHT(second), pose);
            }
        }
        ["/r1/scan", "/r2/scan", "/r3/scan"].iter().for_each(|scan| graph.sense(scan, RIGHT, 1.0));
        let places = graph
            .located()
            .into_iter()
            .map(|(located, _)| located.pose.ok().map(|located| located.place.y));
        assert_eq!(places.collect::<Vec<_>>(), [Some(1.0), Some(2.0), None], "{topic}");
    }
}

#[test]
fn poses_of_other_things_are_not_the_robots() {
    let mut graph = Graph::new();
    let add = |graph: &mut Graph, topic, frames, y| {
        ticks(0, 20)
            .for_each(|second| graph.link(topic, frames, RIGHT(second), ([second, y, 0.0], AHEAD)));
    };
    graph.sense("/scan", RIGHT, 1.0);
    add(&mut graph, "/marker", "camera_optical_frame>", 1.0);
    assert_eq!(graph.last().unwrap_err(), Unplaced::NoPoses);
    add(&mut graph, "/ball", "map>", 2.0);
    add(&mut graph, "/robot", "map>", 9.0);
    assert_eq!(graph.last().unwrap_err(), Unplaced::TopicsDisagree);
    add(&mut graph, "/odom", "odom>base_link", 4.0);
    assert_eq!(graph.last().unwrap().place.y, 4.0);
}

#[test]
fn forgetting_old_messages_changes_no_answer_and_bounds_what_is_kept() {
    let (mut live, mut whole, mut answers) = (Graph::new(), Graph::new(), Vec::new());
    for second in ticks(0, 2000) {
        for graph in [&mut live, &mut whole] {
            graph.odometry(RIGHT, second);
            graph.sense("/scan", RIGHT, second - 0.03);
        }
        live.locator.forget_old();
        answers.push(format!("{:?}", live.locator.locate(live.scans.last().unwrap().0).unwrap()));
    }
    let expected: Vec<_> =
        whole.located().iter().map(|(located, _)| format!("{located:?}")).collect();
    assert_eq!(answers, expected);
    assert!(live.locator.locate(live.scans[0].0).is_none());
    assert!(live.locator.tracks().all(|track| track.timeline.messages().len() < 310));
}
