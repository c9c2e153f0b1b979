//! The asked recall is met, whatever the data, the limit and the filter.

use fastrand::Rng;

use super::world::*;
use crate::index::{Cost, Search};
use crate::{MemoryId, Metric};

const ASKS: &[(usize, f32)] =
    &[(1, 0.9), (1, 0.99), (5, 0.5), (10, 0.95), (10, 0.99), (10, 0.999), (10, 1.0), (70, 0.99)];

fn check_held_out(metric: Metric, mut rows: Vectors) {
    let queries = hold_out(&mut rows, 400);
    World::slept(metric, &rows).check_recall(&queries, None, ASKS);
}

#[test]
fn on_embeddings() {
    check_held_out(Metric::Cosine, embedded(1, 9000, 150));
}

#[test]
fn on_few_dimensions() {
    check_held_out(Metric::L2, isotropic(2, 9000, 3));
    check_held_out(Metric::L2, too_wide_for_a_tree(isotropic(2, 9000, 3)));
}

#[test]
fn on_isotropic_noise() {
    check_held_out(Metric::L2, isotropic(3, 9000, 20));
    check_held_out(Metric::Cosine, isotropic(4, 4000, 260));
}

#[test]
fn on_clusters() {
    let (centres, mut rng) = (isotropic(5, 150, 72), Rng::with_seed(5));
    let member = |_| {
        let cluster = (rng.f32().powi(2) * 150.0) as usize;
        near(&mut rng, &centres[cluster], 0.2)
    };
    check_held_out(Metric::L2, (0..9000).map(member).collect());
}

#[test]
fn on_small_integers() {
    let round = |row: Vec<f32>| row.iter().map(|value| (value / 4.0).round().max(0.0)).collect();
    check_held_out(Metric::L2, embedded(6, 9000, 70).into_iter().map(round).collect());
}

#[test]
fn on_near_copies_in_time_order_and_on_new_scenes() {
    let mut scenes = embedded(7, 450, 130);
    let new_scenes = scenes.split_off(150);
    let mut rows = lingering(&scenes, 60, 0.03);
    let frames = hold_out(&mut rows, 300);
    let world = World::slept(Metric::Cosine, &rows);
    world.check_recall(&frames, None, ASKS);
    world.check_recall(&new_scenes, None, ASKS);
}

#[test]
fn on_lone_rows_among_near_copies() {
    let mut rows = embedded(8, 2400, 80);
    let queries = hold_out(&mut rows, 400);
    rows.extend(lingering(&rows[..20], 400, 0.002));
    World::slept(Metric::L2, &rows).check_recall(&queries, None, ASKS);
}

#[test]
fn for_limits_in_the_thousands() {
    let mut rows = embedded(9, 9000, 40);
    let queries = hold_out(&mut rows, 30);
    let asks = [(100, 0.95), (250, 0.99), (3000, 0.99), (3000, 1.0), (usize::MAX, 0.9)];
    World::slept(Metric::L2, &rows).check_recall(&queries, None, &asks);
}

#[test]
fn with_filters_and_forgotten_rows() {
    let mut rows = embedded(10, 12_000, 70);
    let queries = hold_out(&mut rows, 300);
    let (mut world, mut rng) = (World::slept(Metric::L2, &rows), Rng::with_seed(10));
    let asks = [(1, 0.99), (10, 0.95), (10, 0.99), (10, 1.0), (200, 0.99)];
    for share in [0.6, 0.2, 0.02, 0.0004, 0.0] {
        // Some members are not in the index.
        let only = Only((0..13_000).map(MemoryId).filter(|_| rng.f32() < share).collect());
        world.check_recall(&queries, Some(&only), &asks);
    }
    let one_side = Only(world.ids().into_iter().filter(|id| world.rows[id][0] > 1.0).collect());
    world.check_recall(&queries, Some(&one_side), &asks);
    for share in [0.2, 0.6, 0.99] {
        world.ids().into_iter().filter(|_| rng.f32() < share).for_each(|id| world.forget(id));
        world.check_recall(&queries, None, &asks);
    }
}

#[test]
fn under_the_dot_product_with_hits_far_down_the_table() {
    let mut rows = curved(30, 40_200, 64);
    let queries = hold_out(&mut rows, 200);
    let world = World::slept(Metric::Dot, &rows);
    let only = Only(world.ids().into_iter().step_by(50).collect());
    world.check_recall(&queries, Some(&only), &[(10, 0.95), (10, 0.99)]);
    world.check_recall(&queries[..20].to_vec(), None, &[(1000, 0.99)]);
}

#[test]
fn in_a_filtered_index() {
    let (mut rng, scenes) = (Rng::with_seed(28), embedded(28, 3000, 70));
    let parked = lingering(&scenes[..2], 500, 0.0005);
    let wide = [&scenes[..], &parked, &vec![scenes[9].clone(); 200]].concat();
    let narrow = isotropic(29, 4200, 3);
    for (metric, rows) in [(Metric::L2, &wide), (Metric::Dot, &wide), (Metric::L2, &narrow)] {
        let mut rows = rows.clone();
        rng.shuffle(&mut rows);
        let queries = hold_out(&mut rows, 100);
        // A stored table, an unindexed one, and a few buffered rows.
        let mut world = World::slept(metric, &rows[..3500]);
        world.extend(&rows[3500..4090]);
        world.extend(&rows[4090..]);
        world.ids().into_iter().step_by(9).for_each(|id| world.forget(id));
        for share in [0.3, 0.06, 0.01, 0.0] {
            let members: Vec<_> = (0..4300).map(MemoryId).filter(|_| rng.f32() < share).collect();
            let mut rows = world.rows.clone();
            rows.retain(|id, _| members.binary_search(id).is_ok());
            let filtered = World { index: world.index.filtered(&members), rows, ..world };
            assert_eq!(filtered.index.len(), filtered.rows.len());
            let asks = [(1, 0.99), (10, 0.95), (10, 0.99), (10, 1.0), (200, 0.99)];
            filtered.check_recall(&queries, None, &asks);
        }
    }
}

#[test]
fn with_a_rare_filter_whose_matches_are_all_far() {
    let mut rows = too_wide_for_a_tree(embedded(11, 21_000, 16));
    let queries = hold_out(&mut rows, 20);
    rows.iter_mut().step_by(100).for_each(|row| row[0] += 100.0);
    let world = World::slept(Metric::L2, &rows);
    let far = Only(world.ids().into_iter().step_by(100).collect());
    world.check_recall(&queries, Some(&far), &[(200, 0.99), (300, 0.99)]);
}

#[test]
fn with_two_tables_and_unindexed_rows_of_a_new_room() {
    let [mut old, mut recent, mut new] =
        [(12, 5000), (15, 4000), (18, 2000)].map(|(seed, rows)| embedded(seed, rows, 140));
    let queries = [&mut old, &mut recent, &mut new].map(|rows| hold_out(rows, 150));
    let mut world = World::awake(Metric::Cosine, &[&old[..], &recent, &new].concat());
    world.check_recall(&queries[2], None, ASKS);

    let ids = world.ids();
    let parts = [&ids[..old.len()], &ids[old.len()..][..recent.len()]];
    world.index.set_tables(&parts.map(|ids| world.table(ids.to_vec(), 1)), &mut |_, _| true);
    assert_eq!(world.index.len(), ids.len());
    queries.iter().for_each(|queries| world.check_recall(queries, None, ASKS));
}

#[test]
fn a_distance_limit_gives_every_match() {
    let mut rows = embedded(13, 7000, 90);
    let queries = hold_out(&mut rows, 100);
    let mut world = World::slept(Metric::Cosine, &rows[..6000]);
    world.extend(&rows[6000..]);
    for query in &queries {
        let all = world.matches(&world.ask(query, 1, 1.0));
        for (matches, distance_max) in
            [0, 1, 7, 40].map(|n| (&all[..n], all[n].distance.next_down()))
        {
            world.check(&Search { distance_max, ..world.ask(query, 10, 0.8) }, matches);
        }
        world.check(
            &Search { distance_max: all[4].distance, ..world.ask(query, 9, 0.8) },
            &all[..5],
        );
    }
}

#[test]
fn ordinary_searches_leave_the_originals_alone() {
    let mut rows = embedded(14, 6000, 384);
    let queries = hold_out(&mut rows, 200);
    let world = World::slept(Metric::L2, &rows);
    let ((with_disk, cost), (from_ram, _)) =
        (world.measure(&queries, true), world.measure(&queries, false));
    assert!(5 * cost.reads < queries.len(), "{}", cost.reads);
    assert!(with_disk >= 0.99 && from_ram >= 0.99, "{with_disk}, {from_ram}");
}

#[test]
fn with_a_filter_whose_matches_lie_in_other_columns_than_the_rest() {
    let pad = |row: Vec<f32>, before: usize| {
        let mut wide = vec![0.0; 400];
        wide[before..][..row.len()].copy_from_slice(&row);
        wide
    };
    let mut rows: Vectors = isotropic(16, 9000, 250).into_iter().map(|row| pad(row, 0)).collect();
    let mut odd: Vectors = embedded(17, 400, 150).into_iter().map(|row| pad(row, 250)).collect();
    let (usual, queries) = (hold_out(&mut rows, 100), hold_out(&mut odd, 100));
    let world = World::slept(Metric::Cosine, &[&odd[..], &rows].concat());
    let only = Only(world.ids()[..odd.len()].to_vec());
    for queries in [usual, queries] {
        world.check_recall(&queries, Some(&only), &[(1, 0.99), (10, 0.95), (10, 0.99)]);
    }
}

/// Queries of many kinds, made from rows that are not stored.
fn odd_queries(rows: &Vectors) -> [Vectors; 7] {
    let (mut rng, width) = (Rng::with_seed(1), rows[0].len());
    let mixed = |weights: &[f32]| {
        let column = |first: usize, column: usize| {
            let parts = weights.iter().zip(rows.iter().cycle().skip(first));
            parts.map(|(weight, row)| weight * row[column]).sum()
        };
        (0..rows.len()).map(|first| (0..width).map(|at| column(first, at)).collect()).collect()
    };
    let only = |keeps: &dyn Fn(usize) -> bool| {
        let blank = |(column, &value): (usize, &f32)| if keeps(column) { value } else { 0.0 };
        rows.iter().map(|row| row.iter().enumerate().map(blank).collect()).collect()
    };
    [
        mixed(&[0.5; 2]),
        mixed(&[0.2; 5]),
        mixed(&[3.0, -1.0]),
        only(&|column| column < width / 3),
        only(&|column| column % 16 == 0),
        rows.iter().map(|row| near(&mut rng, row, 3.0)).collect(),
        isotropic(2, rows.len(), width),
    ]
}

#[test]
fn for_queries_unlike_the_rows_under_every_metric() {
    // An encoder's features are often not centred.
    let shift = |row: Vec<f32>| row.iter().map(|value| value + 2.0).collect();
    let mut rows: Vectors = embedded(19, 8000, 96).into_iter().map(shift).collect();
    let unseen = hold_out(&mut rows, 150);
    for metric in [Metric::Cosine, Metric::L2, Metric::Dot] {
        let mut world = World::slept(metric, &rows[..6500]);
        world.extend(&rows[6500..]);
        world.check_recall(&unseen, None, ASKS);
        for queries in odd_queries(&unseen) {
            world.check_recall(&queries, None, &[(10, 0.95), (10, 0.99)]);
        }
    }
}

#[test]
fn on_rows_of_many_dimensions_which_get_links() {
    let mut rows = sentences(26, 16_200);
    let unseen = hold_out(&mut rows, 200);
    let (mut world, mut rng) = (World::slept(Metric::Cosine, &rows), Rng::with_seed(26));
    let linked = world.measure(&unseen, true).1;
    let all = Only(world.ids());
    let mut plain = Cost::default();
    for query in &unseen {
        let search = Search { subset: Some(&all), ..world.ask(query, 10, 0.99) };
        world.index.search(&search, &mut plain).unwrap();
    }
    assert!(6 * linked.scanned < 5 * plain.scanned, "{} and {}", linked.scanned, plain.scanned);

    world.check_recall(&unseen, None, ASKS);
    for queries in odd_queries(&unseen[..100].to_vec()) {
        world.check_recall(&queries, None, &[(10, 0.95), (10, 0.99)]);
    }
    world.ids().into_iter().filter(|_| rng.f32() < 0.25).for_each(|id| world.forget(id));
    world.extend(&sentences(27, 2000));
    world.check_recall(&unseen, None, ASKS);
}

#[test]
fn for_queries_at_a_small_and_unusual_part() {
    let (mut rng, mut rows) = (Rng::with_seed(20), embedded(20, 9000, 128));
    // Noise needs more of a search than the other rows do, and a curve less.
    let people = isotropic(21, 150, 128);
    let mut view = || people.iter().map(|row| near(&mut rng, row, 0.5)).collect::<Vectors>();
    let mut curve = lingering(&rows[..1], 900, 0.2);
    let on_curve = hold_out(&mut curve, 150);
    rows.extend([view(), curve].concat());
    let world = World::slept(Metric::Cosine, &rows);
    world.check_recall(&view(), None, &[(1, 0.99), (10, 0.99)]);
    world.check_recall(&on_curve, None, &[(1, 0.99), (10, 0.99)]);
}

#[test]
fn a_parked_robot_needs_no_disk_and_reads_little() {
    let (mut rng, others) = (Rng::with_seed(22), embedded(22, 3000, 384));
    for noise in [0.3, 0.003] {
        let mut frames =
            |count| (0..count).map(|_| near(&mut rng, &others[7], noise)).collect::<Vectors>();
        let (mut rows, queries) = ([others.clone(), frames(1000)].concat(), frames(100));
        // As with two cameras, the near-copies are not together in time.
        Rng::with_seed(23).shuffle(&mut rows[1000..]);
        let mut written_singly = World::awake(Metric::Cosine, &rows[..1]);
        rows[1..].chunks(1).for_each(|row| written_singly.extend(row));
        for world in [World::slept(Metric::Cosine, &rows), written_singly] {
            let (recall, _) = world.measure(&queries, false);
            let (_, cost) = world.measure(&queries, true);
            assert!(
                recall >= 0.985 && cost.reads < 3 * queries.len(),
                "{noise}: {recall}, {}",
                cost.reads
            );
        }
    }
}

#[test]
fn groups_that_are_far_apart_cost_no_more_than_one() {
    let mut rows = too_wide_for_a_tree(lingering(&isotropic(24, 3, 3), 3000, 1.0));
    let one = World::slept(Metric::L2, &rows).measure(&hold_out(&mut rows.clone(), 100), true).1;
    for (number, row) in rows.iter_mut().enumerate() {
        row[number / 3000] += 4e6;
    }
    let queries = hold_out(&mut rows, 100);
    let (recall, far) = World::slept(Metric::L2, &rows).measure(&queries, true);
    assert!(recall >= 0.985 && far.measured < 2 * one.measured && far.reads < 100, "{recall}");
}

#[test]
fn a_usual_query_scans_a_small_part_of_the_rows() {
    let mut rows = lingering(&embedded(25, 400, 128), 30, 0.5);
    let queries = hold_out(&mut rows, 100);
    let (recall, cost) = World::slept(Metric::Cosine, &rows).measure(&queries, true);
    assert!(recall >= 0.985 && cost.scanned < queries.len() * rows.len() / 8, "{}", cost.scanned);
}

#[test]
fn queries_pass_by_a_parked_robots_frames_although_a_few_of_those_stray() {
    // The larger heap is nested as k-means found it, and the smaller one as its group is split.
    for frames in [300, 2000] {
        let (mut rows, mut rng) = (embedded(30, 6000, 96), Rng::with_seed(30));
        let queries = hold_out(&mut rows, 100);
        let view = rows[0].clone();
        rows.extend((0..frames).map(|_| near(&mut rng, &view, 0.01)));
        // The robot rolls to a stop.
        let rolling =
            |other: &Vec<f32>| view.iter().zip(other).map(|(a, b)| 0.6 * a + 0.4 * b).collect();
        rows.extend(rows[1..6].iter().map(rolling).collect::<Vectors>());
        let world = World::slept(Metric::L2, &rows);
        let table = &world.index.stored[0].table;
        let outer_cells = table.regions[0].cells.len() * queries.len();
        let (recall, cost) = world.measure(&queries, true);
        let nested_cells: usize = table.regions[1..].iter().map(|region| region.cells.len()).sum();
        assert!(nested_cells > 0 && recall >= 0.99, "{nested_cells}, {recall}");
        assert!(cost.cells - outer_cells < nested_cells * queries.len() / 10, "{}", cost.cells);
    }
}

#[test]
fn under_the_dot_product_when_a_few_long_rows_are_the_hits_of_a_parked_robot() {
    let mut rng = Rng::with_seed(31);
    let stretch = |row: Vec<f32>| {
        let length = (0.3 * gaussian(&mut rng, 1)[0]).exp();
        row.iter().map(|value| length * (value + 2.0)).collect()
    };
    let mut rows: Vectors = embedded(31, 9000, 96).into_iter().map(stretch).collect();
    let views = hold_out(&mut rows, 30);
    let asks = [(1, 0.99), (10, 0.95), (10, 0.99)];
    World::slept(Metric::Dot, &rows).check_recall(&lingering(&views, 10, 0.01), None, &asks);
}

#[test]
fn for_words_against_pictures_which_lie_in_another_direction() {
    let in_cone = |axis: usize, mut rows: Vectors| {
        let length = crate::index::metric::length(&rows[0]) as f32;
        rows.iter_mut().for_each(|row| row[axis] += 2.5 * length);
        rows
    };
    let (pictures, words) =
        (in_cone(0, embedded(32, 5000, 200)), in_cone(1, embedded(33, 150, 200)));
    let mut world = World::slept(Metric::Cosine, &pictures[..4500]);
    world.extend(&pictures[4500..]);
    world.check_recall(&words, None, ASKS);
    world.check_bounds(&words[..10]);
}

#[test]
fn for_one_hit_whose_rivals_are_all_about_as_near() {
    let (middles, axes, mut rng) =
        (isotropic(34, 3, 64), isotropic(35, 12, 64), Rng::with_seed(34));
    let member = |number: usize| {
        let mut row = middles[number % 3].clone();
        for (axis, weight) in axes.iter().zip(gaussian(&mut rng, 12)) {
            row.iter_mut().zip(axis).for_each(|(value, axis)| *value += 0.29 * weight * axis);
        }
        row
    };
    let mut rows: Vectors = (0..22_000).map(member).collect();
    let queries = hold_out(&mut rows, 2000);
    let world = World::slept(Metric::Cosine, &rows);
    let only = Only(world.ids().into_iter().step_by(13).collect());
    world.check_recall(&queries, Some(&only), &[(1, 0.95), (1, 0.99)]);
}
