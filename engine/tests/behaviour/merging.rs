//! Merging in NREM, and `remember_unless_known`, which merges as it writes.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use dormouse::{
    Builder, Dreams, FIRST_SEEN, Memory, MemoryId, Metric, SEEN_COUNT, SettingsPatch, Store, Time,
    Value,
};
use fastrand::Rng;

use crate::support::{PATH, builder, distance, facing, gaussian, listed, score, seen};

const SECOND: i64 = 1_000_000_000;

fn within(distances: &[(&str, f64)]) -> SettingsPatch {
    let distances = distances.iter().map(|(name, distance)| (name.to_string(), *distance));
    SettingsPatch { merge_within: Some(distances.collect()), ..SettingsPatch::default() }
}

fn merging(width: usize) -> Builder {
    builder(width, Metric::L2).modality("audio", 1, Metric::L2).settings(within(&[("visual", 0.5)]))
}

fn seen_count(store: &Store, id: MemoryId) -> i64 {
    match store.snapshot().details(id).unwrap().fields.get(SEEN_COUNT) {
        Some(Value::Integer(count)) => *count,
        _ => 1,
    }
}

#[test]
fn a_survivor_counts_its_sightings_keeps_their_first_and_last_time_and_gains_score() {
    let store = merging(1).open(PATH).unwrap();
    let at = |value, second| seen([value]).time(Time(second * SECOND));
    let ids = store.remember_many([at(0.0, 5), at(0.1, 2), at(0.2, 9), at(7.0, 3)]).unwrap();
    let forecast = store.snapshot().forecast(None).unwrap();
    assert_eq!(store.nrem().unwrap().nrem(), &forecast);
    assert_eq!((forecast.merged(), forecast.consolidated), (2, 2));
    assert_eq!(forecast.merges[0].absorbed, [(ids[1], 0.1), (ids[2], 0.2)]);
    assert_eq!(listed(&store, Dreams::With), [ids[0], ids[3]]);

    store.remember(at(0.3, 11)).unwrap();
    store.nrem().unwrap();
    let details = store.snapshot().details(ids[0]).unwrap();
    assert_eq!(details.fields.get(FIRST_SEEN), Some(&"1970-01-01T00:00:02Z".into()));
    assert_eq!((seen_count(&store, ids[0]), details.time), (4, Time(11 * SECOND)));
    assert_eq!((details.score, score(&store, ids[3])), (1.28, 0.98));
}

#[test]
fn memories_that_differ_in_anything_are_merged_neither_in_nrem_nor_on_writing() {
    let first = seen([0.0]).vector("audio", [1.0]).place(1.0, 1.0).orientation(facing(0.0));
    let first = first.frame("map").tag("hall").field("open", true).note("a door");
    let changed = |change: fn(&mut Memory)| {
        let mut memory = first.clone();
        change(&mut memory);
        memory
    };
    let others = [
        changed(|memory| memory.vectors[0].values[0] = 0.51),
        changed(|memory| memory.vectors[1].values[0] = 1.001),
        changed(|memory| memory.vectors.truncate(1)),
        changed(|memory| memory.place = None),
        changed(|memory| memory.orientation = None),
        first.clone().place(1.0, 1.3),
        first.clone().orientation(facing(0.4)),
        first.clone().frame("odom"),
        first.clone().tag("dark"),
        first.clone().field("open", false),
        first.clone().field("width", 1),
        first.clone().note("a gate"),
        first.clone().payload("image/png", [1]),
        first.clone().field(SEEN_COUNT, "often"),
    ];
    let same = first.clone().place(1.0, 1.2).orientation(facing(0.3)).source("another camera");
    let cases = others.into_iter().map(|other| (other, 2)).chain([(same, 1)]);
    for (other, left) in cases {
        let [in_nrem, on_writing] = [(); 2].map(|()| merging(1).open(PATH).unwrap());
        in_nrem.remember_many([first.clone(), other.clone()]).unwrap();
        in_nrem.nrem().unwrap();
        on_writing.remember_unless_known(first.clone()).unwrap();
        on_writing.remember_unless_known(other.clone()).unwrap();
        let counts = [in_nrem, on_writing].map(|store| store.snapshot().stats().memories);
        assert_eq!(counts, [left; 2], "{other:?}");
    }
}

#[test]
fn keyed_and_pinned_memories_absorb_others_and_are_never_merged_away() {
    let store = merging(1).open(PATH).unwrap();
    let strong = seen([0.0]).score(5.0);
    let protected = [seen([0.0]).key("a"), seen([0.0]).key("b"), seen([0.0]).pinned(true)];
    let ids = store.remember_many([strong].into_iter().chain(protected)).unwrap();
    store.nrem().unwrap();
    assert_eq!(listed(&store, Dreams::With), ids[1..]);
    assert_eq!(score(&store, ids[1]), 5.09);
    for protected in [seen([0.0]).key("c"), seen([0.0]).pinned(true)] {
        assert!(store.remember_unless_known(protected).unwrap() > ids[3]);
    }
}

#[test]
fn a_slow_pan_does_not_collapse_through_a_chain_of_neighbours() {
    let store = merging(1).open(PATH).unwrap();
    store.remember_many((0..1000).map(|step| seen([step as f32 / 100.0]))).unwrap();
    for _ in 0..5 {
        store.nrem().unwrap();
    }
    let (snapshot, left) = (store.snapshot(), listed(&store, Dreams::With));
    let vectors: Vec<_> =
        left.iter().map(|id| snapshot.vector(*id, "visual").unwrap().unwrap()).collect();
    for step in 0..1000 {
        let is_near = |kept: &Vec<f32>| distance(Metric::L2, kept, &[step as f32 / 100.0]) < 0.501;
        assert!(vectors.iter().any(is_near), "nothing stands for frame {step}");
    }
    assert!(left.len() <= 21, "{}", left.len());
    assert_eq!(left.iter().map(|id| seen_count(&store, *id)).sum::<i64>(), 1000);
}

#[test]
fn a_robot_that_stands_still_keeps_one_memory_however_it_writes() {
    let mut rng = Rng::with_seed(1);
    let view = gaussian(&mut rng, 32);
    let mut frames = |count| -> Vec<_> {
        let frame = |_| seen(view.iter().map(|value| value + 0.02 * rng.f32()).collect::<Vec<_>>());
        (0..count).map(frame).collect()
    };
    for indexes in [true, false] {
        let store = merging(32).indexes(indexes).open(PATH).unwrap();
        store.remember_many(frames(6000)).unwrap();
        assert_eq!(store.nrem().unwrap().nrem().merged(), 5999);

        let recorder = store.recorder();
        frames(500).into_iter().for_each(|frame| recorder.remember_unless_known(frame).unwrap());
        recorder.flush().unwrap();
        assert_eq!(listed(&store, Dreams::With), [MemoryId(1)]);
        assert_eq!((seen_count(&store, MemoryId(1)), score(&store, MemoryId(1))), (6500, 10.0));
    }
}

#[test]
fn a_transaction_knows_what_it_has_itself_remembered_or_forgotten() {
    let store = merging(1).open(PATH).unwrap();
    let old = store.remember(seen([0.0])).unwrap();
    let mut transaction = store.transaction();
    transaction.forget(old);
    for value in [0.1, 5.0, 0.2, 5.1, 0.0] {
        transaction.remember_unless_known(seen([value]));
    }
    let committed = transaction.commit_and_count().unwrap();
    assert_eq!((committed.remembered, committed.known), ([2, 3, 2, 3, 2].map(MemoryId).into(), 3));
    assert_eq!([2, 3].map(|id| seen_count(&store, MemoryId(id))), [3, 2]);
}

#[test]
fn merges_can_be_forecast_and_a_new_distance_also_merges_memories_that_have_slept() {
    let store = builder(1, Metric::L2).open(PATH).unwrap();
    store.remember_many([0.0, 0.1, 1.0, 20.0].map(|value| seen([value]))).unwrap();
    assert_eq!(store.nrem().unwrap().nrem().merged(), 0);
    let snapshot = store.snapshot();
    let merged = |distance| -> usize {
        let merges = snapshot.forecast_merges(within(&[("visual", distance)])).unwrap();
        merges.iter().map(|merge| merge.absorbed.len()).sum()
    };
    let distances = snapshot.merge_distances_to_try("visual").unwrap();
    assert_eq!(distances.into_iter().map(merged).collect::<Vec<_>>(), [1, 2, 2, 2, 2]);
    for (distance, expected) in [(0.2, 1), (2.0, 1)] {
        let mut transaction = store.transaction();
        transaction.configure(within(&[("visual", distance)]));
        transaction.commit().unwrap();
        assert_eq!(store.nrem().unwrap().nrem().merged(), expected);
    }
}

#[test]
fn under_the_dot_product_a_long_vector_is_not_the_same_as_a_short_one() {
    let store = builder(2, Metric::Dot).settings(within(&[("visual", 0.5)])).open(PATH).unwrap();
    let ids = store.remember_many([[1.0, 0.0], [9.0, 0.0], [1.1, 0.1]].map(seen)).unwrap();
    store.nrem().unwrap();
    assert_eq!(listed(&store, Dreams::With), ids[..2]);
}

#[test]
fn a_wrong_or_missing_distance_is_refused_by_name() {
    for (patch, cause) in [
        (within(&[("visaul", 0.5)]), "visaul"),
        (within(&[("visual", -1.0)]), "0 or more"),
        (within(&[("visual", f64::NAN)]), "0 or more"),
    ] {
        let refusal = builder(1, Metric::L2).settings(patch).open(PATH).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let store = builder(1, Metric::L2).open(PATH).unwrap();
    let refusal = store.recorder().remember_unless_known(seen([0.0])).unwrap_err().to_string();
    assert!(refusal.contains("merge_within"), "{refusal}");
}

#[test]
fn forgetting_a_survivor_leaves_no_dream_of_what_it_absorbed() {
    let store = merging(1).open(PATH).unwrap();
    store.remember(seen([0.0])).unwrap();
    store.nrem().unwrap().dream(|_| 0.0).unwrap();
    let survivor = store.remember(seen([0.0]).score(5.0)).unwrap();
    assert_eq!(store.snapshot().forecast(None).unwrap().forgotten_dreams, [MemoryId(2)]);
    store.nrem().unwrap();
    store.forget(survivor).unwrap();
    assert_eq!(listed(&store, Dreams::With), []);
}

#[test]
fn a_dream_stays_if_the_merge_of_its_source_is_cancelled() {
    let to_pin = Arc::new(Mutex::new(None::<(Store, MemoryId)>));
    let while_planning = to_pin.clone();
    let builder = merging(1).progress(move |work, _| {
        if let Some((store, id)) = while_planning.lock().unwrap().take_if(|_| work == "merging") {
            store.pin(id).unwrap();
        }
        ControlFlow::Continue(())
    });
    let store = builder.open(PATH).unwrap();
    let source = store.remember(seen([0.0])).unwrap();
    let dream = store.nrem().unwrap().dream(|_| 0.0).unwrap().unwrap();
    let stronger = store.remember(seen([0.0]).score(5.0)).unwrap();
    assert_eq!(store.snapshot().forecast(None).unwrap().forgotten_dreams, [dream]);
    *to_pin.lock().unwrap() = Some((store.clone(), source));
    store.nrem().unwrap();
    assert_eq!(listed(&store, Dreams::With), [source, dream, stronger]);
}

#[test]
fn an_outlier_does_not_stretch_the_distances_to_try() {
    let store = builder(1, Metric::L2).open(PATH).unwrap();
    let distances = || store.snapshot().merge_distances_to_try("visual").unwrap();
    assert_eq!(distances(), [0.0; 5]);
    store.remember(seen([1e9])).unwrap();
    store.remember_many((0..191).map(|step| seen([step as f32]))).unwrap();
    assert_eq!(distances(), [3.0, 6.0, 12.0, 16.0, 24.0]);
}

#[test]
fn the_order_of_tags_and_the_sign_of_a_zero_do_not_keep_memories_apart() {
    let store = merging(1).open(PATH).unwrap();
    store.remember(seen([0.0]).tag("a").tag("b").field("tilt", 0.0)).unwrap();
    store.remember(seen([0.0]).tag("b").tag("a").field("tilt", -0.0)).unwrap();
    assert_eq!(store.nrem().unwrap().nrem().merged(), 1);
}
