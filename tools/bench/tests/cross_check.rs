//! Dormouse against an HNSW that others wrote. It lives here to keep `hnsw_rs` out of the engine.

use dormouse::{Memory, Metric, Query, Store, VISUAL};
use hnsw_rs::prelude::{DistL2, Hnsw};

#[test]
fn another_hnsw_finds_the_same_neighbours_at_the_same_distances() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let mut vector =
        || (0..64u8).map(|column| rng.f32() / f32::from(4 + column)).collect::<Vec<_>>();
    let rows: Vec<_> = (0..3200).map(|_| vector()).collect();
    let store = Store::builder().modality(VISUAL, 64, Metric::L2).open(folder.path()).unwrap();
    let ids =
        store.remember_many(rows.iter().map(|row| Memory::new().vector(VISUAL, row))).unwrap();
    store.nrem().unwrap();
    let other = Hnsw::new(16, rows.len(), 16, 64, DistL2);
    rows.iter().zip(ids).for_each(|(row, id)| other.insert((row, id.0 as usize)));

    let mut shared = 0;
    for query in (0..100).map(|_| vector()) {
        let ours = store.recall(Query::new(VISUAL, &query)).unwrap();
        for theirs in other.search(&query, 10, 200) {
            if let Some(hit) = ours.iter().find(|hit| hit.id.0 == theirs.d_id as u64) {
                assert!(
                    (hit.distance / theirs.distance - 1.0).abs() <= 0.01,
                    "{hit:?}, {theirs:?}"
                );
                shared += 1;
            }
        }
    }
    // It seeds itself from the system and leaves some rows unreachable, hence the margin.
    assert!(shared > 900, "{shared} of 1000");
}
