//! Adding a modality to memories that exist.

use crate::photos::photo;
use crate::support::*;

#[test]
fn pictures_get_a_vector_once_from_their_originals_or_their_thumbnails() {
    let shell = Shell::new();
    for seed in 1..=3 {
        shell.write(&format!("trip/{seed}.jpg"), photo(seed));
    }
    shell.ok("import s trip");
    shell.feed_ok("remember s", r#"{"note":"no picture"}"#);
    let before = shell.whole("s");
    shell.write("trip/3.jpg", photo(1));

    let command = "encode s --encoder dormouse-look-1 --modality again --originals .";
    assert_eq!(shell.json(&format!("{command} --where id<3"))[0]["encoded"], 2);
    assert!(shell.ok(command).err.contains("found no original for 1 memory"));
    assert_eq!(shell.json(command)[0]["skipped"], 3);

    let mut after = shell.whole("s");
    assert_eq!(after[0]["vectors"]["again"], before[0]["vectors"]["visual"]);
    assert_eq!(shell.nearest("s --like 3 --modality again")[0].0, 3);
    for memory in &mut after {
        memory["vectors"].as_object_mut().map(|vectors| vectors.remove("again"));
    }
    assert_eq!(after[..3], before[..3]);
}

#[test]
fn encoding_is_refused_if_the_budget_would_evict_a_memory() {
    let shell = Shell::new();
    for seed in 0..120 {
        shell.write(&format!("trip/{seed}.jpg"), photo(seed));
    }
    shell.ok("import s trip");
    shell.ok("compact s");
    let set_budget = |percent: u64| {
        let bytes = shell.json("stats s")[0]["bytes"].as_u64().unwrap();
        shell.ok(&format!("init s --max-size {}", bytes * percent / 100));
    };
    let command = "encode s --encoder dormouse-look-1 --modality again";
    // The first budget shrinks the store's reserve.
    set_budget(120);
    set_budget(130);
    shell.fails(command, "as `dormouse init STORE --max-size");
    set_budget(150);
    assert_eq!(shell.json(command)[0]["encoded"], 120);
    assert_eq!(shell.json("list s").len(), 120);
}

#[test]
fn a_store_without_pictures_is_left_as_it_is() {
    let shell = Shell::new();
    shell.write("rows.csv", "a,b\n1,2\n");
    shell.ok("import s rows.csv");
    shell.fails("encode s --encoder dormouse-look-1", "no memory has a picture");
    assert_eq!(shell.json("stats s")[0]["modalities"].as_array().unwrap().len(), 1);
}
