//! Merging, dreams, and the forecast of a budget.

use serde_json::json;

use crate::support::{Shell, npy};

/// Three sightings of one thing, and one of another.
const SIGHTINGS: &str = r#"{"vectors":{"v":[0]}}
{"vectors":{"v":[0.1]}}
{"vectors":{"v":[0.4]}}
{"vectors":{"v":[10]}}"#;

fn filled(init: &str) -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("init s --modality v:1:l2 {init}"));
    shell.feed_ok("remember s", SIGHTINGS);
    shell
}

#[test]
fn a_dry_run_helps_to_choose_the_distance_by_which_a_sleep_then_merges() {
    let shell = filled("");
    let merged = |choice: &str| {
        let report = shell.json(&format!("init s --merge-within {choice} --dry-run"));
        let trials = report[0]["merge_trials"].as_array().unwrap().iter();
        trials.map(|trial| trial["merged"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!((merged("v=0.15"), merged("v")), (vec![0, 0, 1, 1, 2], vec![1, 2, 2, 2, 2]));
    assert!(shell.ok("init s --merge-within v=0.15 --dry-run").out.contains("1 and 3"));
    assert_eq!(shell.json("sleep s")[0]["merged"], 0);

    shell.ok("init s --merge-within v=0.5");
    assert!(shell.ok("sleep s --dry-run").out.contains("merge 2 memories into 1 other,"));
    assert_eq!(shell.json("sleep s")[0]["merged"], 2);
    assert_eq!(shell.column("list s --where `seen_count = 3`", "id"), json!([1]));
}

#[test]
fn a_distance_follows_its_modality_and_a_wrong_one_changes_nothing() {
    let shell = filled("--merge-within v=0.5");
    let distances = |arguments: &str| shell.json(arguments)[0]["settings"]["merge_within"].clone();
    shell.fails("init s --merge-within v", "--dry-run");
    shell.fails("init s --merge-within w=1", "\"w\"");
    shell.fails("init s --merge-within w=1 --dry-run", "\"w\"");
    shell.fails("init s --merge-within v=-1", "0 or more");
    let both = "init s --rename-modality v=w --modality a:1:l2 --merge-within a=2";
    assert_eq!(distances(both), json!({"a": 2.0, "w": 0.5}));
    assert_eq!(distances("init s --drop-modality a"), json!({"w": 0.5}));
    assert_eq!(distances("init s --merge-within w=none"), json!({}));
}

#[test]
fn remembering_unless_known_prints_the_id_of_what_is_known() {
    let shell = Shell::new();
    shell.ok("init s --modality v:1:l2");
    shell.feed("remember s --unless-known", SIGHTINGS).failed_with("merge_within");
    shell.ok("init s --merge-within v=0.5");
    assert_eq!(shell.feed("remember s --unless-known", SIGHTINGS).out, "1\n1\n1\n2\n");
}

#[test]
fn a_dry_run_tells_what_a_budget_would_remove_and_why() {
    let shell = filled("--max-size 1MB");
    let evictions = &shell.json("sleep s --dry-run")[0]["next_evictions"];
    assert_eq!((&evictions[0]["id"], &evictions[0]["stand_in"]), (&json!(2), &json!(1)));
    let text = shell.ok("sleep s --dry-run").out;
    assert!(
        text.contains("memory 1 stands in for it") && text.contains("no other memory is like it"),
        "{text}"
    );
}

#[test]
fn a_dream_reacts_more_to_a_stranger_scene() {
    let shell = Shell::new();
    shell.write("a.npy", npy(1, &[0.0, 1.0, 2.0, 50.0]));
    shell.ok("import s a.npy");
    shell.ok("sleep s --dreams 40 --seed 1");
    let dreams = shell.json("list s --dreams");
    assert_eq!(dreams.len(), 40);
    for dream in dreams {
        let source = dream["sources"]["sensory"].as_u64().unwrap() as usize;
        assert_eq!(dream["reaction"], [0.5, 0.25, 0.0, 0.75][source - 1]);
        assert_eq!(dream["tags"][0], "strangeness");
    }
}
