//! Importing and recalling tables.

use serde_json::{Value, json};

use crate::support::*;

const CLEAN: &str = "time,x,y,left,right,room,note
2026-01-31T08:30:00Z,1.5,-2,0.25,1234.5,kitchen,door ajar
2026-02-01T20:15:00Z,2.5,3,0.5,2.125,hall,
";

/// The time, place, tags, note and vectors of each memory of a table, and what was said of it.
fn imported(table: &str, options: &str) -> (Value, String) {
    let shell = Shell::new();
    shell.write("t.CSV", table);
    let said = shell.ok(&format!("import s t.CSV {options}")).err;
    let fields = |memory: &Value| -> Value {
        ["time", "place", "tags", "note", "vectors"].map(|name| memory[name].clone()).into()
    };
    (shell.whole("s").iter().map(fields).collect(), said)
}

#[test]
fn a_table_as_people_save_it_gives_the_memories_of_a_clean_one() {
    let expected = json!([
        ["2026-01-31T08:30:00Z", [1.5, -2.0], ["kitchen"], "door ajar", {"sensory": [0.25, 1234.5]}],
        ["2026-02-01T20:15:00Z", [2.5, 3.0], ["hall"], null, {"sensory": [0.5, 2.125]}],
    ]);
    let (memories, said) = imported(CLEAN, "");
    assert_eq!(memories, expected);
    let reading = r#"vector of 2 for "sensory": "left", "right"; time: "time"; x: "x"; y: "y"; tags: "room"; note: "note""#;
    assert!(said.contains(reading), "{said}");
    let with_times = |header: &str, first: &str, second: &str| {
        let table =
            CLEAN.replace("2026-01-31T08:30:00Z", first).replace("2026-02-01T20:15:00Z", second);
        table.replacen("time", header, 1)
    };
    for table in [
        CLEAN.replace(',', ";").replace('.', ",").replace("1234,5", "1.234,5"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ", ").replace("hall", "\"hall\""),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n\r\n,,,,,,\r\n")),
        format!("Tour of 31.01.2026, by Ann,,,,,\nSpeed,7\n\n{CLEAN}"),
        CLEAN.replace("time,x,y", "Timestamp,Pos X (m),pose.position.Y"),
        CLEAN.replacen('\n', "\n[UTC],[m],[m],[m],[m],,\n", 1),
        CLEAN.replace("ajar\n", "ajar\n# restarted\ntime,x,y,left,right,room,note\n"),
        CLEAN.replacen("time", ",id,time", 1).replace("\n2026", "\n0,17,2026"),
        format!("{CLEAN}Total,4,1,0.75,1236.625,,\n"),
        with_times("time", "31/01/2026 08:30", "01/02/2026 20:15"),
        with_times("logged", "\"Jan 31, 2026 8:30 AM\"", "\"Feb 1, 2026 8:15 PM\""),
        with_times("date,time", "31.01.2026,08:30", "01.02.2026,20:15"),
        with_times("t", "1769848200", "1769976900"),
        with_times("%time", "1769848200000000000", "1769976900000000000"),
        with_times("time", "\"1,769,848,200,000\"", "\"1,769,976,900,000\""),
        with_times("logged_at", "1769848200000", "1769976900000"),
        with_times("date,time", "20260131,08:30", "20260201,20:15"),
        with_times("timestamp", "20260131083000", "20260201201500"),
        with_times("date,timestamp", "2026-01-31,1769848200", "2026-02-01,1769976900"),
        with_times("Sample,sensorId,time", "1,70,1769848200", "2,9,1769976900"),
    ] {
        assert_eq!(imported(&table, "").0, expected, "{table}");
    }
}

#[test]
fn clocks_stay_out_of_the_vector_and_measures_stay_in() {
    for (header, row, time, vector) in [
        ("millis,a", "#500,7", "00:00:01.5", json!([7.0])),
        ("a,Time (min)", "7,#", "00:01:00", json!([7.0])),
        ("sim_time,scan_time,step", "#,0.25,#", "00:00:01", json!([0.25])),
        ("stamp.sec,stamp.nanosec,a", "#,250000000,7", "00:00:01.25", json!([7.0])),
        ("Time,stamp.secs,stamp.nsecs,a", "#.5,#,250000000,7", "00:00:01.5", json!([7.0])),
        ("T,time,uv_index", "21.5,#,3", "00:00:01", json!([21.5, 3.0])),
    ] {
        let rows = (1..=9).map(|at| format!("\n{}", row.replace('#', &at.to_string())));
        let first = &imported(&format!("{header}{}", rows.collect::<String>()), "").0[0];
        let time = json!(format!("1970-01-01T{time}Z"));
        assert_eq!([&first[0], &first[4]["sensory"]], [&time, &vector], "{header}");
    }
}

#[test]
fn rows_of_one_key_never_replace_each_other() {
    let shell = Shell::new();
    let rows = (0..5000).map(|row| format!("k{},{row}\n", row / 2));
    shell.write("t.csv", format!("key,a\n{}", rows.collect::<String>()));
    assert_eq!(shell.json("import s t.csv")[0]["imported"], 5000);
}

#[test]
fn a_query_uses_the_columns_that_were_imported() {
    let shell = Shell::new();
    shell.write("t.csv", "score,battery,left\n85,12.5,1\n5,3,2\n");
    shell.write("cue.csv", "score,battery,left\n5,12.5,2\n");
    shell.ok("import s t.csv --column battery=ignore");
    assert_eq!(shell.nearest("s --file cue.csv"), [(2, 0.0)]);
}

#[test]
fn a_table_needs_no_header() {
    for table in ["1.5,2,go\n3,4.5,stop\n", "Log\n1,5;2;go\n3;4,5;stop", "1.5  2 go\n 3 4.5 stop\n"]
    {
        let (memories, said) = imported(table, "");
        assert_eq!(
            [&memories[0][4]["sensory"], &memories[1][2]],
            [&json!([1.5, 2.0]), &json!(["stop"])]
        );
        assert!(said.contains("no header"), "{said}");
    }
    assert_eq!(imported("0,1,2\n0.5,1,2\n", "").0.as_array().unwrap().len(), 1);
    assert_eq!(imported("0,1,2\n3,4,5\n", "").0.as_array().unwrap().len(), 2);
    assert_eq!(imported("t,x,y,z\n5,1,2,3\n", "").0[0][4]["sensory"], json!([1.0, 2.0, 3.0]));
}

#[test]
fn options_override_what_a_column_is() {
    let options = "--column X=vector --column 3=ignore --column right=tags --column room=note";
    let expected =
        json!([null, ["1234.5"], "room: kitchen\nnote: door ajar", {"sensory": [1.5, 0.25]}]);
    assert_eq!(
        imported(CLEAN, options).0[0].as_array().unwrap()[1..],
        expected.as_array().unwrap()[..]
    );
    let seconds = imported("time,a\n46053.5,1\n", "--column time=time").0;
    assert_eq!(seconds[0][0], "1970-01-01T12:47:33.5Z");
    // These names do not fit what is under them.
    let memories = imported("key,score\nw,85\nw,0.5\n", "").0;
    assert_eq!([&memories[0][4]["sensory"], &memories[1][2]], [&json!([85.0]), &json!(["w"])]);
}

#[test]
fn what_is_bad_or_ambiguous_is_named_with_its_line() {
    let shell = Shell::new();
    for (table, cause) in [
        (
            "a,b\r\n1,2\r\n\r\n3,oops\r\n5,6",
            "t.csv, line 4: column \"b\": \"oops\" is not a number",
        ),
        ("a,b\nno,go\n1,2\n3,4\n", "line 2: column \"a\": \"no\" is not a number"),
        ("1,2\n3\n5,6\n", "line 2: it has 1 of the table's 2 cells"),
        ("a,b\n1,2\n3,NaN\n", "line 3: column \"b\" has no number"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2: it has 4 cells under a header of 2"),
        ("a,b\n1,1e30\n", "line 2: column \"b\" is past the limit"),
        ("time,a\n01/02/2026,1\n", "the day or the month may be first"),
        ("a\tb\n1,234\t2\n", "the comma may mark decimals or thousands"),
        ("time,a\n46053.35,1\n", "may be a spreadsheet's days"),
        ("a;b\n1.200;3\n800;4\n", "the point may mark decimals or thousands"),
        ("name\nann\nbob\n", "no numbers"),
        ("", "empty"),
    ] {
        shell.write("t.csv", table);
        shell.fails("import s t.csv", cause);
        assert!(!shell.path("s").exists());
    }
    let gappy = "a,b\n1,2\n3,\n5,6\n";
    assert_eq!(imported(gappy, "--fill").0[1][4]["sensory"], json!([3.0, 2.0]));
    let (memories, said) = imported(gappy, "--skip-bad");
    assert!(
        memories[1][4]["sensory"] == json!([5.0, 6.0]) && said.contains("left out t.CSV, line 3")
    );
    shell.write("all/labels.csv", "name\nann\nbob\n");
    shell.write("all/log.csv", CLEAN);
    shell.fails("import s all", "labels.csv: it has no numbers");
    assert_eq!(shell.json("import s all --skip-bad")[0]["imported"], 2);
    assert!(imported("t,a\n1,2\n,3\n", "").1.contains("rows with no time"));
}

#[test]
fn a_message_names_flags_but_leaves_the_users_text_as_it_is() {
    let shell = Shell::new();
    shell.write("in/the option `fill`.csv", "a,5\" the option `every`\\\n1,2\n3,\n");
    let place = r#""in/the option `fill`.csv", line 3: column "5\" the option `every`\\""#;
    shell.fails("import s in", &format!("{place} has no number; --fill takes"));

    let said = shell.command("stats").arg("the option `meta`.mem").output().unwrap().stderr;
    let said = String::from_utf8(said).unwrap();
    assert!(said.contains("the option `meta`.mem"), "{said}");
}

#[test]
fn each_kind_of_table_has_a_modality_that_knows_its_columns_and_scales() {
    let shell = Shell::new();
    shell.write("air.csv", "pascals,damp\n101000,0.1\n101300,0.9\n100000,0.5\n");
    shell.write("wheels.csv", "left,right\n1,2\n");
    shell.write("cue.csv", "Damp,Pascals\n0.85,101050\n");
    assert!(shell.ok("import raw air.csv wheels.csv").err.contains("\"pascals\" varies far more"));
    assert_eq!(shell.whole("raw")[3]["vectors"], json!({"table": [1.0, 2.0]}));
    assert_eq!(shell.json("import raw air.csv wheels.csv")[0]["skipped"], 4);
    assert_eq!(shell.nearest("raw --file cue.csv")[0].0, 1);

    shell.ok("import even air.csv --standardize");
    assert_eq!(shell.nearest("even --file cue.csv")[0].0, 2);
    shell.fails("import raw cue.csv --standardize", "holds unscaled values");
}

#[test]
fn an_import_that_is_killed_adds_each_row_once_when_run_again() {
    let (shell, rows) = (Shell::new(), 3000);
    let padding = "word ".repeat(2500);
    let lines = (0..rows).map(|row| format!("{row},1,{padding}\n"));
    shell.write("t.csv", lines.collect::<String>());
    shell.ok("init s");
    let mut import = shell.command("import s t.csv").spawn().unwrap();
    while shell.json("stats s")[0]["memories"] == 0 && import.try_wait().unwrap().is_none() {}
    import.kill().and_then(|()| import.wait()).unwrap();
    shell.ok("import s t.csv");
    shell.ok("export s all.npy");
    let expected: Vec<_> = (0..rows).flat_map(|row| [row as f32, 1.0]).collect();
    assert!(shell.read("all.npy").ends_with(bytemuck::cast_slice(&expected)));
    assert_eq!(shell.json("stats s")[0]["memories"], rows);
}

#[test]
fn a_table_gives_poses_and_fields() {
    let shell = Shell::new();
    shell.write(
        "t.csv",
        "x,y,yaw,frame,episode,room,open,volts,n:integer,a\n1,2,0,map,3,hall,true,11.5,4,9\n",
    );
    shell.ok("import s t.csv --column volts=field");
    let memory = &shell.whole("s")[0];
    let parts = ["orientation", "frame", "episode", "tags", "fields", "vectors"];
    let expected = json!([
        [0.0, 0.0, 0.0, 1.0], "map", 3, ["hall", "open=true"],
        {"room": "hall", "open": true, "volts": 11.5, "n": 4}, {"sensory": [9.0]},
    ]);
    assert_eq!(json!(parts.map(|part| &memory[part])), expected);
}

#[test]
fn readings_that_are_named_like_a_pose_stay_in_the_vector() {
    assert_eq!(imported("roll,yaw\n1,2\n", "").0[0][4]["sensory"], json!([1.0, 2.0]));
    assert_eq!(
        imported("x,y,yaw,frame,a\n0,0,90,1,2\n", "").0[0][4]["sensory"],
        json!([90.0, 2.0])
    );

    // A modality that has the column keeps it.
    let shell = Shell::new();
    shell.write("old.csv", "x,y,yaw,a\n0,0,1,2\n");
    shell.write("new.csv", "x,y,yaw,a\n0,0,3,4\n");
    shell.ok("import s old.csv --column yaw=vector");
    shell.ok("import s new.csv");
    assert_eq!(shell.whole("s")[1]["vectors"], json!({"sensory": [3.0, 4.0]}));
}

const TUM_ROWS: &str = "1700000000.5 1 2 3 0 0 0.6 0.8\n1700000001 4 5 6 0 0 0 1\n";

#[test]
fn a_comment_is_a_header_only_if_it_names_the_columns() {
    for (rows, comments) in [
        ("1.5 2 3\n0.5 4 5\n", ["# time of flight", "# camera frame poses", "## seed 42\n# 1 2 3"]),
        ("1.5,2,3\n0.5,4,5\n", ["# by Ann, in the hall, on Monday", "#x, y", "# 1,2,3"]),
    ] {
        let plain = imported(&format!("{rows}# time x y\n"), "").0;
        for comment in comments.into_iter().chain([&*"# A long preamble.\n".repeat(100)]) {
            let (memories, said) = imported(&format!("{comment}\n{rows}"), "");
            assert!(said.contains("no header"), "{comment}: {said}");
            assert_eq!([&memories[0][4], &memories[1][4]], [&plain[0][4], &plain[1][4]]);
        }
    }
    for (comment, separator) in [
        ("# t = 0.1", " "),
        ("# time step 10ms", " "),
        ("% lidar ranges", " "),
        ("# Date, 2026-01-31, x", ","),
    ] {
        let rows = "0.5 2 3\n#paused here\n#1 2 3\n1.5 4 5\n".replace(' ', separator);
        let memories = imported(&format!("{comment}\n{rows}"), "").0;
        assert_eq!(memories[1][4], json!({"sensory": [1.5, 4.0, 5.0]}), "{comment}");
    }
    for header in ["# time left right", "#timestamp [s],left,right", "# t, x, y\ntime,left,right"] {
        let separator = if header.contains(',') { "," } else { " " };
        let memories = imported(&format!("{header}\n{}", "5 1 2\n".replace(' ', separator)), "").0;
        assert_eq!(
            memories,
            json!([["1970-01-01T00:00:05Z", null, [], null, {"sensory": [1.0, 2.0]}]])
        );
    }
}

#[test]
fn a_tum_trajectory_gives_times_and_poses_alone_or_as_meta() {
    let pose = |memory: &Value| json!([memory["time"], memory["place"], memory["orientation"]]);
    let expected = json!(["2023-11-14T22:13:20.5Z", [1.0, 2.0, 3.0], [0.0, 0.0, 0.6, 0.8]]);
    for table in [
        TUM_ROWS.into(),
        format!("# pose of the camera in the map frame\n{TUM_ROWS}# the end\n"),
        format!("# ground truth trajectory\n# timestamp tx ty tz qx qy qz qw\n{TUM_ROWS}"),
        "# t x y z qw qx qy qz\n1700000000.5 1 2 3 0.8 0 0 0.6\n1700000001 4 5 6 1 0 0 0".into(),
        "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], \
         q_RS_z []\n1700000000500000000,1,2,3,0.8,0,0,0.6\n1700000001000000000,4,5,6,1,0,0,0"
            .into(),
    ] {
        let shell = Shell::new();
        shell.write("path.txt", &table);
        shell.write("rows.npy", npy(1, &[7.0, 8.0]));
        shell.ok("import alone path.txt");
        shell.ok("import described rows.npy --meta path.txt");
        for store in ["alone", "described"] {
            let memories = shell.whole(store);
            assert_eq!((memories.len(), pose(&memories[0])), (2, expected.clone()), "{table}");
        }
    }
    let torques = imported("fx,fy,tx,ty\n1,2,3,4\n", "").0;
    assert_eq!(torques[0][4]["sensory"], json!([1.0, 2.0, 3.0, 4.0]));
}

#[test]
fn fill_takes_the_first_number_below_where_there_is_none_above() {
    let memories = imported("t,x,y,a,b\n1,,,,5\n2,,,NaN,\n3,8,9,7,6\n4,,,,\n", "--fill").0;
    let rows: Vec<_> =
        (0..4).map(|at| json!([memories[at][1], memories[at][4]["sensory"]])).collect();
    let (early, late) = (json!([null, [7.0, 5.0]]), json!([[8.0, 9.0], [7.0, 6.0]]));
    assert_eq!(rows, [early.clone(), early, late.clone(), late]);
}

#[test]
fn an_exported_table_goes_back_to_the_modality_that_it_came_from() {
    for arguments in ["t.csv", "t.csv --standardize", "t.csv --modality arm", "r.npy --encoder e"] {
        let shell = Shell::new();
        shell.write("t.csv", CLEAN);
        shell.write("r.npy", npy(2, &[1.0, 2.0, 3.0, 4.0]));
        shell.ok(&format!("import s {arguments}"));
        shell.ok("export s out.csv");
        assert!(!shell.ok("import s out.csv").err.contains("new modality"), "{arguments}");
        let memories = shell.whole("s");
        assert_eq!(memories[2]["vectors"], memories[0]["vectors"], "{arguments}");
        assert_eq!(shell.nearest("s --file out.csv")[0].1, 0.0, "{arguments}");
    }
}
