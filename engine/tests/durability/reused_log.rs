//! Faults while a log is written over the one before last, whose frames are still in the file.

use dormouse::disk::{Fault, SimulatedDisk};
use dormouse::{Memory, MemoryId, Metric, Store};

use crate::sample::STORE;

#[test]
fn no_fault_loses_a_commit_or_revives_an_old_frame() {
    // So large that every fourth commit starts a new log.
    let memory = |id: u64| Memory::new().vector("visual", [id as f32]).note("x".repeat(80_000));
    for fault in [Fault::PowerCut, Fault::Kill, Fault::Io, Fault::NoSpace] {
        for operations in 0.. {
            let disk = SimulatedDisk::new(operations);
            let builder = Store::builder().disk(disk.clone()).background(false);
            let store = builder.clone().modality("visual", 1, Metric::L2).open(STORE).unwrap();
            (1..=6).for_each(|id| assert_eq!(store.remember(memory(id)).unwrap().0, id));
            assert!(
                dormouse::disk::Disk::open(&disk, "/robot.mem/log.next".as_ref(), false).is_ok()
            );

            disk.fail_after(operations, fault);
            let written = (7..=14).map_while(|id| store.remember(memory(id)).ok());
            let acknowledged = written.last().map_or(6, |id| id.0);
            if disk.cancel_fault() {
                break;
            }
            disk.cut_power();
            drop(store);
            disk.restart();

            let snapshot = builder.open(STORE).unwrap().snapshot();
            let (found, case) =
                (snapshot.stats().last_id.0, format!("{fault:?} after {operations}"));
            assert!((acknowledged..=acknowledged + 1).contains(&found), "{case}");
            for id in 1..=found {
                assert_eq!(
                    snapshot.memory(MemoryId(id)).unwrap().vectors,
                    memory(id).vectors,
                    "{case}"
                );
            }
            assert_eq!(builder.verify(STORE).unwrap().damage, [], "{case}");
        }
    }
}
