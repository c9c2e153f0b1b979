//! What a push sends.

use std::fs;

use dormouse::{
    Array, Change, Dreams, End, Filter, Memory, Metric, Modality, Orientation, Place, Step, Store,
    Time,
};
use fastrand::Rng;

use crate::support::*;

/// A memory with a pose and no vector, whose field `room` is of a random kind.
fn posed(rng: &mut Rng) -> Memory {
    let memory = Memory::new().place(rng.f64(), 0.0).frame("map").payload("x", [rng.u8(..)]);
    let memory = memory.orientation(Orientation::from_yaw(rng.f64()).unwrap());
    match rng.u8(..3) {
        0 => memory.field("room", "hall"),
        1 => memory.field("room", rng.i64(..)),
        _ => memory.field("room", rng.f64()),
    }
}

/// One thing that a robot or its owner might do.
fn act(store: &Store, rng: &mut Rng) {
    let (snapshot, all) = (store.snapshot(), Filter::new().dreams(Dreams::With));
    let ids: Vec<_> = snapshot.list(&all).unwrap().map(|memory| memory.id).collect();
    let (mut transaction, key) = (store.transaction(), format!("key {}", rng.u8(..6)));
    let state = ["brain", "map"][rng.usize(..2)];
    let end = [None, None, Some(End::Terminal)][rng.usize(..3)];
    let step = Step { end, ..Step::new(vec![rng.f32(); rng.usize(..3)], rng.u32(..), -0.5) };
    let mut settings = snapshot.settings().clone();
    (settings.steps_max, settings.score_max) = (rng.u64(1..9), 1.0 + rng.f64());
    match (rng.u8(..21), rng.choice(ids)) {
        (0, Some(id)) => transaction.forget(id),
        (1, Some(id)) => transaction.reinforce(id),
        (2, Some(id)) => transaction.pin(id),
        (3, Some(id)) => transaction.unpin(id),
        (4, _) => transaction.remember(seen(rng.f32()).key(key).score(rng.f64())),
        (5, _) => transaction.remember(Memory::new().key(key).vector("Left ear", [1.0; 3]).tag("")),
        (6, _) => transaction.put_state(state, vec![7; rng.usize(..4)]),
        (7, _) => transaction.remove_state(state),
        (8, _) => transaction.push_step_of_any_width(step),
        (9, _) => transaction.end_episode(),
        (10, _) => transaction.force_configure(settings),
        (11, _) => transaction.define(Modality::new(key, 1, Metric::L2)),
        (12, _) => {
            return drop(store.nrem_with_decay(0.3 * rng.f64() + 0.01).unwrap().dream(|_| 0.5));
        }
        (13, Some(id)) => transaction.update(id, posed(rng)),
        (14, Some(id)) => {
            let part = rng.choice(["key", "place", "orientation", "frame", "payload", "room"]);
            transaction.update(id, Change::new().unset(part.unwrap()))
        }
        (15 | 16, Some(id)) => {
            if let Some(owner) = snapshot.find(&key).unwrap() {
                transaction.update(owner, Change::new().unset("key"));
            }
            transaction.update(id, Memory::new().key(key))
        }
        (17, _) => transaction.remember(posed(rng)),
        _ => transaction.remember(seen(rng.f32()).vector("Left ear", [0.0, 1.0, rng.f32()])),
    };
    transaction.commit().unwrap();
}

#[test]
fn after_random_writes_a_pull_equals_the_store_and_can_push_in_its_place() {
    for seed in 0..4 {
        let (site, rng) = (Site::new(), &mut Rng::with_seed(seed));
        let mut store = site.store("robot");
        for round in 0..25 {
            (0..rng.u8(..8)).for_each(|_| act(&store, rng));
            if rng.u8(..5) == 0 {
                let _ = fs::remove_dir_all(site.path("ledger"));
            }
            let pushed = site.push(&store);
            assert_eq!(pushed.whole, round == 0, "seed {seed}");
            let pulled = site.pull(&format!("card {round}"));
            assert_eq!(contents(&pulled), contents(&store), "seed {seed}, round {round}");
            assert_eq!(site.push(&pulled).bytes, 0, "seed {seed}, round {round}");
            if rng.u8(..4) == 0 {
                store = pulled;
            }
        }
    }
}

#[test]
fn every_part_comes_back_exactly() {
    let site = Site::new();
    let store = site.store("robot");
    let mut full =
        seen(-0.0).key("k\0'").note("é\0\n").source("").episode(u64::MAX).tag("a").tag("a");
    full.place = Some(Place { x: -0.0, y: 1e14, z: Some(f64::MIN_POSITIVE) });
    full = full.frame("\0").orientation(Orientation::new([-0.0, 0.0, 0.707, 0.707]).unwrap());
    for (at, number) in [-0.0, 1.0, 1e16, 5e-324, f64::MAX, 0.1 + 0.2].into_iter().enumerate() {
        full = full.field(format!("float {at}"), number);
    }
    full = full.field("least", i64::MIN).field("most", i64::MAX).field("x", true).field("X", "\0");
    full = full.field("none", []).field("}; required", ["", "\"\0"]).field("猫".repeat(85), 1);
    // Only rows of format 1 get fields from such a note.
    store.remember(seen(3).note("action 2, outcome -0.750")).unwrap();
    let times =
        [i64::MIN, -1, 1_700_000_000_123_456_789, i64::MAX].map(|nanos| seen(1).time(Time(nanos)));
    store.remember_many([full, seen(2).payload("", [])].into_iter().chain(times)).unwrap();
    site.push(&store);
    site.assert_holds(&store);
}

#[test]
fn large_payloads_and_states_span_row_groups() {
    let site = Site::new();
    let store = site.store("robot");
    let bytes =
        |seed: u8, length| (0..length).map(|at: u32| (at >> 9) as u8 ^ seed).collect::<Vec<_>>();
    store
        .remember_many(
            (0..8).map(|number| seen(number).payload("audio/wav", bytes(number, 5 << 20))),
        )
        .unwrap();
    commit(&store, |transaction| _ = transaction.put_state("brain", bytes(9, (17 << 20) + 3)));
    site.push(&store);
    assert!(contents(&site.pull("new")) == contents(&store));
}

#[test]
fn a_push_costs_what_has_changed() {
    let site = Site::new();
    let store = site.store("robot");
    let ids = fill(&store, 5_000);
    commit(&store, |transaction| _ = transaction.put_state("brain", vec![1; 500_000]));
    let first = site.push(&store);
    assert_eq!((first.memories, first.states, site.push(&store).bytes), (5_000, 1, 0));

    store.nrem().unwrap();
    let night = site.push(&store);
    assert_eq!((night.push, night.memories, night.scores, night.states), (2, 0, 0, 0));
    assert!(night.bytes < 8_000, "{night:?}");

    commit(&store, |transaction| {
        _ = transaction.reinforce(ids[5]).pin(ids[6]).forget(ids[7]).remember(seen(0))
    });
    store.nrem_with_decay(0.2).unwrap();
    store.compact().unwrap();
    let day = site.push(&store);
    assert_eq!((day.memories, day.scores, day.forgotten, day.states), (1, 2, 1, 0));
    assert!(day.bytes < 16_000 && !day.ledger_rebuilt, "{day:?}");
    assert!(contents(&site.pull("new")) == contents(&store));
}

#[test]
fn history_is_bounded_unless_it_is_kept() {
    let site = Site::new();
    let store = site.store("robot");
    fill(&store, 10);
    let mut keeping = site.options();
    (keeping.robot, keeping.keep_history) = (Some("rover".into()), true);
    let save = |day| {
        commit(&store, |transaction| {
            _ = transaction.remove_state("brain").put_state("brain", vec![day; 8 << 20])
        });
        store.compact().unwrap();
    };
    for day in 0..14 {
        save(day);
        site.fleet().push(&store, &keeping).unwrap();
    }
    assert_eq!(site.pushes().len(), 14);
    save(14);
    assert!(site.push(&store).whole);
    save(15);
    assert!(!site.push(&store).whole);
    assert_eq!(site.pushes().len(), 2);
    assert!(contents(&site.pull("new")) == contents(&store));
}

#[test]
fn pushes_race_each_other_beside_a_live_robot() {
    let site = Site::new();
    let store = site.store("robot");
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let reader = builder().read_only(true).open(site.path("robot")).unwrap();
                (0..4).for_each(|_| drop(site.push(&reader)));
            });
        }
        let rng = &mut Rng::with_seed(1);
        (0..200).for_each(|_| act(&store, rng));
    });
    site.push(&store);
    site.assert_holds(&store);
}

#[test]
fn any_name_stays_in_its_own_folder() {
    let site = Site::new();
    let store = site.store("robot");
    let names = ["..", "../up", "007", "a b#1?%2F", "robot=é'\"*", &"猫".repeat(26)];
    for name in names {
        site.push_as(&store, name).unwrap();
        assert_eq!(site.fleet().pull(site.path("robot"), Some(name)).unwrap().robot, name);
    }
    assert_eq!(site.fleet().robots().unwrap(), names);
    for name in ["", "NULL", "a\nb", &"x".repeat(81)] {
        assert!(
            site.push_as(&store, name).unwrap_err().to_string().contains("cannot name a robot")
        );
    }
}

#[test]
fn a_store_keeps_its_name_without_being_told() {
    let site = Site::new();
    let unnamed = |store: &Store| site.fleet().push(store, &site.options()).unwrap().robot;
    let stores = ["a/robot.mem", "b/robot.mem", "c/robot.mem"].map(|name| site.store(name));
    site.push(&stores[0]);
    let names = stores.each_ref().map(unnamed);
    assert!(names[0] == "rover" && names[1].starts_with("robot-") && names[1] != names[2]);
    assert_eq!(unnamed(&site.copy(&stores[1], "moved")), names[1]);
    assert_eq!(unnamed(&site.pull("new")), "rover");
}

#[test]
fn a_push_removes_the_draft_of_an_interrupted_one() {
    let site = Site::new();
    fs::create_dir_all(site.path("fleet/_drafts")).unwrap();
    fs::write(site.path("fleet/_drafts/.tmp123"), "PAR1").unwrap();
    site.push(&site.store("robot"));
    assert!(files(&site.path("fleet/_drafts")).is_empty());
}

#[test]
fn streams_of_arrays_arrive_whole_through_restarts_and_clearing() {
    let (site, mut rng) = (Site::new(), Rng::with_seed(1));
    let (store, mut side) = (site.store("robot"), 2);
    for round in 1..=24 {
        commit(&store, |transaction| {
            if round % 10 == 0 {
                side += 1;
                transaction.clear_steps();
            }
            if round % 3 == 0 {
                transaction.end_episode_in(rng.u32(..3));
            }
            for _ in 0..rng.usize(..5) {
                let image = Array::new(&[side, side], &vec![rng.u8(..); side * side]);
                let step = Step::new(image.named("image"), vec![rng.f32()], rng.f32());
                let end = (rng.u8(..6) == 0).then_some(End::Truncated);
                let final_observation = end.map(|_| step.observation.clone());
                transaction.push_step(Step {
                    end,
                    stream: rng.u32(..3),
                    final_observation,
                    ..step
                });
            }
        });
        site.push(&store);
        site.assert_holds(&store);
    }
}
