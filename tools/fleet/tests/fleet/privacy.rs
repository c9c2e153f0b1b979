//! Who can read a fleet's folder, and how a forgotten memory leaves it.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::support::*;

fn contents_of(folder: &Path) -> Vec<PathBuf> {
    WalkDir::new(folder).min_depth(1).into_iter().map(|entry| entry.unwrap().into_path()).collect()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn modes_in(folder: &Path) -> BTreeSet<u32> {
    contents_of(folder).iter().map(|path| mode(path)).collect()
}

#[test]
fn a_new_fleet_and_its_ledger_are_open_to_their_owner_alone() {
    for is_made_by_hand in [false, true] {
        let site = Site::new();
        let fleet = site.path("fleet");
        if is_made_by_hand {
            fs::create_dir(&fleet).unwrap();
            fs::set_permissions(&fleet, Permissions::from_mode(0o755)).unwrap();
        }
        site.push(&site.store("robot"));
        assert_eq!(mode(&fleet), if is_made_by_hand { 0o755 } else { 0o700 });
        assert_eq!(modes_in(&fleet), [0o600, 0o700].into());
        assert_eq!(mode(&contents_of(&site.path("ledger"))[0]), 0o700);
    }
}

#[test]
fn a_fleet_that_was_shared_with_a_group_stays_so() {
    let site = Site::new();
    let store = site.store("robot");
    site.push(&store);
    for path in contents_of(&site.path("fleet")) {
        let shared = if path.is_dir() { 0o770 } else { 0o660 };
        fs::set_permissions(path, Permissions::from_mode(shared)).unwrap();
    }
    fill(&store, 1);
    site.push(&store);
    site.push_as(&site.store("other"), "scout").unwrap();
    assert_eq!(modes_in(&site.path("fleet")), [0o660, 0o770].into());
}

#[test]
fn a_whole_push_leaves_nothing_of_a_forgotten_memory() {
    const MARK: &str = "what was forgotten";
    let site = Site::new();
    let holders = || {
        let holds_mark =
            |path: &PathBuf| String::from_utf8_lossy(&fs::read(path).unwrap()).contains(MARK);
        ["fleet", "ledger"]
            .iter()
            .flat_map(|name| files(&site.path(name)))
            .filter(holds_mark)
            .count()
    };
    let store = site.store("robot");
    fill(&store, 3);
    let id = store.remember(seen(9).key(MARK).note(MARK).payload("image/png", MARK)).unwrap();
    site.push(&store);
    // An interrupted push leaves this behind.
    fs::copy(&site.pushes()[0], site.path("fleet/_drafts/.tmp123")).unwrap();
    assert_eq!(holders(), 2);

    commit(&store, |transaction| _ = transaction.forget(id));
    site.push_whole(&store);
    assert_eq!(holders(), 0);
    site.assert_holds(&store);
}
