//! Exports, and importing them again.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use dormouse::{End, Header, Item, Memory, MemoryId, Metric, Modality, Restore, Step, Store};
use serde_json::json;

use crate::support::{Shell, random};

/// A store with some of everything, exported as `a.jsonl`.
fn exported() -> Shell {
    let shell = Shell::new();
    let builder = Store::builder().define(Modality::new("v", 2, Metric::Cosine).encoder("net"));
    let store = builder.modality("w", 1, Metric::L2).open(shell.path("a")).unwrap();
    let mut restore = Restore::merge(&store);
    restore.add(Item::Header(Header { first_step: 70, ..Header::default() })).unwrap();
    restore.finish().unwrap();
    let mut all = store.transaction();
    all.remember(Memory::new().vector("v", [1.0, 1.0]));
    let photo = Memory::new().vector("v", [0.1, 7e-30]).key("door").payload("image/png", [0, 255]);
    all.remember(photo.place(0.1, -2.0).episode(4).tag("hall").source("camera").pinned(true));
    all.remember(Memory::new().vector("w", [3.0]).note("=1+1").score(2.5));
    all.put_state("brain", vec![7; 4 << 20]).put_state("brain", [1, 2]).put_state("empty", []);
    for end in [None, Some(End::Terminal), None] {
        all.push_step(Step { end, ..Step::new(vec![0.3, -1.0], 2, 0.7) });
    }
    all.forget(MemoryId(1));
    all.commit().unwrap();
    store.close().unwrap();
    shell.ok("init a --decay 0.125");
    shell.ok("sleep a --dreams 2");
    shell.ok("forget a 5");
    shell.ok("export a a.jsonl");
    shell
}

#[test]
fn what_is_saved_from_a_store_is_the_owners_alone() {
    let shell = exported();
    shell.write("old.csv", "");
    fs::set_permissions(shell.path("old.csv"), Permissions::from_mode(0o644)).unwrap();
    shell.ok("export a old.csv");
    shell.ok("show a --key door --payload door.png");
    for name in ["a.jsonl", "old.csv", "door.png"] {
        let mode = shell.path(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{name}");
    }
}

#[test]
fn an_export_whose_states_take_over_half_of_its_budget_imports_whole() {
    let shell = Shell::new();
    let builder = Store::builder().modality("v", 1, Metric::L2).bytes_max(4_000_000);
    let store = builder.open(shell.path("a")).unwrap();
    let memories = (0..100_u8).map(|number| Memory::new().vector("v", [f32::from(number)]));
    let mut restore = Restore::merge(&store);
    restore.add(Item::Header(store.snapshot().header())).unwrap();
    let states = [
        ("brain", vec![vec![1; 800_000], vec![2; 800_000]]),
        ("map", vec![vec![3; 600_000]]),
        ("pose", vec![vec![4]]),
    ];
    for (name, versions) in states {
        restore.add(Item::State { name: name.into(), versions }).unwrap();
    }
    restore.finish().unwrap();
    store.remember_many(memories).unwrap();
    store.close().unwrap();

    shell.ok("export a a.jsonl");
    assert_eq!(shell.json("import b a.jsonl")[0]["imported"], 100);
    assert_eq!(shell.json("import b a.jsonl")[0]["skipped"], 100);
    shell.ok("export b b.jsonl");
    assert!(shell.read("a.jsonl") == shell.read("b.jsonl"));

    // It takes memories as it is, and states once it has the budget that the refusal names.
    assert_eq!(shell.feed("remember b", r#"{"vectors": {"v": [0.5]}}"#).out, "101\n");
    shell.write("more.csv", "1.5\n");
    shell.fails("import b more.csv", "a budget of 7MB would do");
    shell.ok("init b --max-size 7MB");
    assert_eq!(shell.json("import b more.csv")[0]["imported"], 1);
}

#[test]
fn an_export_imports_into_an_equal_store() {
    let shell = exported();
    shell.ok("import b a.jsonl");
    assert_eq!(shell.json("import b a.jsonl")[0]["imported"], 0);
    let [a, b] = ["a", "b"].map(|name| Store::open(shell.path(name)).unwrap().snapshot());
    assert_eq!((a.modalities(), a.settings()), (b.modalities(), b.settings()));
    assert_eq!((b.stats().last_id, b.stats().sleeps, b.stats().steps), (MemoryId(5), 1, 3));
    assert_eq!(b.step_range(), 70..73);
    for id in (2..=4).map(MemoryId) {
        assert_eq!(a.memory(id).unwrap(), b.memory(id).unwrap());
    }
    assert_eq!(b.state("brain").unwrap(), Some(vec![1, 2]));
    assert!(b.previous_state("brain").unwrap() == Some(vec![7; 4 << 20]));
    shell.ok("export b b.jsonl");
    assert!(shell.read("a.jsonl") == shell.read("b.jsonl"));
    shell.ok("show b 2 --payload door.png");
    assert_eq!(shell.read("door.png"), [0, 255]);
}

#[test]
fn an_export_of_format_2_imports_whole() {
    let (shell, old) = (Shell::new(), include_str!("../../../../fixtures/export-2.jsonl"));
    shell.write("old.jsonl", old);
    assert_eq!(shell.json("import b old.jsonl")[0]["imported"], 5);
    assert_eq!(shell.json("import b old.jsonl")[0]["skipped"], 5);
    shell.ok("export b new.jsonl");

    let parse = |line: &str| serde_json::from_str::<serde_json::Value>(line).unwrap();
    let mut expected: Vec<_> = old.lines().map(parse).collect();
    expected.retain(|line| line.get("slept").or(line.get("updated")).is_none());
    expected[0]["store"]["format"] = json!(3);
    expected[0]["store"]["settings"]["merge_within"] = json!({});
    expected[0]["store"]["settings"]["merge_radius"] = json!(0.25);
    expected[2]["has_slept"] = json!(true);
    for memory in expected.iter_mut().filter(|line| line["id"].is_u64()) {
        (memory["orientation"], memory["frame"]) = (json!(null), json!(null));
        memory["fields"] = json!({});
    }
    expected[5]["fields"] = json!({"action": 2, "outcome": -0.75});
    expected[10]["end"]["lines"] = json!(10);
    let new = String::from_utf8(shell.read("new.jsonl")).unwrap();
    assert_eq!(new.lines().map(parse).collect::<Vec<_>>(), expected);

    // In format 3, a note is only a note.
    shell.write("plain.jsonl", new.replace(r#""action":2,"outcome":-0.75"#, ""));
    shell.ok("import d plain.jsonl");
    assert_eq!(shell.json("show d 6")[0]["fields"], json!({}));

    shell.write("older.jsonl", old.replace(r#""format":2"#, r#""format":1"#));
    shell.fails("import c older.jsonl", "no longer read");
}

#[test]
fn nothing_is_saved_over_the_store_that_it_comes_from() {
    let shell = exported();
    shell.fails("show a 2 --payload a/../a/log", "the store's own folder");
    shell.ok("verify a");
}

#[test]
fn a_copy_sleeps_as_the_original_would() {
    let shell = exported();
    let lines = [r#"{"key":"door","note":"shut"}"#, r#"{"vectors":{"w":[4]}}"#];
    assert_eq!(shell.feed("remember a", &lines.join("\n")).code, Some(0));
    shell.ok("export a a.jsonl");
    assert_eq!(shell.json("import b a.jsonl")[0]["updated"], 0);
    let nights = ["a", "b"].map(|store| shell.json(&format!("sleep {store} --dreams 3 --seed 1")));
    assert_eq!((&nights[0], &nights[1][0]["consolidated"]), (&nights[1], &json!(2)));
    assert_eq!(shell.json("list a"), shell.json("list b"));
}

#[test]
fn a_table_keeps_formulas_as_text_and_imports_again() {
    let shell = Shell::new();
    let memory = json!({
        "vectors": {"v": [0.1, -7e-30]}, "key": "@door", "time": 1.5, "place": [-2, 1],
        "tags": ["+a", "b"], "note": "=1+1, \"quoted\"\n;=2", "source": "'-x", "score": 2.5,
    });
    shell.write("a.jsonl", memory.to_string());
    shell.ok("import a a.jsonl");
    shell.ok("export a a.csv");
    let expected = "id,key,time,x,y,z,tags,score,pinned,note,source,v_0,v_1\n\
        1,\"'@door\",1970-01-01T00:00:01.5Z,-2,1,,\"'+a;b\",2.5,false,\
        \"'=1+1, \"\"quoted\"\"\n;=2\",\"''-x\",0.1,-7e-30\n";
    assert_eq!(String::from_utf8(shell.read("a.csv")).unwrap(), expected);
    shell.ok("import b a.csv --modality v");
    assert_eq!(shell.whole("a"), shell.whole("b"));
}

#[test]
fn an_mcap_file_has_each_memory_and_dream_as_a_message() {
    let shell = exported();
    shell.ok("export a a.mcap");
    let file = shell.read("a.mcap");
    let messages = mcap::MessageStream::new(&file).unwrap().map(Result::unwrap);
    let read = |message: mcap::Message<'_>| {
        (message.channel.topic.clone(), serde_json::from_slice(&message.data).unwrap())
    };
    let shown = |(topic, id): (&str, u8)| {
        let mut memory = shell.json(&format!("show a {id}")).remove(0);
        memory.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        (topic.into(), memory)
    };
    let expected = [("/memories", 2), ("/memories", 3), ("/dreams", 4)].map(shown);
    assert_eq!(messages.map(read).collect::<Vec<(String, serde_json::Value)>>(), expected);
}

#[test]
fn in_a_used_store_ids_move_and_its_own_state_stays() {
    let shell = exported();
    let store = Store::builder().modality("w", 1, Metric::L2).open(shell.path("b")).unwrap();
    let mut own = store.transaction();
    own.remember(Memory::new().vector("w", [9.0]).key("door")).put_state("brain", [9]);
    own.remember(Memory::new().vector("w", [8.0]));
    own.commit().unwrap();
    store.close().unwrap();
    shell.ok("import b a.jsonl");
    assert_eq!(shell.column("list b", "id"), json!([1, 2, 5]));
    assert_eq!(shell.column("list b --dreams", "sources"), json!([{ "v": 1, "w": 5 }]));
    let snapshot = Store::open(shell.path("b")).unwrap().snapshot();
    assert_eq!(
        (snapshot.state("brain").unwrap(), snapshot.settings().decay),
        (Some(vec![9]), 0.01)
    );
}

#[test]
fn a_restore_goes_on_after_a_stop_and_another_write() {
    let shell = Shell::new();
    let line = |seed: u64| {
        let memory =
            json!({ "vectors": { "v": random(256, seed) }, "pinned": true, "episode": seed });
        format!("{memory}\n")
    };
    shell.write("day.jsonl", (1..=800).map(line).collect::<String>());
    for command in ["import a day.jsonl", "sleep a --dreams 30", "export a a.jsonl"] {
        shell.ok(command);
    }
    shell.ok("init b --max-size 600kB");
    shell.fails("import b a.jsonl", "budget");
    shell.ok("init b --max-size none");
    shell.feed("remember b", &line(0));
    shell.ok("import b a.jsonl");
    let memories = shell.json("list b");
    assert_eq!(memories.len(), 801);
    let dreams = shell.json("list b --dreams");
    assert_eq!(dreams.len(), 30);
    for (old, new) in shell.json("list a --dreams").iter().zip(dreams) {
        let source = memories.iter().find(|memory| memory["id"] == new["sources"]["v"]).unwrap();
        assert_eq!(source["episode"], old["sources"]["v"]);
    }
}

#[test]
fn an_export_that_lacks_any_line_is_refused() {
    let shell = exported();
    let whole = String::from_utf8(shell.read("a.jsonl")).unwrap();
    let lines: Vec<_> = whole.lines().collect();
    for missing in 0..lines.len() {
        shell.write("cut.jsonl", lines[..missing].join("\n"));
        shell.fails("import b cut.jsonl", if missing == 0 { "empty" } else { "cut short" });
        shell.write("cut.jsonl", [&lines[..missing], &lines[missing + 1..]].concat().join("\n"));
        shell.fails("import b cut.jsonl", "cut.jsonl, line");
    }
    assert!(!shell.path("b").exists());
}

#[test]
fn a_refused_export_leaves_the_old_file() {
    let shell = exported();
    shell.write("old.npy", "old");
    shell.fails("export a old.npy", "--modality");
    shell.fails("export a old.npy --modality x", "unknown modality");
    shell.fails("export a old.txt", "must end in");
    assert_eq!(shell.read("old.npy"), b"old");
}

#[test]
fn a_table_gives_back_poses_fields_awkward_texts_and_missing_vectors() {
    let shell = Shell::new();
    let memories = [
        json!({
            "vectors": {"v": [1, 2]}, "tags": ["a,b", "c;d", " e|f"], "episode": u64::MAX, "key": " k ",
            "place": [1.234, 2], "orientation": [0.1, -0.3, 0.5, 0.806], "frame": "1", "note": "",
            "fields": {"code": "007", "open": "true", "n": 1, "x": 1.0, "list": ["a,b", "it's \"c\""]},
        }),
        json!({"vectors": {"w": [3]}, "tags": ["[a]"], "fields": {"code": 7, "open": true, "list": []}}),
        json!({"fields": {"code": "", "n": "NaN", "=a;=b": " -1 ", "v_0": "'", "x": -1e300}}),
    ];
    let line = |mut memory: serde_json::Value| {
        memory["source"] = json!("camera");
        format!("{memory}\n")
    };
    shell.write("a.jsonl", memories.map(line).concat());
    for command in ["import a a.jsonl", "export a a.csv", "import b a.csv"] {
        shell.ok(command);
    }
    assert_eq!(shell.whole("a"), shell.whole("b"));
    let table = String::from_utf8(shell.read("a.csv")).unwrap();
    assert!(table.contains(r#"frame,"'=a;=b:text",code:integer,code:text,"#), "{table}");

    // A store with no modality at all.
    shell.write("c.jsonl", line(json!({"note": "alone"})));
    for command in ["import c c.jsonl", "export c c.csv", "import d c.csv"] {
        shell.ok(command);
    }
    assert_eq!(shell.whole("c"), shell.whole("d"));
}

#[test]
fn a_filtered_export_holds_only_the_memories_that_pass() {
    let shell = exported();
    for name in ["p.jsonl", "p.csv", "p.mcap", "p.npy"] {
        let report = &shell.json(&format!("export a {name} --where `episode = 4`"))[0];
        assert_eq!([&report["memories"], &report["dreams"]], [1, 0]);
    }
    assert_eq!(mcap::MessageStream::new(&shell.read("p.mcap")).unwrap().count(), 1);
    assert!(shell.read("p.npy").ends_with(bytemuck::cast_slice(&[0.1f32, 7e-30])));
    shell.ok("import b p.jsonl");
    assert_eq!(shell.whole("b"), shell.whole("a")[..1]);
    let stats = &shell.json("stats b")[0];
    assert_eq!([&stats["steps"], &stats["states"]], [&json!(0), &json!([])]);
    shell.fails("export a q.csv --where `epsiode = 4`", "episode");
    assert!(!shell.path("q.csv").exists());
}

#[test]
fn steps_of_another_layout_are_refused_before_anything_is_stored() {
    let (shell, old) = (Shell::new(), include_str!("../../../../fixtures/export-2.jsonl"));
    shell.write("old.jsonl", old);
    shell.write("wide.jsonl", old.replace(r#""observation":["#, r#""observation":[1,1,1,"#));
    shell.ok("import plain old.jsonl wide.jsonl");

    let store = dormouse::Store::builder().open(shell.path("rich")).unwrap();
    let mut transaction = store.transaction();
    transaction.push_step(dormouse::Step::new(vec![1.0f32], vec![0.5f32], 0.0));
    transaction.commit().unwrap();
    store.close().unwrap();
    shell.fails("import rich old.jsonl", "import the file into a store of its own");
    assert!(shell.json("list rich").is_empty());
}
