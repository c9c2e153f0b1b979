//! Reflexes: choosing among acts, running them, and an event that learns its threshold.

use dormouse_brain::learners::Learner;
use dormouse_brain::learners::reflexes::{Act, Event, Foresight, Reflex, Reflexes};
use fastrand::Rng;

/// One reflex with seven acts, of which the first three succeed. It senses only its last command,
/// and fires when there is none. Its test of success is wrong with the probability `noise`.
pub fn automaton(noise: f32, seed: u64) -> Reflexes<Option<u8>, u8> {
    let acts = (0..7).map(|act| Act::hold(&act.to_string(), act, 1));
    let mut rng = Rng::with_seed(!seed);
    let test = move |last: &Option<u8>, _| Some((*last < Some(3)) != (rng.f32() < noise));
    Reflexes::new("automaton", [Reflex::new("event", Option::is_none, acts, test)], seed)
}

/// Makes the reflex of [`automaton`] fire `events` times, and returns the probability of each act.
pub fn provoke(reflexes: &mut Reflexes<Option<u8>, u8>, events: usize) -> Vec<f64> {
    (0..2 * events).fold(None, |last, _| reflexes.step(&last));
    reflexes.get("event").unwrap().chances().iter().map(|&(_, chance)| chance).collect()
}

#[test]
fn equally_good_acts_end_near_a_third_each() {
    for seed in 0..100 {
        for (noise, events) in [(0.0, 200), (0.05, 1000)] {
            let chances = provoke(&mut automaton(noise, seed), events);
            assert!(
                chances[..3].iter().all(|chance| (0.28..0.38).contains(chance)),
                "{seed}: {chances:?}"
            );
        }
    }
}

/// A reflex for each of two alarms. The urgent one gives the commands `XX`, and the other `abbcd`.
/// An act counts as a success two ticks after its end.
fn alarms() -> Reflexes<[bool; 2], char> {
    let inner = Act::hold("b", 'b', 2).then(Act::hold("c", 'c', 1));
    let acts =
        [Act::hold("X", 'X', 2), Act::hold("a", 'a', 1).then(inner).then(Act::hold("d", 'd', 1))];
    let reflexes = acts.into_iter().enumerate().map(|(at, act)| {
        let test = |_: &_, ticks| (ticks == 2).then_some(true);
        Reflex::new(&at.to_string(), move |alarms: &[bool; 2]| alarms[at], [act], test)
    });
    Reflexes::new("alarms", reflexes, 0)
}

/// Runs a script with one character for each tick: `1` is the urgent alarm, `2` the other, `3`
/// both, and `!` overrules the command. Returns the commands, and how many acts each reflex judged.
fn answers(script: &str) -> (String, [u64; 2]) {
    let mut reflexes = alarms();
    let commands = script.chars().map(|now| {
        let command = reflexes.step(&["13".contains(now), "23".contains(now)]);
        reflexes.acted(Some(command.filter(|_| now != '!').unwrap_or('?')));
        command.unwrap_or('.')
    });
    (commands.collect(), ["0", "1"].map(|name| reflexes.get(name).unwrap().answers()))
}

#[test]
fn chained_acts_follow_in_order_and_the_most_urgent_event_wins() {
    assert_eq!(answers("2.2...."), ("abbcd..".into(), [0, 0]), "it is too early to judge the act");
    assert_eq!(answers("2......."), ("abbcd...".into(), [0, 1]));
    assert_eq!(answers("32..."), ("XX...".into(), [1, 0]));
    assert_eq!(answers("2.1...."), ("abXX...".into(), [1, 1]));
    assert_eq!(answers("2!......"), ("ab......".into(), [0, 0]));
}

#[test]
fn foresight_learns_the_distance_that_suits_the_speed() {
    for speed in [2.0, 5.0] {
        let event = Foresight::new(|&gap: &f32| Some(gap), |&gap| gap <= 0.0, 3);
        let reflex = Reflex::new("near", event, [Act::hold("stop", (), 1)], |_, _| Some(true));
        let mut reflexes = Reflexes::new("sonar", [reflex], 0);
        let stops = [(); 6].map(|()| {
            let gaps = (0..=20).rev().map(|ticks| speed * ticks as f32);
            gaps.into_iter().find(|gap| reflexes.step(gap).is_some())
        });
        assert_eq!(stops, [None, None, None, None, Some(3.0 * speed), Some(3.0 * speed)]);
    }
}

#[test]
fn mishaps_that_the_sensor_did_not_see_coming_do_not_raise_the_threshold() {
    let mut event = Foresight::new(|&gap: &f32| Some(gap), |&gap| gap <= 0.0, 3);
    let head_on = [16.0, 12.0, 8.0, 4.0, 0.0];
    let (glancing, corner) = ([62.0, 58.0, 54.0, 50.0, 0.0], [90.0, 86.0, 82.0, 4.0, 0.0]);
    let approaches = [[glancing, corner, head_on].repeat(4), [glancing, corner].repeat(40)];
    approaches.concat().concat().iter().for_each(|gap| _ = event.occurs(gap));
    assert_eq!([13.0, 12.0].map(|gap| event.occurs(&gap)), [false, true]);
}
