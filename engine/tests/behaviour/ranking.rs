//! Several modalities, score and recency, against brute force.

use std::time::Duration;

use dormouse::{Metric, Query, Time};

use crate::support::*;

const HOUR: i64 = 3_600_000_000_000;

#[test]
fn blended_ranks_are_those_of_brute_force() {
    check_blends(Metric::Cosine, Metric::L2);
    check_blends(Metric::Dot, Metric::Cosine);
}

fn check_blends(sight_metric: Metric, sound_metric: Metric) {
    let builder = builder(40, sight_metric).modality("audio", 12, sound_metric);
    let (store, mut sights, mut sounds) =
        (builder.open(PATH).unwrap(), World::new(1, 40), World::new(2, 12));
    let memories: Vec<_> = (0..3000)
        .map(|at| {
            let memory =
                seen(sights.vector()).time(Time(at * HOUR)).score(f64::from(sights.rng.u8(1..=10)));
            if at % 4 == 0 { memory } else { memory.vector("audio", sounds.vector()) }
        })
        .collect();
    // Most are in a stored table, some in a table in RAM, and the last few in none.
    let mut stored = store.remember_many(memories[..2700].to_vec()).unwrap();
    store.compact().unwrap();
    for part in [&memories[2700..2995], &memories[2995..]] {
        stored.extend(store.remember_many(part.to_vec()).unwrap());
    }

    for (audio, score, recency) in
        [(0.5, 0.0, 0.0), (0.0, 0.3, 0.0), (0.0, 0.0, 2.0), (2.0, 1.0, 1.0)]
    {
        let met = share_found((0..60).map(|turn| {
            let (sight, sound) = (sights.vector(), sounds.vector());
            let ranks = stored.iter().zip(&memories).filter_map(|(id, memory)| {
                let mut sum = distance(sight_metric, &sight, memory.values("visual")?);
                if audio > 0.0 {
                    sum += audio * distance(sound_metric, &sound, memory.values("audio")?);
                }
                let age = (2999 - memory.time?.0 / HOUR) as f64;
                Some((
                    *id,
                    sum / (1.0 + audio)
                        - score * memory.score? / 10.0
                        - recency / (1.0 + age / 48.0),
                ))
            });
            let truth = lowest(ranks, 10);
            let mut query = Query::new("visual", &sight)
                .score_weight(score as f32)
                .recency_weight(recency as f32);
            query = query.half_life(Duration::from_secs(48 * 3600));
            if audio > 0.0 {
                query = query.and("audio", &sound, audio as f32);
            }
            assert_eq!(ids(&store.recall(query.clone().exact()).unwrap()), truth);
            let hits = store.recall(query.clone()).unwrap();
            let distance_max = hits[3].distance;
            let within =
                store.recall(query.clone().max_distance(distance_max).limit(3000)).unwrap();
            let all = store.recall(query.clone().exact().limit(3000)).unwrap();
            assert_eq!(within.len(), all.iter().filter(|hit| hit.distance <= distance_max).count());
            let query = if turn % 2 == 0 { query } else { query.without_disk() };
            (ids(&store.recall(query).unwrap()), truth)
        }));
        assert!(met >= 0.985, "weights {audio}, {score}, {recency}: met {met}");
    }
}

#[test]
fn a_memory_dated_in_the_future_is_not_the_most_recent() {
    let store = builder(1, Metric::L2).clock(|| Time(100 * HOUR)).open(PATH).unwrap();
    let times = [1, 99, 1_000_000].map(|hours| seen([1.0]).time(Time(hours * HOUR)));
    let stored = store.remember_many(times).unwrap();
    let query = Query::new("visual", &[0.0]).recency_weight(1.0);
    assert_eq!(ids(&store.recall(query.clone()).unwrap()), [stored[1], stored[0], stored[2]]);
    assert_eq!(ids(&store.recall(query.at(Time(0))).unwrap()), stored);
}

#[test]
fn a_blend_among_thousands_of_copies_reads_little() {
    let (store, mut world) = (store(40, Metric::Cosine), World::new(3, 40));
    let (copy, other) = (world.vector(), world.vector());
    fill(&store, [world.vectors(500), vec![copy.clone(); 3000]].concat());
    let explain = |query: Query<'_>| store.snapshot().explain(query.score_weight(1.0)).unwrap();
    let (hits, cost) = explain(Query::new("visual", &copy).max_distance(0.0).without_disk());
    assert_eq!((hits.len(), hits[9].distance, cost.reads), (10, 0.0, 0));
    let nearby: Vec<f32> = copy.iter().zip(other).map(|(a, b)| a + 0.01 * b).collect();
    let (hits, cost) = explain(Query::new("visual", &nearby));
    assert!(hits.iter().all(|hit| hit.id.0 > 500) && cost.reads < 60, "{cost}");
}
