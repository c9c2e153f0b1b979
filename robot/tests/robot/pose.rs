//! Localisation, checked against the simulator's true pose.

use dormouse::disk::SimulatedDisk;
use dormouse::{Filter, Memory, Store};
use dormouse_brain::senses::Pose;
use dormouse_robot::sim::{Breakage, Plan, Simulator};
use dormouse_robot::{Body, Build, Options, Robot};

use crate::support::{hall, store_on};

/// A small room, which is soon known.
const DEN: &str = "==........\n==........\n..........\n....c.....\n..........\n\
                   ..........\n........==\n........==\n";

/// A robot that roams by random actions and reflexes, and its true pose.
struct Roamer {
    robot: Robot<Simulator>,
    store: Store,
    world: Simulator,
    /// Where it was born, which is the origin of its own frame.
    origin: Pose,
}

fn start(store: &Store, world: &Simulator, build: Build) -> Robot<Simulator> {
    let mut options = Options::default();
    [options.learning, options.network, options.recall, options.dreams] = [false; 4];
    (options.day_ticks, options.rem_ticks) = (1000, 1);
    Robot::open(store, Body::new(world.clone(), build).unwrap(), options).unwrap()
}

fn den() -> Simulator {
    Simulator::new(DEN.parse().unwrap(), 1).without_bangs()
}

impl Roamer {
    fn new(world: Simulator, build: Build) -> Self {
        Self::in_store(store_on(&SimulatedDisk::new(0)), world, build)
    }

    /// Its store begins with a place that has no frame, as those of release 0.1.0 do.
    fn frameless() -> Self {
        let store = store_on(&SimulatedDisk::new(0));
        store.remember(Memory::new().note("the door").place(1.0, 2.0)).unwrap();
        Self::in_store(store, den(), Build::default())
    }

    fn in_store(store: Store, world: Simulator, build: Build) -> Self {
        Self { robot: start(&store, &world, build), store, origin: world.pose(), world }
    }

    fn restart(mut self) -> Self {
        self.robot.close().unwrap();
        self.robot = start(&self.store, &self.world, Build::default());
        self
    }

    fn frame(&self) -> Option<String> {
        self.robot.brain().config().frame.clone()
    }

    /// The memories of the landmarks that lie in this frame, with their scores.
    fn landmarks_in(&self, frame: &str) -> Vec<Memory> {
        let (snapshot, filter) =
            (self.store.snapshot(), Filter::new().tag("landmark").frame(frame));
        snapshot.list(&filter).unwrap().map(|found| snapshot.memory(found.id).unwrap()).collect()
    }

    /// Lives this many ticks, and returns the greatest error among them, in metres and in degrees.
    fn roam(&mut self, ticks: u64) -> [f32; 2] {
        let mut worst = [0.0_f32; 2];
        let outcome = self.robot.live(ticks, |robot, _| {
            let (truth, believed) = (self.world.pose(), robot.whereabouts().pose);
            let (metres, bearing) = self.origin.towards([truth.x, truth.y]);
            let metres = believed.towards([metres * bearing.cos(), metres * bearing.sin()]).0;
            let turn = believed.heading - (truth.heading - self.origin.heading);
            worst = [worst[0].max(metres), worst[1].max(turn.cos().acos().to_degrees())];
        });
        outcome.unwrap();
        worst
    }

    fn landmarks(&self) -> usize {
        self.store.snapshot().count(&Filter::new().tag("landmark")).unwrap()
    }
}

#[test]
fn landmarks_keep_the_heading_right_where_odometry_alone_drifts() {
    let mut build = Build::default();
    build.wheel_base *= 1.04;
    let blind = den();
    blind.damage(Breakage::Camera);
    let [seeing, blind] = [den(), blind].map(|world| {
        let mut roamer = Roamer::new(world, build);
        roamer.roam(2500);
        roamer.roam(500)
    });
    assert!(seeing[0] < 0.4 && seeing[1] < 15.0, "{seeing:?}");
    assert!(blind[1] > 2.0 * seeing[1], "{blind:?} and {seeing:?}");
}

#[test]
fn the_robot_finds_itself_again_if_it_is_carried_off_after_a_power_cut() {
    let mut roamer = Roamer::new(den(), Build::default());
    roamer.roam(3000);
    assert!(roamer.landmarks() > 20);
    drop(roamer.robot);
    roamer.world.carry(1);
    roamer.robot = start(&roamer.store, &roamer.world, Build::default());
    let lost = roamer.roam(1);
    roamer.roam(1000);
    let found = roamer.roam(200);
    assert!(lost[0] > 0.5 && lost[1] > 30.0, "{lost:?}");
    assert!(found[0] < 0.4 && found[1] < 15.0, "{found:?}");
}

#[test]
fn a_newborn_saves_landmarks_on_its_first_way_through_a_flat() {
    for seed in 1..=3 {
        let mut roamer = Roamer::new(Simulator::new(Plan::generate(seed), seed), Build::default());
        roamer.roam(1800);
        // The first nine are saved in any case.
        assert!(roamer.landmarks() > 12, "seed {seed}: {}", roamer.landmarks());
    }
}

#[test]
fn the_pose_does_not_jump_between_corners_that_look_alike() {
    let mut roamer = Roamer::new(hall().plain_walls(), Build::default());
    let worst = roamer.roam(3000);
    assert!(roamer.landmarks() > 10);
    assert!(worst[0] < 0.7 && worst[1] < 20.0, "{worst:?}");
}

#[test]
fn standing_still_neither_moves_its_pose_nor_adds_landmarks() {
    let mut roamer = Roamer::new(den(), Build::default());
    roamer.roam(600);
    roamer.world.damage(Breakage::Bus);
    roamer.roam(20);
    roamer.robot.save().unwrap();
    let before = (roamer.robot.whereabouts().pose, roamer.landmarks());
    roamer.roam(500);
    assert!(before.1 > 0);
    assert_eq!((roamer.robot.whereabouts().pose, roamer.landmarks()), before);
}

#[test]
fn each_home_has_a_frame_unless_the_store_began_with_places_in_none() {
    for has_bare_place in [false, true] {
        let store = store_on(&SimulatedDisk::new(0));
        if has_bare_place {
            store.remember(Memory::new().note("the door").place(1.0, 2.0)).unwrap();
        }
        for world in [den(), hall()] {
            let mut robot = start(&store, &world, Build::default());
            robot.live(60, |_, _| {}).unwrap();
            robot.close().unwrap();
        }
        let snapshot = store.snapshot();
        let frames: Vec<_> = snapshot.frames().collect();
        if has_bare_place {
            assert_eq!(frames, [""]);
        } else {
            assert!(frames.len() == 2 && frames.iter().all(|frame| frame.starts_with("home-")));
        }
    }
}

fn is_reinforced(landmark: &Memory) -> bool {
    landmark.score.unwrap() > 1.0
}

#[test]
fn a_correction_does_not_reinforce_a_new_landmark_and_a_later_sighting_does() {
    let mut roamer = Roamer::new(den(), Build::default());
    let frame = roamer.frame().unwrap();
    roamer.roam(300);
    let early = roamer.landmarks_in(&frame);
    roamer.roam(600);
    let late = roamer.landmarks_in(&frame);
    assert!(early.iter().zip(&late).any(|(early, late)| early.place != late.place));
    assert!(late.iter().all(|landmark| landmark.score == Some(1.0)));
    roamer.roam(400);
    assert!(roamer.landmarks_in(&frame).iter().any(is_reinforced));
}

#[test]
fn another_robots_landmarks_neither_replace_its_own_nor_count_as_them() {
    let mut other = Roamer::new(den(), Build::default());
    other.roam(600);
    let other_frame = other.frame().unwrap();
    let foreign = other.landmarks_in(&other_frame);
    assert!(!foreign.is_empty());

    for mut roamer in [Roamer::new(den(), Build::default()), Roamer::frameless()] {
        let frame = roamer.frame();
        roamer.roam(600);
        // An import keeps their keys.
        foreign.iter().for_each(|memory| _ = roamer.store.remember(memory.clone()).unwrap());
        roamer = roamer.restart();
        roamer.roam(300);
        assert_eq!(roamer.frame(), frame);
        assert!(roamer.landmarks_in(&frame.unwrap_or_default()).iter().any(is_reinforced));
        assert_eq!(roamer.landmarks_in(&other_frame), foreign);
    }
}

#[test]
fn a_robots_frame_goes_with_its_states_into_another_store() {
    let roamer = Roamer::new(den(), Build::default());
    let (snapshot, store) = (roamer.store.snapshot(), store_on(&SimulatedDisk::new(1)));
    assert_ne!(store.identity(), roamer.store.identity());
    let mut transaction = store.transaction();
    for name in snapshot.state_names() {
        transaction.put_state(name, snapshot.state(name).unwrap().unwrap());
    }
    transaction.remember(Memory::new().place(1.0, 2.0));
    transaction.commit().unwrap();
    assert_eq!(Roamer::in_store(store, den(), Build::default()).frame(), roamer.frame());
}

#[test]
fn landmarks_that_were_moved_out_of_a_frameless_home_are_saved_anew() {
    let mut roamer = Roamer::frameless();
    roamer.roam(300);
    let moved = roamer.store.update(Filter::new().tag("landmark"), Memory::new().frame("map"));
    assert!(moved.unwrap() > 0);
    roamer = roamer.restart();
    roamer.roam(600);
    assert_eq!(roamer.landmarks_in("map"), []);
}
