//! Dormouse's side of `tools/bench/brain/run.py`. Each job prints lines of a name and a figure.
//!
//! ```text
//! speed think TICKS | train UPDATES | replay STORE | life TICKS
//! ```

mod life;
mod replay;

use std::hint::black_box;
use std::time::{Duration, Instant};

use dormouse_brain::network::{Goal, Shape, Thinker, Trainer, Weights};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const SHAPE: Shape = Shape { inputs: 160, hidden: 512, layers: 2, outputs: 16 };
const BATCH: usize = 16;
const WINDOW: usize = 32;
const TICK: Duration = Duration::from_millis(100);
/// Timings that are thrown away first.
const WARM_UP: usize = 3;

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["think", ticks] => think(ticks.parse()?),
        ["train", updates] => train(updates.parse()?),
        ["replay", store] => replay::run(store)?,
        ["life", ticks] => life::run(ticks.parse()?)?,
        _ => {
            return Err(
                "usage: speed think TICKS | train UPDATES | replay STORE | life TICKS".into()
            );
        }
    }
    Ok(())
}

fn think(ticks: usize) {
    let (mut thinker, input) =
        (Thinker::new(&Weights::random(SHAPE, WINDOW, 0)), random(SHAPE.inputs));
    let (mut to_action, mut whole) = (Vec::new(), Vec::new());
    for _ in 0..WARM_UP + ticks {
        std::thread::sleep(TICK);
        let started = Instant::now();
        black_box(thinker.think(&input));
        to_action.push(started.elapsed());
        thinker.prepare();
        whole.push(started.elapsed());
    }
    report("to_action", to_action);
    report("whole_step", whole);
}

fn train(updates: usize) {
    let mut trainer = Trainer::new(Weights::random(SHAPE, WINDOW, 0), 1e-3);
    let inputs = random(BATCH * WINDOW * SHAPE.inputs);
    let weight = 1.0 / (BATCH * WINDOW) as f32;
    let goal = |value| Goal { output: fastrand::usize(..SHAPE.outputs), value, weight };
    let goals: Vec<_> = random(BATCH * WINDOW).into_iter().map(goal).collect();
    let update = |_| {
        let started = Instant::now();
        trainer.train(&inputs, BATCH, |_| goals.clone()).expect("the gradients are finite");
        started.elapsed()
    };
    report("update", (0..WARM_UP + updates).map(update).collect());
}

fn random(count: usize) -> Vec<f32> {
    (0..count).map(|_| fastrand::f32() * 2.0 - 1.0).collect()
}

/// Prints the median, in microseconds.
fn report(name: &str, mut times: Vec<Duration>) {
    let times = &mut times[WARM_UP..];
    times.sort();
    println!("{name} {:.2}", times[times.len() / 2].as_secs_f64() * 1e6);
}
