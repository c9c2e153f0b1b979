//! Renaming and dropping modalities, and what imports have noted about them.

use dormouse::Store;
use serde_json::json;

use crate::support::scaled_table;

#[test]
fn a_recipe_follows_a_rename_by_any_program() {
    let shell = scaled_table();
    let stats = &shell.json("init s --rename-modality sensory=drive")[0];
    assert_eq!(stats["modalities"][0]["name"], "drive");
    assert_eq!(shell.nearest("s --file query.csv"), [(2, 0.0)]);

    let store = Store::open(shell.path("s")).unwrap();
    let mut transaction = store.transaction();
    transaction.rename_modality("drive", "wheels").rename_modality("wheels", "base");
    transaction.commit().unwrap();
    store.close().unwrap();
    shell.ok("export s s.jsonl");
    shell.ok("import copy s.jsonl");
    assert_eq!(shell.nearest("copy --file query.csv"), [(2, 0.0)]);
    assert_eq!(shell.json("stats s")[0]["states"].as_array().unwrap().len(), 1);
}

#[test]
fn a_drop_takes_the_vectors_their_dreams_and_the_recipe_but_no_memory() {
    let shell = scaled_table();
    shell.ok("sleep s --dreams 2");
    let before = shell.whole("s");
    let out = shell.ok("init s --drop-modality sensory --dry-run").out;
    assert_eq!(out, "Would drop 3 vectors and 2 dreams.\n");
    shell.fails("init s --drop-modality sensory --rename-modality nothing=else", "nothing");
    shell.fails("init missing --drop-modality sensory", "not a Dormouse store");
    assert_eq!(shell.whole("s"), before);

    let stats = &shell.json("init s --drop-modality sensory")[0];
    assert_eq!([&stats["memories"], &stats["dreams"]], [3, 0]);
    assert_eq!([&stats["modalities"], &stats["states"]], [&json!([]); 2]);
}

#[test]
fn a_file_stays_imported_after_a_rename_and_goes_in_again_after_a_drop() {
    let shell = scaled_table();
    shell.ok("init s --rename-modality sensory=drive");
    assert_eq!(shell.json("import s a.csv")[0]["skipped"], 3);
    shell.ok("init s --drop-modality drive");
    assert_eq!(shell.json("import s a.csv --encoder other")[0]["imported"], 3);
    assert_eq!(shell.json("import s a.csv --encoder other")[0]["skipped"], 3);
}

#[test]
fn one_command_puts_a_modality_in_the_place_of_another() {
    let shell = scaled_table();
    shell.ok("init s --modality new:1:dot:net");
    shell.feed("update s --stdin", r#"{"id":2,"vectors":{"new":[4]}}"#).failed_with("--encoder");
    shell.feed_ok("update s --stdin --encoder net", r#"{"id":2,"vectors":{"new":[4]}}"#);
    shell.ok("init s --rename-modality new=sensory --drop-modality sensory");
    assert_eq!(shell.nearest("s --modality sensory --vector 1"), [(2, -4.0)]);
}
