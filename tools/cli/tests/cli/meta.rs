//! `--meta` as people save it.

use serde_json::json;

use crate::support::{Shell, npy};

const CLEAN: &str = "key,time,x,y,tags,pinned,note
door,2026-01-31T08:30:00Z,1.5,-2.125,hall;home,true,\"open, wide\"
café,2026-02-01T21:00:00Z,1234.5,0,,false,
";

fn with_meta(meta: impl AsRef<[u8]>) -> Shell {
    let shell = Shell::new();
    shell.write("a.npy", npy(1, &[2.0, 3.0]));
    shell.write("meta.csv", meta);
    shell
}

fn listed(meta: impl AsRef<[u8]>) -> Vec<serde_json::Value> {
    let shell = with_meta(meta);
    shell.ok("import s a.npy --meta meta.csv");
    shell.json("list s")
}

#[test]
fn other_spellings_give_the_same_memories() {
    let clean = listed(CLEAN);
    assert_eq!(
        clean[0],
        json!({
            "id": 1, "key": "door", "time": "2026-01-31T08:30:00Z", "score": 1.0, "pinned": true,
            "tags": ["hall", "home"], "place": [1.5, -2.125], "note": "open, wide",
            "source": "a.npy#0", "orientation": null, "frame": null, "fields": {},
        })
    );
    let dated = |first, second| {
        CLEAN.replace("2026-01-31T08:30:00Z", first).replace("2026-02-01T21:00:00Z", second)
    };
    for meta in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n,,,,,,\r\n\r\n")),
        format!("Time, place and all\n\n{}", CLEAN.replace("key,time,x", "Key, T , X")),
        CLEAN.replace("\ncafé", "\n# day two\ncafé"),
        CLEAN.replacen('\n', "\n,[UTC],[m],[m],,,\n", 1),
        "key;time;x;y;tags;pinned;note\ndoor;31.01.2026 08:30;1,5;-2,125;\"hall;home\";TRUE;open, wide
         café;01.02.2026 21:00;1.234,5;0;;FALSE;"
            .into(),
        "key\tt\tx\ty\ttags\tpinned\tnote\ndoor\t1769848200\t1.5\t-2.125\t['hall', 'home']\t1\topen, wide
         café\t1769979600.0\t1,234.5\t0\t\t0\t"
            .into(),
        dated("31/01/2026 08:30", "01/02/2026 21:00:00"),
        dated("1/31/2026 8:30 AM", "2/1/2026 9:00 PM"),
        dated("2026-01-31 09:30:00+01:00", "\"Feb 1, 2026 21:00\""),
    ] {
        assert_eq!(listed(&meta), clean, "{meta}");
    }
    let utf16 =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(listed(utf16), clean);
}

#[test]
fn an_empty_row_stands_for_a_memory_if_the_count_shows_it() {
    let memories = listed("key,note\n,\nb,second\n");
    assert_eq!([&memories[0]["key"], &memories[1]["key"]], [&json!(null), &json!("b")]);
}

#[test]
fn what_is_wrong_or_ambiguous_is_named_and_makes_no_store() {
    for (meta, cause) in [
        ("x,y\n1,2\n", "1 row below its header, for 2 memories"),
        ("x,y\n1,2\n3,4\n5,6\n", "3 rows below its header"),
        ("Time, place and all\nt,x,y\n1,2,3\n", "1 row below its header"),
        ("key,room\n# day one\na,hall\n", "1 row below its header"),
        ("1,2\n3,4\n", "no header"),
        ("x,y\n1,2\n3,far\n", "meta.csv, line 3: column \"y\": \"far\" is not a number"),
        ("x,y\r\n1,2\r\n\r\n3,far\r\n", "meta.csv, line 4"),
        ("x,y\n1,5,2,5\n3,4\n", "4 cells under a header of 2"),
        ("x,note\n1,a\n2,b\n", "both x and y"),
        ("t,time\n1,1\n2,2\n", "two columns"),
        ("x\ty\n1,234\t2\n3\t4\n", "decimals or thousands"),
        ("time\n01/02/2026\n03/04/2026\n", "the day or the month"),
        ("time\n1769848200000\n1\n", "smaller unit"),
        ("qx,qy,qz,qw\n0,0,0,1\n0,,0,1\n", "line 3: an orientation needs all"),
        ("n:integer\n1\n1.5\n", "\"1.5\" is not an integer"),
        ("score\n1\n11\n", "line 3: score is 11"),
    ] {
        let shell = with_meta(meta);
        shell.fails("import s a.npy --meta meta.csv", cause);
        assert!(!shell.path("s").exists());
    }
}

fn parts(meta: &str, names: &[&str]) -> serde_json::Value {
    let parts = |memory: &serde_json::Value| -> serde_json::Value {
        names.iter().map(|name| memory[name].clone()).collect()
    };
    listed(meta).iter().map(parts).collect()
}

#[test]
fn a_pose_takes_a_quaternion_or_a_heading() {
    let meta = "qx,qy,qz,qw,yaw,frame,episode\n0,0.6,0,0.8,,map,3.0\n,,,,0,,\n";
    assert_eq!(
        parts(meta, &["orientation", "frame", "episode"]),
        json!([[[0.0, 0.6, 0.0, 0.8], "map", 3], [[0.0, 0.0, 0.0, 1.0], null, null]])
    );
    assert!(with_meta("yaw\n90\n0\n").ok("import s a.npy --meta meta.csv").err.contains("degrees"));
}

#[test]
fn times_that_may_be_a_spreadsheets_days_get_a_warning() {
    let said = |meta| with_meta(meta).ok("import s a.npy --meta meta.csv").err;
    assert!(said("time\n46053.35\n46054\n").contains("a spreadsheet's days"));
    assert!(!said("time\n0.5\n46054\n").contains("a spreadsheet's days"));
}

#[test]
fn a_trajectory_counts_seconds_and_keeps_its_other_columns() {
    let meta = "timestamp tx ty tz qx qy qz qw battery\n40000 1 2 3 0 0 0 1 0.5\n40001 1 2 3 0 0 0 1 0.25\n";
    let expected = json!([
        ["1970-01-01T11:06:40Z", { "battery": 0.5 }],
        ["1970-01-01T11:06:41Z", { "battery": 0.25 }],
    ]);
    assert_eq!(parts(meta, &["time", "fields"]), expected);
}

#[test]
fn a_word_for_no_value_is_like_an_empty_cell() {
    let meta = "x,y,episode,score,pinned,time,note\n1,2,3.0,2,true,5,a\nNaN,NaN,NaN,NA,NA,nan,NA\n";
    assert_eq!(
        parts(meta, &["place", "episode", "score", "pinned", "note", "fields"]),
        json!([[[1.0, 2.0], 3, 2.0, true, "a", {}], [null, null, 1.0, false, "NA", {}]])
    );
}

#[test]
fn a_cell_that_reads_like_a_known_column_is_no_header() {
    assert_eq!(
        parts("object,room\ncup,hall\nkey,den\n", &["fields"]),
        json!([[{ "object": "cup", "room": "hall" }], [{ "object": "key", "room": "den" }]])
    );
    assert_eq!(parts("Time\n# key,n\na,1\nb,2\n", &["key"]), json!([["a"], ["b"]]));
}

#[test]
fn a_cell_that_reads_like_a_comment_or_units_is_data_if_the_count_shows_it() {
    assert_eq!(parts("note\n[a]\n# b\n", &["note"]), json!([["[a]"], ["# b"]]));
}

#[test]
fn a_field_has_the_kind_of_its_whole_column() {
    let meta = "count,level,code,open,objects,label,gap,zip:text\n\
                1,1,12,TRUE,\"['a, b', 'c']\",none,NA,12\n\
                2,2.5,007,false,[],cup,4,34\n";
    let first = json!({
        "count": 1, "level": 1.0, "code": "12", "open": true, "objects": ["a, b", "c"],
        "label": "none", "zip": "12",
    });
    let second = json!({
        "count": 2, "level": 2.5, "code": "007", "open": false, "objects": [], "label": "cup",
        "gap": 4, "zip": "34",
    });
    assert_eq!(parts(meta, &["fields"]), json!([[first], [second]]));
}

#[test]
fn a_column_whose_name_is_taken_is_kept_under_another() {
    let shell = with_meta(",id,frame,episode,qx,a,a,\n0,7,0,pilot,1,2,3,x\n1,8,1,last,1,2,3,y\n");
    let said = shell.ok("import s a.npy --meta meta.csv").err;
    assert!(said.contains(r#""id" as "id_value" (integer)"#), "{said}");
    let expected = json!({
        "id_value": 7, "frame_value": 0, "episode_value": "pilot", "qx": 1, "a": 2, "a_2": 3,
        "column_8": "x",
    });
    assert_eq!(shell.json("list s")[0]["fields"], expected);
}

#[test]
fn an_exported_table_describes_an_exported_array() {
    let shell = with_meta("room,yaw\nhall,1\nstairs,2\n");
    shell.ok("import s a.npy --meta meta.csv");
    shell.ok("export s s.npy");
    shell.ok("export s s.csv");
    shell.ok("import t s.npy --meta s.csv");
    assert_eq!(shell.whole("s"), shell.whole("t"));
}

#[test]
fn a_camera_in_a_kitchen_recalls_where_it_stood_and_faced() {
    let Some(data) = std::env::var_os("DORMOUSE_DATA") else {
        return eprintln!("skipped: DORMOUSE_DATA is not set");
    };
    let shell = Shell::new();
    let kitchen = std::path::Path::new(&data).join("kitchen");
    std::os::unix::fs::symlink(kitchen, shell.path("kitchen")).unwrap();
    assert_eq!(shell.json("import s kitchen/frames --meta kitchen/poses.csv")[0]["imported"], 1000);

    let poses = String::from_utf8(shell.read("kitchen/poses.csv")).unwrap();
    let row = poses.lines().nth(1 + 500).unwrap().split(',');
    let row: Vec<f64> = row.map(|cell| cell.parse().unwrap()).collect();
    let hit = &shell.json("recall s --file kitchen/frames/0500.jpg")[0]["hits"][0];
    assert_eq!([&hit["place"], &hit["orientation"]], [&json!(row[1..4]), &json!(row[4..])]);

    shell.ok("update s --where true --move 1,2,0.5 --to-frame room");
    let moved = shell.json("list s");
    assert_ne!(moved[500]["orientation"], hit["orientation"]);
    for extension in ["jsonl", "csv"] {
        shell.ok(&format!("export s s.{extension}"));
        shell.ok(&format!("import {extension} s.{extension}"));
        for (old, new) in moved.iter().zip(shell.json(&format!("list {extension}"))) {
            for part in ["time", "place", "orientation", "frame"] {
                assert_eq!(old[part], new[part]);
            }
        }
    }
}
