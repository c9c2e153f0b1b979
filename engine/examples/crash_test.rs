//! Crash-testing your own code: `cargo run -p dormouse --example crash_test`. Your own
//! crate needs the feature `simulation`, best as a dev-dependency.
//!
//! A robot keeps a count of the rooms that it has mapped, beside a memory of each. The test pulls
//! the battery at every disk operation in turn, and checks that the two still agree.

use dormouse::disk::{Fault, SimulatedDisk};
use dormouse::{Memory, Metric, Result, Store};

/// The code under test, as first written: two commits.
fn map_room_carelessly(store: &Store, room: u8) -> Result<()> {
    store.remember(Memory::new().vector("visual", [room.into(), 1.0]))?;
    let mut transaction = store.transaction();
    transaction.put_state("rooms", [room]);
    transaction.commit().map(drop)
}

/// And mended: one.
fn map_room(store: &Store, room: u8) -> Result<()> {
    let mut transaction = store.transaction();
    transaction.remember(Memory::new().vector("visual", [room.into(), 1.0]));
    transaction.put_state("rooms", [room]);
    transaction.commit().map(drop)
}

/// The first cut that leaves the robot confused, if any does.
fn first_bad_cut(map: fn(&Store, u8) -> Result<()>) -> Result<Option<u64>> {
    for cut in 0.. {
        // With no background threads, the same seed gives the same run.
        let disk = SimulatedDisk::new(cut);
        let builder = Store::builder().disk(disk.clone()).background(false);
        let builder = builder.modality("visual", 2, Metric::L2);

        let store = builder.open("/robot.mem")?;
        disk.fail_after(cut, Fault::PowerCut);
        let acknowledged = (1..=5).take_while(|&room| map(&store, room).is_ok()).count();
        if disk.cancel_fault() {
            break;
        }
        drop(store);
        disk.restart();

        let snapshot = builder.open("/robot.mem")?.snapshot();
        let rooms = snapshot.state("rooms")?.map_or(0, |bytes| usize::from(bytes[0]));
        if rooms != snapshot.stats().memories || rooms < acknowledged {
            return Ok(Some(cut));
        }
    }
    Ok(None)
}

fn main() -> Result<()> {
    let cut = first_bad_cut(map_room_carelessly)?.expect("two commits can be parted");
    println!("With two commits, a cut after {cut} disk operations leaves the count wrong.");
    assert_eq!(first_bad_cut(map_room)?, None);
    println!("With one transaction, no cut does.");
    Ok(())
}
