//! Copies, churn, and vectors at the edges of what is allowed.

use fastrand::Rng;

use super::world::*;
use crate::index::{Cost, Search, distance};
use crate::{MemoryId, Metric};

#[test]
fn every_live_memory_is_the_first_hit_for_its_own_vector() {
    let mut fresh = lingering(&embedded(1, 4000, 70), 5, 0.001).into_iter();
    let first: Vectors = fresh.by_ref().take(4000).collect();
    let (mut world, mut rng) = (World::slept(Metric::Cosine, &first), Rng::with_seed(1));
    for _ in 0..2 {
        let mut ids = world.ids();
        rng.shuffle(&mut ids);
        ids.drain(..2000).for_each(|id| world.forget(id));
        ids[..667].iter().for_each(|&id| world.put(id, &fresh.next().unwrap()));
        world.extend(&fresh.by_ref().take(2000).collect::<Vectors>());
        world.check_own_vectors(1);
        world.sleep();
        world.check_own_vectors(1);
        world.check_own_vectors(3);
    }
}

#[test]
fn thousands_of_copies_harm_nothing() {
    for jitter in [0.0, 1e-5] {
        let (mut rows, mut rng) = (embedded(2, 8000, 70), Rng::with_seed(2));
        let (queries, five) = (hold_out(&mut rows, 200), hold_out(&mut rows, 5));
        rows.extend((0..5000).map(|index| near(&mut rng, &five[index % 5], jitter)));
        let mut world = World::slept(Metric::L2, &rows);
        world.check_recall(&queries, None, &[(10, 0.99)]);
        world.check_recall(&five, None, &[(10, 0.99), (10, 1.0), (1000, 0.99), (1200, 0.99)]);
        world.ids()[rows.len() - 5000..][..4985].iter().for_each(|&id| world.forget(id));
        world.check_recall(&five, None, &[(3, 0.99)]);
    }
}

/// Checks searches and bounds with all rows unindexed, and with most in a stored table.
fn check_everywhere(metric: Metric, mut rows: Vectors) {
    let mut queries = hold_out(&mut rows, 12);
    queries.extend([rows[7].clone(), vec![1e15; rows[0].len()], vec![-1e-30; rows[0].len()]]);
    let mut both = World::slept(metric, &rows[..rows.len() - 150]);
    both.extend(&rows[rows.len() - 150..]);
    for world in [World::awake(metric, &rows), both] {
        world.check_recall(&queries, None, &[(1, 1.0), (10, 0.9), (10, 0.9999), (10, 1.0)]);
        world.check_bounds(&queries);
    }
}

#[test]
fn any_width_works() {
    for width in [1, 2, 15, 36, 37, 64, 65, 128, 129, 257, 513, 1100] {
        check_everywhere(Metric::L2, isotropic(3, 300, width));
        check_everywhere(Metric::Cosine, isotropic(4, 300, width));
        check_everywhere(Metric::Dot, isotropic(5, 300, width));
    }
}

#[test]
fn the_greatest_width_works() {
    let mut world = World::slept(Metric::Cosine, &isotropic(5, 20, 16_384));
    world.extend(&isotropic(6, 70, 16_384));
    world.check_recall(&isotropic(7, 3, 16_384), None, &[(5, 0.99), (5, 1.0)]);
}

#[test]
fn any_scale_works() {
    let changes: [fn(usize, usize, f32) -> f32; 8] = [
        |_, _, value| value * 1e-30,
        |_, _, value| value * 1e-42,
        |_, _, value| value * 1e13,
        |_, column, value| value + 1e5 * (column % 7) as f32,
        |_, column, value| value * 10f32.powi(column as i32 % 12 - 6),
        |row, _, value| value * 10f32.powi(row as i32 % 43 - 30),
        |row, _, value| if row % 640 == 0 { value * 1e13 } else { value },
        |row, column, _| (row / [1, 60][column / 60 % 2] % 60 + 1) as f32,
    ];
    let cases = changes.into_iter().enumerate().flat_map(|case| [(case, 130), (case, 3)]);
    for ((index, change), width) in cases {
        println!("change {index} at width {width}");
        // Products of numbers below the normal range are slow on some processors.
        let mut rows = embedded(8, if index == 1 { 300 } else { 3300 }, width);
        for (row, values) in rows.iter_mut().enumerate() {
            values.iter_mut().enumerate().for_each(|(column, x)| *x = change(row, column, *x));
        }
        check_everywhere(Metric::L2, rows.clone());
        check_everywhere(Metric::Dot, rows.clone());
        check_everywhere(Metric::Cosine, rows);
    }
}

#[test]
fn one_vector_over_and_over_works() {
    check_everywhere(Metric::L2, vec![vec![0.0; 130]; 400]);
    check_everywhere(Metric::Dot, vec![vec![0.0; 130]; 400]);
    for width in [3, 40] {
        check_everywhere(
            Metric::Cosine,
            (1..3400).map(|length| vec![length as f32; width]).collect(),
        );
    }
}

#[test]
fn random_changes_agree_with_a_plain_list_and_spare_clones() {
    change_at_random(5);
    change_at_random(40);
}

fn change_at_random(width: usize) {
    let mut rng = Rng::with_seed(9);
    let mut world = World::awake(Metric::L2, &isotropic(9, 1, width));
    let mut before = World::awake(Metric::L2, &isotropic(9, 1, width));
    for step in 0..20_000 {
        let ids = if step < 10_000 { 600 } else { 5 };
        match rng.u32(..3000) {
            0 => world.sleep(),
            1..1000 => world.forget(MemoryId(rng.u64(..600))),
            _ => world.put(MemoryId(rng.u64(..ids)), &gaussian(&mut rng, width)),
        }
        if step % 100 == 0 {
            for world in [&world, &before] {
                assert_eq!(world.index.len(), world.rows.len());
                world.check_recall(
                    &vec![gaussian(&mut rng, width)],
                    None,
                    &[(1000, 0.9), (3, 1.0)],
                );
            }
            (before.index, before.rows) = (world.index.clone(), world.rows.clone());
        }
    }
}

#[test]
fn thousands_of_rows_that_tie_cost_few_reads() {
    let mut rng = Rng::with_seed(10);
    let mut sparse = |_| {
        let mut row = vec![0.0; 200];
        (0..4).for_each(|_| row[rng.usize(1..200)] = 1.0 + rng.f32());
        row
    };
    let mut rows: Vectors = (0..5000).map(&mut sparse).collect();
    rows[..3].iter_mut().for_each(|row| row[0] = 1.0);
    let query: Vec<f32> = (0..200).map(|column| f32::from(column == 0)).collect();
    for (metric, tie) in [(Metric::Cosine, 1.0), (Metric::Dot, 0.0)] {
        let (world, mut cost) = (World::slept(metric, &rows), Cost::default());
        for distance_max in [f32::INFINITY, tie] {
            let search = Search { distance_max, ..world.ask(&query, 10, 0.99) };
            let hits = world.index.search(&search, &mut cost).unwrap();
            assert!(hits.len() == 10 && hits[..3].iter().all(|hit| hit.id.0 <= 3), "{hits:?}");
        }
        assert!(cost.reads < 150, "{}", cost.reads);
    }
}

#[test]
fn a_distance_limit_keeps_copies_at_exactly_that_distance() {
    let mut rng = Rng::with_seed(11);
    for round in 0..600 {
        let [row, query] = [(); 2].map(|()| gaussian(&mut rng, [2, 40][round % 2]));
        let world = World::awake(Metric::Cosine, &vec![row.clone(); 20]);
        let distance_max = distance(Metric::Cosine, &query, &row);
        assert_eq!(world.search(&Search { distance_max, ..world.ask(&query, 5, 1.0) }).len(), 5);
    }
}
