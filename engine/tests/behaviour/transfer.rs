//! Reading a store as a stream of items, restoring one from such a stream, and salvage.

use dormouse::disk::{Disk, SimulatedDisk};
use dormouse::{
    Bookmark, Bookmarks, Error, Header, Item, MemoryId, Metric, Restore, Step, Store, Time,
    Transaction,
};

use crate::support::{PATH, builder, seen, store};

fn items(store: &Store) -> Vec<Item> {
    store.snapshot().items().map(Result::unwrap).collect()
}

/// A header, 30 memories, a step and a state. Every third memory has not slept yet, and one has a
/// score above `score_max`.
fn stream(bytes_max: Option<u64>) -> Vec<Item> {
    let mut schema = store(1, Metric::L2).snapshot().header().schema;
    schema.settings.bytes_max = bytes_max;
    let header = Header { schema, last_id: 90, sleeps: 4, evicted: 7, first_step: 70 };
    let memories = (1..=30_u8).map(|number| {
        let memory = seen([f32::from(number)]).time(Time(5)).tag("hall").pinned(false);
        let memory = memory.payload("a/b", vec![number; 20_000]);
        Item::Memory {
            id: MemoryId(2 * u64::from(number)),
            memory: memory.score(if number == 2 { 25.0 } else { 0.5 }),
            dreamt: number % 4,
            has_slept: number % 3 != 0,
        }
    });
    let step = Item::Step(Step { action: 3.into(), ..Step::default() });
    let state = Item::State { name: "map".into(), versions: vec![vec![1], vec![2]] };
    [Item::Header(header)].into_iter().chain(memories).chain([step, state]).collect()
}

#[test]
fn a_copy_gives_back_the_stream_that_it_was_made_from() {
    let (store, stream) = (store(1, Metric::L2), stream(Some(4_000_000)));
    let mut restore = Restore::copy(&store);
    stream.iter().for_each(|item| restore.add(item.clone()).unwrap());
    assert_eq!(restore.finish().unwrap().added, 30);
    assert!(items(&store) == stream);
    assert_eq!(store.snapshot().forecast(None).unwrap().consolidated, 10);
}

#[test]
fn restoring_into_a_used_store_renumbers_caps_scores_and_counts_nothing_as_slept() {
    let store = store(1, Metric::L2);
    store.remember(seen([0.0])).unwrap();
    let mut restore = Restore::merge(&store);
    stream(None).into_iter().for_each(|item| restore.add(item).unwrap());
    restore.finish().unwrap();
    let snapshot = store.snapshot();
    assert_eq!(snapshot.summary(MemoryId(5)).unwrap().score, 10.0);
    assert_eq!((snapshot.stats().last_id, snapshot.stats().sleeps), (MemoryId(91), 0));
    assert_eq!(snapshot.forecast(None).unwrap().consolidated, 31);
}

/// Holds one bookmark, and keeps it only once it has gone into a commit.
#[derive(Default)]
struct OneBookmark {
    set: Bookmark,
    written: Bookmark,
}

impl Bookmarks for OneBookmark {
    fn get(&self, _: u128) -> Bookmark {
        self.written.clone()
    }

    fn set(&mut self, _: u128, bookmark: Bookmark) {
        self.set = bookmark;
    }

    fn write(&mut self, _: &mut Transaction) {
        self.written = self.set.clone();
    }
}

#[test]
fn a_restore_that_is_dropped_at_any_item_resumes_and_gives_the_same_store() {
    // Under this budget a batch holds six memories.
    let stream = stream(Some(4_000_000));
    for cut in 0..=stream.len() {
        let store = builder(1, Metric::L2).bytes_max(4_000_000).open("/copy").unwrap();
        let mut bookmarks = OneBookmark::default();
        for (length, finishes) in [(cut, false), (stream.len(), true), (stream.len(), true)] {
            let mut restore = Restore::resumable(&store, &mut bookmarks);
            restore.begin_source(1).unwrap();
            stream[..length].iter().for_each(|item| restore.add(item.clone()).unwrap());
            if finishes {
                let restored = restore.finish().unwrap();
                assert_eq!(restored.added + restored.skipped, 30, "cut at {cut}");
                assert!(items(&store) == stream, "cut at {cut}");
            }
        }
    }
}

#[test]
fn a_stream_out_of_order_is_refused() {
    let stream = stream(None);
    for order in [&[1][..], &[0, 0], &[0, 2, 1]] {
        let store = store(1, Metric::L2);
        let mut restore = Restore::copy(&store);
        let added = order.iter().try_for_each(|&number| restore.add(stream[number].clone()));
        let finished = added.and_then(|()| restore.finish());
        assert!(matches!(finished, Err(Error::Invalid(_) | Error::UnknownId(_))), "{order:?}");
    }
}

#[test]
fn salvage_keeps_how_often_a_memory_was_dreamt_of_and_whether_it_has_slept() {
    let builder = builder(1, Metric::L2);
    let store = builder.clone().open("/old").unwrap();
    store.remember(seen([0.0]).key("door")).unwrap();
    store.remember_many((1..20_u8).map(|number| seen([f32::from(number)]))).unwrap();
    let mut night = store.nrem().unwrap();
    for _ in 0..100 {
        night.dream(|_| 0.0).unwrap();
    }
    store.remember_many([seen([0.5]).key("door"), seen([30.0])]).unwrap();
    let before = items(&store);
    let is_marked = |item: &Item| matches!(item, Item::Memory { dreamt: 1.., has_slept: true, .. });
    assert!(before.iter().any(is_marked));

    builder.salvage("/old", "/new").unwrap();
    assert_eq!(items(&builder.open("/new").unwrap()), before);
}

#[test]
fn salvage_reports_the_ids_of_commits_cut_from_the_log_and_never_reuses_them() {
    let disk = SimulatedDisk::new(0);
    let builder = builder(1, Metric::L2).disk(disk.clone());
    let store = builder.open(PATH).unwrap();
    let stored = [(); 5].map(|()| store.remember(seen([1.0])).unwrap());
    drop(store);
    let log = disk.open("/robot.mem/log".as_ref(), true).unwrap();
    log.truncate(log.bytes().unwrap() - 2 * 4096).unwrap();
    assert_eq!(builder.salvage(PATH, "/saved").unwrap().lost_memories, stored[3..]);
    assert!(builder.open("/saved").unwrap().remember(seen([1.0])).unwrap() > stored[4]);
}
