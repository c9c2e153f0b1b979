//! `remember`, which reads JSON lines from standard input.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::support::Shell;

const GOOD: &str = r#"{"vectors":{"v":[1,2]}}"#;

fn with_store() -> Shell {
    let shell = Shell::new();
    shell.ok("init s --modality v:2:cosine");
    shell
}

#[test]
fn each_id_comes_without_more_input_and_other_commands_work_meanwhile() {
    let shell = with_store();
    let mut child = shell.command("remember s").spawn().unwrap();
    let mut ids = BufReader::new(child.stdout.take().unwrap()).lines();
    for id in 1..=3 {
        writeln!(child.stdin.as_ref().unwrap(), "{GOOD}").unwrap();
        assert_eq!(ids.next().unwrap().unwrap(), id.to_string());
    }
    for command in [
        "list s",
        "show s 3",
        "recall s --like 3",
        "sleep s --dry-run",
        "forget s 3 --dry-run",
        "export s s.jsonl",
        "verify s",
        "backup s copy",
        "salvage s saved",
        "pin s 1",
    ] {
        shell.ok(command);
    }
    child.kill().unwrap();
    child.wait().unwrap();
    for store in ["s", "copy", "saved"] {
        assert_eq!(shell.column(&format!("list {store}"), "id"), json!([1, 2, 3]));
    }
}

#[test]
fn a_bad_line_stops_the_command_and_the_lines_before_it_are_kept() {
    let shell = with_store();
    let nested = format!(r#"{{"vectors":{{"v":{}"#, "[".repeat(100_000));
    let wide = format!(r#"{{"vectors":{{"v":[{}1]}}}}"#, "1,".repeat(20_000));
    let cases = [
        (r#"{"vectors":{"v":[1]}}"#, "width"),
        (r#"{"vectors":{"w":[1,2]}}"#, "unknown modality"),
        (r#"{"vectors":{"v":[0,0]}}"#, "zero vector"),
        (r#"{"vectors":{"v":[1,NaN]}}"#, "NaN"),
        (r#"{"vectors":{"v":[1,-Infinity]}}"#, "infinity"),
        (r#"{"vectors":{"v":[1,1e39]}}"#, "out of range"),
        (r#"{"vectors":{"v":[1,2]},"tag":["a"]}"#, "unknown field `tag`"),
        (r#"{"vectors":{"v":[1,2]},"time":"noon"}"#, "not a time"),
        (r#"{"vectors":{"v":[1,2]},"place":[1]}"#, "2 or 3 numbers"),
        (r#"{"vectors":{"v":[1,2]},"id":9}"#, "chooses each `id`"),
        ("{}", "the memory is empty"),
        (r#"{"orientation":[0,0,1]}"#, "not 3 numbers"),
        (r#"{"fields":{"time":1}}"#, "cannot be called"),
        (r#"{"fields":{"size":[1,2]}}"#, "field \"size\": invalid type"),
        (r#"{"vectors":{"v":[1,"#, "cut short"),
        ("[1,2]", "one JSON object"),
        (&nested, "nested"),
        (&wide, "limit"),
    ];
    for (done, (line, cause)) in cases.iter().enumerate() {
        let run = shell.feed("remember s", &format!("{GOOD}\n\n{line}\n{GOOD}\n"));
        run.failed_with(cause);
        run.failed_with("line 3");
        assert_eq!(run.out, format!("{}\n", done + 1));
    }
    assert_eq!(shell.json("stats s")[0]["memories"], cases.len());
}

#[test]
fn a_line_without_end_is_refused_at_the_limit() {
    let shell = with_store();
    let mut child = shell.command("remember s").spawn().unwrap();
    let (mut stdin, spaces) = (child.stdin.take().unwrap(), vec![b' '; 1 << 20]);
    let megabytes = (0..1000).take_while(|_| stdin.write_all(&spaces).is_ok()).count();
    drop(stdin);
    let output = child.wait_with_output().unwrap();
    assert!(megabytes <= 101 && String::from_utf8_lossy(&output.stderr).contains("limit"));
}

#[test]
fn a_key_updates_and_values_come_back_exactly() {
    let shell = with_store();
    let lines = "\u{feff}{\"key\":\"k\",\"vectors\":{\"v\":[7.038531e-26,0.1]},\"time\":1769848200.123456789}\r
        {\"key\":\"k\",\"note\":\"\u{9b}2J\"}";
    assert_eq!(shell.feed("remember s", lines).out, "1\n1\n");
    let shown = shell.ok("show s 1 --json").out;
    for part in ["[7.038531e-26,0.1]", "2026-01-31T08:30:00.123456789Z", r"\u009b2J"] {
        assert!(shown.contains(part), "{part} in {shown}");
    }
}

#[test]
fn a_closed_pipe_drops_no_input() {
    let shell = with_store();
    let mut child = shell.command("remember s").spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(format!("{GOOD}\n").repeat(20_000).as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(shell.json("stats s")[0]["memories"], 20_000);
}

#[test]
fn a_line_needs_no_vector_and_its_numbers_keep_their_kinds() {
    let shell = with_store();
    let line = r#"{"key":"new","orientation":0,"frame":"map","fields":{"a":1,"b":1.0}}"#;
    assert_eq!(shell.feed("remember s", line).out, "1\n");
    let shown = shell.ok("show s 1 --json").out;
    let expected = r#""orientation":[0.0,0.0,0.0,1.0],"frame":"map","fields":{"a":1,"b":1.0}"#;
    assert!(shown.contains(expected), "{shown}");
}
