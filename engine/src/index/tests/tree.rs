//! Narrow rows that fill few dimensions.

use fastrand::Rng;

use super::world::*;
use crate::index::{Cost, Search, Table};
use crate::{MemoryId, Metric};

/// Three columns are far larger than the rest, and one of those is far from zero.
fn telemetry(rows: usize, width: usize) -> Vectors {
    let mut rows = isotropic(1, rows, width);
    for row in &mut rows {
        row[1] *= 300.0;
        row[width / 2] = 100.0 * row[width / 2] + 1e4;
        row[width - 1] *= 500.0;
    }
    rows
}

fn is_tree(world: &World) -> bool {
    world.index.stored[0].table.tree.is_some()
}

#[test]
fn a_table_whose_columns_differ_in_scale_is_searched_exactly_from_few_rows() {
    for metric in [Metric::L2, Metric::Cosine] {
        let mut rows = telemetry(20_000, 36);
        let queries = hold_out(&mut rows, 100);
        let (world, mut cost) = (World::slept(metric, &rows), Cost::default());
        for query in &queries {
            let search = world.ask(query, 10, 1.0);
            assert_eq!(
                world.index.search(&search, &mut cost).unwrap(),
                world.matches(&search)[..10]
            );
        }
        assert!(cost.reads == 0 && cost.measured < 400 * queries.len(), "{}", cost.measured);
        let (table, mut bytes) = (&world.index.stored[0].table, Vec::new());
        table.write(&mut bytes).unwrap();
        assert!(is_tree(&world) && bytes.len() as u64 <= Table::bytes_estimate(rows.len(), 36));
    }
}

#[test]
fn rows_that_would_make_a_tree_slow_get_cells() {
    assert!(!is_tree(&World::slept(Metric::L2, &isotropic(2, 9000, 20))));
    let mut parked = telemetry(20_000, 8);
    assert!(is_tree(&World::slept(Metric::L2, &parked)));
    parked.extend(vec![parked[0].clone(); 100]);
    assert!(!is_tree(&World::slept(Metric::L2, &parked)));
}

#[test]
fn a_tree_meets_filters_limits_and_forgetting() {
    let (mut rows, mut rng) = (telemetry(9000, 12), Rng::with_seed(3));
    let queries = hold_out(&mut rows, 40);
    let mut world = World::slept(Metric::L2, &rows[..8000]);
    world.extend(&rows[8000..]);
    let asks = [(1, 0.99), (10, 0.9999), (10, 1.0), (200, 0.9999), (usize::MAX, 0.9)];
    for share in [0.6, 0.05, 0.005, 0.0] {
        let only = Only((0..10_000).map(MemoryId).filter(|_| rng.f32() < share).collect());
        world.check_recall(&queries, Some(&only), &asks);
    }
    for query in &queries {
        let all = world.matches(&world.ask(query, 1, 1.0));
        world.check(
            &Search { distance_max: all[4].distance, ..world.ask(query, 9, 0.8) },
            &all[..5],
        );
    }
    for share in [0.5, 0.99] {
        world.ids().into_iter().filter(|_| rng.f32() < share).for_each(|id| world.forget(id));
        world.check_recall(&queries, None, &asks);
    }
}

#[test]
fn a_row_is_its_own_first_hit_among_rows_that_differ_in_the_last_digits() {
    for metric in [Metric::L2, Metric::Cosine] {
        World::slept(metric, &lingering(&isotropic(4, 100, 5), 12, 1e-6)).check_own_vectors(1);
    }
}

#[test]
fn a_value_that_no_row_has_does_not_make_a_tree_slow() {
    let mut rows = telemetry(20_000, 36);
    rows.iter_mut().for_each(|row| row[5] = 0.0);
    let mut queries = hold_out(&mut rows, 50);
    queries.iter_mut().for_each(|query| query[5] = 500.0);
    let (recall, cost) = World::slept(Metric::L2, &rows).measure(&queries, false);
    assert!(recall >= 0.99 && cost.measured < 400 * queries.len(), "{recall}, {}", cost.measured);
}
