//! Importing data sets in the layouts of EuRoC and TUM RGB-D.

use serde_json::{Value, json};

use crate::photos::photo;
use crate::support::*;

const START: u64 = 1_600_000_000_000_000_000;
const MILLISECOND: u64 = 1_000_000;
const POSE_HEADER: &str = "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], \
    q_RS_x [], q_RS_y [], q_RS_z []\n";

fn calibration(matrix: &str) -> String {
    format!(
        "%YAML:1.0\n# Extrinsics\nT_BS:\n  cols: 4\n  rows: 4\n  data: [{matrix}]\nsize: [752, 480]\n"
    )
}

/// A body that faces along y and moves along x at 10 m/s. Its tracker loses it from 40 to 900 ms. The
/// camera is 1 m ahead of it, and is turned left by a further quarter turn.
fn euroc(tracker: &str) -> Shell {
    let shell = Shell::new();
    let (mut listing, mut poses) =
        ("#timestamp [ns],filename\r\n".to_owned(), POSE_HEADER.to_owned());
    for millisecond in [5, 20, 500, 2000] {
        let stamp = START + millisecond * MILLISECOND;
        shell.write(&format!("V1/mav0/cam0/data/{stamp}.jpg"), photo(stamp));
        listing += &format!("{stamp},{stamp}.jpg\r\n");
    }
    for millisecond in [0, 10, 20, 30, 40, 900, 910] {
        let (stamp, x) = (START + millisecond * MILLISECOND, millisecond as f64 / 100.0);
        poses += &format!("{stamp},{x},2,3,0.70710678,0,0,0.70710678\n");
    }
    shell.write("V1/mav0/cam0/data.csv", listing);
    shell.write(
        "V1/mav0/cam0/sensor.yaml",
        calibration("0,-1,0,1,\n    1,0,0,0, 0,0,1,0, 0,0,0,1.0"),
    );
    let reading = START + 15 * MILLISECOND;
    shell.write(
        "V1/mav0/imu0/data.csv",
        format!("#timestamp [ns],w_RS_S_x [rad s^-1],a_RS_S_x [m s^-2]\n{reading},0.5,9\n"),
    );
    shell.write(&format!("V1/mav0/{tracker}/data.csv"), poses);
    shell
}

/// The place and the quaternion's z and w, to three decimals.
fn pose(memory: &Value) -> Value {
    let (Some(place), Some(turn)) = (memory["place"].as_array(), memory["orientation"].as_array())
    else {
        return Value::Null;
    };
    let rounded = |value: &Value| (value.as_f64().unwrap() * 1e3).round().abs() / 1e3;
    place.iter().chain(&turn[2..]).map(rounded).collect()
}

#[test]
fn a_euroc_folder_gives_each_sensor_its_own_time_and_pose_or_none() {
    let shell = euroc("state_groundtruth_estimate0");
    let said = shell.ok("import s V1").err;
    assert!(said.contains("2 pictures are outside the ground truth"), "{said}");
    assert!(!said.contains("left out"), "{said}");
    let memories = shell.json("list s");
    let (early, exact) = (json!([0.05, 3.0, 3.0, 1.0, 0.0]), json!([0.2, 3.0, 3.0, 1.0, 0.0]));
    let expected = json!([early, exact, null, null, [0.15, 2.0, 3.0, 0.707, 0.707]]);
    assert_eq!(memories.iter().map(pose).collect::<Value>(), expected);
    let first = ["time", "frame", "tags"].map(|name| &memories[0][name]);
    assert_eq!(json!(first), json!(["2020-09-13T12:26:40.005Z", "V1", ["cam0"]]));
    assert_eq!(shell.json("import s V1")[0]["skipped"], 5);

    shell.ok("import one V1/mav0/cam0/data/1600000000005000000.jpg");
    assert_eq!(pose(&shell.json("list one")[0]), early);
    let alone = shell.json("import path V1/mav0/state_groundtruth_estimate0");
    assert_eq!(alone[0]["imported"], 7);
}

#[test]
fn a_trackers_offset_on_the_body_is_subtracted_and_a_bad_one_is_refused() {
    let shell = euroc("vicon0");
    shell.write("V1/mav0/vicon0/sensor.yaml", calibration("1,0,0,0, 0,1,0,0, 0,0,1,0.5, 0,0,0,1"));
    shell.ok("import s V1/mav0");
    assert_eq!(pose(&shell.json("list s")[0]), json!([0.05, 3.0, 2.5, 1.0, 0.0]));
    shell.write("V1/mav0/vicon0/sensor.yaml", calibration("2,0,0,0, 0,1,0,0, 0,0,1,0.5, 0,0,0,1"));
    shell.fails("import other V1", "vicon0/sensor.yaml: T_BS is not a rotation and a shift");
}

#[test]
fn a_tum_folder_gives_its_colour_pictures_their_times_and_poses() {
    let shell = Shell::new();
    for name in ["rgb/a.jpg", "rgb/unlisted.jpg", "depth/a.jpg"] {
        shell.write(&format!("desk/{name}"), photo(1));
    }
    let listing =
        "# color images\n# timestamp filename\n1305031102.175304 rgb/a.jpg\n1305031103 rgb/b.jpg\n";
    shell.write("desk/rgb.txt", listing);
    let poses = "1305031102.170304 1 2 3 0 0 0 1\n1305031102.180304 2 2 3 0 0 0.7071 0.7071\n";
    shell.write("desk/groundtruth.txt", format!("# timestamp tx ty tz qx qy qz qw\n{poses}"));
    let said = shell.ok("import s desk").err;
    for part in ["1 picture is listed but missing", "1 picture is not listed", "depth pictures"] {
        assert!(said.contains(part), "{said}");
    }
    let memories = shell.json("list s");
    assert_eq!(
        memories.iter().map(pose).collect::<Value>(),
        json!([[1.5, 2.0, 3.0, 0.383, 0.924], null])
    );
    assert_eq!(memories[0]["time"], "2011-05-10T12:38:22.175304Z");
}
