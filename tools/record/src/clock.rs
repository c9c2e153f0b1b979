//! Simulated time.
//!
//! While `/clock` is published, a message's log time is the last value that came from there, as for
//! a node with `use_sim_time`. That may stand still or go back, which the locator allows for as it
//! does in a bag.

use dormouse::Time;

/// The time in a `rosgraph_msgs/msg/Clock` in CDR.
pub fn read_tick(message: &[u8]) -> Option<Time> {
    let [[0, order, ..], seconds, nanos, ..] = message.as_chunks::<4>().0 else { return None };
    let read = if *order == 1 { i32::from_le_bytes } else { i32::from_be_bytes };
    Some(Time(i64::from(read(*seconds)) * 1_000_000_000 + i64::from(read(*nanos))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tick_is_read_in_either_byte_order() {
        assert_eq!(read_tick(&[0, 1, 0, 0, 2, 0, 0, 0, 5, 0, 0, 0]), Some(Time(2_000_000_005)));
        assert_eq!(read_tick(&[0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 5]), Some(Time(2_000_000_005)));
        assert_eq!(read_tick(&[0, 1, 0, 0, 2, 0, 0, 0]), None);
    }
}
