//! Recognising a TUM trajectory, which often has no header.

pub const TUM_COLUMNS: [&str; 8] = ["timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw"];
/// How far a squared length may be from 1 in a quaternion that was written with few digits.
const UNIT_TOLERANCE: f64 = 0.02;

/// Whether a row of numbers ends in a quaternion of length 1, as TUM's do.
pub fn is_tum_row(cells: &[String]) -> bool {
    let numbers: Vec<f64> = cells.iter().map_while(|cell| cell.parse().ok()).collect();
    let square: f64 = numbers.iter().skip(4).map(|value| value * value).sum();
    numbers.len() == TUM_COLUMNS.len() && (square - 1.0).abs() <= UNIT_TOLERANCE
}
