//! Durable writes, beside the limit that a bare file sets.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use dormouse::{Memory, VISUAL};
use serde_json::{Value, json};

use crate::data::{Matrix, quantile, timed};

const SINGLE_WRITES: usize = 3000;
/// The writers take turns, so that a change in the disk's speed falls on all of them.
const WRITES_PER_TURN: usize = 100;
const BULK_ROUNDS: usize = 3;

pub fn compare(base: &Matrix, folder: &Path) -> Result<Value> {
    Ok(json!({"single": time_single_writes(base, folder)?, "bulk": time_bulk_loads(base, folder)?}))
}

/// For each path on standard input, prints the seconds of a bulk load into a new store there.
pub fn serve_loads(base: &Matrix) -> Result<Value> {
    let builder = base.builder().background(false);
    for path in std::io::stdin().lines() {
        let store = builder.open(path?)?;
        let (_, seconds) = timed(|| store.remember_rows(base.as_rows()))?;
        drop(store);
        println!("{}", json!(seconds));
    }
    Ok(Value::Null)
}

/// Mean seconds for each write, so that the upkeep which some commits do is counted.
fn time_single_writes(base: &Matrix, folder: &Path) -> Result<Value> {
    let store = base.builder().open(folder.join("single.mem"))?;
    let mut file = File::create(folder.join("single.bare"))?;
    let tree = sled::open(folder.join("single.sled"))?;
    let rows: Vec<_> = base.rows().take(SINGLE_WRITES).collect();
    let [mut ours, mut bare, mut sled] = [0.0; 3];
    for turn in rows.chunks(WRITES_PER_TURN) {
        let time = |write: &mut dyn FnMut(&[f32]) -> Result<()>| {
            timed(|| turn.iter().try_for_each(|row| write(row)))
                .map(|((), seconds)| seconds / rows.len() as f64)
        };
        ours +=
            time(&mut |row| Ok(store.remember(Memory::new().vector(VISUAL, row)).map(drop)?))?;
        bare += time(&mut |row| {
            Ok(file.write_all(bytemuck::cast_slice(row)).and_then(|()| file.sync_data())?)
        })?;
        sled += time(&mut |row| {
            tree.insert(tree.generate_id()?.to_be_bytes(), bytemuck::cast_slice::<_, u8>(row))?;
            Ok(tree.flush().map(drop)?)
        })?;
    }
    Ok(json!({"dormouse": ours, "bare": bare, "sled": sled}))
}

/// Median seconds, from rows in RAM to a new store that holds them durably.
fn time_bulk_loads(base: &Matrix, folder: &Path) -> Result<Value> {
    let (builder, scratch) = (base.builder(), folder.join("bulk"));
    let [mut ours, mut bare] = [Vec::new(), Vec::new()];
    for _ in 0..BULK_ROUNDS {
        fs::create_dir(&scratch)?;
        // It returns the store, so that closing it is not timed.
        let load = || {
            let store = builder.open(scratch.join("mem"))?;
            store.remember_rows(base.as_rows()).map(|_| store)
        };
        ours.push(timed(load)?.1);
        let write = |mut file: File| {
            file.write_all(bytemuck::cast_slice(&base.values)).and_then(|()| file.sync_data())
        };
        bare.push(timed(|| File::create(scratch.join("bare")).and_then(write))?.1);
        fs::remove_dir_all(&scratch)?;
        File::open(folder)?.sync_all()?;
    }
    let (_, sled) = timed(|| {
        let tree = sled::open(folder.join("bulk.sled"))?;
        for (number, row) in base.rows().enumerate() {
            tree.insert(number.to_be_bytes(), bytemuck::cast_slice::<_, u8>(row))?;
        }
        tree.flush().map(|_| tree)
    })?;
    Ok(
        json!({"dormouse": quantile(&mut ours, 0.5), "bare": quantile(&mut bare, 0.5), "sled": sled}),
    )
}
