//! Flipped bits, cut files and forged checksums.

use std::cell::Cell;
use std::sync::Arc;

use dormouse::disk::{Disk, Fault};
use dormouse::{Error, Memory, Salvage};
use fastrand::Rng;

use crate::forgery::{Forger, outside_padding, search_in_every_way, use_in_every_way};
use crate::sample::{
    CROWD, Image, LINKED_CROWD, STORE, builder, disk_with, image, sample, sample_under,
};
use crate::simulation::{METRICS, Model, check_recall};
use crate::support::for_seeds;

#[test]
fn any_flipped_byte_is_named_and_never_served() {
    let (sound, history) = sample(0);
    each_byte(&sound, |name, at, is_padding| {
        let mut damaged = sound.clone();
        damaged.get_mut(name).unwrap()[at] ^= 1 << (at % 8);
        check_verify_names(&damaged, name);
        check_opening(&damaged, &history);
        if !is_padding {
            let (report, saved) = check_salvage(&damaged, name, &history);
            let whole = history.last().unwrap();
            let lost = whole.memories.keys().filter(|id| !saved.memories.contains_key(id));
            assert!(lost.count() <= 1, "one bit has cost {report:?}");
            let is_lost =
                |(name, versions): &(&String, &Vec<_>)| saved.states.get(*name) != Some(versions);
            assert!(
                whole.states.iter().filter(is_lost).count() <= 1,
                "one bit has cost {report:?}"
            );
        }
    });
}

#[test]
fn a_file_cut_at_any_byte_is_named_and_never_rolls_back() {
    let (sound, history) = sample(0);
    each_byte(&sound, |name, at, is_padding| {
        let mut damaged = sound.clone();
        damaged.get_mut(name).unwrap().truncate(at);
        // The reserve and an empty receipt hold no data, and a power cut may leave them cut short.
        if name != "reserve" && (name, at) != ("receipt", 0) {
            check_verify_names(&damaged, name);
        }
        check_opening(&damaged, &history);
        if !is_padding {
            check_salvage(&damaged, name, &history);
        }
    });
}

#[test]
fn a_missing_file_or_a_blank_block_is_named_and_never_rolls_back() {
    let (sound, history) = sample(CROWD);
    for (name, bytes) in sound.iter().filter(|(name, _)| is_essential(name)) {
        for block in (0..bytes.len()).step_by(4096).map(Some).chain([None]) {
            let mut damaged = sound.clone();
            match block {
                Some(at) => damaged.get_mut(name).unwrap()[at..bytes.len().min(at + 4096)].fill(0),
                None => drop(damaged.remove(name)),
            }
            println!("{name}, block at {block:?}");
            if damaged != sound {
                check_verify_names(&damaged, name);
                check_opening(&damaged, &history);
                let saved = check_salvage(&damaged, name, &history).1.memories.len();
                assert!(
                    saved > CROWD - 80 || block.is_none() && name != "log",
                    "{saved} are saved"
                );
            }
        }
    }
}

#[test]
fn without_its_log_a_store_still_gives_up_its_memories_and_states() {
    let disk = disk_with(&sample(0).0);
    let store = builder(&disk).open(STORE).unwrap();
    store.compact().unwrap();
    let whole = Model::read(&store.snapshot()).unwrap();
    let mut files = image(&disk, STORE);
    files.remove("log");
    let saved = check_salvage(&files, "log", std::slice::from_ref(&whole)).1;
    assert!(saved.memories.keys().eq(whole.memories.keys()) && saved.states == whole.states);
}

#[test]
fn without_its_log_a_compacted_store_gives_up_its_updates_too() {
    let disk = disk_with(&sample(0).0);
    let store = builder(&disk).open(STORE).unwrap();
    store.compact().unwrap();
    let whole = Model::read(&store.snapshot()).unwrap();
    let mut files = image(&disk, STORE);
    files.remove("log");
    let disk = disk_with(&files);
    builder(&disk).salvage(STORE, "/saved").unwrap();
    let saved = builder(&disk).open("/saved").unwrap().snapshot();
    for id in [1, 4].map(dormouse::MemoryId) {
        assert_eq!(saved.memory(id).unwrap(), *whole.memories[&id]);
    }
}

#[test]
fn without_a_receipt_only_the_last_commit_can_pass_for_a_torn_tail() {
    let (mut files, history) = sample(0);
    files.remove("receipt");
    let blocks = files["log"].len() / 4096;
    for block in 0..blocks {
        let mut damaged = files.clone();
        damaged.get_mut("log").unwrap()[4096 * block + 70] ^= 1;
        let snapshot = builder(&disk_with(&damaged)).open(STORE).unwrap().snapshot();
        let expected = &history[history.len() - if block == blocks - 1 { 2 } else { 1 }];
        assert_eq!(snapshot.stats().last_id.0, expected.last_id);
    }
}

/// qdrant/qdrant#9857
#[test]
fn a_damaged_table_is_noticed_and_rebuilt_from_the_originals() {
    const TABLE: &str = "graph-2-main";
    let (sound, history) = sample(CROWD);
    let corruptions: [fn(&mut Vec<u8>, usize); 5] = [
        |bytes, middle| bytes[middle..].fill(0),
        |bytes, middle| bytes.truncate(middle),
        |bytes, middle| bytes[middle] ^= 1,
        |bytes, _| bytes[40] ^= 1,
        |bytes, _| bytes.clear(),
    ];
    for corrupt in corruptions {
        let mut damaged = sound.clone();
        corrupt(damaged.get_mut(TABLE).unwrap(), sound[TABLE].len() / 2);
        check_verify_names(&damaged, TABLE);
        let disk = disk_with(&damaged);
        let store = builder(&disk).open(STORE).unwrap();
        check_recall(&store.snapshot(), history.last().unwrap()).unwrap();
        store.nrem().unwrap();
        assert!(image(&disk, STORE).contains_key(TABLE));
        assert_eq!(builder(&disk).verify(STORE).unwrap().damage, []);
    }
}

/// tenequm/pond#110
#[test]
fn an_empty_next_log_or_receipt_leaves_the_store_at_its_last_commit() {
    let (mut files, history) = sample(0);
    for name in ["log.next", "receipt", "segment-000009", "graph.next"] {
        files.insert(name.into(), Vec::new());
    }
    let builder = builder(&disk_with(&files));
    assert_eq!(builder.verify(STORE).unwrap().damage, []);
    let store = builder.open(STORE).unwrap();
    history.last().unwrap().expect(&Model::read(&store.snapshot()).unwrap()).unwrap();
    store.compact().unwrap();
}

#[test]
fn compacting_mends_the_files_that_hold_no_data() {
    let (mut files, _) = sample(0);
    for name in ["receipt", "reserve"] {
        files.get_mut(name).unwrap()[9] ^= 1;
        files.get_mut(name).unwrap().push(1);
    }
    let builder = builder(&disk_with(&files));
    assert_eq!(builder.verify(STORE).unwrap().damage.len(), 2);
    builder.open(STORE).unwrap().compact().unwrap();
    assert_eq!(builder.verify(STORE).unwrap().damage, []);
}

#[test]
fn a_salvage_that_meets_a_fault_leaves_all_that_it_could_save_or_no_store() {
    let (sound, history) = sample(0);
    for fault in [Fault::Io, Fault::PowerCut] {
        for after in 0.. {
            let disk = disk_with(&sound);
            disk.fail_after(after, fault);
            let result = builder(&disk).salvage(STORE, "/saved");
            if disk.cancel_fault() {
                break;
            }
            disk.restart();
            match (result, builder(&disk).read_only(true).open("/saved")) {
                // A read that failed is reported, if it cost anything.
                (Ok(report), saved) if !report.damage.is_empty() => drop(saved.unwrap()),
                (Err(_), Err(_)) => drop(builder(&disk).salvage(STORE, "/saved").unwrap()),
                (_, saved) => {
                    let saved = Model::read(&saved.unwrap().snapshot()).unwrap();
                    let whole = history.last().unwrap().expect(&saved);
                    whole.unwrap_or_else(|error| panic!("{fault:?} after {after}: {error}"));
                }
            }
        }
    }
}

#[test]
fn forged_logs_and_segments_cause_no_panic() {
    forge(&Forger::new(sample(0).0, |_| true), use_in_every_way, 100);
}

#[test]
fn forged_tables_cause_no_panic() {
    for metric in METRICS {
        let image = sample_under(metric, LINKED_CROWD).0;
        forge(&Forger::new(image, |name| name.starts_with("graph")), search_in_every_way, 10);
    }
}

fn forge(forger: &Forger, test: fn(&Image) -> bool, forgeries: usize) {
    let accepted = Cell::new(0);
    for_seeds(10, |seed| {
        let mut rng = Rng::with_seed(seed);
        for _ in 0..forgeries {
            let edits: Vec<_> = (0..5 * rng.usize(1..4)).map(|_| rng.u8(..)).collect();
            accepted.set(accepted.get() + usize::from(test(&forger.forge(&edits))));
        }
        Ok(())
    });
    assert!(accepted.get() > 0, "no forgery got past the checksums");
}

/// Visits each byte of each file, but only some of the reserve's zeros.
fn each_byte(image: &Image, visit: impl Fn(&str, usize, bool)) {
    for (name, bytes) in image {
        let mut meaningful = outside_padding(bytes).peekable();
        for at in (0..bytes.len()).step_by(if name == "reserve" { 997 } else { 1 }) {
            let visit = std::panic::AssertUnwindSafe(|| {
                visit(name, at, meaningful.next_if_eq(&at).is_none())
            });
            assert!(std::panic::catch_unwind(visit).is_ok(), "at byte {at} of {name}");
        }
    }
}

fn is_essential(name: &str) -> bool {
    name == "log" || name.starts_with("segment")
}

fn check_verify_names(damaged: &Image, name: &str) {
    let damage = builder(&disk_with(damaged)).verify(STORE).unwrap().damage;
    assert!(
        !damage.is_empty() && damage.iter().all(|found| found.path.ends_with(name)),
        "{damage:?}"
    );
}

/// A writer either refuses the store and changes no file, or opens it. Each read must then give the
/// last commit's data, or report damage.
fn check_opening(damaged: &Image, history: &[Model]) {
    let (disk, whole) = (disk_with(damaged), history.last().unwrap());
    let snapshot = match builder(&disk).open(STORE) {
        Ok(store) => store.snapshot(),
        Err(Error::Damaged { .. }) => return assert!(image(&disk, STORE) == *damaged),
        Err(error) => panic!("{error}"),
    };
    let read = || whole.expect(&Model::read(&snapshot)?);
    if let Err(fault) = read() {
        assert!(matches!(fault.downcast_ref(), Some(Error::Damaged { .. })), "{fault}");
    }
    let mut sound = whole.clone();
    sound.memories.retain(|id, _| snapshot.memory(*id).is_ok());
    check_recall(&snapshot, &sound).unwrap();
}

/// Salvage must save only what the store once held, and report all that it loses.
fn check_salvage(damaged: &Image, name: &str, history: &[Model]) -> (Salvage, Model) {
    let (disk, whole) = (disk_with(damaged), history.last().unwrap());
    let report = builder(&disk).salvage(STORE, "/saved").unwrap();
    assert!(image(&disk, STORE) == *damaged, "the original was changed");
    assert_eq!(disk.list("/".as_ref()).unwrap().len(), 2);
    let saved = Model::read(&builder(&disk).open("/saved").unwrap().snapshot()).unwrap();
    assert_eq!((report.memories, report.steps), (saved.memories.len(), saved.steps.len()));
    assert!(!report.damage.is_empty() || whole.expect(&saved).is_ok(), "a loss in silence");

    let unscored = |memory: &Arc<Memory>| Memory::clone(memory).score(0.0).pinned(false);
    for (id, memory) in &saved.memories {
        let mut versions = history.iter().filter_map(|model| model.memories.get(id));
        assert!(versions.any(|version| unscored(version) == unscored(memory)), "{id} was never so");
    }
    // With a whole log it is known what should be there, so the list of losses is exact.
    if !report.damage.iter().any(|damage| damage.what.starts_with("what it said")) {
        let mut left = whole.memories.clone();
        report.lost_memories.iter().for_each(|id| drop(left.remove(id).unwrap()));
        assert!(left == saved.memories, "{report:?}");
        assert_eq!(report.steps + report.lost_steps as usize, whole.steps.len());
        for (state, versions) in &whole.states {
            let is_saved = saved.states.get(state).is_some_and(|kept| kept[0] == versions[0]);
            assert_ne!(is_saved, report.lost_states.contains(state), "{report:?}");
        }
    } else {
        assert_eq!(name, "log");
    }
    (report, saved)
}
