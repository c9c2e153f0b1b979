//! A damaged record in the store does not stop a push, and the fleet keeps any good copy of it.

use std::fs;

use dormouse::{End, MemoryId, Replay, Step, Store};

use crate::support::*;

/// Bytes that occur nowhere else in a store, so that a test can find a record in the files.
fn mark(number: u8) -> Vec<u8> {
    [0x4d, 0x41, number, 0x4b].repeat(4)
}

fn memory(number: u8) -> dormouse::Memory {
    seen(number).key(format!("key {number}")).payload("x", mark(number))
}

fn step(number: u8) -> Step {
    Step::new(bytemuck::pod_collect_to_vec::<u8, f32>(&mark(number)), 0, 0.0)
}

/// Adds two memories, two steps and a version of each of two states, marked from `first` on.
fn live(store: &Store, first: u8) {
    commit(store, |transaction| {
        transaction.remember(memory(first)).remember(memory(first + 1));
        transaction.push_step(step(first + 2)).push_step(step(first + 3));
        transaction
            .put_state("brain", mark(first + 4))
            .put_state(format!("map {first}"), mark(first + 5));
    });
}

/// Flips a bit wherever the files of the store `name` hold these bytes, and opens it again.
fn flip(site: &Site, name: &str, store: Store, bytes: &[u8]) -> Store {
    store.close().unwrap();
    let mut flips = 0;
    for path in files(&site.path(name)) {
        let mut file = fs::read(&path).unwrap();
        if let Some(at) = file.windows(bytes.len()).position(|window| window == bytes) {
            file[at] ^= 1;
            fs::write(path, file).unwrap();
            flips += 1;
        }
    }
    assert!(flips > 0);
    site.store(name)
}

/// The marks of all that a pull brings back, in order.
fn pulled_marks(site: &Site) -> Vec<u8> {
    let snapshot = site.pull("check").snapshot();
    assert!(site.fleet().pull(site.path("check"), None).unwrap().unchanged);
    let mut found = Vec::new();
    for summary in snapshot.list(&dormouse::Filter::new()).unwrap() {
        found.push(snapshot.payload(summary.id).unwrap().unwrap().bytes);
    }
    for step in steps(&snapshot) {
        found.push(bytemuck::cast_slice(step.observation.vector().unwrap()).to_vec());
    }
    for name in snapshot.state_names().filter(|name| !name.starts_with("dormouse.")) {
        found.extend(snapshot.state(name).unwrap());
        found.extend(snapshot.previous_state(name).unwrap());
    }
    fs::remove_dir_all(site.path("check")).unwrap();
    assert!(found.iter().all(|bytes| *bytes == mark(bytes[2])));
    let mut numbers: Vec<_> = found.iter().map(|bytes| bytes[2]).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
fn a_pull_lacks_only_the_damaged_record_and_only_if_it_was_never_pushed() {
    for days_pushed in 0..=2 {
        for (damaged, is_compacted) in (0..12).flat_map(|mark| [(mark, false), (mark, true)]) {
            let case = format!("mark {damaged} after {days_pushed} days were pushed");
            let site = Site::new();
            let store = site.store("robot");
            for day in 0..2 {
                live(&store, 6 * day);
                if day < days_pushed {
                    site.push(&store);
                }
            }
            if is_compacted {
                store.compact().unwrap();
            }
            let store = flip(&site, "robot", store, &mark(damaged));
            let was_sent = damaged < 6 * days_pushed;
            let mut expected: Vec<_> =
                (0..12).filter(|&number| number != damaged || was_sent).collect();

            assert!(site.push(&store).damaged == 1 || was_sent, "{case}");
            assert_eq!(pulled_marks(&site), expected, "{case}");
            drop(store);
            let store = site.store("robot");
            assert_eq!(site.push(&store).bytes, 0, "{case}");
            assert_eq!(site.push_whole(&store).damaged, 1, "{case}");
            assert_eq!((site.pushes().len(), pulled_marks(&site)), (1, expected.clone()), "{case}");

            commit(&store, |transaction| _ = transaction.remember(memory(20)).push_step(step(21)));
            assert!(!site.push(&store).whole, "{case}");
            expected.extend([20, 21]);
            assert_eq!(pulled_marks(&site), expected, "{case}");
            dormouse_fleet::export(&store.snapshot(), Vec::new(), |_| {}).unwrap();
        }
    }
}

#[test]
fn a_memory_that_was_left_out_is_sent_once_its_key_is_written_again() {
    let site = Site::new();
    let store = site.store("robot");
    store.remember_many((0..3).map(memory)).unwrap();
    let store = flip(&site, "robot", store, &mark(1));
    assert_eq!(site.push(&store).memories, 2);
    store.remember(memory(1)).unwrap();
    assert_eq!(site.push(&store).damaged, 0);
    site.assert_holds(&store);
}

#[test]
fn a_damaged_update_leaves_the_older_version_until_the_memory_is_forgotten() {
    let site = Site::new();
    let store = site.store("robot");
    let ids = store.remember_many((0..2).map(memory)).unwrap();
    site.push(&store);
    store.remember(memory(0).payload("x", mark(9))).unwrap();
    let store = flip(&site, "robot", store, &mark(9));
    for _ in 0..2 {
        store.nrem().unwrap();
        assert_eq!(site.push(&store).forgotten, 0);
        assert_eq!(pulled_marks(&site), [0, 1]);
        site.push_whole(&store);
    }
    store.forget(ids[0]).unwrap();
    assert_eq!(site.push(&store).forgotten, 1);
    site.assert_holds(&store);
}

#[test]
fn a_pull_ends_the_episode_before_a_lost_step_and_the_new_store_can_push() {
    for lost in 1..4 {
        let site = Site::new();
        let store = site.store("robot");
        commit(&store, |transaction| {
            (0..4).for_each(|number| _ = transaction.push_step(step(number)))
        });
        site.push(&flip(&site, "robot", store, &mark(lost)));

        let card = site.pull("card");
        let pulled = steps(&card.snapshot());
        assert_eq!(card.snapshot().step_range(), 1..4);
        assert_eq!(pulled[usize::from(lost) - 1].end, Some(End::Truncated));
        commit(&card, |transaction| _ = transaction.push_step(step(4)));
        site.push(&card);
        site.assert_holds(&card);
    }
}

#[test]
fn a_pull_drops_priorities_only_if_it_renumbers_their_steps() {
    for was_sent in [false, true] {
        let site = Site::new();
        let store = site.store("robot");
        commit(&store, |transaction| {
            (0..4).for_each(|number| _ = transaction.push_step(step(number)))
        });
        let mut replay = Replay::load(&store.snapshot(), "replay").unwrap();
        replay.update(0, &[2.0, 3.0, 4.0, 5.0]).unwrap();
        commit(&store, |transaction| {
            replay.save(transaction.put_state("brain", mark(9)), "replay")
        });
        if was_sent {
            site.push(&store);
        }
        site.push(&flip(&site, "robot", store, &mark(2)));

        let card = site.pull("card");
        let replay = Replay::load(&card.snapshot(), "replay").unwrap();
        let priorities: Vec<_> = (0..4).filter_map(|number| replay.priority(number)).collect();
        assert_eq!(priorities, if was_sent { vec![2.0, 3.0, 4.0, 5.0] } else { vec![1.0; 3] });
        assert_eq!(card.snapshot().state("brain").unwrap(), Some(mark(9)));
        let again = site.fleet().pull(site.path("card"), None).unwrap();
        assert_eq!((again.unchanged, again.states), (true, 1 + usize::from(was_sent)));

        commit(&card, |transaction| replay.save(transaction.push_step(step(4)), "replay"));
        site.push(&card);
        site.assert_holds(&card);
    }
}

#[test]
fn an_episode_that_ends_at_a_damaged_step_ends_in_the_fleet_too() {
    let site = Site::new();
    let store = site.store("robot");
    commit(&store, |transaction| _ = transaction.push_step(step(0)));
    site.push(&store);
    let store = flip(&site, "robot", store, &mark(0));
    commit(&store, |transaction| _ = transaction.end_episode().push_step(step(1)));
    site.push(&store);
    let ended = Step { end: Some(End::Truncated), ..step(0) };
    assert_eq!(steps(&site.pull("card").snapshot()), [ended, step(1)]);
}

#[test]
fn a_pulled_store_knows_its_origin_after_a_flipped_bit() {
    let site = Site::new();
    let store = site.store("robot");
    store.remember(memory(0)).unwrap();
    site.push(&store);
    let card = flip(&site, "card", site.pull("card"), b"\"identity\"");
    assert_eq!(card.remember(memory(1)).unwrap(), MemoryId(2));
    assert_eq!(site.push(&card).memories, 1);
}

#[test]
fn a_flipped_bit_in_the_record_of_a_merge_brings_no_forgotten_memory_back() {
    let site = Site::new();
    let (rover, scout) = (site.store("rover"), site.store("scout"));
    for number in 0..2 {
        rover.remember(memory(number)).unwrap();
        site.push(&rover);
        assert_eq!(site.fleet().merge(&scout, None).unwrap().added, 1);
        scout.forget(scout.snapshot().stats().last_id).unwrap();
    }
    let name = scout.snapshot().state_names().next().unwrap().to_owned();
    scout.compact().unwrap();
    scout.close().unwrap();

    let intact: Vec<_> = files(&site.path("scout"))
        .into_iter()
        .map(|path| (fs::read(&path).unwrap(), path))
        .collect();
    let mut newest_lost = 0;
    for (bytes, path) in &intact {
        for at in (0..bytes.len()).filter(|&at| bytes[at..].starts_with(name.as_bytes())) {
            fs::remove_dir_all(site.path("scout")).unwrap();
            fs::create_dir(site.path("scout")).unwrap();
            intact.iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
            let mut flipped = bytes.clone();
            flipped[at] ^= 1;
            fs::write(path, flipped).unwrap();

            let scout = site.store("scout");
            newest_lost += usize::from(scout.snapshot().state(&name).is_err());
            assert_eq!(site.fleet().merge(&scout, None).unwrap().added, 0);
        }
    }
    assert_eq!(newest_lost, 1);
}

#[test]
fn the_copy_of_a_damaged_memory_follows_a_rename_and_a_drop() {
    let site = Site::new();
    let store = site.store("robot");
    let id = store.remember(memory(0).vector("Left ear", [1.0; 3]).field("room", "hall")).unwrap();
    site.push(&store);
    let store = flip(&site, "robot", store, &mark(0));
    commit(&store, |transaction| _ = transaction.rename_modality("visual", "camera"));
    assert_eq!(site.push(&store).damaged, 1);
    commit(&store, |transaction| _ = transaction.drop_modality("Left ear"));
    site.push(&store);
    let copy = site.pull("new").snapshot().memory(id).unwrap();
    assert_eq!((copy.vectors.len(), copy.values("camera")), (1, Some(&[0.0, 1.0][..])));
    assert_eq!((copy.fields.len(), copy.payload.unwrap().bytes), (1, mark(0)));
}

#[test]
fn the_older_version_of_a_damaged_memory_gives_up_a_key_that_has_moved() {
    let site = Site::new();
    let store = site.store("robot");
    let id = store.remember(memory(0)).unwrap();
    site.push(&store);
    commit(&store, |transaction| _ = transaction.update(id, memory(9)));
    let heir = store.remember(memory(0)).unwrap();
    let store = flip(&site, "robot", store, &mark(9));
    site.push(&store);
    let pulled = site.pull("new");
    assert_eq!(pulled.snapshot().find("key 0").unwrap(), Some(heir));
    site.push(&pulled);
    site.assert_holds(&pulled);
}
