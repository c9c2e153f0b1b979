//! A robot of your own that links only the engine: `cargo run -p dormouse --example robot STORE`.
//!
//! It patrols a corridor with a hot pipe in it, and is burnt only until it can recall the sight.
//! Run it again, or kill it and run it again, and it is not burnt at all.

use std::time::Duration;

use dormouse::{Memory, Metric, Query, Store, VISUAL};

const PIPE: i32 = 12;

/// Stands in for your camera and its encoder.
fn look(position: i32) -> [f32; 8] {
    std::array::from_fn(|at| (position as f32 * (0.7 + at as f32)).sin())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a folder for the store")?;
    let store = Store::builder().modality(VISUAL, 8, Metric::L2).open(path)?;
    let recorder = store.recorder();
    let (mut position, mut heading, mut burns) = (0, 1, 0);

    for _ in 0..60 {
        // Nothing in this loop waits for the disk.
        let (ahead, snapshot) = (position + heading, store.snapshot());
        let view = look(ahead);
        let query = Query::new(VISUAL, &view).tag("hurt").max_distance(0.1).limit(1);
        if let Some(hit) = snapshot.recall(query.without_disk())?.first() {
            println!("at {position}: memory {} says that this hurts, so I turn", hit.id);
            recorder.reinforce(hit.id)?; // What is of use does not fade.
            heading = -heading;
        } else if ahead == PIPE {
            println!("at {position}: ouch");
            recorder.remember(
                Memory::new().vector(VISUAL, view).place(ahead.into(), 0.0).tag("hurt"),
            )?;
            (heading, burns) = (-heading, burns + 1);
        } else if ahead < 0 {
            heading = -heading;
        } else {
            position = ahead;
        }
        std::thread::sleep(Duration::from_millis(100));
    }

    let night = store.nrem()?;
    println!("burns today: {burns}; memories consolidated: {}", night.nrem().consolidated);
    Ok(store.close()?)
}
