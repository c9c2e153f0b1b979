//! Writes that are queued in a recorder.

use dormouse::{Change, Memory, MemoryId, Metric, Time};

use crate::support::*;

#[test]
fn recorded_writes_are_committed_in_order_when_the_store_is_dropped() {
    let builder = builder(1, Metric::L2).background(true).clock(|| Time(42));
    let recorder = builder.open(PATH).unwrap().recorder();
    for value in 0..100 {
        recorder.remember(seen([value as f32])).unwrap();
        recorder.reinforce(MemoryId(1_000)).unwrap();
    }
    drop(recorder);
    let snapshot = builder.open(PATH).unwrap().snapshot();
    for value in 0..100 {
        let memory = snapshot.memory(MemoryId(value + 1)).unwrap();
        assert_eq!(
            (memory.values("visual"), memory.time),
            (Some(&[value as f32][..]), Some(Time(42)))
        );
    }
}

#[test]
fn a_refused_recorded_write_is_reported_and_takes_no_other_with_it() {
    let store = store(1, Metric::L2);
    let recorder = store.recorder();
    for memory in [seen([1.0]), seen([2.0]), Memory::new().key("unknown"), seen([3.0])] {
        recorder.remember(memory).unwrap();
    }
    assert!(recorder.flush().unwrap_err().to_string().contains("no memory has the key"));
    assert_eq!((store.snapshot().stats().memories, recorder.backlog_bytes()), (3, 0));
    recorder.flush().unwrap();
}

#[test]
fn a_queued_update_skips_what_has_gone_and_sees_what_was_queued_before() {
    let store = store(1, Metric::L2);
    let recorder = store.recorder();
    recorder.remember(seen([1.0]).field("room", "hall")).unwrap();
    recorder.update(meeting("room = 'hall'"), Change::new().add_tag("first")).unwrap();
    recorder.update(vec![MemoryId(1), MemoryId(9)], Change::new().add_tag("second")).unwrap();
    recorder.update("gone", Change::new().add_tag("third")).unwrap();
    recorder.flush().unwrap();
    assert_eq!(store.snapshot().details(MemoryId(1)).unwrap().tags, ["first", "second"]);
}
