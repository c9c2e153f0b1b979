//! `init`: making a store, and changing its settings.

use serde_json::json;

use crate::support::{Shell, npy, random};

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
    shell.feed_ok("remember s", r#"{"vectors":{"v":[1]}}"#);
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
