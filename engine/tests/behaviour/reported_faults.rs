//! Faults in search and sleep that users of similar products have reported.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use dormouse::disk::SimulatedDisk;
use dormouse::{Dreams, Metric, Query, Time};

use crate::support::*;

/// chroma-core/chroma#7758
#[test]
fn every_memory_stays_its_own_first_hit_through_rounds_of_churn() {
    let (store, mut world, mut model) =
        (store(48, Metric::Cosine), World::new(1, 48), Model::new());
    let mut keys = 0..;
    for _ in 0..3 {
        let vectors = world.vectors(4000);
        let memories =
            vectors.iter().zip(&mut keys).map(|(vector, key)| seen(vector).key(key.to_string()));
        model.extend(store.remember_many(memories).unwrap().into_iter().zip(vectors));
        let (snapshot, mut transaction) = (store.snapshot(), store.transaction());
        forget_some(&mut model, &mut transaction, |_| world.rng.bool());
        for (id, vector) in model.iter_mut().step_by(3) {
            *vector = world.vector();
            transaction.remember(seen(&vector).key(snapshot.details(*id).unwrap().key.unwrap()));
        }
        transaction.commit().unwrap();
        for _ in ["awake", "after sleep"] {
            for (id, vector) in &model {
                assert_eq!(store.recall(Query::new("visual", vector).limit(1)).unwrap()[0].id, *id);
            }
            store.nrem().unwrap();
        }
    }
}

/// nmslib/hnswlib#263, qdrant/qdrant#10239
#[test]
fn thousands_of_copies_are_found_and_harm_no_other_recall() {
    let (store, mut world) = (store(32, Metric::L2), World::new(2, 32));
    let (copied, mut vectors) = (world.vectors(5), world.vectors(20_000));
    vectors.extend(copied.iter().cycle().take(5000).cloned());
    world.rng.shuffle(&mut vectors);
    let model = fill(&store, vectors);
    store.nrem().unwrap();
    for vector in &copied {
        let hits = store.recall(Query::new("visual", vector).limit(1000)).unwrap();
        assert_eq!(
            hits.iter().filter(|hit| model[&hit.id] == *vector && hit.distance == 0.0).count(),
            1000
        );
    }
    let met = share_found(world.vectors(200).iter().map(|query| {
        (
            ids(&store.recall(Query::new("visual", query)).unwrap()),
            nearest(&model, Metric::L2, query, 10),
        )
    }));
    assert!(met >= 0.985, "{met}");
}

/// vlasky/sqlite-vec#8
#[test]
fn a_zero_vector_is_refused_under_cosine_and_no_distance_is_nan() {
    assert!(store(3, Metric::Cosine).remember(seen([0.0; 3])).is_err());
    let extremes =
        [[1e-44, 0.0, 0.0], [1e-30, 1e-30, 0.0], [1e15, -1e15, 1e15], [-1e15, 1e-40, 1.0]];
    for metric in [Metric::Cosine, Metric::L2] {
        let store = store(3, metric);
        let model = fill(&store, extremes.map(Vec::from).into());
        for query in &extremes {
            let hits = store.recall(Query::new("visual", query)).unwrap();
            assert_eq!(hits.len(), 4);
            for hit in hits {
                let expected = distance(metric, query, &model[&hit.id]);
                assert!(
                    (f64::from(hit.distance) - expected).abs() <= 0.01 * expected + 1e-12,
                    "{hit:?}"
                );
            }
        }
    }
}

/// pgvector/pgvector#671
#[test]
fn a_filter_that_only_far_memories_pass_still_fills_the_limit() {
    let (store, mut world) = (store(32, Metric::L2), World::new(3, 32));
    fill(&store, world.vectors(24_750));
    let far: Vec<Vec<f32>> =
        (0..250).map(|_| world.vector().iter().map(|value| value + 20.0).collect()).collect();
    let far_ids = store.remember_many(far.iter().map(|vector| seen(vector).tag("far"))).unwrap();
    store.nrem().unwrap();
    let (far, query): (Model, _) = (far_ids.into_iter().zip(far).collect(), world.vector());
    let hits = store.recall(Query::new("visual", &query).limit(200).tag("far")).unwrap();
    assert!(
        share_found([(ids(&hits), nearest(&far, Metric::L2, &query, 200))].into_iter()) >= 0.99
    );
}

/// verygoodplugins/automem#105
#[test]
fn a_month_of_decay_keeps_what_is_used_and_buries_no_close_match() {
    let store = store(1, Metric::L2);
    let [close, used] = [1.0, 1.5].map(|value| store.remember(seen([value]).score(0.31)).unwrap());
    for _ in 0..30 {
        store.remember(seen([1.2]).score(10.0)).unwrap();
        store.reinforce(used).unwrap();
        store.nrem().unwrap();
    }
    assert_eq!((score(&store, close), score(&store, used)), (0.01, 3.01));
    assert_eq!(store.recall(Query::new("visual", &[1.05])).unwrap()[0].id, close);
}

/// prometheus/prometheus#13573
#[test]
fn a_clock_that_jumps_changes_neither_order_nor_decay() {
    let clock = Arc::new(AtomicI64::new(0));
    let reading = clock.clone();
    let store =
        builder(1, Metric::L2).clock(move || Time(reading.load(SeqCst))).open(PATH).unwrap();
    let times =
        [4_040_000_000.0, 0.0, 1_800_000_000.0].map(|seconds| Time::from_seconds(seconds).unwrap());
    let stored = times.map(|time| {
        clock.store(time.0, SeqCst);
        let id = store.remember(seen([1.0])).unwrap();
        store.nrem().unwrap();
        id
    });
    assert_eq!(listed(&store, Dreams::With), stored);
    assert_eq!(stored.map(|id| store.snapshot().summary(id).unwrap().time), times);
    assert_eq!(stored.map(|id| score(&store, id)), [0.97, 0.98, 0.99]);
}

/// DenisovAV/flutter_gemma#492
#[test]
fn what_was_written_needs_no_flush_or_close() {
    let disk = SimulatedDisk::new(4);
    let builder = builder(8, Metric::L2).disk(disk.clone());
    let store = builder.open(PATH).unwrap();
    for vector in World::new(4, 8).vectors(143) {
        store.remember(seen(vector)).unwrap();
    }
    std::mem::forget(store);
    disk.cut_power();
    disk.restart();
    assert_eq!(builder.open(PATH).unwrap().snapshot().stats().memories, 143);
}
