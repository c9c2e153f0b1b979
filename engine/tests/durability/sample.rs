//! A store with one of everything, and a store's files as plain bytes.

use std::collections::BTreeMap;
use std::path::Path;

use dormouse::disk::{Disk, SimulatedDisk};
use dormouse::{
    Array, Builder, Change, Dream, End, FORMAT_VERSION, Memory, MemoryId, Metric, Modality,
    Orientation, Place, Step, Store, Time, Transform,
};

use crate::simulation::Model;

pub const STORE: &str = "/robot.mem";
/// Enough memories for a table.
pub const CROWD: usize = 1030;
/// Enough memories for a table that has links.
pub const LINKED_CROWD: usize = 3010;

/// Each file's bytes, by its name.
pub type Image = BTreeMap<String, Vec<u8>>;

/// A builder for a store that behaves the same on every run.
pub fn builder(disk: &SimulatedDisk) -> Builder {
    Store::builder().disk(disk.clone()).background(false).threads(1).clock(|| Time(7))
}

/// The sample's files, and what it held after each commit. `crowd` more memories are in "audio".
/// The stored examples of the format are compared with this, so it may only be added to.
pub fn sample(crowd: usize) -> (Image, Vec<Model>) {
    sample_under(Metric::L2, crowd)
}

/// The sample, without the parts that this format version cannot hold.
pub fn sample_of_format(format: u64, crowd: usize) -> (Image, Vec<Model>) {
    make_sample(format, Metric::L2, crowd)
}

/// The sample, with another metric for "audio".
pub fn sample_under(audio: Metric, crowd: usize) -> (Image, Vec<Model>) {
    make_sample(FORMAT_VERSION, audio, crowd)
}

fn make_sample(format: u64, audio: Metric, crowd: usize) -> (Image, Vec<Model>) {
    let (disk, mut history) = (SimulatedDisk::new(0), Vec::new());
    let camera = Modality::new("visual", 4, Metric::Cosine).encoder("camera 1");
    let store = builder(&disk).define(camera).modality("audio", 2, audio).open(STORE).unwrap();
    let mut note = |result: dormouse::Result<Vec<MemoryId>>| {
        history.push(result.and_then(|_| Model::read(&store.snapshot())).unwrap());
    };
    let seen = |x: f32| Memory::new().vector("visual", [x, 1.0, 2.0, 3.0]);
    let step = |action: u32, end: Option<End>| {
        if format < 2 {
            return Step { end, ..Step::new(vec![0.5, 1.5], action, -1.0) };
        }
        let image = Array::new(&[1, 2], &[7u8, 9]).named("image");
        let arrays = vec![image, Array::new(&[1], &[0.5f32]).named("state")];
        let step = Step::new(arrays, vec![action as f32], -1.0);
        let final_observation = end.map(|_| step.observation.clone());
        Step { end, stream: action % 2, final_observation, ..step }
    };

    let mut full = seen(1.0).vector("audio", [3.0, 4.0]).key("door").time(Time(-5)).episode(9);
    full = full.tag("hall").tag("open").note("It creaks.").source("camera").score(2.5);
    full.place = Some(Place { x: 1.0, y: 2.0, z: Some(3.0) });
    if format >= 2 {
        full = full.orientation(Orientation::from_yaw(1.0).unwrap()).frame("floor1");
        full = full.field("room", "hall").field("count", -2).field("open", true);
        full = full.field("confidence", 0.5).field("objects", ["cup", "sink"]);
    }
    let mut dream = seen(1.0);
    dream.dream =
        Some(Dream { sources: vec![("visual".into(), MemoryId(1))], reaction: 0.5, night: 0 });
    let mut first = store.transaction();
    first.remember(full.payload("image/png", *b"pixels")).remember(seen(2.0).key("cat"));
    first.remember(seen(3.0)).remember(seen(4.0).place(5.0, 6.0)).remember(dream);
    // The first few are copies of each other.
    for row in (0..crowd).map(|row| row.max(3)) {
        first.remember(Memory::new().vector("audio", [(row % 32) as f32, (row / 32) as f32]));
    }
    first.push_step(step(0, None)).push_step(step(1, Some(End::Terminal))).push_step(step(2, None));
    first.put_state("brain", *b"first").put_state("brain", *b"second").put_state("map", *b"rooms");
    note(first.commit());
    store.compact().unwrap();

    let mut second = store.transaction();
    second.update("cat", seen(5.0).note("Asleep."));
    second.pin(MemoryId(1)).reinforce(MemoryId(4)).put_state("brain", *b"third");
    second.end_episode().push_step(step(3, None)).define(Modality::new("smell", 3, Metric::L2));
    if format >= 2 {
        second.update("door", Change::from(Memory::new().note("It is oiled.")).unset("open"));
        second.update(MemoryId(4), Transform::planar(1.0, 2.0, 0.0).unwrap());
    }
    note(second.commit());
    note(store.nrem().map(|_| Vec::new()));
    let mut last = store.transaction();
    last.remember(Memory::new().vector("smell", [7.0, 8.0, 9.0]).tag("toast")).forget(MemoryId(3));
    note(last.commit());
    store.close().unwrap();
    (image(&disk, STORE), history)
}

pub fn image(disk: &dyn Disk, folder: impl AsRef<Path>) -> Image {
    let read = |(name, length): (String, u64)| {
        let mut bytes = vec![0; length as usize];
        disk.open(&folder.as_ref().join(&name), false).unwrap().read_at(0, &mut bytes).unwrap();
        (name, bytes)
    };
    disk.list(folder.as_ref()).unwrap().into_iter().map(read).collect()
}

pub fn write_image(disk: &dyn Disk, folder: impl AsRef<Path>, image: &Image) {
    disk.create_folder(folder.as_ref()).unwrap();
    for (name, bytes) in image {
        let file = disk.create(&folder.as_ref().join(name)).unwrap();
        file.write_at(0, bytes).and_then(|()| file.sync()).unwrap();
    }
    folder.as_ref().ancestors().take(2).for_each(|folder| disk.sync_folder(folder).unwrap());
}

/// A disk that has these files at [`STORE`].
pub fn disk_with(image: &Image) -> SimulatedDisk {
    let disk = SimulatedDisk::new(0);
    write_image(&disk, STORE, image);
    disk
}

/// Flips one bit where the store's files first hold these bytes.
pub fn flip_in(disk: &SimulatedDisk, wanted: &[u8]) {
    let find = |(name, bytes): (String, Vec<u8>)| {
        Some((name, bytes.windows(wanted.len()).position(|window| window == wanted)?))
    };
    let (name, at) = image(disk, STORE).into_iter().find_map(find).expect("the bytes are stored");
    let file = disk.open(&Path::new(STORE).join(name), true).unwrap();
    file.write_at(at as u64, &[wanted[0] ^ 1]).and_then(|()| file.sync()).unwrap();
}
