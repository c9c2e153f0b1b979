//! The Rust column of the table of every feature, which `engine/features/catalog.py` lists.

use std::hint::black_box;
use std::path::Path;

use anyhow::{Result, bail};
use dormouse::{
    Batch, Change, Filter, Listing, Memory, Place, Query, Replay, Sampling, Step, Store, Transform,
    VISUAL,
};
use dormouse_ask::Visits;
use serde_json::Value;

use crate::data::{Matrix, timed};

const TAGS: usize = 20;
const DREAMS: usize = 100;
const STATE_BYTES_PER_ROW: usize = 80;
const CONDITION: &str = "room = 'room3' and confidence > 0.5";
const NEAR_METRES: f64 = 10.0;
const BATCHES: u64 = 1000;
const BATCH_STEPS: usize = 256;

/// The seconds that a feature takes. It writes or searches for `rows`, and may fill `output`.
pub fn time(feature: &str, path: &Path, rows: &Matrix, output: &Path) -> Result<Value> {
    let builder = Store::builder().background(false);
    let (store, opening) = timed(|| builder.open(path))?;
    let snapshot = || store.snapshot();
    let (all, tagged) = (Filter::new(), Filter::new().tag("t0"));
    let meeting = Filter::new().condition(CONDITION.parse()?);
    let within = |metres| Filter::new().near(Place::new(0.0, 0.0), metres);
    let recall = |filter: Filter, count| {
        seconds(|| {
            for row in rows.rows().take(count) {
                store.recall(Query::new(VISUAL, row).filter(filter.clone()))?;
            }
            Ok(())
        })
    };
    let write_in_turn = |writers: &[&Store]| {
        seconds(|| {
            for (memory, writer) in rows.memories().zip(writers.iter().cycle()) {
                writer.remember(memory)?;
            }
            Ok(())
        })
    };
    let mut transaction = store.transaction();

    let taken = match feature {
        "start" => opening + recall(all, 1)?,
        "recall" => recall(all, usize::MAX)?,
        "tag" => recall(tagged, usize::MAX)?,
        "where" => recall(meeting, usize::MAX)?,
        "near" => recall(within(NEAR_METRES), usize::MAX)?,
        "visits" => seconds(|| {
            for row in rows.rows() {
                Visits::new(&snapshot(), VISUAL, &all).recall(&Query::new(VISUAL, row), 10)?;
            }
            Ok(())
        })?,
        "list" => seconds(|| {
            black_box(snapshot().list(&all)?.collect::<Vec<_>>());
            Ok(())
        })?,
        "newest" => {
            let listing = Listing::from(meeting).order("time").descending().limit(10);
            seconds(|| snapshot().ids(&listing))?
        }
        "nearest" => {
            let listing = Listing::from(within(f64::INFINITY)).order("distance").limit(10);
            seconds(|| snapshot().ids(&listing))?
        }
        "count" => seconds(|| snapshot().count(&meeting))?,
        "count-by" => seconds(|| snapshot().count_by(&all, "room"))?,
        "load" => {
            let tag = |row| Memory::new().tag(format!("t{}", row % TAGS));
            let tags: Vec<_> = (0..rows.rows().len()).map(tag).collect();
            seconds(|| store.remember_rows(rows.as_rows().details(&tags)))?
                + seconds(|| store.reindex())?
        }
        "write" => write_in_turn(&[&store])?,
        "writers" => write_in_turn(&[&store, &builder.open(path)?])?,
        "checkpoint" => {
            let state = vec![1; STATE_BYTES_PER_ROW * snapshot().stats().memories];
            transaction.put_state("brain", state);
            seconds(|| transaction.commit())?
        }
        "update" => seconds(|| store.update(meeting, Memory::new().field("label", "checked")))?,
        "move" => {
            let shift = Change::new().transform(Transform::planar(1.0, 2.0, 0.0)?);
            seconds(|| store.update(all.frame("map"), shift))?
        }
        "forget" => seconds(|| {
            for memory in snapshot().list(&tagged)? {
                transaction.forget(memory.id);
            }
            transaction.commit()
        })?,
        "push-steps" => seconds(|| {
            for row in rows.rows() {
                transaction.push_step(Step::new(row.to_vec(), 0, 1.0));
            }
            transaction.commit()
        })?,
        "draw-steps" => {
            let (mut replay, mut batch) = (Replay::new(), Batch::default());
            let (snapshot, sampling) = (snapshot(), Sampling::new(BATCH_STEPS, 1));
            let draw = |seed| replay.batch(&snapshot, &sampling, seed, &mut batch);
            seconds(|| (0..BATCHES).try_for_each(draw))?
        }
        "forecast" => seconds(|| snapshot().forecast(None))?,
        "nrem" | "merge" => seconds(|| store.nrem())?,
        "rem" => {
            let mut night = store.nrem()?;
            seconds(|| (0..DREAMS).try_for_each(|_| night.dream(|_| 0.0).map(drop)))?
        }
        "known" => seconds(|| {
            for memory in rows.memories() {
                transaction.remember_unless_known(memory);
            }
            transaction.commit()
        })?,
        "evict" => seconds(|| store.remember_rows(rows.as_rows()))?,
        "verify" => seconds(|| builder.verify(path))?,
        "backup" => seconds(|| store.backup(output.join("backup.mem")))?,
        _ => bail!("there is no feature {feature}"),
    };
    Ok(taken.into())
}

fn seconds<T>(job: impl FnOnce() -> dormouse::Result<T>) -> Result<f64> {
    Ok(timed(job)?.1)
}
