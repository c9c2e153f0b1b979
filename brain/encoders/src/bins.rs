//! Histograms whose bins overlap.

/// Shares a position from 0 to 1 between the two nearest of `bins` evenly spaced bins, so that a
/// small change in the input is a small change in the histogram.
pub fn between(position: f32, bins: usize) -> [(usize, f32); 2] {
    let scaled = position.clamp(0.0, 1.0) * (bins - 1) as f32;
    let below = (scaled as usize).min(bins - 2);
    let share = scaled - below as f32;
    [(below, 1.0 - share), (below + 1, share)]
}

/// As [`between`], for a share of a turn from -1 to 1, whose last bin is next to its first.
pub fn around(turns: f32, bins: usize) -> [(usize, f32); 2] {
    let turns = if turns < 0.0 { turns + 1.0 } else { turns };
    between(turns, bins + 1).map(|(bin, share)| (bin % bins, share))
}
