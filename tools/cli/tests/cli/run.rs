//! `run`, `robot` and `demo`.

use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::Shell;

#[test]
fn a_life_is_reported_by_the_day_and_resumed_in_the_middle_of_one() {
    let shell = Shell::new();
    let run = "run s --sim --day 100 --no-learning --ticks";
    let lines = shell.json(&format!("{run} 150 --seed 3"));
    let column = |name: &str| lines.iter().map(|line| line[name].clone()).collect::<Value>();
    assert_eq!(column("day"), json!([1, 2, null]));
    assert_eq!(column("ticks"), json!([100, 50, 150]));
    assert_eq!(column("sleeps"), json!([1, 0, 1]));
    assert!(lines[2]["reaction_us_p50"].as_f64().unwrap() > 0.0);

    assert_eq!(shell.column(&format!("{run} 60"), "ticks"), json!([50, 10, 60]));
    assert_eq!(shell.ok(&format!("{run} 1 --seed 3")).err, "");
    assert!(shell.ok(&format!("{run} 1 --seed 4")).err.contains("a different world"));
    shell.fails(&format!("{run} 1 --brain full"), "use that size");
}

#[test]
fn a_new_store_keeps_several_nights_of_dreams_and_an_existing_one_keeps_its_cap() {
    let shell = Shell::new();
    shell.ok("init given --dream-cap-min 30");
    for (store, dreams) in [("new", 200), ("given", 30)] {
        shell.ok(&format!("run {store} --sim --day 50 --ticks 110 --no-learning"));
        assert_eq!(shell.column(&format!("stats {store}"), "dreams"), json!([dreams]));
    }
}

#[test]
fn a_signal_ends_a_run_cleanly() {
    let shell = Shell::new();
    let mut child = shell.command("run s --sim --day 50 --no-learning --json").spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.next().unwrap();
    Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap();
    let total: Value = serde_json::from_str(&lines.last().unwrap()).unwrap();
    assert!(child.wait().unwrap().success());
    let store = dormouse::Store::open(shell.path("s")).unwrap();
    let brain = dormouse_brain::Checkpoint::read(&store.snapshot()).unwrap().unwrap();
    assert_eq!(total["ticks"], brain.ticks());
}

#[test]
fn a_printed_map_can_be_lived_in_and_a_bad_one_is_named() {
    let shell = Shell::new();
    shell.write("flat.txt", shell.ok("robot map --seed 5").out.replace('\n', "\r\n"));
    shell.ok("run s --sim --map flat.txt --ticks 5");
    shell.write("bad.txt", "....\n.c?.\n");
    shell.fails("run t --sim --map bad.txt", "bad.txt: line 2: '?'");
    assert!(!shell.path("t").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_wrong_chip_is_named_and_leaves_no_store() {
    let shell = Shell::new();
    shell.write("r.toml", shell.ok("robot config").out.replace("\"pinctrl-rp1\"", "\"nonesuch\""));
    for command in ["run s --robot r.toml", "robot check r.toml"] {
        shell.fails(command, "no GPIO chip has the label \"nonesuch\"");
    }
    assert!(!shell.path("s").exists());
    assert_eq!(shell.run("run s").code, Some(2));
}

#[test]
fn the_demo_survives_its_power_cut_and_its_figures_match_its_store() {
    let shell = Shell::new();
    let lines = shell.json("demo robot --day 60");
    let chapter = |name: &str| lines.iter().find(|line| line["chapter"] == name).unwrap();
    let number = |line: &Value, name: &str| line[name].as_i64().unwrap();
    assert!(number(chapter("cut"), "bytes_written") < number(chapter("cut"), "bytes_due"));
    assert_eq!(chapter("morning")["memories_kept"], chapter("nights")["memories"]);
    assert_eq!(shell.json("stats robot")[0]["sleeps"], 10);
    // Its places lie in one frame, or this would be refused.
    assert!(!shell.json("list robot --near 0,0 --within 1").is_empty());

    let growth = |line| number(line, "new") - number(line, "merged") - number(line, "forgotten");
    let mut kept = 0;
    for line in &lines {
        if line["day"].is_u64() {
            kept += growth(line);
            assert_eq!(number(line, "kept"), kept, "{line}");
        } else if line["chapter"] == "morning" {
            kept = number(line, "memories");
        }
    }
    let nights = chapter("nights");
    assert_eq!(growth(nights), number(nights, "memories"));
    assert!(number(nights, "merged") > 0 && number(nights, "forgotten") > 0, "{nights}");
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
