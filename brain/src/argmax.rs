//! Choosing the best of some values.

/// The position of the greatest value. Among equals it is the last, and among none it is 0.
pub(crate) fn argmax(values: &[f32]) -> usize {
    (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0)
}
