//! Days, nights and power cuts.

use std::time::Duration;

use dormouse::disk::{Disk, Fault, SimulatedDisk};
use dormouse::{Filter, Store};
use dormouse_robot::sim::{Plan, Simulator};
use dormouse_robot::{Action, Decider, Line, Report, Robot, Sleep};

use crate::support::{born, hall, short_days, store_in, store_on};

#[test]
fn camera_and_microphone_are_off_in_nrem_and_only_the_microphone_is_on_in_rem() {
    let world = hall();
    let (mut robot, store, _folder) = born(&world, short_days());
    let mut stages = Vec::new();
    let watch = |_: &Robot<_>, report: Report| {
        let (stage, attention) = match report {
            Report::Tick { .. } => ("awake", (true, true)),
            Report::Nrem => ("nrem", (false, false)),
            Report::Rem { .. } => ("rem", (false, true)),
            _ => return,
        };
        assert_eq!(world.attention(), attention);
        assert!(stage == "awake" || !world.is_driving());
        stages.push(stage);
    };
    let figures = robot.live(250, watch).unwrap();
    let day = [vec!["awake"; 100], vec!["nrem"], vec!["rem"; 10]].concat();
    assert_eq!(stages, [&day[..], &day, &day[..50]].concat());
    let stats = store.snapshot().stats();
    assert_eq!((figures.ticks, figures.sleeps, stats.sleeps, stats.dreams), (250, 2, 2, 20));
    assert!((1..100).contains(&stats.memories), "it keeps some ticks, not all: {stats:?}");
    assert!(!world.is_driving());
}

/// Disturbs a night in NREM, or else after its third dream. Returns it with the mood afterwards.
fn night(in_nrem: bool, disturb: impl Fn(&Simulator)) -> (Sleep, f32) {
    let world = hall();
    let (mut robot, _store, _folder) = born(&world, short_days());
    robot.live(40, |_, _| {}).unwrap();
    let mut dreams = 0;
    let sleep = robot.sleep(|_, report| {
        dreams += u8::from(matches!(report, Report::Rem { .. }));
        if dreams == if in_nrem { 0 } else { 3 } {
            disturb(&world);
        }
    });
    (sleep.unwrap(), robot.brain().hormones().valence())
}

#[test]
fn a_loud_noise_or_a_button_wakes_the_robot_from_rem_but_not_from_nrem() {
    let summary = |(sleep, mood): (Sleep, f32)| (sleep.dreams, sleep.grouchy, mood < -0.3);
    let (rested, woken) = ((10, false, false), (3, true, true));
    assert_eq!(summary(night(false, |world| world.bang(0.44))), rested);
    assert_eq!(summary(night(false, |world| world.bang(0.52))), woken);
    assert_eq!(summary(night(false, |world| world.press(Line::Good))), woken);
    let bang_and_press = |world: &Simulator| {
        world.bang(1.0);
        world.press(Line::Bad);
    };
    assert_eq!(summary(night(true, bang_and_press)), rested);
}

#[test]
fn after_a_power_cut_the_robot_goes_on_with_its_memories_brain_hormones_and_map() {
    let world = Simulator::new(Plan::generate(2), 2).without_bangs();
    let (mut robot, store, folder) = born(&world, short_days());
    robot.live(150, |_, _| {}).unwrap();
    robot.save().unwrap();
    let saved = (robot.brain().hormones(), robot.whereabouts().clone(), world.pose());
    assert!(saved.1.map.area() > 1.0);
    robot.live(30, |_, _| {}).unwrap();
    let memories = store.snapshot().stats().memories;
    drop((robot, store));

    let store = store_in(&folder);
    let world = Simulator::resume(&store.snapshot()).unwrap().unwrap();
    let mut robot = Robot::open(&store, world.body().unwrap(), short_days()).unwrap();
    assert_eq!((robot.brain().hormones(), robot.whereabouts().clone(), world.pose()), saved);
    assert_eq!((robot.brain().status().ticks, store.snapshot().stats().memories), (150, memories));
    assert_eq!(robot.live(50, |_, _| {}).unwrap().sleeps, 1, "it is as tired as it was");

    robot.save().unwrap();
    let at_home = robot.whereabouts().clone();
    drop(robot);
    let moved = Robot::open(&store, hall().body().unwrap(), short_days()).unwrap();
    assert_eq!(moved.whereabouts().map.area(), 0.0);
    moved.close().unwrap();
    let back = Robot::open(&store, world.body().unwrap(), short_days()).unwrap();
    assert_eq!(back.whereabouts(), &at_home);
}

#[test]
fn a_seed_repeats_a_run_that_learns() {
    let [first, second] = [(); 2].map(|()| {
        let (world, mut options) = (Simulator::new(Plan::generate(3), 3), short_days());
        (options.learning, options.day_ticks) = (true, 1000);
        let (mut robot, _store, _folder) = born(&world, options);
        let reward = robot.live(1050, |_, _| {}).unwrap().reward;
        assert!(robot.brain().status().updates > 0);
        (reward, world.pose(), robot.brain().values().to_vec())
    });
    assert_eq!(first, second);
}

#[test]
fn one_scolding_makes_the_robot_turn_from_a_cat_unless_recall_is_off() {
    for recall in [true, false] {
        let (world, mut options) = (hall(), short_days());
        (options.recall, options.day_ticks) = (recall, 1000);
        (options.reflexes, options.lessons, options.habits) = (false, false, false);
        let (mut robot, _store, _folder) = born(&world, options);
        let show_cat = |robot: &mut Robot<Simulator>| loop {
            world.remove_cats();
            let shown = world.put_cat_ahead(0.5);
            let tick = robot.tick().unwrap();
            if shown {
                break tick;
            }
        };
        while !show_cat(&mut robot).action.advances() {}
        world.remove_cats();
        world.press(Line::Bad);
        robot.live(60, |_, _| {}).unwrap();

        let ticks: Vec<_> = (0..10).map(|_| show_cat(&mut robot)).collect();
        let turns = ticks.iter().all(|tick| matches!(tick.action, Action::Left | Action::Right));
        let vetoed = ticks.iter().any(|tick| tick.decider == Decider::InnerVoice);
        assert_eq!((turns, vetoed), (recall, recall), "{ticks:?}");
    }
}

#[test]
fn a_night_decays_once_wherever_the_power_is_cut() {
    let world = || Simulator::new(Plan::generate(2), 2).without_bangs();
    let mut options = short_days();
    (options.day_ticks, options.rem_ticks) = (5, 1);
    for after in 0.. {
        let disk = SimulatedDisk::new(after);
        let start = || {
            let store = store_on(&disk);
            (Robot::open(&store, world().body().unwrap(), options.clone()).unwrap(), store)
        };
        let (mut robot, store) = start();
        (0..5).for_each(|_| drop(robot.tick().unwrap()));
        robot.save().unwrap();
        disk.fail_after(after, Fault::PowerCut);
        let _ = robot.sleep(|_, _| {});
        if disk.cancel_fault() {
            break;
        }
        drop((robot, store));
        disk.restart();
        let (mut robot, store) = start();
        robot.live(1, |_, _| {}).unwrap();
        assert_eq!(store.snapshot().stats().sleeps, 1, "cut after {after} operations");
    }
}

#[test]
fn a_budget_without_room_for_both_brain_and_memories_is_refused_before_it_starts() {
    let folder = tempfile::tempdir().unwrap();
    let start = |bytes_max| {
        let store = Store::builder().background(false).bytes_max(bytes_max).open(folder.path());
        Robot::open(&store.unwrap(), hall().body().unwrap(), short_days())
    };
    let refusal = start(5_000_000).err().unwrap().to_string();
    let (_, advice) = refusal.split_once("; a budget of ").unwrap();
    let megabytes: u64 = advice.strip_suffix("MB would do").unwrap().parse().unwrap();
    for _ in 0..3 {
        let mut robot = start(megabytes * 1_000_000).unwrap();
        assert_eq!(robot.live(110, |_, _| {}).unwrap().evicted, 0);
        robot.close().unwrap();
    }
}

#[test]
fn a_memory_has_the_heading_that_the_robot_had() {
    let world = hall();
    let (mut robot, store, _folder) = born(&world, short_days());
    let mut poses = Vec::new();
    robot.live(100, |robot, _| poses.push(robot.whereabouts().pose)).unwrap();
    let (snapshot, placed) = (store.snapshot(), "place is not null".parse().unwrap());
    let placed = Filter::new().condition(placed);
    let mut turned = 0;
    for memory in snapshot.list(&placed).unwrap() {
        let (place, yaw) = (memory.place.unwrap(), memory.orientation.unwrap().yaw());
        let mut there = poses.iter().filter(|pose| f64::from(pose.x) == place.x);
        assert!(there.any(|pose| (f64::from(pose.heading) - yaw).cos() > 0.9999));
        turned += usize::from(yaw.abs() > 0.1);
    }
    assert!(turned > 0);
}

#[test]
fn a_night_is_put_off_while_another_program_is_stopped_in_mid_commit() {
    let disk = SimulatedDisk::new(0);
    let builder = Store::builder().disk(disk.clone()).background(false);
    let store = builder.busy_timeout(Duration::ZERO).open("/robot.mem").unwrap();
    let mut options = short_days();
    options.day_ticks = 700;
    let mut robot = Robot::open(&store, hall().body().unwrap(), options).unwrap();
    let (mut turn, mut bedtimes, mut days) = (None, 0, Vec::new());
    let watch = |_: &Robot<_>, report: Report<'_>| match report {
        Report::Nrem => {
            bedtimes += 1;
            let take_turn = || disk.other_process().lock("/robot.mem".as_ref()).unwrap();
            turn = (bedtimes == 1).then(take_turn);
        }
        Report::Day { figures, sleep, .. } => days.push((figures.ticks, sleep.is_some())),
        _ => drop(turn.take()),
    };
    robot.live(1300, watch).unwrap();
    assert_eq!((bedtimes, days), (2, vec![(1300, true)]));
}
