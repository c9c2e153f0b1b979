//! `update`, from options and from lines.

use serde_json::json;

use crate::conditions::house;

#[test]
fn an_update_changes_what_is_named_and_keeps_the_rest() {
    let shell = house();
    let mut expected = shell.json("show s 2").remove(0);
    shell.ok(
        r#"update s 2 --set open=true --set n=-2 --set code="7" --set seen=["a"] --set key=12"#,
    );
    shell.ok("update s --key 12 --unset confidence --unset note --add-tag new --remove-tag dock");
    shell.ok("update s 2 --set place=[-1,2,3] --set time=1.000000001 --set source=true");
    expected["fields"] =
        json!({ "code": "7", "n": -2, "open": true, "room": "hall", "seen": ["a"] });
    expected["key"] = json!("12");
    expected["note"] = json!(null);
    expected["tags"] = json!(["new"]);
    expected["place"] = json!([-1.0, 2.0, 3.0]);
    expected["time"] = json!("1970-01-01T00:00:01.000000001Z");
    expected["source"] = json!("true");
    assert_eq!(shell.json("show s 2"), [expected]);
}

#[test]
fn a_field_may_be_named_as_in_a_condition() {
    let shell = house();
    shell.ok("update s 2 --set fields.room=den --unset fields.confidence");
    assert_eq!(shell.json("show s 2")[0]["fields"], json!({ "room": "den" }));
    assert_eq!(shell.run("update s 2 --unset fields.note").code, Some(2));
}

#[test]
fn a_frame_is_turned_about_its_origin_and_then_shifted() {
    let (shell, quarter) = (house(), std::f64::consts::FRAC_PI_2);
    let command = format!("update s --frame floor1 --move -2,0.5,-{quarter} --to-frame map");
    assert_eq!(shell.json(&command)[0]["updated"], 2);
    assert_eq!(shell.column("list s", "frame"), json!(["map", "map", "floor2", null]));
    let out = shell.ok("list s --frame map").out;
    assert!(out.contains("-2.00, -0.50    -1.57") && out.contains("-2.00, -4.50"), "{out}");
}

#[test]
fn a_refused_update_or_a_dry_run_changes_nothing() {
    let shell = house();
    let before = shell.whole("s");
    assert_eq!(shell.json("update s --where true --set a=1 --dry-run")[0]["updated"], 4);
    for dry_run in ["", "--dry-run"] {
        for (options, cause) in [
            ("1 9 --set a=1", "no memory has id 9"),
            ("--key nobody --set a=1", "nobody"),
            ("--where true --move 1,0,0", "--frame"),
            ("1 --set score=99", "score is 99"),
            ("1 --unset time", "cannot be unset"),
            ("--since 60 --set a=1", "60s"),
        ] {
            shell.fails(&format!("update s {options} {dry_run}"), cause);
        }
    }
    for options in [
        "--set a=1",
        "1",
        "1 --set a",
        "1 --set id=5",
        "1 --set pinned=maybe",
        "1 --move 1,2",
        "1 --move 1,2,nan",
        "1 --to-frame a --set frame=b",
        "1 --stdin",
        "--stdin --add-tag a",
    ] {
        assert_eq!(shell.run(&format!("update s {options}")).code, Some(2), "{options}");
    }
    assert_eq!(shell.whole("s"), before);
}

#[test]
fn lines_correct_poses_one_by_one_in_one_transaction() {
    let shell = house();
    let before = shell.whole("s");
    let lines = r#"{"key":"sink","place":[7,7],"fields":{"loop":1}}
{"id":3,"place":[8,8],"orientation":[0,0,1,0]}
{"id":1,"frame":"map"}
"#;
    for (bad, cause) in [
        (r#"{"id":9,"place":[0,0]}"#, "line 4: no memory has id 9"),
        (r#"{"key":"new","place":[0,0]}"#, "line 4: no memory has the key"),
        (r#"{"place":[0,0]}"#, "line 4: it needs the `id` or the `key`"),
        (r#"{"id":2,"payload":{"media_type":"image/jpeg"}}"#, "del(.payload)"),
        (r#"{"id":2,"plaice":[0,0]}"#, "line 4: unknown field `plaice`"),
    ] {
        shell.feed("update s --stdin", &format!("{lines}{bad}")).failed_with(cause);
    }
    assert_eq!(shell.feed("update s --stdin --dry-run", lines).out, "Would update 2 memories.\n");
    assert_eq!(shell.whole("s"), before);

    assert_eq!(shell.feed("update s --stdin", lines).out, "Updated 2 memories.\n");
    assert_eq!(shell.column("list s", "place"), json!([[7.0, 7.0], [5.0, 0.0], [8.0, 8.0], null]));
    let fields = &shell.json("list s --frame map")[0]["fields"];
    assert_eq!([&fields["loop"], &fields["room"]], [&json!(1), &json!("kitchen")]);
}
