//! Building, writing and reading tables.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

use super::world::*;
use crate::index::{Cost, Index, Search, Table};
use crate::{Error, Metric};

fn bytes_of(table: &Table) -> Vec<u8> {
    let mut bytes = Vec::new();
    table.write(&mut bytes).unwrap();
    bytes
}

fn read(width: usize, bytes: &[u8]) -> std::io::Result<Table> {
    Table::read(Metric::L2, width, &mut &*bytes, bytes.len() as u64)
}

#[test]
fn a_table_is_the_same_on_any_threads_and_after_reading() {
    for (width, rows) in
        [2, 130].into_iter().flat_map(|width| [0, 1, 100, 4000].map(|rows| (width, rows)))
    {
        let world = World::awake(Metric::L2, &embedded(1, rows.max(1), width));
        let build = |threads| bytes_of(&world.table(world.ids()[..rows].to_vec(), threads));
        let bytes = build(1);
        assert!(bytes == build(3));
        assert!(bytes == bytes_of(&read(width, &bytes).unwrap()));
        assert!(bytes.len() as u64 <= Table::bytes_estimate(rows, width));
    }
}

#[test]
fn links_are_the_same_on_any_threads_and_are_checked_when_read() {
    let world = World::awake(Metric::L2, &sentences(4, 16_000));
    let tables = [1, 2].map(|threads| world.table(world.ids(), threads));
    let mut bytes = bytes_of(&tables[0]);
    assert!(tables[0].links.is_some() && bytes == bytes_of(&tables[1]));
    assert!(bytes == bytes_of(&read(64, &bytes).unwrap()));
    assert!(bytes.len() as u64 <= Table::bytes_estimate(16_000, 64));
    *bytes.last_mut().unwrap() = u8::MAX;
    assert_eq!(read(64, &bytes).err().unwrap().to_string(), "bad links in an index");
}

#[test]
fn a_build_reports_its_progress_and_can_be_stopped() {
    let world = World::awake(Metric::L2, &embedded(2, 3500, 40));
    let heard = Mutex::new(Vec::new());
    let build = |threads, stop_at: f32| {
        Table::build(
            crate::index::CodeFormat::new(Metric::L2, 40).into(),
            world.ids(),
            &world,
            None,
            threads,
            &|done| {
                heard.lock().push(done);
                if done >= stop_at { Err(Error::Interrupted) } else { Ok(()) }
            },
        )
    };
    assert!(build(1, 2.0).is_ok());
    assert!(heard.lock().is_sorted() && heard.lock().last() == Some(&1.0));
    for stop_at in [0.0, 0.05, 0.5, 0.95] {
        assert!(matches!(build(2, stop_at), Err(Error::Interrupted)));
    }
}

#[test]
fn any_bytes_are_refused_or_safe_to_search() {
    damage_at_random(embedded(3, 3200, 2));
    damage_at_random(too_wide_for_a_tree(embedded(3, 3200, 6)));
}

fn damage_at_random(mut rows: Vectors) {
    let width = rows[0].len();
    rows.extend_from_within(..50);
    rows.extend(lingering(&rows[..1], 200, 1e-4));
    let world = World::awake(Metric::L2, &rows);
    let (good, mut rng) = (bytes_of(&world.table(world.ids(), 1)), Rng::with_seed(3));
    for len in [0, 7, 8, 200, good.len() - 1] {
        assert_eq!(read(width, &good[..len]).err().unwrap().kind(), ErrorKind::InvalidData);
    }
    assert_eq!(read(width, &good[4..]).err().unwrap().kind(), ErrorKind::Unsupported);
    let mut searched = 0;
    for _ in 0..1500 {
        let mut bytes = good.clone();
        let words = bytes.as_chunks_mut::<4>().0;
        let (from_end, within) = (rng.bool(), [64, 2000, words.len()][rng.usize(..4).min(2)]);
        let start = rng.usize(..within);
        let start = if from_end { words.len() - 1 - start } else { start };
        let floats = [f32::NAN, f32::INFINITY, f32::MAX, -1.0, 1e-40].map(f32::to_bits);
        let word = [0, 1, 3000, u32::MAX, rng.u32(..), floats[rng.usize(..5)]][rng.usize(..6)];
        let count = 1 << rng.usize(..14);
        words[start..].iter_mut().take(count).for_each(|bytes| *bytes = word.to_le_bytes());
        let table = match read(width, &bytes) {
            Ok(table) => Arc::new(table),
            Err(error) => {
                assert!(matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::Unsupported));
                continue;
            }
        };
        let mut index = Index::new(Metric::L2, width);
        index.set_tables(&[table], &mut |_, id| id.0 % 9 > 0);
        (5000..).zip(&rows[..70]).for_each(|(id, row)| index.insert(crate::MemoryId(id), row));
        for (limit, recall) in [(1, 0.5), (10, 0.9), (20, 1.0)] {
            let search = Search { originals: None, ..world.ask(&rows[limit], limit, recall) };
            let hits = index.search(&search, &mut Cost::default()).unwrap();
            assert!(
                hits.len() <= limit
                    && hits.iter().map(|hit| hit.id).collect::<BTreeSet<_>>().len() == hits.len()
            );
            assert!(hits.iter().all(|hit| hit.distance >= 0.0));
            index.distance_computer(&rows[limit], 0.01).sweep(1.0, &mut Cost::default());
        }
        searched += 1;
    }
    assert!(searched > 300, "{searched}");
}
