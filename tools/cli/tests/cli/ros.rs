//! Writing ROS 2 recordings for the tests.

use std::collections::BTreeMap;
use std::io::Cursor;

use mcap::records::MessageHeader;
use mcap::{Compression, WriteOptions};

/// A message in little-endian CDR.
#[derive(Clone)]
pub struct Message {
    topic: &'static str,
    kind: &'static str,
    millisecond: u32,
    pub body: Vec<u8>,
}

impl Message {
    pub fn new(topic: &'static str, kind: &'static str, millisecond: u32) -> Self {
        let stamp = [millisecond / 1000, millisecond % 1000 * 1_000_000];
        Self { topic, kind, millisecond, body: Vec::new() }.put(&stamp).bytes(b"base\0")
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

pub fn imu(millisecond: u32, turning: [f64; 3], acceleration: [f64; 3]) -> Message {
    let message = Message::new("/imu", "sensor_msgs/Imu", millisecond).put(&[9.0f64; 13]);
    message.put(&turning).put(&[9.0f64; 9]).put(&acceleration).put(&[9.0f64; 9])
}

pub fn range(millisecond: u32, metres: f32) -> Message {
    let message = Message::new("/sonar", "sensor_msgs/msg/Range", millisecond);
    message.put(&[0u8]).put(&[0.3, 0.25, 4.0, metres])
}

pub fn image(topic: &'static str, encoding: &str, size: (usize, usize), data: &[u8]) -> Message {
    let message = Message::new(topic, "sensor_msgs/msg/Image", 1000);
    let message = message.put(&[size.1 as u32, size.0 as u32]).text(encoding).put(&[0u8]);
    message.put(&[(data.len() / size.1) as u32]).bytes(data)
}

pub fn compressed(file: &[u8]) -> Message {
    Message::new("/jpeg", "sensor_msgs/msg/CompressedImage", 1000).text("jpeg").bytes(file)
}

/// Each is logged a little after its stamp.
pub fn bag(messages: &[Message], compression: Option<Compression>) -> Vec<u8> {
    let options =
        WriteOptions::new().profile("ros2").compression(compression).chunk_size(Some(1000));
    let mut writer = options.compression_threads(0).create(Cursor::new(Vec::new())).unwrap();
    for Message { topic, kind, millisecond, body } in messages {
        let schema = writer.add_schema(kind, "ros2msg", b"").unwrap();
        let channel_id = writer.add_channel(schema, topic, "cdr", &BTreeMap::new()).unwrap();
        let log_time = u64::from(millisecond + 3) * 1_000_000;
        let header = MessageHeader { channel_id, sequence: 0, log_time, publish_time: log_time };
        writer.write_to_known_channel(&header, &[&[0, 1, 0, 0], &body[..]].concat()).unwrap();
    }
    writer.finish().unwrap();
    writer.into_inner().into_inner()
}
