//! The parser of ROS messages, and the locator on any times and poses.
#![no_main]

use dormouse::{Memory, Schema, Time};
use dormouse_fuzz::{Edit, edited};
use dormouse_ros::{Body, Encoding, Header, Link, Locator, Message, Selection, Type};

const TYPES: [Type; 9] = [
    Type::Image,
    Type::CompressedImage,
    Type::LaserScan,
    Type::Imu,
    Type::Range,
    Type::Odometry,
    Type::PoseStamped,
    Type::PoseWithCovarianceStamped,
    Type::TfMessage,
];
const PIXELS: [&str; 8] =
    ["rgb8", "bgra16", "mono8", "yuv422", "yuyv", "bayer_gbrg8", "nv12", "nv24"];
const TOPICS: [(&str, Type); 7] = [
    ("/scan", Type::Range),
    ("/r/scan", Type::Range),
    ("/tf", Type::TfMessage),
    ("/tf_static", Type::TfMessage),
    ("/odom", Type::Odometry),
    ("/amcl_pose", Type::PoseWithCovarianceStamped),
    ("/r/pose", Type::PoseStamped),
];
const FRAMES: [&str; 6] = ["", "map", "odom", "base_link", "laser", "other"];

/// A topic, two frames, a log time, a stamp and a position.
type Event = [i8; 6];

libfuzzer_sys::fuzz_target!(|input: (u8, u8, Vec<Edit<'_>>, Vec<Event>)| {
    let (kind, pixels, edits, events) = input;
    let (kind, pixels) = (TYPES[usize::from(kind) % TYPES.len()], usize::from(pixels));
    let bytes = edited(&sound_message(kind, PIXELS[pixels % PIXELS.len()]), &edits);
    assert!(
        read(kind, &bytes, Encoding::Cdr).is_some() || !edits.is_empty(),
        "sound input was refused"
    );
    read(kind, &bytes, Encoding::Ros1);
    locate(&events);
});

/// All but an image's header is zeros, which every type can hold.
fn sound_message(kind: Type, pixels: &str) -> Vec<u8> {
    let mut bytes = [&[0, 1, 0, 0][..], &[0; 12]].concat();
    if kind == Type::Image {
        bytes.extend([2, 4, pixels.len() as u32].map(u32::to_le_bytes).as_flattened());
        bytes.extend(pixels.bytes());
        bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
        bytes.extend([32, 64].map(u32::to_le_bytes).as_flattened());
    }
    bytes.resize(400, 0);
    bytes
}

fn read(kind: Type, bytes: &[u8], encoding: Encoding) -> Option<()> {
    match kind.read(bytes, encoding).ok()?.body {
        Body::Image(image) => {
            let pixels = image.pixels().ok()?;
            assert_eq!(pixels.rgb.len(), pixels.width * pixels.height);
            assert_eq!(pixels.upright(7).resized(5, 3).rgb.len(), 15);
        }
        Body::Scan(scan) => assert!(scan.ranges().all(f32::is_finite)),
        Body::Range(Some(range)) => assert!(range.is_finite() && range >= 0.0),
        _ => {}
    }
    Some(())
}

/// Whatever it hears, each pose must be one that a store takes.
fn locate(events: &[Event]) {
    let mut locator = Locator::new(&Selection::default());
    let topics = TOPICS.map(|(name, kind)| locator.add_topic(name, kind));
    // From a hundredth of a second to the ends of time.
    let time = |value: i8| Time(i64::from(value).pow(7).saturating_mul(100_000));
    let frame = |value: i8| FRAMES[value as u8 as usize % FRAMES.len()].into();
    let mut tickets = Vec::new();
    for &[topic, parent, child, logged, stamp, x] in events {
        let at = topic as u8 as usize % TOPICS.len();
        let header = Header { stamp: (stamp != 0).then(|| time(stamp)), frame: frame(parent) };
        let (position, quaternion) =
            ([f64::from(x).powi(5), 0.0, 0.0], [0.0, 0.0, x.into(), child.into()]);
        let link = Link { header: header.clone(), child: frame(child), position, quaternion };
        let body =
            if TOPICS[at].1.is_sensor() { Body::Range(None) } else { Body::Links(vec![link]) };
        tickets.extend(locator.observe(topics[at], time(logged), &Message { header, body }));
        if topic < -100 {
            locator.forget_old();
        }
    }
    for located in tickets.into_iter().filter_map(|ticket| locator.locate(ticket)) {
        let mut memory = Memory::new().note("located");
        located.apply(&mut memory);
        memory.check(&Schema::default()).expect("a store takes it");
    }
}
