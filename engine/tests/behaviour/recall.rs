//! Recall against brute force.

use dormouse::{Filter, Metric, Place, Query, Store, Time};

use crate::support::*;

/// A store with a main table, a recent table and unindexed vectors, and forgotten memories in each.
fn lived_in(builder: &dormouse::Builder, world: &mut World) -> (Store, Model) {
    let (store, mut model) = (builder.open(PATH).unwrap(), Model::new());
    for (count, sleeps) in [(8000, true), (1200, true), (400, false)] {
        let (first, vectors) = (model.len(), world.vectors(count));
        let memories = (first..).zip(&vectors).map(|(at, vector)| {
            let memory =
                seen(vector).time(Time(at as i64)).place((at % 100) as f64, (at / 100) as f64);
            memory.tag(format!("half {}", at % 2)).tag(format!("rare {}", at % 333))
        });
        model.extend(store.remember_many(memories).unwrap().into_iter().zip(vectors));
        if sleeps {
            store.nrem().unwrap();
        }
    }
    let mut transaction = store.transaction();
    forget_some(&mut model, &mut transaction, |id| id.0 % 7 == 0);
    transaction.commit().unwrap();
    (store, model)
}

#[test]
fn the_asked_recall_is_met_with_true_distances_before_and_after_reopening() {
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
fn filters_return_the_nearest_matches_however_few() {
    let mut world = World::new(2, 48);
    let (store, model) = lived_in(&builder(48, Metric::L2), &mut world);
    type Passes = fn(u64) -> bool;
    let cases: [(Filter, Passes); 6] = [
        (Filter::new().tag("half 1"), |at| at % 2 == 1),
        (Filter::new().tag("half 0").tag("rare 4"), |at| at % 666 == 4),
        (Filter::new().since(Time(7900)).until(Time(9300)), |at| (7900..=9300).contains(&at)),
        (Filter::new().until(Time(3)), |at| at <= 3),
        (Filter::new().near(Place::new(50.0, 80.0), 5.0), |at| {
            (at % 100).abs_diff(50).pow(2) + (at / 100).abs_diff(80).pow(2) <= 25
        }),
        (Filter::new().tag("nobody's"), |_| false),
    ];
    let snapshot = store.snapshot();
    for (filter, passes) in cases {
        let mut matches = model.clone();
        matches.retain(|id, _| passes(id.0 - 1));
        assert!(
            snapshot.list(&filter).unwrap().map(|memory| memory.id).eq(matches.keys().copied())
        );
        let met = share_found(world.vectors(100).iter().map(|vector| {
            let query = Query::new("visual", vector).limit(20).filter(filter.clone());
            let (hits, truth) = (
                snapshot.recall(query.clone()).unwrap(),
                nearest(&matches, Metric::L2, vector, 20),
            );
            assert!(hits.iter().all(|hit| matches.contains_key(&hit.id)));
            assert_eq!(ids(&snapshot.recall(query.exact()).unwrap()), truth);
            (ids(&hits), truth)
        }));
        assert!(matches.is_empty() || met >= 0.98, "{filter:?}: met {met}");
    }
    for vector in world.vectors(50) {
        let truth = nearest(&model, Metric::L2, &vector, 6);
        let [fifth, sixth] = [4, 5].map(|at| distance(Metric::L2, &vector, &model[&truth[at]]));
        let query = Query::new("visual", &vector).max_distance(fifth.midpoint(sixth) as f32);
        assert_eq!(ids(&snapshot.recall(query.exact()).unwrap()), truth[..5]);
    }
}

#[test]
fn a_repeated_filter_scans_only_its_matches_and_still_sees_each_commit() {
    let (store, mut world) = (store(48, Metric::L2), World::new(4, 48));
    let memories = (0..4000).map(|at| seen(world.vector()).tag(format!("{}", at % 5)));
    store.remember_many(memories).unwrap();
    store.reindex().unwrap();
    let cue = world.vector();
    let query = |tag: &str| Query::new("visual", &cue).tag(tag).exact();
    let before = store.snapshot();
    let answer = |tag: &str| before.explain(query(tag)).unwrap();
    let first = [answer("3"), answer("4")];
    for _ in 0..256 {
        assert_eq!([&answer("3").0, &answer("4").0], [&first[0].0, &first[1].0]);
    }
    let scanned = [first[0].1.scanned, answer("3").1.scanned];
    assert!(scanned[0] > 1500 && scanned[1] <= 800, "{scanned:?}");

    let nearest = first[0].0[0].id;
    store.forget(nearest).unwrap();
    let new = store.remember(seen(&cue).tag("3")).unwrap();
    let hits = ids(&store.recall(query("3")).unwrap());
    assert!(hits[0] == new && !hits.contains(&nearest), "{hits:?}");
    assert_eq!(answer("3").0, first[0].0);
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
    assert!(store.recall(Query::new("visual", &query).without_disk()).is_err());
}

#[test]
fn each_snapshot_filters_by_its_own_tags_times_and_places() {
    let (store, mut rng) = (store(2, Metric::L2), fastrand::Rng::with_seed(5));
    let (mut snapshots, mut ids_given) = (Vec::new(), Vec::new());
    for turn in 0..24 {
        let mut transaction = store.transaction();
        if turn % 3 == 2 {
            let live = listed(&store, dormouse::Dreams::Without);
            let gone = live.into_iter().filter(|id| rng.f32() < 0.1 || turn == 20 && id.0 < 4200);
            gone.for_each(|id| _ = transaction.forget(id));
        } else {
            for _ in 0..700 {
                // Some keys come again, which gives an old id other tags, another time and place.
                let memory = seen([rng.f32(), rng.f32()]).key(rng.u32(..30_000).to_string());
                let memory = memory.tag(rng.u32(..2).to_string()).tag(rng.u32(..40).to_string());
                let memory = memory.time(Time(turn * 10 + rng.i64(..15)));
                transaction.remember(if rng.bool() {
                    memory.place(rng.f64(), 0.0)
                } else {
                    memory
                });
            }
        }
        ids_given.extend(transaction.commit().unwrap());
        snapshots.push(store.snapshot());
    }
    assert!(ids_given.iter().any(|id| id.0 > 2 * 4096));
    // Whichever is asked first must not answer for the others.
    rng.shuffle(&mut snapshots);
    for snapshot in snapshots {
        let (tagged, times) = (Filter::new().tag("7"), Filter::new().since(Time(30)));
        let near = Filter::new().near(Place::new(0.0, 0.0), 0.1);
        let both =
            [tagged.clone().tag("1"), tagged.clone().until(Time(100)), near.clone().tag("0")];
        for filter in [tagged, times.until(Time(52)), near].into_iter().chain(both) {
            let query = Query::new("visual", &[0.5, 0.5]).limit(usize::MAX).filter(filter.clone());
            let mut found = ids(&snapshot.recall(query).unwrap());
            found.sort();
            assert!(
                snapshot.list(&filter).unwrap().map(|summary| summary.id).eq(found),
                "{filter:?}"
            );
        }
    }
}

#[test]
fn a_thousand_vectors_are_indexed_on_request() {
    for (count, is_indexed) in [(1000, false), (1100, true)] {
        let folder = tempfile::tempdir().unwrap();
        let builder = Store::builder().modality("visual", 1, Metric::L2);
        let store = builder.open(folder.path()).unwrap();
        store.remember_many((0..count).map(|at| seen([at as f32]))).unwrap();
        store.reindex().unwrap();
        assert_eq!(folder.path().join("graph-0-main").exists(), is_indexed);
    }
}
