//! A fleet that release 0.1.0 wrote, which is kept in `fixtures/fleet-1`.

use std::fs;
use std::path::Path;

use dormouse::{Filter, MemoryId};

use crate::support::*;

#[test]
fn a_released_fleet_is_pulled_whole_and_takes_further_pushes() {
    let site = Site::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/fleet-1");
    for file in files(&fixture) {
        let copy = site.path("fleet").join(file.strip_prefix(&fixture).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, fs::read(file).unwrap()).unwrap();
    }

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
