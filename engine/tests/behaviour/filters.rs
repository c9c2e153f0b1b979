//! Recall under limits on tags, time and place. `conditions.rs` tests conditions.

use dormouse::{Filter, Metric, Place, Query, Time};

use crate::support::*;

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

/// Another database had this fault: pgvector/pgvector#671.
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
fn each_snapshot_filters_by_its_own_tags_times_and_places() {
    let (store, mut rng) = (store(2, Metric::L2), fastrand::Rng::with_seed(5));
    let (mut snapshots, mut ids_given) = (Vec::new(), Vec::new());
    for turn in 0..24 {
        let mut transaction = store.transaction();
        if turn % 3 == 2 {
            let live = listed(&store, dormouse::Dreams::Without);
            let gone = live.into_iter().filter(|id| rng.f32() < 0.1 || (turn == 20 && id.0 < 4200));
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
