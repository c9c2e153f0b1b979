//! Fleets that release 0.1.0 wrote, which are kept in `fixtures`.

use std::fs;
use std::path::Path;

use dormouse::{Filter, MemoryId, Value};

use crate::support::*;

fn copy_fixture(name: &str, to: &Path) {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name);
    for file in files(&fixture) {
        let copy = to.join(file.strip_prefix(&fixture).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, fs::read(file).unwrap()).unwrap();
    }
}

#[test]
fn a_released_fleet_is_pulled_whole_and_takes_further_pushes() {
    let site = Site::new();
    copy_fixture("fleet-1", &site.path("fleet"));
    let card = site.pull("card");
    let snapshot = card.snapshot();
    let ids: Vec<_> = snapshot.list(&Filter::new()).unwrap().map(|memory| memory.id.0).collect();
    assert_eq!(ids, [2, 3, 4, 5, 6]);
    assert!(snapshot.summary(MemoryId(2)).unwrap().pinned);
    assert_eq!(snapshot.find("key 5").unwrap(), Some(MemoryId(6)));
    assert_eq!(snapshot.vector(MemoryId(6), "visual").unwrap().unwrap(), [5.0, 1.0]);
    assert_eq!((snapshot.step_range(), snapshot.stats().sleeps), (0..6, 2));
    assert_eq!(snapshot.settings().bytes_max, Some(2_000_000));
    assert_eq!(snapshot.state("brain").unwrap().unwrap(), [1; 30]);
    assert_eq!(snapshot.previous_state("brain").unwrap().unwrap(), [0; 30]);

    assert_eq!(site.push(&card).bytes, 0);
    card.remember(seen(6)).unwrap();
    let pushed = site.push(&card);
    assert_eq!((pushed.push, pushed.whole, pushed.memories), (3, false, 1));
    site.assert_holds(&card);
}

#[test]
fn the_brains_notes_become_fields_in_a_pull_a_merge_and_the_next_push() {
    for pusher in ["robot", "card"] {
        let site = Site::new();
        copy_fixture("fleet-1-notes/fleet", &site.path("fleet"));
        copy_fixture("fleet-1-notes/store", &site.path("robot"));
        let (card, scout) = (site.pull("card"), site.store("scout"));
        site.fleet().merge(&scout, None).unwrap();
        for store in [&card, &scout] {
            let fields = store.snapshot().details(MemoryId(1)).unwrap().fields;
            assert_eq!(fields.get("outcome"), Some(&Value::Float(-1.5)));
        }
        drop(card);
        assert!(site.fleet().pull(site.path(pusher), None).unwrap().unchanged);

        let store = builder().open(site.path(pusher)).unwrap();
        let pushed = site.push(&store);
        assert_eq!((pushed.memories, pushed.whole, site.push(&store).bytes), (2, false, 0));
        site.assert_holds(&store);
        assert_eq!(site.fleet().merge(&scout, None).unwrap().updated, 0);
    }
}
