//! Which memories a full budget evicts first. A "parked" view is one that a robot sees again and
//! again while it stands still.

use dormouse::{Eviction, Memory, MemoryId, Metric, Query, Store};
use fastrand::Rng;

use crate::support::{PATH, builder, gaussian, seen, store};

const WIDTH: usize = 96;

fn noisy_copy(view: &[f32], rng: &mut Rng) -> Vec<f32> {
    view.iter().zip(gaussian(rng, view.len())).map(|(value, noise)| value + 0.05 * noise).collect()
}

/// The id of each memory and of its stand-in, in the order in which they would be evicted.
fn eviction_order(store: &Store) -> Vec<(u64, Option<u64>)> {
    let brief = |eviction: &Eviction| (eviction.id.0, eviction.stand_in.map(|id| id.0));
    store.snapshot().forecast_evictions(usize::MAX).unwrap().iter().map(brief).collect()
}

#[test]
fn what_was_seen_once_outlasts_a_parked_view_that_is_reinforced_all_day() {
    for (metric, indexes) in [(Metric::L2, true), (Metric::Cosine, false), (Metric::Dot, true)] {
        let mut rng = Rng::with_seed(1);
        let builder = builder(WIDTH, metric).indexes(indexes).bytes_max(500_000);
        let store = builder.open(PATH).unwrap();
        let parked = gaussian(&mut rng, WIDTH);
        let mut rare = Vec::new();
        for turn in 0..400 {
            // It stands still for long before it sees anything else.
            if turn == 100 {
                rare =
                    store.remember_many((0..50).map(|_| seen(gaussian(&mut rng, WIDTH)))).unwrap();
            }
            let new =
                store.remember_many((0..25).map(|_| seen(noisy_copy(&parked, &mut rng)))).unwrap();
            assert!(new.iter().all(|id| store.snapshot().contains(*id)));
            let hits = store.recall(Query::new("visual", &noisy_copy(&parked, &mut rng))).unwrap();
            hits.iter().for_each(|hit| store.reinforce(hit.id).unwrap());
            if turn % 100 == 99 {
                store.nrem().unwrap();
            }
        }
        let snapshot = store.snapshot();
        assert!(snapshot.stats().evicted > 8000);
        assert!(rare.iter().all(|id| snapshot.contains(*id)), "{metric}");
    }
}

#[test]
fn memories_with_a_stand_in_go_first_and_the_others_by_their_scores() {
    let (store, mut rng) = (store(WIDTH, Metric::L2), Rng::with_seed(2));
    let [parked, corridor, dock] = [(); 3].map(|()| gaussian(&mut rng, WIDTH));
    let mut view = |of: &[f32]| seen(noisy_copy(of, &mut rng));
    let memories = [
        view(&parked).score(10.0),
        view(&parked).score(2.0),
        view(&corridor).score(0.8),
        view(&dock).score(0.1).pinned(true),
        view(&dock).score(9.0),
    ];
    store.remember_many(memories).unwrap();
    assert_eq!(eviction_order(&store), [(2, Some(1)), (5, Some(4)), (3, None), (1, None)]);
}

#[test]
fn a_stand_in_must_have_every_modality_and_tag_of_the_memory_and_a_key_if_that_has_one() {
    let extras: [fn(Memory) -> Memory; 3] = [
        |memory| memory.vector("audio", [1.0]),
        |memory| memory.tag("cup"),
        |memory| memory.key("dock"),
    ];
    for extra in extras {
        let store = builder(2, Metric::L2).modality("audio", 1, Metric::L2).open(PATH).unwrap();
        let memories = [extra(seen([0.0, 0.0])), seen([0.0, 0.1]).score(5.0), seen([9.0, 9.0])];
        store.remember_many(memories).unwrap();
        assert_eq!(eviction_order(&store), [(2, Some(1)), (1, None), (3, None)]);
    }
}

#[test]
fn a_full_store_of_reinforced_copies_still_keeps_new_memories() {
    let mut rng = Rng::with_seed(3);
    let store = builder(WIDTH, Metric::L2).bytes_max(500_000).open(PATH).unwrap();
    let places: Vec<_> = (0..20).map(|_| gaussian(&mut rng, WIDTH)).collect();
    while store.snapshot().stats().evicted == 0 {
        store
            .remember_many(places.iter().map(|at| seen(noisy_copy(at, &mut rng)).score(10.0)))
            .unwrap();
    }
    let new: Vec<MemoryId> =
        (0..300).map(|_| store.remember(seen(gaussian(&mut rng, WIDTH))).unwrap()).collect();
    assert!(new.iter().all(|id| store.snapshot().contains(*id)));
}

#[test]
fn tags_outliers_and_long_vectors_do_not_hide_the_copies() {
    type Parked = fn(Memory, usize) -> Memory;
    let cases: [(Metric, f32, Parked); 5] = [
        (Metric::L2, 0.0, |copy, number| copy.tag(if number < 10 { "a" } else { "b" })),
        (Metric::L2, 0.0, |copy, number| copy.tag(format!("{}", number / 100))),
        (Metric::L2, 0.0, |copy, number| copy.tag(format!("{}", number % 50))),
        (Metric::L2, 1e6, |copy, _| copy),
        (Metric::Dot, 0.0, |copy, _| copy),
    ];
    for (case, (metric, outlier, parked)) in cases.into_iter().enumerate() {
        let mut rng = Rng::with_seed(4);
        let mut view = |scale: f32, offset: f32| -> Vec<_> {
            gaussian(&mut rng, WIDTH).iter().map(|value| scale * value.abs() + offset).collect()
        };
        let store = builder(WIDTH, metric).bytes_max(1_000_000).open(PATH).unwrap();
        let rare = store.remember_many((0..200).map(|_| seen(view(1.0, 0.0)))).unwrap();
        store.remember(seen(view(1.0, outlier))).unwrap();
        for first in (0..4000).step_by(20) {
            let copies = (first..first + 20).map(|number| parked(seen(view(0.01, 0.3)), number));
            store.remember_many(copies).unwrap();
        }
        let snapshot = store.snapshot();
        assert!(snapshot.stats().evicted > 2000);
        assert_eq!(rare.iter().filter(|id| snapshot.contains(**id)).count(), 200, "case {case}");
    }
}

#[test]
fn unrelated_memories_of_any_width_go_by_their_scores() {
    for (width, metric) in [(128, Metric::Cosine), (512, Metric::L2), (1536, Metric::Cosine)] {
        let (store, mut rng) = (store(width, metric), Rng::with_seed(5));
        let memories =
            (0..500).map(|at| seen(gaussian(&mut rng, width)).score(6.0 - 0.01 * f64::from(at)));
        store.remember_many(memories).unwrap();
        assert!(
            eviction_order(&store).into_iter().eq((1..=500).rev().map(|id| (id, None))),
            "{width}"
        );
    }
}

#[test]
fn an_old_place_outlasts_views_of_another_that_are_only_a_little_alike() {
    let (store, mut rng) = (store(512, Metric::Cosine), Rng::with_seed(6));
    store.remember_many((0..20).map(|_| seen(gaussian(&mut rng, 512)).score(0.8))).unwrap();
    let kitchen = gaussian(&mut rng, 512);
    let mut view = || -> Vec<_> {
        kitchen.iter().zip(gaussian(&mut rng, 512)).map(|(value, noise)| value + noise).collect()
    };
    store.remember_many((0..100).map(|_| seen(view()))).unwrap();
    assert!(eviction_order(&store)[..80].iter().all(|(id, _)| *id > 20));
}

#[test]
fn a_store_too_large_to_measure_at_once_finds_its_copies() {
    let (store, mut rng) = (store(WIDTH, Metric::L2), Rng::with_seed(7));
    let (parked, copies) = (gaussian(&mut rng, WIDTH), 13_000..15_000);
    let memories = (1..=25_000).map(|id| {
        seen(if copies.contains(&id) {
            noisy_copy(&parked, &mut rng)
        } else {
            gaussian(&mut rng, WIDTH)
        })
    });
    store.remember_many(memories).unwrap();
    let first = store.snapshot().forecast_evictions(1000).unwrap();
    assert_eq!(first.iter().filter(|eviction| copies.contains(&eviction.id.0)).count(), 1000);
}

#[test]
fn of_each_burst_of_copies_the_strongest_stays() {
    let mut rng = Rng::with_seed(8);
    let store = builder(WIDTH, Metric::L2).bytes_max(500_000).open(PATH).unwrap();
    while store.snapshot().stats().evicted < 200 {
        store.remember_many((0..20).map(|_| seen(gaussian(&mut rng, WIDTH)).score(0.5))).unwrap();
    }
    let mut strongest = Vec::new();
    for burst in 0..100 {
        let view = gaussian(&mut rng, WIDTH);
        let score = |at| if at == burst % 20 { 9.0 } else { 1.0 };
        let copies = (0..20).map(|at| seen(view.clone()).score(score(at)));
        strongest.push(store.remember_many(copies).unwrap()[burst % 20]);
    }
    assert!(strongest.iter().all(|id| store.snapshot().contains(*id)));
}

#[test]
fn copies_that_are_spread_over_a_large_store_go_before_its_oldest() {
    let (store, mut rng) = (store(WIDTH, Metric::L2), Rng::with_seed(9));
    let parked = gaussian(&mut rng, WIDTH);
    let memories = (1..=34_000).map(|id| {
        seen(if id % 10 == 0 { noisy_copy(&parked, &mut rng) } else { gaussian(&mut rng, WIDTH) })
    });
    store.remember_many(memories).unwrap();
    // So large a store is measured in stretches of ids, and no two of them hold 2,000 copies.
    let first = store.snapshot().forecast_evictions(2000).unwrap();
    assert_eq!(first.iter().filter(|eviction| eviction.id.0 % 10 == 0).count(), 2000);
}

#[test]
fn a_weak_place_is_not_lost_among_a_great_many_noisy_copies() {
    let mut rng = Rng::with_seed(10);
    let parked = gaussian(&mut rng, 128);
    // So large a store is sampled, and then measured in stretches of ids. The sample misses both
    // corridors, and at least one of them lies outside the first stretch.
    for corridor in [100..103, 10_100..10_103] {
        let store = store(128, Metric::L2);
        let memories = (1..=17_000).map(|id| {
            if corridor.contains(&id) {
                seen(gaussian(&mut rng, 128)).score(0.5)
            } else {
                seen(noisy_copy(&parked, &mut rng))
            }
        });
        store.remember_many(memories).unwrap();
        let first = store.snapshot().forecast_evictions(100).unwrap();
        assert_eq!(first.len(), 100);
        assert!(first.iter().all(|eviction| !corridor.contains(&eviction.id.0)));
    }
}
