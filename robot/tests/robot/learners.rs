//! The small learners as parts of the robot.

use dormouse::disk::{Fault, SimulatedDisk};
use dormouse::{Filter, Store};
use dormouse_robot::experiments::{collide, teach};
use dormouse_robot::sim::{Breakage, Plan, Simulator};
use dormouse_robot::{Action, Decider, Emergency, Line, Options, Report, Robot, decisions};

use crate::support::{hall, store_on};

/// Besides the small learners, only random actions and the default decide.
fn options() -> Options {
    let mut options = Options::default();
    (options.learning, options.network, options.rem_ticks) = (false, false, 2);
    options
}

fn open(store: &Store, world: &Simulator) -> Robot<Simulator> {
    Robot::open(store, world.body().unwrap(), options()).unwrap()
}

#[test]
fn the_three_backward_acts_end_equally_likely_and_the_sonars_learn_to_predict_bumps() {
    for seed in 0..3 {
        let found = collide(200, seed, None).unwrap();
        for (name, chance) in &found.chances {
            let range = if name.starts_with("backward") { 0.28..0.38 } else { 0.0..0.05 };
            assert!(range.contains(chance), "seed {seed}: {:?}", found.chances);
        }
        // Three ticks at 3.5 cm, and the sonars are set back by 2 cm.
        assert!((0.1..0.2).contains(&found.distance.unwrap()), "seed {seed}");
        assert!(found.bumped[0] && found.bumped.iter().filter(|&&bumped| bumped).count() < 20);
    }
}

#[test]
fn bad_moves_fall_fivefold_and_stay_learned() {
    for seed in 0..4 {
        let store = store_on(&SimulatedDisk::new(0));
        let [first, again] = [(); 2].map(|()| teach(seed, Some(&store)).unwrap());
        assert!(first[0] > 0.0 && 5.0 * first[19] <= first[0], "seed {seed}: {first:?}");
        assert!(2.0 * again[0] < first[0], "seed {seed}: {again:?}");
    }
}

#[test]
fn each_learner_decides_ticks_and_the_store_knows_who_decided_each() {
    let (store, world) = (store_on(&SimulatedDisk::new(0)), Simulator::new(Plan::generate(12), 12));
    let mut lived = Vec::new();
    for ticks in [4500, 3000] {
        world.press(Line::Bad);
        world.set_charge(0.25);
        let mut robot = open(&store, &world);
        let figures = robot.live(ticks, |_, report| {
            if let Report::Tick { tick, .. } = report {
                lived.push(tick.decider.name());
            }
        });
        assert_eq!(figures.unwrap().decided().map(|(_, ticks)| ticks).sum::<u64>(), ticks);
        robot.close().unwrap();
    }
    for name in ["reflex", "lesson", "plan", "habit", "whim", "default"] {
        assert!(lived.contains(&name), "{name}");
    }
    assert!(decisions(&store.snapshot()).unwrap().into_iter().eq((0..).zip(lived)));
    assert!(store.snapshot().list(&Filter::new().tag("habit")).unwrap().count() > 0);
}

#[test]
fn the_robot_plans_its_way_round_a_wall_to_the_charger() {
    let plan = "..............\n".repeat(3) + "..c...#.......\n" + &"......#.......\n".repeat(5);
    for seed in 0..3 {
        let world = Simulator::new(plan.parse().unwrap(), seed).without_bangs();
        let mut robot = open(&store_on(&SimulatedDisk::new(0)), &world);
        while world.pose().x < 2.0 || world.pose().y > 1.0 {
            world.set_charge(1.0);
            robot.tick().unwrap();
        }
        world.set_charge(0.25);
        robot.live(50, |_, _| {}).unwrap();
        let is_full =
            (0..1200).any(|_| robot.tick().is_ok() && robot.body().readings().battery > 0.85);
        assert!(is_full && world.tally().rescues == 0, "seed {seed}");
    }
}

#[test]
fn two_corrections_make_a_lesson_that_outlasts_a_restart_but_not_an_emergency() {
    let (store, world) = (store_on(&SimulatedDisk::new(0)), hall());
    let mut robot = open(&store, &world);
    let press = |robot: &mut Robot<_>, button| {
        robot.tick().unwrap();
        world.press(button);
        robot.tick().unwrap()
    };
    for _ in 0..2 {
        while press(&mut robot, Line::Bad).action != Action::Left {}
        press(&mut robot, Line::Good);
        robot.live(20, |_, _| {}).unwrap();
    }
    robot.close().unwrap();

    let mut robot = open(&store, &world);
    let tick = robot.tick().unwrap();
    assert_eq!((tick.action, tick.decider), (Action::Left, Decider::Lesson));
    world.damage(Breakage::Short);
    assert_eq!(robot.tick().unwrap().decider, Decider::Emergency(Emergency::OverCurrent));
    assert!(!world.is_driving());
}

#[test]
fn after_a_power_cut_the_day_goes_on_from_the_last_recorded_decision() {
    for seed in 0..8 {
        let (disk, world) = (SimulatedDisk::new(seed), Simulator::new(Plan::generate(seed), seed));
        let store = store_on(&disk);
        let mut robot = open(&store, &world);
        robot.live(300, |_, _| {}).unwrap();
        disk.fail_after(1 + 23 * seed, Fault::PowerCut);
        assert!(robot.live(2000, |_, _| {}).is_err());
        drop((robot, store));
        disk.restart();

        let store = store_on(&disk);
        let recorded = decisions(&store.snapshot()).unwrap().len() as u64;
        assert!(recorded >= 300 && store.snapshot().state("robot/reflexes").unwrap().is_some());
        let mut options = options();
        options.day_ticks = recorded + 10;
        let world = Simulator::resume(&store.snapshot()).unwrap().unwrap();
        let mut robot = Robot::open(&store, world.body().unwrap(), options).unwrap();
        let sleeps = [9, 1].map(|ticks| robot.live(ticks, |_, _| {}).unwrap().sleeps);
        assert_eq!(sleeps, [0, 1], "seed {seed}");
    }
}

#[test]
fn ticks_and_saves_do_not_wait_for_a_stalled_disk() {
    let (disk, world) = (SimulatedDisk::new(0), hall());
    let mut robot = open(&store_on(&disk), &world);
    robot.live(297, |_, _| {}).unwrap();
    robot.close().unwrap();

    let store = Store::builder().disk(disk.clone()).open("/robot.mem").unwrap();
    let mut robot = open(&store, &world.realtime());
    disk.set_stalled(true);
    robot.live(6, |_, _| {}).unwrap();
    disk.set_stalled(false);
    store.recorder().flush().unwrap();
    assert_eq!(decisions(&store.snapshot()).unwrap().len(), 300);
}

#[test]
fn a_robot_from_before_the_small_learners_goes_on() {
    let store = store_on(&SimulatedDisk::new(0));
    let mut transaction = store.transaction();
    for name in ["robot", "simulator"] {
        let path = format!("{}/../fixtures/robot-1/{name}", env!("CARGO_MANIFEST_DIR"));
        transaction.put_state(name, std::fs::read(path).unwrap());
    }
    transaction.commit().unwrap();
    let mut robot = open(&store, &Simulator::resume(&store.snapshot()).unwrap().unwrap());
    assert!(robot.whereabouts().map.area() > 0.5 && robot.whereabouts().charger.is_some());
    assert_eq!(robot.live(50, |_, _| {}).unwrap().ticks, 50);
}
