//! A session as a user sees it, and what all commands have in common.

use std::io::{BufRead, BufReader};

use crate::support::{Shell, npy, random};

const DAY: &str = r#"
{"vectors":{"view":[0,0]},"key":"door","time":"2026-01-31T08:30:00.000000001Z","place":[-2,1.5],"tags":["hall","home"],"note":"\u001b[2Jwiped\n"}
{"vectors":{"view":[-3,-4]},"time":1769904000,"place":[4,4],"tags":["home"],"score":0.25}
{"vectors":{"view":[30,40],"sound":[1]},"time":"2026-02-02T13:00:00+01:00","pinned":true}
"#;

/// In the script, `$` begins a command, and `*` stands for any output.
#[test]
fn each_command_in_session_txt_prints_what_follows_it() {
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
fn a_closed_pipe_ends_a_command_quietly() {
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
fn the_man_page_and_completions_know_the_commands() {
    let shell = Shell::new();
    assert!(shell.ok("man").out.contains("salvage"));
    assert!(shell.ok("completions bash").out.contains("--max-distance"));
}
