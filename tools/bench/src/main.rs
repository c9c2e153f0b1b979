//! The jobs that `tools/bench/run` times in Rust. Each prints its figures as one line of JSON.

mod data;
mod features;
mod life;
mod search;
mod ticks;
mod writes;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use data::Matrix;

#[derive(Parser)]
enum Job {
    /// Builds a store's index.
    Index {
        store: PathBuf,
        #[arg(long, default_value_t = 1)]
        threads: usize,
    },
    /// Times one feature of the table of every feature.
    Feature { name: String, store: PathBuf, rows: PathBuf, output: PathBuf },
    /// For each recall on standard input, answers all queries.
    Search { store: PathBuf, queries: PathBuf },
    /// As `search`, with all queries in one call.
    SearchMany { store: PathBuf, queries: PathBuf },
    /// Builds an `hnsw_rs` index.
    HnswRsBuild { base: PathBuf, folder: PathBuf },
    /// For each search breadth on standard input, answers all queries.
    HnswRsSearch { folder: PathBuf, queries: PathBuf },
    /// Times single durable writes and a bulk load, beside a bare file and sled.
    Writes { base: PathBuf, folder: PathBuf },
    /// For each path on standard input, times a bulk load into a new store there.
    Loads { base: PathBuf },
    /// Commits one memory and one reinforcement at a time, and after each day sleeps, unless it is to crash.
    Days {
        base: PathBuf,
        store: PathBuf,
        commits: usize,
        days: usize,
        #[arg(long)]
        crash: bool,
    },
    /// Times opening for writing, up to the first answer.
    Open {
        store: PathBuf,
        queries: PathBuf,
        #[arg(long)]
        crash: bool,
    },
    /// Records and recalls at 10 Hz, through nights and five-second stalls.
    Ticks { store: PathBuf, queries: PathBuf, ticks: usize },
}

fn main() -> Result<()> {
    let figures = match Job::parse() {
        Job::Index { store, threads } => search::index(&store, threads),
        Job::Feature { name, store, rows, output } => {
            features::time(&name, &store, &Matrix::read(&rows)?, &output)
        }
        Job::Search { store, queries } => search::serve_ours(&store, &Matrix::read(&queries)?),
        Job::SearchMany { store, queries } => {
            search::serve_batches(&store, &Matrix::read(&queries)?)
        }
        Job::HnswRsBuild { base, folder } => search::build_hnsw_rs(&Matrix::read(&base)?, &folder),
        Job::HnswRsSearch { folder, queries } => {
            search::serve_hnsw_rs(&folder, &Matrix::read(&queries)?)
        }
        Job::Writes { base, folder } => writes::compare(&Matrix::read(&base)?, &folder),
        Job::Loads { base } => writes::serve_loads(&Matrix::read(&base)?),
        Job::Days { base, store, commits, days, crash } => {
            life::days(&Matrix::read(&base)?, &store, commits, days, crash)
        }
        Job::Open { store, queries, crash } => life::open(&store, &Matrix::read(&queries)?, crash),
        Job::Ticks { store, queries, ticks } => ticks::run(&store, &Matrix::read(&queries)?, ticks),
    };
    println!("{}", figures?);
    Ok(())
}
