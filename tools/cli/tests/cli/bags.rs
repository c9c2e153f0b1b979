//! Importing and recalling ROS 2 recordings.

use mcap::Compression::{Lz4, Zstd};
use serde_json::{Value, json};

use crate::photos::{SIZE, photo, scene};
use crate::ros::*;
use crate::support::*;

#[test]
fn each_sensor_makes_memories_and_other_topics_are_listed() {
    let shell = Shell::new();
    let messages = [
        imu(1000, [1.0, 2.0, 3.0], [4.0, 5.0, 6.0]),
        Message::new("/cloud", "sensor_msgs/msg/PointCloud2", 1000),
        scan("/front", 1100, &[1.0, 2.0, 3.0]),
        scan("/rear", 1200, &[5.0; 720]),
        scan("/rear", 1250, &[]),
        range(1300, f32::INFINITY),
        image("/depth", "32FC1", (1, 1), &[0; 4]),
    ];
    shell.write("a.mcap", bag(&messages, Some(Lz4)));
    let said = shell.ok("import s a.mcap").err;
    for part in
        ["/cloud (sensor_msgs/msg/PointCloud2, 1 message): its type", "\"32FC1\"", "no beams"]
    {
        assert!(said.contains(part), "{said}");
    }
    let memories = shell.whole("s");
    assert_eq!(
        shell.column("list s", "tags"),
        json!([["/imu"], ["/front"], ["/rear"], ["/sonar"]])
    );
    assert_eq!(memories[0]["vectors"], json!({"imu": [4.0, 5.0, 6.0, 1.0, 2.0, 3.0]}));
    assert_eq!(memories[3]["vectors"], json!({"range": [4.0]}));
    assert_eq!(
        [&memories[1]["time"], &memories[1]["source"]],
        ["1970-01-01T00:00:01.1Z", "a.mcap#/front"]
    );
    assert_eq!(shell.nearest("s --file a.mcap --modality sensory"), [(2, 0.0), (3, 0.0)]);
    assert_eq!(shell.json("import s a.mcap")[0]["skipped"], 4);

    assert_eq!(shell.json("import t a.mcap --topic front --modality laser")[0]["imported"], 1);
    shell.fails("import u a.mcap --topic /side", "no recording has the topic /side");
    shell.fails("import u a.mcap --modality all", "leave out --modality");
}

#[test]
fn a_picture_is_the_same_in_each_encoding() {
    let (shell, rgb) = (Shell::new(), scene(1));
    let map = |pixel: fn(usize, [u8; 3]) -> Vec<u8>| -> Vec<u8> {
        rgb.iter().enumerate().flat_map(|(at, colour)| pixel(at, *colour)).collect()
    };
    let padded: Vec<_> = rgb.chunks(SIZE.0).flat_map(|row| [row, &[[0; 3]]].concat()).collect();
    let yuyv = map(|at, colour| {
        let weights = [[66, 129, 25], [-38, -74, 112], [112, -94, -18]];
        let mix = |row: usize| {
            (0..3).map(|channel| weights[row][channel] * i32::from(colour[channel])).sum::<i32>()
        };
        vec![(((mix(0) + 128) >> 8) + 16) as u8, (((mix(1 + at % 2) + 128) >> 8) + 128) as u8]
    });
    // U and V alternate in the odd bytes of YUYV.
    let planes = |order: [usize; 2]| -> Vec<u8> {
        let rows = yuyv.chunks(2 * SIZE.0).step_by(2);
        let chroma = rows.flat_map(|row| row.chunks(4).flat_map(|pair| order.map(|at| pair[at])));
        yuyv.iter().step_by(2).copied().chain(chroma).collect()
    };
    let images = [
        ("nv12", planes([1, 3])),
        ("nv21", planes([3, 1])),
        ("rgb8", padded.concat()),
        ("bgra8", map(|_, [r, g, b]| vec![b, g, r, 255])),
        ("rgb16", map(|_, [r, g, b]| vec![9, r, 9, g, 9, b])),
        ("bayer_grbg8", map(|at, colour| vec![colour[[[1, 0], [2, 1]][at / SIZE.0 % 2][at % 2]]])),
        ("yuv422_yuy2", yuyv),
    ];
    let mut messages = images.map(|(name, data)| image("/raw", name, SIZE, &data)).to_vec();
    messages.extend([1, 2].map(|seed| compressed("jpeg", &photo(seed))));
    shell.write("a.mcap", bag(&messages, Some(Zstd)));
    shell.write("cue.jpg", photo(1));
    assert_eq!(shell.json("import s a.mcap")[0]["imported"], 9);
    let hits = &shell.json("recall s --file cue.jpg --max-distance 0.003")[0]["hits"];
    assert_eq!(hits.as_array().unwrap().len(), 8, "{hits}");
}

#[test]
fn a_cut_between_messages_or_between_files_loses_nothing() {
    let (shell, last) = (Shell::new(), scan("/scan", 1000, &[1.0, 2.0]));
    let whole = bag(std::slice::from_ref(&last), None);
    let start = whole.windows(last.body.len()).position(|bytes| bytes == last.body).unwrap();
    shell.write("drive/0.mcap", &whole[..start + last.body.len()]);
    shell.write("drive/1.mcap", "");
    assert_eq!(shell.ok("import s drive").err.matches("was cut short").count(), 2);
    assert_eq!(shell.json("list s").len(), 1);
    shell.fails("import s drive/1.mcap", "not an MCAP file");
}

#[test]
fn beams_with_no_return_are_at_the_sensors_limit() {
    let shell = Shell::new();
    let raw = [1.0, f32::INFINITY, f32::NAN, 9.0, 0.0, f32::NEG_INFINITY];
    let clean = [1.0, 8.0, 8.0, 8.0, 8.0, 0.125];
    shell.write("a.mcap", bag(&[scan("/scan", 1000, &raw), scan("/scan", 2000, &clean)], None));
    shell.ok("import s a.mcap");
    let memories = shell.whole("s");
    assert_eq!(memories[0]["vectors"], memories[1]["vectors"]);
    shell.ok("show s 1 --payload scan.json");
    let kept: Value = serde_json::from_slice(&shell.read("scan.json")).unwrap();
    assert_eq!(
        kept,
        json!({"angle_min": -1.0, "angle_step": 0.5, "ranges": [1.0, 8.0, 8.0, 8.0, 8.0, 0.13]})
    );
}

#[test]
fn a_truncated_recording_is_imported_up_to_the_cut() {
    let shell = Shell::new();
    let messages: Vec<_> = (1..=40).map(|at| range(1000 * at, at as f32 / 10.0 + 0.2)).collect();
    let plain = bag(&messages, None);
    let ends = messages.iter().map(|Message { body, .. }| {
        plain.windows(body.len()).position(|bytes| bytes == body).unwrap() + body.len()
    });
    let ends: Vec<_> = ends.collect();
    let imported = |store: usize, bytes: &[u8]| {
        shell.write("cut.mcap", bytes);
        assert!(shell.ok(&format!("import {store} cut.mcap")).err.contains("was cut short"));
        shell.json(&format!("list {store}")).len()
    };
    for cut in (ends[0]..plain.len()).step_by(211) {
        // A file system may leave zeros where the rest should be.
        let bytes = [&plain[..cut], &vec![0; cut % 2 * 5000]].concat();
        assert_eq!(imported(cut, &bytes), ends.iter().filter(|end| **end <= cut).count());
    }
    let packed = bag(&messages, Some(Zstd));
    let chunks =
        packed.windows(4).enumerate().filter(|(_, bytes)| *bytes == b"zstd").map(|(at, _)| at);
    let [_, second, third] = chunks.take(3).collect::<Vec<_>>()[..] else {
        panic!("too few chunks")
    };
    let counts = [second, third].map(|chunk| imported(100_000 + chunk, &packed[..chunk + 50]));
    assert!(0 < counts[0] && counts[0] < counts[1] && counts[1] < 40, "{counts:?}");
}

#[test]
fn damage_is_named_and_nothing_is_stored() {
    let (shell, mut short) = (Shell::new(), scan("/scan", 2000, &[1.0; 9]));
    short.body.truncate(70);
    let intact = bag(&[range(1000, 1.0)], None);
    let at = intact.windows(4).position(|bytes| bytes == b"base").unwrap();
    let huge = [&intact[..8], &[5], &(1u64 << 40).to_le_bytes(), &intact[8..]].concat();
    for (bytes, cause) in [
        (bag(&[range(1000, 1.0), short], None), "message 2: topic /scan: the message is cut short"),
        (bag(&[image("/raw", "rgb8", (60_000, 60_000), &[0; 9])], None), "too large"),
        (bag(&[image("/raw", "rgb8", (4, 4), &[0; 40])], None), "are not 4 × 4 pixels"),
        ([&intact[..at], b"case", &intact[at + 4..]].concat(), "the file is damaged"),
        (huge, "over the limit"),
        (b"#ROSBAG V1.2\n".into(), "only version 2.0"),
        (b"a text".into(), "not an MCAP file"),
    ] {
        shell.write("a.mcap", bytes);
        shell.fails("import s a.mcap", cause);
        assert!(!shell.path("s").exists());
    }
}

#[test]
fn the_test_recordings_of_ros_and_of_mcap_are_read() {
    let Some(data) = real_data() else { return };
    let shell = Shell::new();
    let folders = ["rosbag2", "mcap-conformance"].map(|name| data.join(name));
    let output = shell.command("import s").args(folders).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("found nothing to remember") && !said.contains("warning"), "{said}");
    assert!(said.contains("AAA (std_msgs/msg/String, 804 messages)"), "{said}");
}

#[test]
fn a_fixed_range_sensor_gives_near_or_far_and_depth_images_and_bad_ranges_are_left_out() {
    let shell = Shell::new();
    let switch = |metres| range_within(1000, [0.25, 0.25], metres);
    let depth = compressed("16UC1; png compressed ", b"\x89PNG");
    let ranges = [range(1000, 0.1), range(1000, f32::NAN), range(1000, f32::NEG_INFINITY)];
    let messages = [&[switch(f32::NEG_INFINITY), switch(f32::INFINITY), depth], &ranges[..]];
    shell.write("a.mcap", bag(&messages.concat(), None));
    let said = shell.ok("import s a.mcap").err;
    assert!(
        said.contains("holds depths") && said.contains("2 messages): the reading is"),
        "{said}"
    );
    let values: Vec<_> =
        shell.whole("s").iter().map(|memory| memory["vectors"]["range"][0].clone()).collect();
    assert_eq!(values, [0.0, 0.25, 0.25]);
}
