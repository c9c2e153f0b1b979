//! The motors stop when they must, and the self-check names what is broken.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use dormouse_robot::sim::{Breakage, Simulator};
use dormouse_robot::{Action, Body, Emergency, Facing, Line, Part, Side};

use crate::support::hall;

/// Returns the emergency of the last tick, if it had one.
fn drive(body: &mut Body<Simulator>, action: Action, ticks: usize) -> Option<Emergency> {
    let mut emergency = None;
    for _ in 0..ticks {
        body.sense(true);
        emergency = body.drive(action);
    }
    emergency
}

fn spinning(world: &Simulator) -> Body<Simulator> {
    let mut body = world.body().unwrap();
    assert!(!world.is_driving());
    drive(&mut body, Action::Left, 2);
    assert!(world.is_driving());
    body
}

#[test]
fn the_motors_stop_on_drop_and_on_panic() {
    let world = hall();
    let body = spinning(&world);
    let _brake_outlives_it = body.brake();
    drop(body);
    assert!(!world.is_driving());
    let body = spinning(&world);
    let panicked = catch_unwind(AssertUnwindSafe(move || panic!("at {:?}", body.lag())));
    assert!(panicked.is_err() && !world.is_driving());
}

#[test]
fn the_brake_stops_the_motors_from_another_thread_for_good() {
    let world = hall();
    let mut body = spinning(&world);
    let brake = body.brake();
    std::thread::spawn(move || brake.pull()).join().unwrap();
    assert!(!world.is_driving());
    assert_eq!(drive(&mut body, Action::Left, 50), Some(Emergency::Brake));
    assert!(!world.is_driving());
}

#[test]
fn the_motors_of_a_stalled_loop_stop_and_its_next_tick_is_late() {
    let world = hall().realtime();
    let mut body = world.body().unwrap();
    assert_eq!(drive(&mut body, Action::Left, 1), None);
    let stopped = (0..1000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        !world.is_driving()
    });
    assert!(stopped);
    body.sense(true);
    assert!(body.lag() > Duration::from_millis(200));
}

#[test]
fn over_current_stops_the_motors_in_one_tick_and_for_longer_each_time() {
    let world = hall();
    let mut body = spinning(&world);
    let rests = [(); 3].map(|()| {
        world.damage(Breakage::Short);
        assert_eq!(drive(&mut body, Action::Left, 1), Some(Emergency::OverCurrent));
        assert!(!world.is_driving());
        world.repair();
        (0..).take_while(|_| drive(&mut body, Action::Left, 1).is_some()).count()
    });
    assert_eq!(rests, [20, 40, 80]);
}

#[test]
fn a_vital_part_that_dies_stops_the_robot_until_it_works_again() {
    let (front, wheel) = (Facing::Front, Side::Right);
    for (breakage, part, ticks) in [
        (Breakage::Stuck(Line::Echo(front), false), Part::Sonar(front), 4),
        (Breakage::Stuck(Line::Echo(front), true), Part::Sonar(front), 4),
        (Breakage::Pin(Line::Trigger(front)), Part::Sonar(front), 1),
        (Breakage::Stuck(Line::EncoderB(wheel), true), Part::Encoder(wheel), 16),
        (Breakage::Stuck(Line::Bumper(Facing::Left), false), Part::Bumper(Facing::Left), 16),
        (Breakage::Pin(Line::In1(wheel)), Part::Motors, 1),
        (Breakage::Bus, Part::Power, 1),
    ] {
        let world = hall();
        let mut body = spinning(&world);
        world.damage(breakage);
        let emergency = drive(&mut body, Action::Backward, ticks);
        assert_eq!(emergency, Some(Emergency::Fault(part)), "{breakage:?}");
        assert!(!world.is_driving() && body.faults().map(|(part, _)| part).eq([part]));
        world.repair();
        assert_eq!(drive(&mut body, Action::Left, 25), None, "{breakage:?}");
        assert!(world.is_driving());
    }
}

#[test]
fn the_robot_goes_on_without_camera_microphone_and_buttons() {
    let world = hall();
    let mut body = spinning(&world);
    [Breakage::Camera, Breakage::Microphone, Breakage::Stuck(Line::Bad, false)]
        .into_iter()
        .for_each(|breakage| world.damage(breakage));
    assert_eq!(drive(&mut body, Action::Left, 105), None);
    assert!(body.faults().map(|(part, _)| part).eq([Part::Bad, Part::Camera, Part::Microphone]));
    let readings = body.readings();
    assert!(readings.frame.rgb.is_empty() && readings.sound.is_empty() && !readings.bad.down);
}

#[test]
fn a_robot_with_a_flat_battery_stands_until_it_is_carried_to_its_charger() {
    let world = hall();
    let mut body = world.body().unwrap();
    drive(&mut body, Action::Forward, 20);
    world.set_charge(0.0);
    assert_eq!(drive(&mut body, Action::Left, 80), Some(Emergency::FlatBattery));
    assert_eq!(drive(&mut body, Action::Left, 150), None);
    assert_eq!(world.tally().rescues, 1);
}

#[test]
fn the_self_check_names_the_part_that_fails() {
    let failures = |breakage: Option<Breakage>| {
        let world = hall();
        let mut body = world.body().unwrap();
        if let Some(breakage) = breakage {
            world.damage(breakage);
        }
        let findings = body.check();
        assert!(!world.is_driving());
        findings
            .iter()
            .filter(|finding| finding.result.is_err())
            .map(|finding| finding.part.to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(failures(None), [""; 0]);
    assert_eq!(failures(Some(Breakage::Camera)), ["camera"]);
    assert_eq!(failures(Some(Breakage::Stuck(Line::Good, false))), ["buttons.good"]);
    assert_eq!(
        failures(Some(Breakage::Stuck(Line::EncoderA(Side::Left), true))),
        ["encoders.left"]
    );
    assert_eq!(failures(Some(Breakage::Stuck(Line::Echo(Facing::Right), false))), ["sonars.right"]);
}

#[test]
fn pushing_against_a_wall_stops_the_motors_because_the_wheels_do_not_turn() {
    let world = hall();
    let mut body = world.body().unwrap();
    let stop = (0..1000).find_map(|_| drive(&mut body, Action::Forward, 1));
    assert!(matches!(stop, Some(Emergency::Fault(Part::Encoder(_)))), "{stop:?}");
    assert!(!world.is_driving());
}
