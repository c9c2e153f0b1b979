//! Scores, fading and dreams. `merging.rs` tests the other part of NREM.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use dormouse::{Dreams, Memory, Metric, Query, Time};

use crate::support::*;

#[test]
fn an_untouched_memory_is_gone_after_exactly_100_sleeps() {
    let store = store(1, Metric::L2);
    store.nrem().unwrap();
    let [plain, used, pinned] = [1.0, 2.0, 3.0].map(|value| store.remember(seen([value])).unwrap());
    store.reinforce(used).unwrap();
    store.pin(pinned).unwrap();
    for night in 1..=110 {
        store.recall(Query::new("visual", &[1.0])).unwrap();
        let forecast = store.snapshot().forecast(None).unwrap();
        assert_eq!(store.nrem().unwrap().nrem(), &forecast);
        assert_eq!(forecast.consolidated, if night == 1 { 3 } else { 0 });
        let expected = [(100, plain), (110, used)].into_iter().filter(|(last, _)| *last == night);
        assert!(forecast.forgotten.into_iter().eq(expected.map(|(_, id)| id)), "night {night}");
    }
    store.unpin(pinned).unwrap();
    store.nrem().unwrap();
    assert_eq!((listed(&store, Dreams::With), score(&store, pinned)), (vec![pinned], 0.99));
}

#[test]
fn nights_left_names_the_night_that_removes_a_memory() {
    let store = store(1, Metric::L2);
    let scores = [0.0, 0.01, 0.010_001, 0.03, 0.035];
    let mut ids = store.remember_many(scores.map(|score| seen([1.0]).score(score))).unwrap();
    ids.push(store.remember(seen([1.0]).score(0.0).pinned(true)).unwrap());
    let before = store.snapshot();
    let nights: Vec<_> = (0..5).map(|_| store.nrem().unwrap().nrem().forgotten.clone()).collect();
    for id in ids {
        let night = nights.iter().position(|forgotten| forgotten.contains(&id));
        assert_eq!(before.nights_left(&before.summary(id).unwrap()), night.map(|at| at as u32 + 1));
    }
}

#[test]
fn reinforcement_stops_at_the_ceiling() {
    let store = store(1, Metric::L2);
    let id = store.remember(seen([1.0]).score(9.85)).unwrap();
    for expected in [9.95, 10.0, 10.0] {
        store.reinforce(id).unwrap();
        assert_eq!(score(&store, id), expected);
    }
}

#[test]
fn a_dream_joins_the_modalities_boosts_its_sources_and_is_never_taken_for_a_fact() {
    let store = builder(1, Metric::L2).modality("audio", 2, Metric::L2).open(PATH).unwrap();
    assert_eq!(store.nrem().unwrap().dream(|_| 0.0).unwrap(), None);
    let sight = store.remember(seen([1.0])).unwrap();
    let sound = store.remember(Memory::new().vector("audio", [2.0, 3.0])).unwrap();
    let mut night = store.nrem().unwrap();

    let before = store.snapshot().stats();
    drop(night.draw().unwrap());
    assert_refused(night.dream(|_| f32::NAN), "reaction is NaN");
    assert_eq!(store.snapshot().stats(), before);

    let id =
        night.dream(|scene| scene.vector("visual").unwrap()[0] - scene.vector("audio").unwrap()[1]);
    let id = id.unwrap().unwrap();
    let dream = store.snapshot().details(id).unwrap().dream.unwrap();
    assert_eq!(dream.sources, [("visual".into(), sight), ("audio".into(), sound)]);
    assert_eq!(
        (dream.reaction, dream.night, score(&store, sight), score(&store, sound)),
        (-2.0, 2, 1.04, 1.04)
    );
    for (dreams, expected) in
        [(Dreams::Without, vec![sight]), (Dreams::With, vec![sight, id]), (Dreams::Only, vec![id])]
    {
        assert_eq!(
            ids(&store.recall(Query::new("visual", &[1.0]).dreams(dreams)).unwrap()),
            expected
        );
    }
    assert_eq!(listed(&store, Dreams::Without), [sight, sound]);
}

#[test]
fn dreams_draw_in_proportion_to_score() {
    const DRAWS: usize = 20_000;
    /// Pearson's statistic with 19 degrees of freedom passes this once in a thousand times.
    const CRITICAL: f64 = 43.8;
    let store = store(1, Metric::L2);
    let stored =
        store.remember_many((1..=20).map(|half| seen([1.0]).score(f64::from(half) / 2.0))).unwrap();
    let mut night = store.nrem_with_decay(0.25).unwrap();
    let scores: Vec<_> = stored.iter().map(|id| score(&store, *id)).collect();
    for seed in 0..3 {
        let mut counts = [0.0; 20];
        night.seed(seed);
        for _ in 0..DRAWS {
            counts[night.draw().unwrap().unwrap().sources()[0].1.0 as usize - 1] += 1.0;
        }
        let statistic = |weights: &[f64]| -> f64 {
            let expected =
                weights.iter().map(|weight| DRAWS as f64 * weight / weights.iter().sum::<f64>());
            expected
                .zip(counts)
                .map(|(expected, count)| (count - expected).powi(2) / expected)
                .sum()
        };
        assert!(statistic(&scores) < CRITICAL, "seed {seed}: {}", statistic(&scores));
        // The test is fine enough to tell these scores from those before the night's decay.
        assert!(statistic(&scores.iter().map(|score| score + 0.25).collect::<Vec<_>>()) > CRITICAL);
    }
}

#[test]
fn after_1000_nights_no_few_memories_own_the_dreams_and_dreams_have_not_crowded_out_facts() {
    let (store, mut world) = (store(2, Metric::L2), World::new(1, 2));
    let mut draws = BTreeMap::new();
    for number in 0..1000 {
        fill(&store, world.vectors(10));
        let mut night = store.nrem().unwrap();
        for _ in 0..20 {
            let scene = night.draw().unwrap().unwrap();
            if number >= 900 {
                *draws.entry(scene.sources()[0].1).or_insert(0) += 1;
            }
            night.keep(scene, 1.0).unwrap();
        }
        let stats = store.snapshot().stats();
        assert!(stats.dreams <= (stats.memories / 10).max(100), "night {number}: {stats:?}");
    }
    let mut counts: Vec<usize> = draws.into_values().collect();
    counts.sort_unstable_by(|a, b| b.cmp(a));
    assert!(counts[..10].iter().sum::<usize>() < 2000 / 20, "{:?}", &counts[..10]);
    assert!(counts.len() > 800, "{}", counts.len());
    // Every fact of the last 99 days is there, and dreams alone have kept none for over 110.
    let facts: Vec<_> = listed(&store, Dreams::Without);
    assert!((990..=1100).contains(&facts.len()), "{}", facts.len());
    assert!(facts[0].0 > 890 * 30);
}

#[test]
fn the_oldest_dreams_go_when_fewer_facts_lower_their_cap() {
    let store = store(1, Metric::L2);
    store
        .remember_many((0..1500).map(|at| seen([1.0]).score(if at < 5 { 5.0 } else { 0.02 })))
        .unwrap();
    let mut night = store.nrem().unwrap();
    let dreams: Vec<_> = (0..160).map(|_| night.dream(|_| 0.0).unwrap().unwrap()).collect();
    assert_eq!(listed(&store, Dreams::Only), dreams[10..]);
    store.nrem_with_decay(0.5).unwrap();
    assert_eq!(listed(&store, Dreams::Only), dreams[60..]);
}

#[test]
fn a_key_that_is_written_daily_does_not_fade() {
    let store = store(1, Metric::L2);
    let id = store.remember(seen([1.0]).key("charger")).unwrap();
    for _ in 0..120 {
        store.nrem().unwrap();
        assert_eq!(store.remember(seen([1.0]).key("charger")).unwrap(), id);
    }
    store.remember(seen([1.0]).key("charger").score(2.0)).unwrap();
    assert_eq!(score(&store, id), 2.0);
}

#[test]
fn a_night_samples_whole_memories_in_proportion_to_their_scores() {
    let store = store(1, Metric::L2);
    assert_eq!(store.nrem().unwrap().sample("visual", 5).unwrap(), []);
    let memories =
        [seen([1.0]).field("kind", "cup").score(3.0), seen([2.0]), Memory::new().note("")];
    let ids = store.remember_many(memories).unwrap();
    let mut night = store.nrem_with_decay(0.0).unwrap();
    let (snapshot, sample) = (store.snapshot(), night.sample("visual", 4000).unwrap());
    assert!(sample.iter().all(|(id, memory)| *memory == snapshot.memory(*id).unwrap()));
    let counts = [0, 1, 2].map(|at| sample.iter().filter(|(id, _)| *id == ids[at]).count());
    assert!((2900..3100).contains(&counts[0]) && counts[1] == 4000 - counts[0], "{counts:?}");
    assert_eq!(store.snapshot().stats(), snapshot.stats());
}

/// Another database had this fault: verygoodplugins/automem#105.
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

/// Another database had this fault: prometheus/prometheus#13573.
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
