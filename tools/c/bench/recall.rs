//! Times a plain recall from Rust, as `recall.cpp` does from C++. `run.sh` compares them.

use std::time::Instant;

use dormouse::{Listing, Query, Store};

const QUERIES: usize = 500;
const PASSES: usize = 20;

fn main() -> dormouse::Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, path, modality] = &arguments[..] else { panic!("usage: recall STORE MODALITY") };
    let store = Store::builder().read_only(true).open(path)?;
    let snapshot = store.snapshot();
    let mut queries = Vec::new();
    for id in snapshot.ids(&Listing::default().limit(QUERIES))? {
        queries.extend(snapshot.vector(id, modality)?);
    }

    let (mut best, mut id_sum) = (f64::INFINITY, 0);
    for _ in 0..PASSES {
        let start = Instant::now();
        for query in &queries {
            let hits = store.recall(Query::new(modality, query))?;
            id_sum += hits.iter().map(|hit| hit.id.0).sum::<u64>();
        }
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{:.0} {id_sum}", best * 1e9 / queries.len() as f64);
    Ok(())
}
