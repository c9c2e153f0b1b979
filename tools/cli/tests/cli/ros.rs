//! Writing ROS 2 recordings for the tests.

use std::collections::BTreeMap;
use std::io::Cursor;

use mcap::records::MessageHeader;
use mcap::{Compression, WriteOptions};

/// A message in little-endian CDR.
#[derive(Clone)]
pub struct Message {
    pub topic: &'static str,
    pub kind: &'static str,
    millisecond: u32,
    pub body: Vec<u8>,
}

impl Message {
    pub fn new(topic: &'static str, kind: &'static str, millisecond: u32) -> Self {
        let stamp = [millisecond / 1000, millisecond % 1000 * 1_000_000];
        Self { topic, kind, millisecond, body: Vec::new() }.put(&stamp).bytes(b"base\0")
    }

    /// A little after its stamp.
    pub fn logged(&self) -> u64 {
        u64::from(self.millisecond + 3) * 1_000_000
    }

    pub fn cdr(&self) -> Vec<u8> {
        [&[0, 1, 0, 0], &self.body[..]].concat()
    }

    fn put<T: bytemuck::Pod>(mut self, values: &[T]) -> Self {
        self.body.resize(self.body.len().next_multiple_of(size_of::<T>()), 0);
        self.body.extend(bytemuck::cast_slice::<T, u8>(values));
        self
    }

    fn bytes(self, bytes: &[u8]) -> Self {
        self.put(&[bytes.len() as u32]).put(bytes)
    }

    fn text(self, text: &str) -> Self {
        self.bytes(format!("{text}\0").as_bytes())
    }
}

/// Of a sensor that measures from 0.125 to 8 m.
pub fn scan(topic: &'static str, millisecond: u32, ranges: &[f32]) -> Message {
    let message = Message::new(topic, "sensor_msgs/msg/LaserScan", millisecond);
    message
        .put(&[-1.0f32, 1.0, 0.5, 0.0, 0.1, 0.125, 8.0])
        .put(&[ranges.len() as u32])
        .put(ranges)
        .put(&[0u32])
}

pub fn odometry(millisecond: u32, x: f64) -> Message {
    let message = Message::new("/odom", "nav_msgs/msg/Odometry", millisecond);
    message.text("wheels").put(&[x, 2.0]).put(&[0.0f64; 83])
}

pub fn pose(topic: &'static str, kind: &'static str, millisecond: u32, x: f64) -> Message {
    Message::new(topic, kind, millisecond)
        .put(&[x, 7.0, 0.5, 0.0, 0.0, 0.6, 0.8])
        .put(&[0.0f64; 36])
}

/// One transform, which shifts along x.
pub fn tf(topic: &'static str, millisecond: u32, frames: [&str; 2], x: f64) -> Message {
    let message =
        Message { body: Vec::new(), ..Message::new(topic, "tf2_msgs/msg/TFMessage", millisecond) };
    let message = message.put(&[1, millisecond / 1000, millisecond % 1000 * 1_000_000]);
    message.text(frames[0]).text(frames[1]).put(&[x, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])
}

pub fn imu(millisecond: u32, turning: [f64; 3], acceleration: [f64; 3]) -> Message {
    let message = Message::new("/imu", "sensor_msgs/Imu", millisecond).put(&[9.0f64; 13]);
    message.put(&turning).put(&[9.0f64; 9]).put(&acceleration).put(&[9.0f64; 9])
}

pub fn range(millisecond: u32, metres: f32) -> Message {
    range_within(millisecond, [0.25, 4.0], metres)
}

pub fn range_within(millisecond: u32, [least, most]: [f32; 2], metres: f32) -> Message {
    let message = Message::new("/sonar", "sensor_msgs/msg/Range", millisecond);
    message.put(&[0u8]).put(&[0.3, least, most, metres])
}

pub fn image(topic: &'static str, encoding: &str, size: (usize, usize), data: &[u8]) -> Message {
    let message = Message::new(topic, "sensor_msgs/msg/Image", 1000);
    let message = message.put(&[size.1 as u32, size.0 as u32]).text(encoding).put(&[0u8]);
    message.put(&[(data.len() / size.1) as u32]).bytes(data)
}

pub fn compressed(format: &str, file: &[u8]) -> Message {
    Message::new("/jpeg", "sensor_msgs/msg/CompressedImage", 1000).text(format).bytes(file)
}

pub fn bag(messages: &[Message], compression: Option<Compression>) -> Vec<u8> {
    let options =
        WriteOptions::new().profile("ros2").compression(compression).chunk_size(Some(1000));
    let mut writer = options.compression_threads(0).create(Cursor::new(Vec::new())).unwrap();
    for message @ Message { topic, kind, .. } in messages {
        let schema = writer.add_schema(kind, "ros2msg", b"").unwrap();
        let channel_id = writer.add_channel(schema, topic, "cdr", &BTreeMap::new()).unwrap();
        let log_time = message.logged();
        let header = MessageHeader { channel_id, sequence: 0, log_time, publish_time: log_time };
        writer.write_to_known_channel(&header, &message.cdr()).unwrap();
    }
    writer.finish().unwrap();
    writer.into_inner().into_inner()
}

/// As rosbag2 writes SQLite, with each message's bytes passed through `pack`.
pub fn database(messages: &[Message], pack: fn(Vec<u8>) -> Vec<u8>) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let database = rusqlite::Connection::open(file.path()).unwrap();
    let tables = "BEGIN;
        CREATE TABLE topics(id INTEGER PRIMARY KEY, name UNIQUE, type, serialization_format);
        CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);";
    database.execute_batch(tables).unwrap();
    for message in messages {
        let sql = "INSERT OR IGNORE INTO topics VALUES(NULL, ?, ?, 'cdr')";
        database.execute(sql, [message.topic, message.kind]).unwrap();
        let sql = "INSERT INTO messages SELECT NULL, id, ?, ? FROM topics WHERE name = ?";
        database
            .execute(sql, (message.logged() as i64, pack(message.cdr()), message.topic))
            .unwrap();
    }
    database.execute_batch("COMMIT").unwrap();
    std::fs::read(file.path()).unwrap()
}

/// A ROS 1 bag that is still being written, of one sonar's readings, one a second.
pub fn unfinished_ros1_bag(readings: &[f32]) -> Vec<u8> {
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
    let fields =
        |fields: &[&[u8]]| fields.iter().flat_map(|field| sized(field)).collect::<Vec<_>>();
    let record = |header: &[&[u8]], data: &[u8]| [sized(&fields(header)), sized(data)].concat();
    let mut bag = b"#ROSBAG V2.0\n".to_vec();
    bag.extend(record(&[b"op=\x03", b"index_pos=\0\0\0\0\0\0\0\0"], b"    "));
    bag.extend(record(&[b"op=\x05", b"compression=none", b"size=\0\0\0\0"], b""));
    let (id, about) = (b"conn=\0\0\0\0", fields(&[b"type=sensor_msgs/Range"]));
    bag.extend(record(&[b"op=\x07", id, b"topic=/sonar"], &about));
    for (second, metres) in (1u64..).zip(readings) {
        let (time, values) =
            (second.to_le_bytes(), [0.3, 0.25, 4.0, *metres].map(f32::to_le_bytes));
        let message = [&[0; 4], &time[..], &sized(b"base"), &[0], values.as_flattened()].concat();
        bag.extend(record(&[b"op=\x02", id, &[b"time=", &time[..]].concat()], &message));
    }
    bag
}
