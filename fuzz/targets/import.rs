//! The command line's readers of `.npy`, JSON Lines and `--meta` tables, through a whole import.
#![no_main]
#![allow(dead_code, unused_imports, reason = "the commands, which use the rest, are left out")]

#[path = "../../tools/cli/src/import/mod.rs"]
mod import;
#[path = "../../tools/cli/src/json/mod.rs"]
mod json;
#[path = "../../tools/cli/src/open.rs"]
mod open;
#[path = "../../tools/cli/src/options.rs"]
mod options;
#[path = "../../tools/cli/src/sheet/mod.rs"]
mod sheet;
#[path = "../../tools/cli/src/sources/mod.rs"]
mod sources;
#[path = "../../tools/cli/src/terminal/mod.rs"]
mod terminal;
#[path = "../../tools/cli/src/time.rs"]
mod time;

const LINES: &str = r#"{"vectors":{"visual":[0.6,0.8]},"key":"a","time":"2026-01-31T08:30:00Z","place":[2,1.5],"tags":["b"]}
{"vectors":{"audio":[1e3]},"time":1.5,"score":2,"pinned":true,"payload":{"media_type":"a/b","base64":"iVBORw=="}}
"#;
const EXPORT: &str = include_str!("export.jsonl");
const TABLE: &str = "Tour\nkey;time;x;y;tags;score;pinned;note\n\
    a;31.01.2026 08:30;1,5;-2;b|c;1;yes;\"d;e\"\n;1.2.2026 20:30;1.234,5;3;;;0;\n";

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u16, u8, &[u8])>)| {
    let (kind, edits) = input;
    let matrix = [sources::npy::header_for(2, 2), vec![0x3f; 16]].concat();
    let (name, mut bytes) = match kind % 4 {
        0 => ("rows.npy", matrix.clone()),
        1 => ("lines.jsonl", LINES.into()),
        2 => ("export.jsonl", EXPORT.into()),
        _ => ("meta.csv", TABLE.into()),
    };
    for &(at, removed, inserted) in &edits {
        let start = usize::from(at) % (bytes.len() + 1);
        bytes
            .splice(start..bytes.len().min(start + usize::from(removed)), inserted.iter().copied());
    }
    let folder = tempfile::tempdir().unwrap();
    let [file, rows, store] = [name, "plain.npy", "robot.mem"].map(|it| folder.path().join(it));
    std::fs::write(&file, bytes).and_then(|()| std::fs::write(&rows, matrix)).unwrap();
    let (files, meta) =
        if name == "meta.csv" { (vec![rows], Some(file)) } else { (vec![file], None) };

    let request =
        import::Request { files, meta, modality: None, metric: None, encoder: None, again: false };
    match import::import(&store, &request) {
        Ok(_) => assert_eq!(open::builder().verify(&store).unwrap().damage, []),
        Err(error) => {
            assert!(!edits.is_empty() && !store.exists(), "not refused cleanly: {error:#}")
        }
    }
});
