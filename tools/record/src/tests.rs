//! Recordings that are fed by hand, with no network.

use std::time::Duration;

use dormouse::{Filter, Store, Time};

use crate::{Counts, Options, Recording};

const START: Time = Time(1_800_000_000_000_000_000);
const MILLISECOND: i64 = 1_000_000;

/// A message in CDR whose header has no stamp and no frame. Each of `words` has four bytes.
fn message(words: &[u32], rest: &[u8]) -> Vec<u8> {
    let words = [0x100, 0, 0, 1, 0].iter().chain(words);
    words.flat_map(|word| word.to_le_bytes()).chain(rest.iter().copied()).collect()
}

fn range(metres: f32) -> Vec<u8> {
    let mut bytes = message(&[0.3f32, 0.0, 1e9, metres].map(f32::to_bits), &[]);
    // The kind of radiation is one byte, which fits into the padding after the frame.
    bytes[17] = 1;
    bytes
}

/// An RGB picture, or a depth image if `encoding` says so.
fn image(side: u32, encoding: &[u8; 5]) -> Vec<u8> {
    let length = encoding.iter().position(|byte| *byte == 0).unwrap_or(5) as u32 + 1;
    let mut bytes = message(&[side, side, length], encoding);
    bytes.extend([0; 3]);
    bytes.extend([3 * side, 3 * side * side].into_iter().flat_map(u32::to_le_bytes));
    bytes.resize(bytes.len() + (3 * side * side) as usize, 90);
    bytes
}

fn every_message() -> Options {
    Options { every: Some(Duration::ZERO), ..Options::default() }
}

/// Sends ranges that all differ, one every `millis`.
fn record_ranges(store: &Store, options: Options, count: i64, millis: i64) -> Counts {
    let mut recording = Recording::new(store, options).unwrap();
    let sonar = recording.topic("/sonar", "sensor_msgs/msg/Range").unwrap();
    for at in 0..count {
        let metres = 1.3f32.powi(at as i32 % 50);
        recording.receive(sonar, Time(START.0 + at * millis * MILLISECOND), range(metres));
    }
    let counts = recording.finish().unwrap().total;
    let Counts { received, remembered, known, skipped, dropped, bad, .. } = counts;
    assert_eq!(received, remembered + known + skipped + dropped + bad);
    assert_eq!(remembered as usize, store.snapshot().count(&Filter::new().tag("/sonar")).unwrap());
    counts
}

#[test]
fn messages_are_looked_at_no_more_often_than_asked() {
    for (every, looked_at) in [(None, 10), (Some(Duration::from_millis(500)), 2)] {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::builder().open(folder.path()).unwrap();
        let counts = record_ranges(&store, Options { every, ..Options::default() }, 30, 33);
        assert_eq!((counts.remembered, counts.skipped), (looked_at, 30 - looked_at));
    }
}

#[test]
fn a_disk_that_is_behind_drops_memories_and_counts_them() {
    let folder = tempfile::tempdir().unwrap();
    // Without its threads the store commits nothing before the end.
    let store = Store::builder().background(false).backlog_bytes_max(8000);
    let counts = record_ranges(&store.open(folder.path()).unwrap(), every_message(), 200, 10);
    assert!(counts.remembered > 0 && counts.dropped > 100, "{counts:?}");
}

#[test]
fn an_encoder_that_is_behind_drops_pictures_and_holds_up_no_other_sensor() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::builder().open(folder.path()).unwrap();
    let mut recording = Recording::new(&store, every_message()).unwrap();
    let camera = recording.topic("/image", "sensor_msgs/msg/Image").unwrap();
    let sonar = recording.topic("/sonar", "sensor_msgs/msg/Range").unwrap();
    for (at, picture) in vec![image(600, b"rgb8\0"); 50].into_iter().enumerate() {
        let arrival = Time(START.0 + at as i64 * MILLISECOND);
        recording.receive(camera, arrival, picture);
        recording.receive(sonar, arrival, range(1.0));
    }
    let topics = recording.finish().unwrap().topics;
    let (camera, sonar) = (topics["/image"], topics["/sonar"]);
    assert!(camera.dropped > 0 && camera.remembered == 1, "{camera:?}");
    assert_eq!(camera.remembered + camera.known + camera.dropped, 50);
    assert_eq!((sonar.remembered, sonar.known, sonar.dropped), (1, 49, 0));
}

#[test]
fn a_depth_camera_is_found_useless_and_makes_no_modality() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::builder().open(folder.path()).unwrap();
    let mut recording = Recording::new(&store, Options::default()).unwrap();
    let camera = recording.topic("/aligned", "sensor_msgs/msg/Image").unwrap();
    for _ in 0..20 {
        assert!(!recording.is_useless(camera));
        recording.receive(camera, START, image(4, b"16UC1"));
    }
    assert!(recording.is_useless(camera));
    assert_eq!(recording.finish().unwrap().total.bad, 20);
    assert!(store.snapshot().modalities().is_empty());
}

#[test]
fn a_camera_is_found_useless_if_none_of_its_frames_can_be_read() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::builder().open(folder.path()).unwrap();
    let sound = image(32, b"rgb8\0");
    let cut_short = sound[..30].to_vec();
    // This one is well formed, so only the encoder finds that its rows are missing.
    let mut too_tall = sound.clone();
    too_tall[20] *= 2;
    for (bad, is_first_sound) in
        [&cut_short, &too_tall].map(|bad| [(bad, false), (bad, true)]).concat()
    {
        let mut recording = Recording::new(&store, every_message()).unwrap();
        let camera = recording.topic("/image", "sensor_msgs/msg/Image").unwrap();
        for frame in [&sound].repeat(is_first_sound.into()).into_iter().chain([bad; 20]) {
            assert!(!recording.is_useless(camera));
            recording.receive(camera, START, frame.clone());
            recording.store_ready(true).unwrap();
        }
        assert_eq!(recording.is_useless(camera), !is_first_sound);
        assert_eq!(recording.finish().unwrap().total.bad, 20);
    }
}

#[test]
fn what_came_just_before_the_simulated_time_gets_no_system_time() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::builder().open(folder.path()).unwrap();
    let mut recording = Recording::new(&store, every_message()).unwrap();
    let sonar = recording.topic("/sonar", "sensor_msgs/msg/Range").unwrap();
    let clock = recording.topic("/clock", "rosgraph_msgs/msg/Clock").unwrap();
    recording.receive(sonar, START, range(1.0));
    recording.receive(clock, START, vec![0, 1, 0, 0, 7, 0, 0, 0, 0, 0, 0, 0]);
    recording.receive(sonar, START, range(2.0));
    recording.finish().unwrap();
    let (snapshot, all) = (store.snapshot(), Filter::new());
    let times: Vec<_> = snapshot.list(&all).unwrap().map(|memory| memory.time).collect();
    assert_eq!(times, [Time(7000 * MILLISECOND)]);
}
