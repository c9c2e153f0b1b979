//! Crashes and failing disks. `DORMOUSE_SECONDS` runs these for longer, on new seeds, and
//! `DORMOUSE_SEED` replays one.

use std::collections::BTreeSet;
use std::path::Path;

use dormouse::Memory;
use dormouse::disk::Fault;

use crate::sample::{STORE, builder, disk_with, sample};
use crate::simulation::{Action, FAULTS, Trial, Verdict, Workload};
use crate::support::for_seeds;

#[test]
fn random_faults_lose_nothing_that_was_acknowledged() {
    for_seeds(200, |seed| {
        let workload = Workload::from_seed(seed, 40);
        Trial::new(&workload, 0).run(&workload, 0)
    });
}

#[test]
fn a_fault_at_any_operation_loses_nothing_that_was_acknowledged() {
    for_seeds(3, |seed| {
        let workload = Workload { builds_table: false, ..Workload::from_seed(seed, 12) };
        fail_at_each_operation(&workload.without_faults(), 0, &FAULTS)
    });
}

#[test]
fn a_cut_at_any_operation_on_a_table_loses_nothing() {
    for_seeds(1, |seed| fail_at_each_operation(&with_a_table(seed), 2, &[Fault::PowerCut]));
}

#[test]
fn creation_leaves_no_store_or_a_whole_one() {
    for_seeds(20, |seed| fail_at_each_operation(&Workload::from_seed(seed, 1), 0, &FAULTS));
}

/// The kill leaves a commit only in the page cache. The next opening's sync fails, so the commit
/// will never reach the disk, though it can still be read.
#[test]
fn a_commit_that_the_disk_has_dropped_is_not_built_on() {
    let (files, moment) = (sample(0).0, Memory::new().vector("audio", [1.0, 2.0]));
    for after in 0.. {
        let disk = disk_with(&files);
        let builder = builder(&disk).create(false);
        let store = builder.open(STORE).unwrap();
        disk.fail_after(1, Fault::Kill);
        store.remember(moment.clone()).unwrap_err();
        drop(store);
        disk.restart();
        disk.fail_after(after, Fault::Io);
        drop(builder.open(STORE));
        if disk.cancel_fault() {
            break;
        }
        let id = builder.open(STORE).unwrap().remember(moment.clone()).unwrap();
        disk.cut_power();
        disk.restart();
        assert!(builder.open(STORE).unwrap().snapshot().contains(id));
    }
}

/// Tests the tests: no sync may be needless, and no missing one may go unnoticed.
#[test]
fn without_any_one_sync_a_trial_fails() {
    let workload = |seed| match seed % 64 {
        0 => with_a_table(seed),
        _ => Workload { builds_table: false, ..Workload::from_seed(seed, 10) },
    };
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let sites = sync_sites(&source, Path::new("engine/src"));
    assert!(sites.len() > 10, "{sites:?}");
    let unnoticed = sites.iter().filter(|site| {
        let fails = |seed| {
            let workload = workload(seed);
            let mut trial = Trial::new(&workload, 0);
            trial.disk.skip_syncs_from(site);
            let fault = trial.run(&workload, 0).err()?;
            Trial::new(&workload, 0).run(&workload, 0).expect("with all syncs it passes");
            println!("without {site}, seed {seed} fails at {fault}");
            Some(())
        };
        (0..5000).find_map(fails).is_none()
    });
    assert_eq!(unnoticed.collect::<Vec<_>>(), [""; 0]);
}

/// Runs the workload once for each fault at each operation of the turns from `first_turn` on.
fn fail_at_each_operation(workload: &Workload, first_turn: usize, faults: &[Fault]) -> Verdict {
    for number in first_turn..workload.turns.len() {
        let mut workload = workload.clone();
        // Two more turns show that the store is fit to build on.
        workload.turns.truncate(number + 3);
        for &fault in faults {
            for after in 0.. {
                workload.turns[number].fault = Some((after, fault));
                let mut trial = Trial::new(&workload, after);
                trial.run(&workload, number)?;
                if !trial.faulted_turns.contains(&number) {
                    break;
                }
            }
        }
    }
    Ok(())
}

fn with_a_table(seed: u64) -> Workload {
    let actions = [Action::Open, Action::Load, Action::Nrem, Action::Backup];
    let mut workload = Workload::from_seed(seed, actions.len()).without_faults();
    workload.turns.iter_mut().zip(actions).for_each(|(turn, action)| turn.action = action);
    Workload { budget: None, builds_table: true, ..workload }
}

/// Each line of the engine that asks for a sync, found in the source so that none is overlooked.
fn sync_sites(path: &Path, name: &Path) -> BTreeSet<String> {
    if let Ok(folder) = path.read_dir() {
        let names = folder.map(|entry| entry.unwrap().file_name());
        return names
            .flat_map(|child| sync_sites(&path.join(&child), &name.join(&child)))
            .collect();
    }
    let text = std::fs::read_to_string(path).unwrap();
    // The disk layer only forwards its callers' syncs, except that of a new folder's parent.
    let call = if name.starts_with("engine/src/disk") { ".sync_folder(parent)" } else { ".sync()" };
    let lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains(call));
    lines.map(|(number, _)| format!("{}:{number}", name.display())).collect()
}
