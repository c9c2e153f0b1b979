//! The simulator, as the real drivers see it.

use dormouse_robot::sim::Plan;
use dormouse_robot::{Action, reward};

use crate::support::hall;

#[test]
fn the_sensors_agree_with_what_really_happens() {
    let world = hall();
    let (mut body, start) = (world.body().unwrap(), world.pose());
    let mut metres = 0.0;
    let range = loop {
        let range = body.readings().ranges.into_iter().fold(4.0, f32::min);
        let readings = body.sense(true);
        metres += (readings.rolled[0] + readings.rolled[1]) / 2.0;
        if readings.collided {
            break range;
        }
        assert!(metres < 3.0, "it went through the wall");
        body.drive(Action::Forward);
    };
    let end = world.pose();
    assert!((metres - start.towards([end.x, end.y]).0).abs() < 0.02);
    let gap = [end.x, end.y, 4.25 - end.x, 4.25 - end.y].into_iter().fold(9.0, f32::min);
    assert!(
        (0.1..=0.12).contains(&gap) && range < 0.1,
        "{gap} m from the wall, {range} m by sonar"
    );
    assert!(body.readings().blocked_ahead() && !body.readings().blocked_behind());
}

#[test]
fn the_camera_and_microphone_notice_a_cat_but_the_sonar_does_not() {
    let world = hall();
    let mut body = world.body().unwrap();
    for _ in 0..80 {
        body.sense(true);
        body.drive(Action::Backward);
    }
    body.drive(Action::Stop);
    let before = body.sense(true).clone();
    assert!(world.put_cat_ahead(0.5));
    let after = body.sense(true).clone();
    assert!(after.ranges[1] > 2.0 && after.loudness() > 3.0 * before.loudness());
    let orange = |rgb: &[u8]| rgb.chunks(3).filter(|pixel| pixel[0] > 220 && pixel[2] < 50).count();
    assert!(orange(&before.frame.rgb) == 0 && orange(&after.frame.rgb) > 100);
    let hurt = (0..10).any(|_| {
        body.drive(Action::Forward);
        body.sense(true).bad.fresh
    });
    assert!(hurt && world.tally().hazards == 1);
}

#[test]
fn standing_turning_and_rocking_earn_no_reward() {
    let rocking = [[Action::Forward; 10], [Action::Backward; 10], [Action::Backward; 10]].concat();
    for habit in [vec![Action::Stop], vec![Action::Left], rocking] {
        let mut body = hall().body().unwrap();
        let earned = habit.iter().cycle().take(600).map(|&action| {
            body.drive(action);
            body.sense(false);
            reward(&body)
        });
        let earned: f32 = earned.sum();
        assert!(earned <= 0.0, "{:?} earned {earned}", habit[0]);
    }
}

#[test]
fn every_seed_makes_its_own_flat_that_reads_back() {
    for seed in (0..300).chain([u64::MAX]) {
        let plan = Plan::generate(seed);
        assert_eq!(plan.to_string().parse::<Plan>().unwrap(), plan);
        assert_ne!(plan, Plan::generate(seed.wrapping_add(1)));
    }
}

#[test]
fn a_map_reads_the_same_however_it_was_saved() {
    let clean: Plan = "...o\n.c.#\n...x".parse().unwrap();
    let messy = "\u{feff}\r\n  . . . O \r\n\r\n\t. C . #\r\n. . . X\r\n\r\n";
    assert_eq!(messy.parse::<Plan>().unwrap(), clean);
}

#[test]
fn a_bad_map_is_refused_with_its_cause() {
    let wide = ".".repeat(401);
    for (text, cause) in [
        (" \n", "empty"),
        ("...\n.c\n...", "line 2 has 2 cells, but the first has 3"),
        ("...\n.cé", "line 2: 'é'"),
        ("...\n...\n...", "but has 0"),
        ("c..\n...\n..c", "but has 2"),
        ("c#...\n.#...\n.#...", "can be reached"),
        (&wide, "at most 400"),
    ] {
        let error = text.parse::<Plan>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
