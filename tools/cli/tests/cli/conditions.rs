//! Conditions and frames in the commands that take them, and listing in an order.

use serde_json::{Value, json};

use crate::support::Shell;

const HOUSE: &str = r#"
{"vectors":{"v":[1]},"key":"sink","time":30,"place":[1,0],"orientation":0,"frame":"floor1","fields":{"room":"kitchen","confidence":0.95,"objects":["cup","sink"]}}
{"vectors":{"v":[2]},"time":10,"place":[5,0],"frame":"floor1","fields":{"room":"hall","confidence":0.5},"tags":["dock"],"note":"dark"}
{"vectors":{"v":[3]},"time":20,"place":[4,0],"frame":"floor2","fields":{"room":"hall","confidence":1,"objects":["cup"]}}
{"time":40,"fields":{"room":"it's 12"}}
"#;

/// The store `s`, with two floors, and memory 4 that has neither a vector nor a place.
pub fn house() -> Shell {
    let shell = Shell::new();
    shell.ok("init s --modality v:1:l2");
    assert_eq!(shell.feed("remember s", HOUSE).out, "1\n2\n3\n4\n");
    shell
}

fn ids(shell: &Shell, options: &str) -> Value {
    shell.column(&format!("list s {options}"), "id")
}

#[test]
fn a_condition_narrows_every_command_that_takes_filters() {
    let (shell, filters) = (house(), "--where `room = :room` --param room=hall --frame floor1");
    assert_eq!(ids(&shell, filters), json!([2]));
    assert_eq!(shell.nearest(&format!("s --vector 3 {filters}")), [(2, 1.0)]);
    assert_eq!(shell.json(&format!("export s part.csv {filters}"))[0]["memories"], 1);
    assert_eq!(shell.json(&format!("update s {filters} --add-tag x"))[0]["updated"], 1);
    assert_eq!(shell.json(&format!("forget s {filters}"))[0]["ids"], json!([2]));
    assert_eq!(ids(&shell, "--where `objects has 'cup'` --where confidence<1"), json!([1]));
}

#[test]
fn a_parameter_is_a_value_whatever_it_holds() {
    let shell = house();
    assert_eq!(ids(&shell, "--where room=:r --param `r=it's 12`"), json!([4]));
    assert_eq!(ids(&shell, "--where room=:r --param `r=x' or true or room = 'x`"), json!([]));
    assert_eq!(ids(&shell, "--where `id in :ids` --param ids=[4,1]"), json!([1, 4]));
    assert_eq!(ids(&shell, r#"--where `room in :r` --param r=["hall"]"#), json!([2, 3]));
    assert_eq!(ids(&shell, "--where confidence>:c --param c=0.9"), json!([1, 3]));
}

#[test]
fn a_mistake_in_a_condition_is_pointed_at() {
    let shell = house();
    let run = shell.run("forget missing --where `room = = 3`");
    assert_eq!(run.code, Some(2));
    assert!(run.err.contains("character 8"), "{run:?}");
    assert!(run.err.ends_with("\n  room = = 3\n         ^\n"), "{run:?}");
    // Only the store can tell that a name is unknown.
    shell.fails("list s --where `rooom = 'hall'`", "room");
    shell.fails("recall s --vector 1 --where `rooom = 'hall'`", "^");
    for options in ["--where room=:r", "--param r=1", "--where id=:r --param r=1 --param r=2"] {
        assert_eq!(shell.run(&format!("list s {options}")).code, Some(2), "{options}");
    }
}

#[test]
fn the_nearest_places_need_a_frame_but_no_radius() {
    let shell = house();
    for command in
        ["list s --order distance", "recall s --vector 1 --within 1", "forget s --within 1"]
    {
        let run = shell.run(&format!("{command} --near 4,0"));
        run.failed_with("floor2");
        run.failed_with("--frame");
    }
    let nearest = "list s --near 4,0 --order distance --frame floor1";
    assert_eq!(shell.column(nearest, "id"), json!([2, 1]));
    assert_eq!(shell.column(nearest, "distance"), json!([1.0, 3.0]));
    assert_eq!(shell.run("forget s --near 4,0 --frame floor1").code, Some(2));
}

#[test]
fn a_listing_has_any_order_and_can_count() {
    let shell = house();
    assert_eq!(ids(&shell, "--order time"), json!([2, 3, 1, 4]));
    assert_eq!(ids(&shell, "--order confidence --descending"), json!([3, 1, 2, 4]));
    assert_eq!(ids(&shell, "--order time --descending --offset 1 --limit 2"), json!([1, 3]));
    let counts = [json!({ "value": "cup", "count": 2 }), json!({ "value": null, "count": 2 })];
    assert_eq!(shell.json("list s --count-by objects --limit 2"), counts);
    let table = "value      count\nhall           2\n\"it's 12\"      1\nkitchen        1\n";
    assert_eq!(shell.ok("list s --count-by room").out, table);
}

#[test]
fn a_hit_carries_all_that_list_prints() {
    let shell = house();
    let mut listed = shell.json("list s").remove(0);
    assert_eq!(listed["fields"]["objects"], json!(["cup", "sink"]));
    listed["distance"] = json!(0.0);
    assert_eq!(shell.json("recall s --like 1")[0]["hits"][0], listed);
}

#[test]
fn tables_and_stats_show_poses_and_fields() {
    let shell = house();
    shell.ok("update s 1 --set orientation=1.5");
    for (command, expected) in [
        ("list s", r#"1.50  floor1        confidence=0.95 objects=["cup","sink"] room=kitchen"#),
        ("show s 1", "heading        1.5000 rad, 85.9°"),
        ("show s 4", "field          room=\"it's 12\""),
        ("stats s", "confidence  integer, float         3"),
    ] {
        let out = shell.ok(command).out;
        assert!(out.contains(expected), "{command} printed\n{out}");
    }
    let stats = &shell.json("stats s")[0];
    assert_eq!(stats["frames"][0], json!({ "name": "floor1", "memories": 2 }));
    assert_eq!(stats["fields"][2], json!({ "name": "room", "kinds": ["text"], "memories": 4 }));
}

#[test]
fn memories_without_a_vector_work_in_every_command() {
    let shell = house();
    shell.fails("recall s --like 4", "memory 4: it has no vector");
    shell.ok("forget s 1 2 3");
    for command in ["list s", "show s 4", "pin s 4", "compact s", "verify s", "export s s.csv"] {
        shell.ok(command);
    }
    for command in ["sleep s --dreams 3 --dry-run", "sleep s --dreams 3"] {
        assert_eq!(shell.json(command)[0]["dreams"], 0);
    }
    assert_eq!(shell.json("recall s --vector 1")[0]["hits"], json!([]));
}

#[test]
fn a_time_filter_reads_an_age() {
    let (shell, now) = (Shell::new(), dormouse::Time::now().seconds());
    shell.ok("init s --modality v:1:l2");
    let line = |age: f64| format!("{}\n", json!({ "vectors": { "v": [1] }, "time": now - age }));
    shell.feed_ok("remember s", &[3e7, 7200.0, 5.0].map(line).concat());
    assert_eq!(shell.column("list s --since 1h", "id"), json!([3]));
    assert_eq!(shell.column("list s --since 7d --until 90m", "id"), json!([2]));
}
