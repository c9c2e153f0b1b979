//! `experiment`, and who decided a robot's ticks.

use serde_json::json;

use crate::support::Shell;

#[test]
fn a_maze_is_learned_kept_and_checked() {
    let shell = Shell::new();
    let utf16 = "\u{feff}A\tP\tP\r\nW\tW\tR\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    shell.write("m.txt", utf16.collect::<Vec<_>>());
    let steps =
        || shell.json("experiment maze --maze m.txt --runs 9 --store s")[0]["steps"].clone();
    assert_eq!(steps()[8], 5);
    assert_eq!(steps(), json!(vec![5; 9]));
    let drawn = shell.ok("experiment maze").out;
    assert!(drawn.contains("The shortest way is 11 actions"));
    assert!(drawn.lines().all(|line| line.chars().count() <= 80), "{drawn}");

    shell.write("bad.txt", "a p\np\np r\n");
    shell.fails("experiment maze --maze bad.txt --store t", "bad.txt: line 2: ragged");
    assert!(!shell.path("t").exists());
}

#[test]
fn the_other_experiments_give_their_fields() {
    let shell = Shell::new();
    let cats = &shell.json("experiment cats --seed 3")[0];
    assert_eq!(cats["expected"], json!([79.0, 58.0, 44.0]));
    assert_eq!(cats["catch_rate"]["faster_mouse"]["learning"], 0.0);
    let collide = &shell.json("experiment collide --events 0")[0];
    assert_eq!(collide["probabilities"]["backward_left"], 1.0 / 7.0);
    assert_eq!(shell.json("experiment teach")[0]["bad_share"].as_array().unwrap().len(), 20);
}

#[test]
fn the_dream_experiment_refuses_options_that_it_cannot_use() {
    let shell = Shell::new();
    shell.fails("experiment dreams --steps-max 0", "steps_max must be at least 1");
    shell.fails("experiment dreams --store s", "takes no --store");
    assert!(!shell.path("s").exists());
}

#[test]
fn the_figures_and_the_store_agree_on_who_decided() {
    let shell = Shell::new();
    let run = shell.json("run s --sim --ticks 200 --no-learning").pop().unwrap();
    let stretches = shell.json("robot decisions s");
    let decided = run["decided"].as_object().unwrap();
    assert_eq!(decided.values().map(|ticks| ticks.as_u64().unwrap()).sum::<u64>(), 200);
    for (name, ticks) in decided {
        let own = stretches.iter().filter(|stretch| stretch["decider"] == **name);
        assert_eq!(*ticks, own.map(|stretch| stretch["ticks"].as_u64().unwrap()).sum::<u64>());
    }
}
