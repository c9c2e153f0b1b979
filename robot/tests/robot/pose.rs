//! Knowing where it is, held against the simulator's truth.

use dormouse::disk::SimulatedDisk;
use dormouse::{Filter, Memory, Store};
use dormouse_brain::senses::Pose;
use dormouse_robot::sim::{Breakage, Plan, Simulator};
use dormouse_robot::{Body, Build, Options, Robot};

use crate::learners::store_on;
use crate::world::hall;

/// A small room, which is soon known.
const DEN: &str = "==........\n==........\n..........\n....c.....\n..........\n\
                   ..........\n........==\n........==\n";

/// A robot that roams by its whims and reflexes, and the truth about it.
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
    Simulator::new(DEN.parse().unwrap(), 1).hushed()
}

impl Roamer {
    fn new(world: Simulator, build: Build) -> Self {
        let store = store_on(&SimulatedDisk::new(0));
        Self { robot: start(&store, &world, build), store, origin: world.pose(), world }
    }

    /// Lives so many ticks, and returns the greatest error among them, in metres and in degrees.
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
fn landmarks_hold_a_heading_that_the_wheels_alone_lose() {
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
fn it_finds_itself_again_if_it_is_carried_off_after_a_power_cut() {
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
fn it_does_not_leap_between_corners_that_look_alike() {
    let mut roamer = Roamer::new(hall().whitewashed(), Build::default());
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
