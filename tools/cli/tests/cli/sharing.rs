//! Several commands in one store at once.

use std::io::{BufRead, BufReader};
use std::process::Child;

use serde_json::{Value, json};

use crate::support::Shell;

/// A command that runs until the test ends.
struct Running(Child);

impl Running {
    fn start(shell: &Shell, arguments: &str) -> (Self, impl Iterator<Item = Value> + use<>) {
        let mut child = shell.command(&format!("{arguments} --json")).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        (Self(child), lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn notes(name: &str, count: usize) -> String {
    (0..count)
        .map(|number| format!("{}\n", json!({ "note": format!("{name} {number}") })))
        .collect()
}

#[test]
fn a_running_robot_lets_others_write_but_not_live_in_its_store() {
    let shell = Shell::new();
    let run = "run s --sim --day 50 --no-learning";
    let (mut robot, mut days) = Running::start(&shell, run);
    days.next().unwrap();
    shell.fails(&format!("{run} --ticks 1"), "another program is using its brain");
    shell.fails("brain s --discard", "locked");

    let id = shell.feed("remember s", r#"{"key":"dock","note":"By the door."}"#).out;
    shell.ok(&format!("pin s {id}"));
    shell.write("notes.jsonl", notes("imported", 3));
    assert_eq!(shell.column("import s notes.jsonl", "imported"), json!([3]));
    for _ in 0..3 {
        shell.ok("forget s --where `not pinned`");
        shell.ok("sleep s --dreams 2");
        shell.ok("compact s");
    }
    let slept = shell.json("stats s")[0]["sleeps"].as_u64().unwrap();
    assert!(days.any(|day| day["day"].as_u64().unwrap() > slept), "the robot has stopped");
    assert_eq!(robot.0.try_wait().unwrap(), None);
    assert_eq!(
        shell.column("list s --where `pinned and key = 'dock'`", "note"),
        json!(["By the door."])
    );
    shell.ok("verify s");
}

#[test]
fn imports_at_once_add_each_row_once() {
    let shell = Shell::new();
    shell.write("a.jsonl", notes("a", 2000));
    shell.write("b.jsonl", notes("b", 2000));
    let files = ["a", "b", "a", "b"];
    let imports =
        files.map(|name| shell.command(&format!("import s {name}.jsonl")).spawn().unwrap());
    for output in imports.map(|import| import.wait_with_output().unwrap()) {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(shell.column("import s a.jsonl b.jsonl", "imported"), json!([0]));
    assert_eq!(shell.column("stats s", "memories"), json!([4000]));
}

#[test]
fn following_prints_the_header_again_only_when_the_columns_move() {
    let shell = Shell::new();
    shell.ok("init s");
    shell.feed_ok("remember s", r#"{"note":"first"}"#);
    let mut list = Running(shell.command("list s --follow").spawn().unwrap());
    let mut lines = BufReader::new(list.0.stdout.take().unwrap()).lines();
    let mut expect = |end: &str| {
        let line = lines.next().unwrap().unwrap();
        assert!(line.ends_with(end), "{line}");
    };
    expect("score  note");
    expect("first");
    shell.feed_ok("remember s", r#"{"note":"a longer one"}"#);
    expect("a longer one");
    shell.feed_ok("remember s", r#"{"note":"tagged","tags":["hall"]}"#);
    expect("tags  note");
    expect("hall  tagged");
}

#[test]
fn following_prints_what_is_added_or_updated_and_passes_the_filter() {
    let shell = Shell::new();
    shell.ok("init s");
    let remember = |note: &str, room: &str| {
        shell
            .feed_ok("remember s", &json!({ "note": note, "fields": { "room": room } }).to_string())
    };
    remember("first", "hall");
    let (_list, mut lines) = Running::start(&shell, "list s --follow --where `room = 'hall'`");
    let mut expect = |note: &str| assert_eq!(lines.next().unwrap()["note"], note);
    expect("first");
    remember("elsewhere", "attic");
    shell.ok("pin s 1");
    remember("second", "hall");
    expect("second");
    shell.ok("compact s");
    shell.ok("update s 2 --set room=hall");
    expect("elsewhere");
}
