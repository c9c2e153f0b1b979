//! What a viewer needs of a robot: its remote control, and the figures of each day.

use std::time::{Duration, Instant};

use dormouse::{Dreams, Filter};
use dormouse_robot::sim::Breakage;
use dormouse_robot::{PastDay, Report, Robot};

use crate::support::{born, hall, short_days};

#[test]
fn a_press_on_the_remote_is_felt_for_one_tick_even_without_a_microphone() {
    let world = hall();
    world.damage(Breakage::Microphone);
    let mut body = world.body().unwrap();
    let remote = body.remote();
    let mut feel = || {
        let readings = body.sense(true);
        [readings.good.fresh, readings.bad.fresh, readings.loudness() > 0.5]
    };
    remote.praise();
    assert_eq!(feel(), [true, false, false]);
    remote.scold();
    remote.bang();
    assert_eq!(feel(), [false, true, true]);
    assert_eq!(feel(), [false; 3]);

    remote.until(Instant::now()).scold();
    remote.until(Instant::now() + Duration::from_secs(600)).praise();
    assert_eq!(feel(), [true, false, false]);
}

#[test]
fn the_figures_of_a_day_outlast_a_restart() {
    let world = hall();
    let (mut robot, store, _folder) = born(&world, short_days());
    let morning = robot.live(60, |_, _| {}).unwrap();
    robot.close().unwrap();

    let mut robot = Robot::open(&store, world.body().unwrap(), short_days()).unwrap();
    assert_eq!((robot.today().figures.ticks, robot.today().figures.reward), (60, morning.reward));
    let evening = robot.live(40, |_, _| {}).unwrap();
    let day = PastDay::read(&store.snapshot()).unwrap()[0];
    assert_eq!((day.ticks, robot.today().figures.ticks), (100, 0));
    assert!((day.reward - morning.reward - evening.reward).abs() < 1e-9);
}

#[test]
fn each_past_day_has_its_figures_and_the_last_id_of_its_night() {
    let (mut robot, store, _folder) = born(&hall(), short_days());
    let mut rewards = Vec::new();
    let watch = |_: &_, report: Report| {
        if let Report::Day { figures, sleep: Some(_), .. } = report {
            rewards.push(figures.reward);
        }
    };
    robot.live(250, watch).unwrap();
    let snapshot = store.snapshot();
    let days = PastDay::read(&snapshot).unwrap();
    let found: Vec<_> = days.iter().map(|day| (day.number, day.ticks, day.reward)).collect();
    assert_eq!(found, [(1, 100, rewards[0]), (2, 100, rewards[1])]);
    assert_eq!(snapshot.stats().dreams, 20);
    for dream in snapshot.list(&Filter::new().dreams(Dreams::Only)).unwrap() {
        let day = days.iter().find(|day| dream.id <= day.last_id).unwrap();
        assert_eq!(snapshot.details(dream.id).unwrap().dream.unwrap().night, day.number);
    }
}
