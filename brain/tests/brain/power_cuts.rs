//! A power cut at each disk operation, during training and saving.

use std::collections::HashMap;

use dormouse::disk::{Fault, SimulatedDisk};
use dormouse::{Replay, Store};
use dormouse_brain::{Brain, Checkpoint, Result};

use crate::support::{self, config, store_on};

const TICKS_PER_SAVE: u64 = 40;
const SAVES: u64 = 4;

fn saved_states(store: &Store) -> [Option<Vec<u8>>; 2] {
    ["brain", "brain.priorities"].map(|name| store.snapshot().state(name).unwrap())
}

fn live_and_save(store: &Store, mut acknowledge: impl FnMut(u64)) -> Result<()> {
    let mut brain = Brain::open(store, config())?;
    for _ in 0..SAVES {
        (0..TICKS_PER_SAVE).try_for_each(|_| support::tick(&mut brain).map(drop))?;
        brain.save()?;
        acknowledge(brain.status().ticks);
    }
    Ok(())
}

#[test]
fn the_restored_brain_is_a_whole_checkpoint_no_older_than_the_last_acknowledged() {
    // Lock-step repeats itself, so an unbroken life shows what each checkpoint must hold.
    let disk = SimulatedDisk::new(0);
    let store = store_on(&disk);
    let (mut whole, start) = (HashMap::from([(0, [None, None])]), disk.operations());
    live_and_save(&store, |ticks| _ = whole.insert(ticks, saved_states(&store))).unwrap();
    let operations = disk.operations() - start;

    let age_after_cut = |seed| {
        let disk = SimulatedDisk::new(seed);
        let (store, mut acknowledged) = (store_on(&disk), 0);
        disk.fail_after(seed, Fault::PowerCut);
        _ = live_and_save(&store, |ticks| acknowledged = ticks);
        disk.cut_power();
        drop(store);
        disk.restart();

        let store = store_on(&disk);
        let age = Checkpoint::read(&store.snapshot()).unwrap().map_or(0, |saved| saved.ticks());
        assert!(age >= acknowledged, "seed {seed}");
        assert!(saved_states(&store) == whole[&age], "seed {seed}");
        Replay::load(&store.snapshot(), "brain.priorities").unwrap();
        let mut brain = Brain::open(&store, config()).unwrap();
        assert_eq!(brain.status().fallback, None, "seed {seed}");
        support::live(&mut brain, 33);
        age
    };
    let ages_from = |first| (first..operations).step_by(2).map(age_after_cut).collect::<Vec<_>>();
    let ages = std::thread::scope(|scope| {
        let odd = scope.spawn(|| ages_from(1));
        [ages_from(0), odd.join().unwrap()].concat()
    });
    assert!((0..SAVES).all(|save| ages.contains(&(save * TICKS_PER_SAVE))), "{ages:?}");
}
