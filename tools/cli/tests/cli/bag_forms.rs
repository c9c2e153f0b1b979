//! The forms in which ROS keeps a recording, whole, cut short and growing.

use serde_json::{Value, json};

use crate::ros::*;
use crate::support::*;

fn drive(seconds: u32) -> Vec<Message> {
    let moment =
        |at: u32| [odometry(1000 * at, at.into()), range(1000 * at, 1.0 + at as f32 / 1024.0)];
    (1..=seconds).flat_map(moment).collect()
}

fn zstd(bytes: Vec<u8>) -> Vec<u8> {
    zstd::encode_all(&bytes[..], 1).unwrap()
}

/// The sonar reading of each memory.
fn sonar(shell: &Shell, store: &str) -> Vec<Value> {
    shell.whole(store).iter().map(|memory| memory["vectors"]["range"][0].clone()).collect()
}

#[test]
fn each_form_gives_the_same_memories() {
    let (shell, messages) = (Shell::new(), drive(600));
    let forms = [
        ("a_0.mcap", bag(&messages, None)),
        ("a_0.mcap.zstd", zstd(bag(&messages, None))),
        ("what?#100%_0.db3", database(&messages, |bytes| bytes)),
        ("a_0.db3.zstd", zstd(database(&messages, |bytes| bytes))),
        ("a_0.db3", database(&messages, zstd)),
    ];
    let imported = |(number, (name, bytes)): (usize, &(&str, Vec<u8>))| {
        shell.write(&format!("bag{number}/{name}"), bytes);
        shell.ok(&format!("import {number} bag{number}"));
        let columns =
            ["time", "place", "frame"].map(|name| shell.column(&format!("list {number}"), name));
        (columns, sonar(&shell, &number.to_string()))
    };
    let all: Vec<_> = forms.iter().enumerate().map(imported).collect();
    assert_eq!(all[0].0[1][599], json!([600.0, 2.0]));
    assert!(all.iter().all(|memories| *memories == all[0]));
    assert_eq!(shell.json("import 0 bag3")[0]["skipped"], 600);

    shell.write("bag0/a_0.mcap.zstd", &forms[1].1[..100]);
    assert_eq!(shell.json("import half bag0")[0]["imported"], 600);
}

#[test]
fn a_recording_that_has_grown_adds_only_what_is_new() {
    let shell = Shell::new();
    let tally = |messages: &[Message], options: &str| {
        shell.write("a.mcap", bag(messages, None));
        let report = &shell.json(&format!("import s a.mcap {options}"))[0];
        [&report["imported"], &report["skipped"]].map(|count| count.as_u64().unwrap())
    };
    assert_eq!(tally(&drive(10), ""), [10, 0]);
    assert_eq!(tally(&drive(25), ""), [15, 10]);
    assert_eq!(tally(&drive(30), ""), [5, 25]);
    assert_eq!(tally(&drive(30), ""), [0, 30]);
    let frames = shell.column("list s", "frame");
    assert!(frames[0].is_string() && frames[0] == frames[29], "{frames}");
    assert_eq!(tally(&drive(31), "--again"), [31, 0]);
    for options in ["--clock log", "--clock stamp", "--pose /odom"] {
        assert_eq!(tally(&drive(30), options), [30, 0], "{options}");
        assert_eq!(tally(&drive(31), options), [1, 30], "{options}");
    }
    assert_eq!(tally(&drive(31), "--pose odom"), [0, 31]);
    // It begins the same, but is another recording.
    assert_eq!(tally(&[drive(5), vec![range(6000, 3.0); 20]].concat(), ""), [25, 0]);
}

#[test]
fn a_database_that_was_cut_is_read_up_to_the_cut_and_damage_is_named() {
    let (shell, mut bytes) = (Shell::new(), database(&drive(600), |bytes| bytes));
    shell.write("cut/a_0.db3", &bytes[..bytes.len() / 2]);
    assert!(shell.ok("import s cut").err.contains("was cut short"));
    assert!((250..=300).contains(&sonar(&shell, "s").len()));

    let middle = bytes.len() / 8192 * 4096;
    bytes[middle..middle + 4096].fill(0xff);
    shell.write("closed/a_0.db3", bytes);
    shell.write("closed/metadata.yaml", "");
    shell.fails("import t closed", "the file is damaged");
}

#[test]
fn a_ros1_bag_is_read_up_to_any_cut() {
    let (shell, readings) = (Shell::new(), [1.0, 2.0, 3.0]);
    let whole = unfinished_ros1_bag(&readings);
    let two = unfinished_ros1_bag(&readings[..2]).len();
    for cut in (two..whole.len()).step_by(9).chain([whole.len()]) {
        shell.write("a.bag.active", &whole[..cut]);
        assert!(shell.ok(&format!("import {cut} a.bag.active")).err.contains("was cut short"));
        assert_eq!(sonar(&shell, &cut.to_string()), readings[..2 + cut / whole.len()]);
    }
}

#[test]
fn real_recordings_are_read_in_each_form() {
    let Some(data) = real_data() else { return };
    let shell = Shell::new();
    std::os::unix::fs::symlink(data.join("bags"), shell.path("bags")).unwrap();
    for (name, memories, placed) in
        [("imu-db3", 1565, 1565), ("tilt_laser.bag", 534, 0), ("jackal.bag", 3061, 3061)]
    {
        shell.ok(&format!("import {name} bags/{name}"));
        let all = shell.json(&format!("list {name}"));
        assert_eq!(
            [all.len(), all.iter().filter(|memory| !memory["place"].is_null()).count()],
            [memories, placed]
        );
    }
    for name in ["nav2_turtlebot.mcap", "tf-db3", "mcap-zstd", "db3-zstd"] {
        shell.fails(&format!("import none bags/{name}"), "found nothing to remember");
    }
}
