//! The poses that a recording's memories get. The rules themselves are tested in `dormouse-ros`.

use serde_json::json;

use crate::ros::*;
use crate::support::*;

const BEAMS: &[f32] = &[1.0, 2.0];

#[test]
fn the_parts_of_a_recording_share_their_transforms() {
    let shell = Shell::new();
    let drive = |millisecond, x| tf("/tf", millisecond, ["/odom", "base_link"], x);
    let first = [
        tf("/tf_static", 0, ["base_link", "base"], 0.25),
        tf("/tf_static", 0, ["map", "odom"], 10.0),
        scan("/scan", 1500, BEAMS),
        drive(1000, 1.0),
    ];
    let second = [drive(2000, 2.0), scan("/scan", 2000, BEAMS), scan("/scan", 60_000, BEAMS)];
    shell.write("drive/drive_9.mcap", bag(&first, None));
    shell.write("drive/drive_10.db3", database(&second, |bytes| bytes));
    shell.write("drive/metadata.yaml", "");
    let said = shell.ok("import s drive").err;
    assert_eq!(shell.column("list s", "place"), json!([[11.75, 0.0], [12.25, 0.0], null]));
    assert_eq!(shell.column("list s", "frame"), json!(["map", "map", null]));
    for line in [
        "/scan: the time of 3 memories is the stamp",
        "/scan: the pose of 2 memories is the sensor's in \"map\", from /tf, matched by stamp",
        "/scan: no pose for 1 memory: the poses end earlier",
    ] {
        assert!(said.contains(line), "{said}");
    }
}

#[test]
fn a_localiser_comes_before_odometry_unless_the_user_chooses() {
    let shell = Shell::new();
    let goal = pose("/goal_pose", "geometry_msgs/msg/PoseStamped", 1000, 8.0);
    let found = pose("/amcl_pose", "geometry_msgs/msg/PoseWithCovarianceStamped", 1000, 9.0);
    shell.write(
        "a.mcap",
        bag(&[goal, odometry(1000, 1.0), scan("/scan", 1000, BEAMS), found], None),
    );
    for (store, options, place, orientation) in [
        ("a", "", json!([9.0, 7.0, 0.5]), json!([0.0, 0.0, 0.6, 0.8])),
        ("b", "--pose odom", json!([1.0, 2.0]), json!(null)),
    ] {
        shell.ok(&format!("import {store} a.mcap {options}"));
        let memory = &shell.json(&format!("list {store}"))[0];
        assert_eq!([&memory["place"], &memory["orientation"]], [&place, &orientation]);
    }
    shell.fails("import c a.mcap --pose /scan", "gives no poses");
}

#[test]
fn two_recordings_share_neither_poses_nor_an_odom_frame() {
    let shell = Shell::new();
    for (name, millisecond) in [("all/1.mcap", 1000), ("all/2.mcap", 90_000)] {
        let drive = tf("/tf", millisecond, ["odom", "base"], 1.0);
        shell.write(name, bag(&[scan("/scan", millisecond, BEAMS), drive], None));
    }
    shell.write("other/1.mcap", bag(&[scan("/scan", 90_010, BEAMS)], None));
    shell.ok("import s all other");
    let frames = shell.column("list s", "frame");
    assert!(frames[0].as_str().unwrap().starts_with("odom@1970-01-01T00:00:01Z-"), "{frames}");
    assert!(frames[1].as_str().unwrap().starts_with("odom@1970-01-01T00:01:30Z-"), "{frames}");
    assert!(frames[2].is_null());
}
