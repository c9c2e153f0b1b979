//! Building and searching: Dormouse and `hnsw_rs`, through one loop.

use std::path::Path;

use anyhow::Result;
use dormouse::{Hit, Query, Store, VISUAL};
use hnsw_rs::prelude::{AnnT, DistL2, Hnsw, HnswIo};
use serde_json::{Value, json};

use crate::data::{Matrix, peak_ram_bytes, timed};

const K: usize = 10;

/// From opening the store to a durable index on disk.
pub fn index(path: &Path, threads: usize) -> Result<Value> {
    let builder = Store::builder().create(false).indexes(false).threads(threads);
    let ((), seconds) = timed(|| builder.open(path)?.compact())?;
    Ok(json!({"seconds": seconds, "ram_bytes": peak_ram_bytes()?}))
}

pub fn serve_ours(path: &Path, queries: &Matrix) -> Result<Value> {
    let store = Store::builder().read_only(true).open(path)?;
    serve(queries, |query, recall| {
        let hits = store.recall(Query::new(VISUAL, query).limit(K).recall(recall))?;
        Ok(row_numbers(hits))
    })
}

pub fn serve_batches(path: &Path, queries: &Matrix) -> Result<Value> {
    let store = Store::builder().read_only(true).open(path)?;
    serve_all(|recall| {
        let query = |row| Query::new(VISUAL, row).limit(K).recall(recall);
        let answers =
            store.snapshot().recall_many(&queries.rows().map(query).collect::<Vec<_>>(), 1)?;
        Ok(answers.into_iter().map(row_numbers).collect())
    })
}

fn row_numbers(hits: Vec<Hit>) -> Vec<usize> {
    hits.into_iter().map(|hit| hit.id.0 as usize - 1).collect()
}

pub fn build_hnsw_rs(base: &Matrix, folder: &Path) -> Result<Value> {
    let index = Hnsw::new(16, base.rows().len(), 16, 200, DistL2);
    base.rows().enumerate().for_each(|(number, row)| index.insert((row, number)));
    index.file_dump(folder, "index")?;
    Ok(Value::Null)
}

pub fn serve_hnsw_rs(folder: &Path, queries: &Matrix) -> Result<Value> {
    let mut files = HnswIo::new(folder, "index");
    let index: Hnsw<f32, DistL2> = files.load_hnsw()?;
    serve(queries, |query, breadth| {
        Ok(index.search(query, K, breadth as usize).iter().map(|found| found.d_id).collect())
    })
}

/// Makes one call for each query, as a robot would.
fn serve(queries: &Matrix, search: impl Fn(&[f32], f32) -> Result<Vec<usize>>) -> Result<Value> {
    serve_all(|effort| queries.rows().map(|query| search(query, effort)).collect())
}

fn serve_all(search: impl Fn(f32) -> Result<Vec<Vec<usize>>>) -> Result<Value> {
    for line in std::io::stdin().lines() {
        let effort = line?.parse()?;
        let (rows, seconds) = timed(|| search(effort))?;
        println!("{}", json!({"seconds": seconds, "rows": rows}));
    }
    Ok(Value::Null)
}
