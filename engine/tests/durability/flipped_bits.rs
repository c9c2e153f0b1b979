//! One flipped bit costs at most one record, and needs no repair step.

use dormouse::disk::{RealDisk, SimulatedDisk};
use dormouse::{Dream, Error, Memory, MemoryId, Metric, Query, Replay, Sampling, Step, Store};
use fastrand::Rng;

use crate::forgery::outside_padding;
use crate::format::fixture;
use crate::sample::{
    CROWD, Image, LINKED_CROWD, STORE, builder, disk_with, flip_in, image, sample, sample_of_format,
};
use crate::simulation::{Model, check_recall};
use crate::support::for_seeds;

#[test]
fn a_small_store_goes_on_after_a_flip_in_any_byte() {
    let (sound, history) = sample(0);
    for (name, bytes) in &sound {
        let padding = (0..bytes.len()).step_by(997);
        for at in outside_padding(bytes).chain(padding) {
            check_flip(&sound, name, 8 * at + at % 8, history.last().unwrap());
        }
    }
}

#[test]
fn an_indexed_store_goes_on_after_flips_all_over_its_files() {
    let (sound, history) = sample(CROWD);
    flip_all_over(&sound, history.last().unwrap(), 30);
}

/// Its frames have no locators, so a flipped bit in them is searched for.
#[test]
fn the_stored_example_of_format_1_goes_on_after_flips_all_over_its_files() {
    let whole = sample_of_format(1, LINKED_CROWD).1.pop().unwrap();
    flip_all_over(&image(&RealDisk, fixture(1)), &whole, 3);
}

fn flip_all_over(sound: &Image, whole: &Model, seeds: u64) {
    for_seeds(seeds, |seed| {
        let mut rng = Rng::with_seed(seed);
        for (name, bytes) in sound {
            check_flip(sound, name, rng.usize(..8 * bytes.len()), whole);
        }
        Ok(())
    });
}

fn check_flip(sound: &Image, name: &str, bit: usize, whole: &Model) {
    let mut files = sound.clone();
    files.get_mut(name).unwrap()[bit / 8] ^= 1 << (bit % 8);
    let passed = std::panic::catch_unwind(|| check_life_goes_on(&disk_with(&files), whole));
    assert!(passed.is_ok(), "after a flip of bit {bit} of {name}");
}

fn check_life_goes_on(disk: &SimulatedDisk, whole: &Model) {
    let reader = builder(disk).read_only(true).open(STORE).unwrap();
    for modality in &whole.modalities {
        let cue = vec![3.5; modality.width];
        let query = Query::new(&modality.name, &cue);
        for query in [query.clone().without_disk(), query.clone().score_weight(1.0), query.exact()]
        {
            reader.recall(query).unwrap();
        }
    }
    reader.backup("/backup").unwrap();
    let store = builder(disk).open(STORE).unwrap();
    let (sound, lost) = sound_part(&store, whole);
    assert!(lost <= 1, "{lost} records are lost");
    assert_eq!(store.snapshot().stats().damaged, lost);
    check_recall(&store.snapshot(), &sound).unwrap();
    let (copied, _) = sound_part(&builder(disk).open("/backup").unwrap(), whole);
    assert!(copied.memories == sound.memories);

    let new = store.remember(Memory::new().vector("audio", [0.5, 0.25])).unwrap();
    store.remember(Memory::new().key("door").vector("audio", [5.0, 5.0])).unwrap();
    let mut night = store.nrem().unwrap();
    assert!(night.unfinished().is_none(), "{:?}", night.unfinished());
    night.dream(|_| 0.0).unwrap().unwrap();
    store.close().unwrap();
    reader.refresh().unwrap();
    assert!(reader.snapshot().contains(new));

    let store = builder(disk).open(STORE).unwrap();
    store.compact().unwrap();
    if lost == 0 {
        assert_eq!(builder(disk).verify(STORE).unwrap().damage, []);
    }
}

/// The model without the memories that cannot be read, and how many records of any kind cannot.
fn sound_part(store: &Store, whole: &Model) -> (Model, usize) {
    fn is_sound<T: PartialEq>(read: dormouse::Result<T>, expected: T) -> bool {
        match read {
            Ok(found) => assert!(found == expected, "damage was served"),
            Err(Error::Damaged { .. } | Error::UnknownId(_)) => return false,
            Err(error) => panic!("{error}"),
        }
        true
    }
    let (snapshot, mut sound) = (store.snapshot(), whole.clone());
    sound.memories.retain(|id, memory| is_sound(snapshot.memory(*id), Memory::clone(memory)));
    let mut lost = whole.memories.len() - sound.memories.len();
    for (number, step) in &whole.steps {
        let mut read = [Step::default()];
        let read = snapshot.read_steps(*number, &mut read).map(|()| read);
        lost += usize::from(!is_sound(read, [step.clone()]));
    }
    for (name, versions) in &whole.states {
        for (read, bytes) in
            [snapshot.state(name), snapshot.previous_state(name)].into_iter().zip(versions)
        {
            lost += usize::from(!is_sound(read, Some(bytes.to_vec())));
        }
    }
    (sound, lost)
}

#[test]
fn the_delta_of_a_large_load_is_corrected_too() {
    let disk = SimulatedDisk::new(0);
    let store = builder(&disk).modality("visual", 1, Metric::L2).open(STORE).unwrap();
    let memory = |number| Memory::new().vector("visual", [number as f32]);
    store.remember_many((0..20_000).map(memory)).unwrap();
    store.close().unwrap();
    let mut files = image(&disk, STORE);
    assert!(files["log"].len() > 1_000_000);
    files.get_mut("log").unwrap()[700_001] ^= 4;
    let snapshot = builder(&disk_with(&files)).open(STORE).unwrap().snapshot();
    Model::read(&store.snapshot()).unwrap().expect(&Model::read(&snapshot).unwrap()).unwrap();
}

#[test]
fn a_damaged_memory_is_counted_until_it_is_overwritten_or_forgotten() {
    let (vector, payload) = ([1.5, 2.5], b"a picture of the door");
    let mut door = Memory::new().vector("visual", vector).key("door").note("It creaks.");
    door = door.payload("image/png", *payload).tag("hall");
    door.dream = Some(Dream { sources: Vec::new(), reaction: 0.0, night: 0 });
    for part in [bytemuck::cast_slice(&vector), &payload[..], b"It creaks."] {
        for forgets in [false, true] {
            let disk = SimulatedDisk::new(0);
            let open =
                || builder(&disk).modality("visual", 2, Metric::L2).indexes(false).open(STORE);
            let id = open().unwrap().remember(door.clone()).unwrap();
            open().unwrap().compact().unwrap();
            flip_in(&disk, part);
            let store = open().unwrap();
            assert!(store.snapshot().memory(id).is_err());
            store.close().unwrap();

            let store = open().unwrap();
            assert_eq!(store.snapshot().stats().damaged, 1);
            if forgets {
                store.forget(id).unwrap();
            } else {
                let again = Memory::new().key("door").vector("visual", [3.0, 4.0]);
                assert_eq!(store.remember(again).unwrap(), id);
                let mended = store.snapshot().memory(id).unwrap();
                assert!(mended.dream.is_some() && mended.tags == door.tags);
            }
            assert_eq!(store.snapshot().stats().damaged, 0);
            store.compact().unwrap();
            assert_eq!(builder(&disk).verify(STORE).unwrap().damage, []);
            assert!(!image(&disk, STORE).contains_key("set-aside"));
        }
    }
}

#[test]
fn a_snapshot_can_leave_out_its_damaged_memories() {
    let disk = disk_with(&sample(0).0);
    flip_in(&disk, b"pixels");
    let snapshot = builder(&disk).read_only(true).open(STORE).unwrap().snapshot();
    let sound = snapshot.without_damaged_memories().unwrap();
    assert!(snapshot.contains(MemoryId(1)) && !sound.contains(MemoryId(1)));
    assert_eq!(Model::read(&sound).unwrap().memories.len(), 4);
}

#[test]
fn replay_draws_no_window_over_a_damaged_step() {
    let disk = SimulatedDisk::new(0);
    let store = builder(&disk).open(STORE).unwrap();
    let mut transaction = store.transaction();
    for number in 0..30 {
        transaction.push_step(Step::new(vec![number as f32 + 0.3; 2], 0, 0.0));
    }
    transaction.commit().unwrap();
    flip_in(&disk, bytemuck::cast_slice(&[12.3f32; 2]));
    let (snapshot, mut replay, mut steps) = (store.snapshot(), Replay::new(), Vec::new());
    assert!(snapshot.read_steps(0, &mut vec![Step::default(); 30]).is_err());
    assert!(snapshot.damaged_steps().eq([12]));
    replay.follow(&snapshot);
    let windows = replay.sample(&Sampling::new(500, 4).context(3), 1);
    windows.iter().for_each(|window| window.read(&snapshot, &mut steps).unwrap());
    assert!([11, 13].iter().all(|step| windows.iter().any(|window| window.steps.contains(step))));
}
