//! Modalities, repeats, cuts and budgets.

use serde_json::json;

use crate::support::{Shell, npy, random};

#[test]
fn a_new_modality_gets_the_metric_that_suits_its_rows() {
    let shell = Shell::new();
    shell.write("unit.npy", npy(2, &[0.6, 0.8, 0.0, 1.0]));
    shell.write("long.npy", npy(2, &[0.6, 0.8, 0.0, 0.0]));
    assert!(shell.ok("import s unit.npy --modality a").err.contains("metric cosine"));
    assert!(shell.ok("import s unit.npy long.npy --modality b").err.contains("metric l2"));
    shell.fails("import s long.npy --modality c --metric cosine", "zero vector");
    shell.fails("import s long.npy --modality b --metric cosine", "has metric l2");
    shell.fails("import s long.npy", "choose with --modality");
    assert_eq!(shell.json("stats s")[0]["modalities"].as_array().unwrap().len(), 2);
}

#[test]
fn a_modality_that_names_its_encoder_takes_no_other_vectors() {
    let shell = Shell::new();
    shell.write("a.npy", npy(1, &[2.0]));
    shell.write("b.npy", npy(1, &[3.0]));
    shell.ok("import s a.npy --modality v --encoder one");
    shell.fails("import s b.npy", "as --encoder");
    shell.fails("import s b.npy --encoder two", r#"encoder "one", not of "two""#);
    let line = r#"{"vectors":{"v":[4]}}"#;
    shell.feed("remember s", line).failed_with("as --encoder");
    shell.feed("remember s --encoder two", line).failed_with(r#"not of "two""#);
    assert_eq!(shell.feed("remember s --encoder one", line).out, "2\n");
    assert_eq!(shell.json("import s b.npy --encoder one")[0]["imported"], 1);
}

#[test]
fn equal_files_of_one_import_each_count() {
    let shell = Shell::new();
    ["a.npy", "b.npy"].iter().for_each(|name| shell.write(name, npy(1, &[2.0, 3.0])));
    for expected in [4, 0] {
        assert_eq!(shell.json("import s a.npy b.npy a.npy")[0]["imported"], expected);
    }
}

#[test]
fn the_same_import_adds_each_row_once() {
    let shell = Shell::new();
    let imported = |arguments| shell.json(arguments)[0]["imported"].clone();
    shell.write("a.npy", npy(1, &[2.0, 3.0]));
    assert_eq!(imported("import s a.npy --modality v"), 2);
    assert_eq!(imported("import s a.npy"), 0);
    shell.ok("forget s 1 2");
    assert!(shell.ok("import s a.npy").err.contains("--again"));
    assert_eq!(imported("import s a.npy --again"), 2);
    assert_eq!(imported("import s a.npy --modality w"), 2);
    shell.write("a.npy", npy(1, &[2.0, 4.0]));
    assert_eq!(imported("import s a.npy --modality v"), 2);
    assert_eq!(shell.json("stats s")[0]["states"], json!([]));
}

#[test]
fn folders_go_in_the_order_of_their_names() {
    let shell = Shell::new();
    for (value, name) in [(2.0, "in/day10.npy"), (3.0, "in/day9.npy"), (4.0, "in/a/b.npy")] {
        shell.write(name, npy(1, &[value]));
    }
    shell.write("in/.hidden.npy", "no");
    shell.write("in/readme.txt", "no");
    assert!(shell.ok("import s in").err.contains("readme.txt"));
    assert_eq!(shell.column("list s", "source"), json!(["b.npy#0", "day9.npy#0", "day10.npy#0"]));
}

#[test]
fn an_import_that_stopped_goes_on_from_there() {
    let (shell, rows) = (Shell::new(), 1000);
    shell.write("a.npy", npy(256, &random(rows * 256, 1)));
    let meta: String = (0..rows).map(|row| format!("true,{row}\n")).collect();
    shell.write("a.csv", format!("pinned,note\n{meta}"));
    shell.ok("init s --max-size 600kB");
    shell.fails("import s a.npy --meta a.csv", "the same command goes on");
    shell.ok("init s --max-size none");
    let again = &shell.json("import s a.npy --meta a.csv")[0];
    assert!(again["skipped"].as_u64() > Some(0) && again["imported"].as_u64() > Some(0));
    let memories = shell.json("list s");
    assert_eq!(memories.len(), rows);
    for (row, memory) in memories.iter().enumerate() {
        assert_eq!(memory["source"], format!("a.npy#{row}"));
        assert_eq!(memory["note"], row.to_string());
    }
}

#[test]
fn an_import_larger_than_the_budget_says_what_made_way() {
    let shell = Shell::new();
    shell.write("a.npy", npy(256, &random(1500 * 256, 1)));
    shell.ok("init s --max-size 1MB");
    let (tally, stats) = (&shell.json("import s a.npy")[0], &shell.json("stats s")[0]);
    assert_eq!(tally["forgotten"].as_u64(), stats["memories"].as_u64().map(|kept| 1500 - kept));
    assert!(stats["bytes"].as_u64() <= Some(1_000_000) && stats["memories"].as_u64() > Some(400));
}

#[test]
fn a_format_that_is_not_read_is_named_with_a_way_to_convert_it() {
    let shell = Shell::new();
    for name in ["a.HEIC", "b.heic", "c.mp4", "notes.md"] {
        shell.write(&format!("trip/{name}"), "anything");
    }
    shell.fails("import s trip/a.HEIC", "HEIC files are not read; convert it with `heif-convert");
    shell.fails("import s trip", "the folder holds no file to read");
    shell.write("trip/rows.npy", npy(1, &[1.0]));
    let said = shell.ok("import s trip").err;
    for part in ["left out 2 HEIC files", "left out 1 video file", "ffmpeg", "1 file of no known"] {
        assert!(said.contains(part), "{said}");
    }
}

#[test]
fn an_import_that_finds_nothing_fails_and_makes_no_store() {
    let shell = Shell::new();
    shell.write("none.npy", npy(2, &[]));
    shell.write("bad.png", "no picture");
    shell.fails("import s none.npy", "found nothing to remember in none.npy");
    shell.fails("import s none.npy none.npy", "found nothing to remember in 2 files");
    shell.fails("import s bad.png --skip-bad", "left out 1 bad part, and nothing else");
    assert!(!shell.path("s").exists());

    shell.write("one.npy", npy(2, &[1.0, 2.0]));
    shell.ok("import s one.npy none.npy");
    assert_eq!(shell.json("import s one.npy")[0]["skipped"], 1);
    shell.ok("export s empty.jsonl --tag absent");
    assert_eq!(shell.json("import copy empty.jsonl")[0]["imported"], 0);
}
