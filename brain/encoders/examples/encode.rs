//! Prints the vector of each picture file or text, and the milliseconds that it took, as JSON Lines.
//!
//! ```sh
//! printf 'door.jpg\nthe sink\n' | cargo run --release -p dormouse-encoders --features pretrained \
//!     --example encode -- google/siglip-base-patch16-224
//! ```

use std::time::Instant;
use std::{env, fs, io};

use anyhow::{Context, Result};
use dormouse_encoders::{Encoder, pictures};
use serde_json::json;

fn main() -> Result<()> {
    let encoder = Encoder::load(&env::args().nth(1).context("name an encoder")?)?;
    for line in io::stdin().lines() {
        let line = line?;
        // A line that names no file is a text.
        let file = fs::read(&line).ok();
        let picture = file.map(|bytes| pictures::decode(&bytes, encoder.side_min())).transpose()?;
        let start = Instant::now();
        let vector = match picture {
            Some((pixels, _)) => encoder.picture(&pixels)?,
            None => encoder.text(&line)?,
        };
        let milliseconds = start.elapsed().as_secs_f64() * 1000.0;
        println!("{}", json!({"encoder": encoder.name(), "ms": milliseconds, "vector": vector}));
    }
    Ok(())
}
