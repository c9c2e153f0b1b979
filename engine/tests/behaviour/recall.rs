//! Recall against brute force.

use dormouse::{Metric, Query, Store};

use crate::support::*;

#[test]
fn the_recall_target_is_met_with_true_distances_before_and_after_reopening() {
    for (metric, width) in [(Metric::Cosine, 96), (Metric::L2, 50)] {
        let (builder, mut world) = (builder(width, metric), World::new(1, width));
        let (writer, model) = lived_in(&builder, &mut world);
        let queries = world.vectors(400);
        let truth: Vec<_> =
            queries.iter().map(|query| nearest(&model, metric, query, 10)).collect();
        for store in [writer, builder.read_only(true).open(PATH).unwrap()] {
            for (recall, least) in [(0.9, 0.89), (0.99, 0.985), (1.0, 1.0)] {
                let found = queries.iter().map(|query| {
                    let hits = store.recall(Query::new("visual", query).recall(recall)).unwrap();
                    assert!(hits.is_sorted_by_key(|hit| hit.distance));
                    for hit in &hits {
                        let expected = distance(metric, query, &model[&hit.id]);
                        assert!((f64::from(hit.distance) - expected).abs() <= expected / 100.0);
                    }
                    ids(&hits)
                });
                let met = share_found(found.zip(truth.clone()));
                assert!(met >= least, "{metric}: asked {recall}, met {met}");
            }
        }
    }
}

#[test]
fn batches_answer_as_single_queries_do_on_any_number_of_threads() {
    let (store, mut world) = (store(32, Metric::Cosine), World::new(3, 32));
    store
        .remember_many((0..3000).map(|at| seen(world.vector()).tag(format!("{}", at % 3))))
        .unwrap();
    store.nrem().unwrap();
    let (snapshot, vectors) = (store.snapshot(), world.vectors(101));
    let query = |(at, vector)| Query::new("visual", vector).tag(format!("{}", at / 20));
    let queries: Vec<_> = vectors.iter().map(Vec::as_slice).enumerate().map(query).collect();
    let singly: Vec<_> =
        queries.iter().map(|query| snapshot.recall(query.clone()).unwrap()).collect();
    for threads in [0, 1, 3] {
        assert_eq!(snapshot.recall_many(&queries, threads).unwrap(), singly);
    }
}

#[test]
fn a_memory_is_recalled_from_its_commit_until_it_is_forgotten() {
    let (builder, mut world) = (builder(32, Metric::L2).background(true), World::new(4, 32));
    let store = builder.open(PATH).unwrap();
    let first_hit =
        |vector: &[f32]| store.recall(Query::new("visual", vector).limit(1)).unwrap()[0].id;
    // Enough for the store's own thread to build tables meanwhile.
    for _ in 0..100 {
        let mut batch = fill(&store, world.vectors(100));
        let (id, vector) = batch.pop_last().unwrap();
        assert_eq!(first_hit(&vector), id);
        store.forget(id).unwrap();
        assert_ne!(first_hit(&vector), id);
    }
}

#[test]
fn a_store_without_indexes_answers_exactly() {
    let (builder, mut world) = (builder(16, Metric::Cosine).indexes(false), World::new(5, 16));
    let store = builder.open(PATH).unwrap();
    let (model, query) = (fill(&store, world.vectors(500)), world.vector());
    let everything = store.recall(Query::new("visual", &query).limit(usize::MAX)).unwrap();
    assert_eq!(ids(&everything), nearest(&model, Metric::Cosine, &query, 500));
    assert_refused(store.recall(Query::new("visual", &query).without_disk()), "not in RAM");
}

#[test]
fn reindexing_writes_a_table_only_once_there_are_over_a_thousand_vectors() {
    for (count, is_indexed) in [(1000, false), (1100, true)] {
        let folder = tempfile::tempdir().unwrap();
        let builder = Store::builder().modality("visual", 1, Metric::L2);
        let store = builder.open(folder.path()).unwrap();
        store.remember_many((0..count).map(|at| seen([at as f32]))).unwrap();
        store.reindex().unwrap();
        assert_eq!(folder.path().join("graph-0-main").exists(), is_indexed);
    }
}

/// Another database had this fault: chroma-core/chroma#7758.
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

/// Other databases had this fault: nmslib/hnswlib#263 and qdrant/qdrant#10239.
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

/// A length that rounds to zero must not give a NaN, as a zero vector did in vlasky/sqlite-vec#8.
#[test]
fn tiny_and_huge_vectors_have_true_distances() {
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
