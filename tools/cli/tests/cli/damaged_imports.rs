//! A flipped bit in the states that imports keep: the bookmarks, which say how much of each file is
//! imported, and the recipes, which say how the vectors of a modality are made.

use std::fs;

use dormouse::{Metric, Modality, Store};
use xxhash_rust::xxh3::xxh3_64;

use crate::photos::photo;
use crate::support::{Shell, npy, scaled_table};

/// Text that only the bookmarks hold, and text that only a recipe holds.
const IN_BOOKMARKS: &[u8] = b"\"done\"";
const IN_RECIPE: &[u8] = b"\"scales\"";

fn imported() -> Shell {
    let shell = scaled_table();
    shell.ok("compact s");
    shell
}

/// Leaves each state one version, as release 0.1.0 wrote bookmarks and recipes.
fn drop_second_copies(shell: &Shell) {
    let store = Store::builder().open(shell.path("s")).unwrap();
    let (snapshot, mut transaction) = (store.snapshot(), store.transaction());
    for name in snapshot.state_names() {
        transaction.remove_state(name).put_state(name, snapshot.state(name).unwrap().unwrap());
    }
    transaction.commit().unwrap();
    store.compact().unwrap();
    store.close().unwrap();
}

/// Flips a bit in one of the places where the store's files hold `text`.
fn flip(shell: &Shell, text: &[u8], place: usize) {
    let mut places = Vec::new();
    for entry in shell.path("s").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let bytes = fs::read(&path).unwrap();
        let starts = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(text));
        places.extend(starts.map(|at| (path.clone(), at)));
    }
    places.sort();
    let (path, at) = &places[place];
    let mut bytes = fs::read(path).unwrap();
    bytes[*at] ^= 1;
    fs::write(path, bytes).unwrap();
    shell.fails("verify s", "damaged");
}

#[test]
fn either_copy_of_the_bookmarks_or_of_a_recipe_is_enough() {
    for (text, copy) in [(IN_BOOKMARKS, 0), (IN_BOOKMARKS, 1), (IN_RECIPE, 0), (IN_RECIPE, 1)] {
        let shell = imported();
        flip(&shell, text, copy);
        assert_eq!(shell.json("import s a.csv --standardize")[0]["skipped"], 3);
        assert_eq!(shell.nearest("s --file query.csv"), [(2, 0.0)]);
    }
}

#[test]
fn imports_go_on_with_a_warning_when_the_only_copy_of_the_bookmarks_is_lost() {
    let shell = imported();
    drop_second_copies(&shell);
    flip(&shell, IN_BOOKMARKS, 0);
    assert!(shell.ok("import s query.csv").err.contains("may go in again"));
    assert_eq!(shell.json("import s query.csv")[0]["skipped"], 1);
    assert_eq!(shell.json("stats s")[0]["memories"], 4);
}

#[test]
fn a_lost_recipe_stops_only_the_tables_of_its_own_modality() {
    let shell = imported();
    drop_second_copies(&shell);
    flip(&shell, IN_RECIPE, 0);
    shell.fails("import s query.csv", "columns and scales");
    shell.fails("recall s --file query.csv", "columns and scales");

    shell.write("b.npy", npy(3, &[1.0, 2.0, 3.0]));
    shell.ok("import s b.npy --modality laser");
    assert_eq!(shell.nearest("s --file b.npy"), [(4, 0.0)]);
    assert_eq!(shell.json("import s query.csv --modality drive")[0]["imported"], 1);
}

#[test]
fn pictures_are_not_given_another_encoder_when_the_record_of_their_model_is_lost() {
    let shell = Shell::new();
    let visual = Modality::new("visual", 512, Metric::Cosine).encoder("a network");
    let store = Store::builder().define(visual).open(shell.path("s")).unwrap();
    let mut transaction = store.transaction();
    let name = format!("dormouse.recipe.{:016x}", xxh3_64(b"visual"));
    transaction.put_state(name, r#"{"scales": [], "model": "models/network"}"#);
    transaction.commit().unwrap();
    store.close().unwrap();
    flip(&shell, IN_RECIPE, 0);

    shell.write("door.jpg", photo(1));
    shell.fails("import s door.jpg", "give it as --encoder");
}
