//! Forging stores: changing their bytes, and then making their checksums right again. Only such
//! damage gets past the checksums to the decoders. The fuzzer uses this module too.
//!
//! A forged store may say anything, so the tests ask only for no panic, hang or huge allocation.

use std::ops::Range;

use dormouse::{Dreams, Filter, Memory, MemoryId, Query, Snapshot, Step, Store};
use xxhash_rust::xxh3::xxh3_64_with_seed as checksum;

use crate::sample::{Image, STORE, builder, disk_with};

/// A checksum of `range` that lies at `at`.
struct Seal {
    at: usize,
    range: Range<usize>,
    seed: u64,
}

pub struct Forger {
    image: Image,
    /// A checksum comes before any that covers it.
    seals: Vec<(String, Seal)>,
    /// The bytes that may be changed: all but padding.
    places: Vec<(String, usize)>,
}

impl Forger {
    /// Finds the checksums in the chosen files of a sound store.
    pub fn new(image: Image, chosen: impl Fn(&str) -> bool) -> Self {
        let (mut seals, mut places) = (Vec::new(), Vec::new());
        for (name, bytes) in image.iter().filter(|(name, _)| chosen(name) && *name != "reserve") {
            let found = seals_of(name, bytes);
            assert!(found.iter().all(|seal| seal.holds(bytes)), "the format of {name} has changed");
            seals.extend(found.into_iter().map(|seal| (name.clone(), seal)));
            places.extend(outside_padding(bytes).map(|at| (name.clone(), at)));
        }
        Self { image, seals, places }
    }

    /// Every five bytes of `edits` are one edit: where, how, and with what.
    pub fn forge(&self, edits: &[u8]) -> Image {
        let mut image = self.image.clone();
        for &[a, b, c, how, value] in edits.as_chunks().0 {
            // Half the edits lean towards the start, where a few bytes say what all others mean.
            let place = u32::from_le_bytes([a, b, c, 0]) as usize % self.places.len();
            let (name, at) = &self.places[place >> (how / 8).saturating_sub(16)];
            let bytes = image.get_mut(name).unwrap();
            let word = (at & !3)..bytes.len().min((at & !3) + 4);
            match how % 8 {
                0 | 1 => bytes[*at] = bytes[*at].wrapping_add(value),
                2 => bytes[word].fill(if value < 128 { 0 } else { 255 }),
                3 => bytes[(at & !7)..].iter_mut().take(8).for_each(|byte| *byte = value),
                4 => bytes.copy_within(word, (at & !3).saturating_sub(4 * usize::from(value))),
                _ => bytes[*at] = value,
            }
        }
        for (name, Seal { at, range, seed }) in &self.seals {
            let bytes = image.get_mut(name).unwrap();
            let sum = checksum(&bytes[range.clone()], *seed);
            bytes[*at..][..8].copy_from_slice(&sum.to_le_bytes());
        }
        image
    }
}

/// The offsets that are not deep in a run of zeros.
pub fn outside_padding(bytes: &[u8]) -> impl Iterator<Item = usize> {
    (0..bytes.len()).filter(|&at| bytes[at.saturating_sub(64)..=at].iter().any(|&byte| byte != 0))
}

impl Seal {
    fn before(range: Range<usize>, seed: u64) -> Self {
        Self { at: range.start - 8, range, seed }
    }

    fn holds(&self, bytes: &[u8]) -> bool {
        bytes
            .get(self.range.clone())
            .is_some_and(|content| checksum(content, self.seed) == word(bytes, self.at))
    }
}

fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..][..8].try_into().unwrap())
}

/// The checksums in a file, at the offsets that `docs/format.md` gives.
fn seals_of(name: &str, bytes: &[u8]) -> Vec<Seal> {
    let number = |at| word(bytes, at) as usize;
    let mut seals = vec![Seal { at: 56, range: 0..56, seed: 0 }];
    if name.starts_with("graph") {
        seals.push(Seal { at: bytes.len() - 8, range: 0..bytes.len() - 8, seed: 0 });
        return seals;
    }
    for mark in (0..bytes.len()).filter(|&at| {
        [b"\xD0me2", b"\xD0amd", b"\xD0sta"].iter().any(|magic| bytes[at..].starts_with(*magic))
    }) {
        let mut part = Some(Seal::before(mark..mark + 8 + (number(mark) >> 32), 0));
        // The sample's vectors, payloads and steps are short, and have low numbers.
        while let Some(seal) = part {
            let start = seal.range.end + 8;
            let seeds = (0..8).flat_map(|owner| [0, 1, 2, 64, 65].map(|part| owner << 8 | part));
            let guesses = seeds.flat_map(|seed| {
                (1..=16).map(move |length| Seal::before(start..start + length, seed))
            });
            part = guesses.into_iter().find(|guess| guess.holds(bytes));
            seals.push(seal);
        }
    }
    if name.starts_with("segment") {
        seals.push(Seal::before(72..64 + number(40), dormouse::FORMAT_VERSION));
    }
    let (mut frame, salt) = (64, word(bytes, 24) ^ word(bytes, 32).rotate_left(40));
    while name == "log" && frame < bytes.len() {
        let [start, delta_bytes, length] = [8, 16, 24].map(|at| number(frame + at) % (1 << 56));
        seals.push(Seal {
            at: frame + 32,
            range: frame + start..frame + start + delta_bytes,
            seed: 0,
        });
        seals.push(Seal { at: frame + 40, range: frame + 48..frame + length, seed: 0 });
        seals.push(Seal::before(frame + 8..frame + 48, salt ^ frame as u64));
        frame += length;
    }
    seals
}

/// Does all that can be done to a store, and says whether it opened.
pub fn use_in_every_way(image: &Image) -> bool {
    let builder = builder(&disk_with(image)).create(false);
    let _ = builder.verify(STORE);
    if builder.salvage(STORE, "/saved").is_ok() {
        assert_eq!(builder.verify("/saved").unwrap().damage, [], "salvage made a damaged store");
    }
    let Ok(store) = builder.open(STORE) else { return false };
    read(&store.snapshot());
    write(&store);
    if let Ok(mut night) = store.nrem() {
        let _ = night.dream(|_| 0.0);
    }
    let _ = (store.backup("/backup"), store.compact());
    read(&store.snapshot());
    true
}

/// Searches a store's table, before and after a commit, and says whether it was taken into use.
pub fn search_in_every_way(image: &Image) -> bool {
    let disk = disk_with(image);
    let store = builder(&disk).open(STORE).expect("a table never keeps a store from opening");
    search(&store.snapshot());
    write(&store);
    search(&store.snapshot());
    dormouse::disk::Disk::open(&disk, "/robot.mem/graph-2-main".as_ref(), false).is_ok()
}

fn write(store: &Store) {
    let _ = store.remember(Memory::new().vector("audio", [1.0, 2.0]).key("cat"));
    let _ = (store.reinforce(MemoryId(4)), store.forget(MemoryId(1)));
    let mut transaction = store.transaction();
    transaction.end_episode().clear_steps().push_step(Step::default()).put_state("brain", [1]);
    let _ = transaction.commit();
}

fn read(snapshot: &Snapshot) {
    for summary in snapshot.list(&Filter::new().dreams(Dreams::With)).unwrap() {
        let id = summary.id;
        let _ = (snapshot.memory(id), snapshot.details(id), snapshot.payload(id));
    }
    for name in snapshot.state_names() {
        let _ = (snapshot.state(name), snapshot.previous_state(name));
    }
    for text in
        ["fields.room = 'hall' or not fields.objects has 'cup'", "note contains 'e' or episode > 1"]
    {
        let filter = Filter::new().condition(text.parse().unwrap());
        let _ = snapshot.count_by(&filter, "fields.room");
        let _ = snapshot.ids(&dormouse::Listing::from(filter).order("fields.count"));
    }
    let _ = snapshot.read_steps(snapshot.step_range().start, &mut vec![Step::default(); 4]);
    let _ = (snapshot.find("cat"), snapshot.forecast(None), snapshot.stats());
    search(snapshot);
}

fn search(snapshot: &Snapshot) {
    for modality in snapshot.modalities() {
        let vector = vec![3.5; modality.width];
        let query = Query::new(&modality.name, &vector).dreams(Dreams::With);
        let queries = [
            query.clone().recall(0.8).limit(1),
            query.clone().exact(),
            query.clone().without_disk().max_distance(9.0),
            query.clone().since(dormouse::Time(0)),
            query.clone().tag("hall").near(1.0, 2.0, 5.0),
            query.clone().score_weight(0.5).recency_weight(0.5),
            query,
        ];
        for hits in queries.into_iter().flat_map(|query| snapshot.recall(query)) {
            assert!(hits.iter().all(|hit| snapshot.contains(hit.id)), "a hit is no memory");
        }
    }
}
