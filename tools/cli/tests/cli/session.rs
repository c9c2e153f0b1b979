//! A session as a user sees it, and what all commands have in common.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::support::{Shell, npy, random};

const DAY: &str = r#"
{"vectors":{"view":[0,0]},"key":"door","time":"2026-01-31T08:30:00.000000001Z","place":[-2,1.5],"tags":["hall","home"],"note":"\u001b[2Jwiped\n"}
{"vectors":{"view":[-3,-4]},"time":1769904000,"place":[4,4],"tags":["home"],"score":0.25}
{"vectors":{"view":[30,40],"sound":[1]},"time":"2026-02-02T13:00:00+01:00","pinned":true}
"#;

/// In the script, `$` begins a command, and `*` stands for any output.
#[test]
fn a_session_reads_as_its_script() {
    let shell = Shell::new();
    shell.write("day.jsonl", DAY);
    for step in include_str!("session.txt").split("$ ").skip(1) {
        let (command, expected) = step.split_once('\n').unwrap();
        let out = shell.ok(command).out;
        assert!(out == expected || expected == "*\n", "{command} printed\n{out}");
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let shell = Shell::new();
    shell.ok("init s --modality v:2:l2");
    for command in [
        "",
        "forget s",
        "forget s --dry-run",
        "recall s",
        "recall s --vector 1,x",
        "list s --near 1,2",
        "list s --since soon",
        "forget s --since 2026",
        "forget s --since -60",
        "forget s --until=-10m",
        "forget s --since 08:30:00",
        "forget s --since 10parsecs",
        "forget s --since 9999999d",
        "forget s --since 20260131",
        "init s --modality v:2:manhattan",
        "init s --max-size big",
        "pin s",
    ] {
        assert_eq!(shell.run(command).code, Some(2), "{command}");
    }
    assert!(shell.run("forget s --since 60").err.contains("write an age as 60s"));
}

#[test]
fn only_init_and_import_make_a_store() {
    let shell = Shell::new();
    shell.write("other/notes.txt", "mine");
    for command in ["remember", "list", "stats", "sleep", "compact", "verify"] {
        shell.fails(&format!("{command} missing"), "not a Dormouse store");
        shell.fails(&format!("{command} other"), "not a Dormouse store");
    }
    shell.fails("init other", "not a Dormouse store");
    shell.fails("init missing --max-size 1kB", "too small");
    shell.fails("demo other", "not empty");
    assert!(!shell.path("missing").exists());
    assert_eq!(shell.path("other").read_dir().unwrap().count(), 1);
}

#[test]
fn init_again_changes_only_what_is_named() {
    let shell = Shell::new();
    shell.ok("init s --modality v:1:l2 --max-size 2MB --decay 0.5");
    shell.feed("remember s", r#"{"vectors":{"v":[1]}}"#);
    shell.fails("init s --modality w:1:l2 --modality v:2:l2", "width");
    let stats = &shell.json("init s --modality x:3:cosine:net:v2")[0];
    assert_eq!(stats["memories"], 1);
    assert_eq!(stats["modalities"][1]["encoder"], "net:v2");
    assert_eq!(stats["settings"]["bytes_max"], 2_000_000);
    let settings = &shell.json("init s --max-size none")[0]["settings"];
    assert_eq!([&settings["bytes_max"], &settings["decay"]], [&json!(null), &json!(0.5)]);
}

#[test]
fn init_says_what_a_budget_would_remove_and_needs_force_for_it() {
    let shell = Shell::new();
    shell.write("a.npy", npy(512, &random(1000 * 512, 1)));
    shell.ok("import s a.npy");
    let evicted = shell.json("init s --max-size 1MB --dry-run")[0]["evicted"].as_u64().unwrap();
    shell.fails("init s --max-size 1MB", &format!("would remove {evicted} memories"));
    let stats = &shell.json("stats s")[0];
    assert_eq!([&stats["memories"], &stats["settings"]["bytes_max"]], [&json!(1000), &json!(null)]);

    shell.ok("init s --max-size 1MB --force");
    let stats = &shell.json("stats s")[0];
    assert_eq!([&stats["memories"], &stats["evicted"]], [1000 - evicted, evicted]);
    assert_eq!(shell.json("sleep s --dry-run")[0]["evicted"], evicted);
    shell.ok("init s --max-size 1MB --decay 0.5");
    shell.ok("export s s.jsonl");
    shell.ok("import copy s.jsonl");
    let copy = &shell.json("stats copy")[0];
    assert_eq!(copy["memories"].as_u64().unwrap() + copy["evicted"].as_u64().unwrap(), 1000);
    shell.ok("init new --max-size 1MB --dry-run");
    assert!(!shell.path("new").exists());
}

#[test]
fn forgetting_the_steps_clears_the_replay_log_and_keeps_the_memories() {
    let shell = Shell::new();
    shell.ok("run s --sim --ticks 30 --no-learning");
    let counts = || {
        let stats = &shell.json("stats s")[0];
        (stats["steps"].as_u64().unwrap(), stats["memories"].as_u64().unwrap())
    };
    let (steps, memories) = counts();
    assert!(steps > 0 && memories > 0);
    assert_eq!(shell.run("forget s --steps --tag hall").code, Some(2));
    assert_eq!(shell.json("forget s --steps --dry-run")[0]["forgotten_steps"], steps);
    assert_eq!(counts(), (steps, memories));
    assert_eq!(shell.ok("forget s --steps").out, format!("Forgot {steps} steps.\n"));
    assert_eq!(counts(), (0, memories));
}

#[test]
fn a_time_filter_reads_an_age() {
    let (shell, now) = (Shell::new(), dormouse::Time::now().seconds());
    shell.ok("init s --modality v:1:l2");
    let line = |age: f64| format!("{}\n", json!({ "vectors": { "v": [1] }, "time": now - age }));
    shell.feed("remember s", &[3e7, 7200.0, 5.0].map(line).concat());
    assert_eq!(shell.column("list s --since 1h", "id"), json!([3]));
    assert_eq!(shell.column("list s --since 7d --until 90m", "id"), json!([2]));
}

#[test]
fn an_unknown_id_changes_none_of_the_others() {
    let shell = Shell::new();
    shell.write("a.npy", npy(1, &[5.0]));
    shell.ok("import s a.npy");
    let before = shell.json("list s");
    for command in ["forget", "pin", "reinforce"] {
        shell.fails(&format!("{command} s 1 7"), "no memory has id 7");
    }
    assert_eq!(shell.json("list s"), before);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let shell = Shell::new();
    shell.write("a.npy", npy(2, &random(8000, 1)));
    shell.ok("import s a.npy");
    for command in ["list s", "list s --json", "recall s --file a.npy --json"] {
        let mut child = shell.command(command).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]), "{command}");
    }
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

#[test]
fn the_man_page_and_completions_know_the_commands() {
    let shell = Shell::new();
    assert!(shell.ok("man").out.contains("salvage"));
    assert!(shell.ok("completions bash").out.contains("--max-distance"));
}
