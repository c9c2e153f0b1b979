//! Input at each limit is taken, and input past it is refused before it is copied.

use dormouse::limits::*;
use dormouse::{Error, Memory, Metric, Modality, Step, Store, Transaction};

use crate::{ONE_AT_A_TIME, RAM};

/// Adds a write of the given size to a transaction.
type Fill = fn(&mut Transaction, usize) -> &mut Transaction;

fn moment() -> Memory {
    Memory::new().vector("visual", [1.0])
}

fn text(bytes: usize) -> String {
    "x".repeat(bytes)
}

const CASES: [(usize, Fill); 17] = [
    (WIDTH_MAX, |transaction, size| transaction.define(Modality::new("wide", size, Metric::L2))),
    (NAME_BYTES_MAX, |transaction, size| {
        transaction.define(Modality::new(text(size), 1, Metric::L2))
    }),
    (NAME_BYTES_MAX, |transaction, size| {
        transaction.define(Modality::new("a", 1, Metric::L2).encoder(text(size)))
    }),
    (MODALITIES_MAX, |transaction, size| {
        (1..size).fold(transaction, |transaction, number| {
            transaction.define(Modality::new(text(number), 1, Metric::L2))
        })
    }),
    (NAME_BYTES_MAX, |transaction, size| transaction.remember(moment().frame(text(size)))),
    (NAME_BYTES_MAX, |transaction, size| transaction.remember(moment().field(text(size), 1))),
    (FIELDS_MAX, |transaction, size| {
        transaction.remember((1..=size).fold(moment(), |all, at| all.field(at.to_string(), 1)))
    }),
    (FIELDS_BYTES_MAX, |transaction, size| {
        transaction.remember(moment().field("a", text(size - 1)))
    }),
    (KEY_BYTES_MAX, |transaction, size| transaction.remember(moment().key(text(size)))),
    (KEY_BYTES_MAX, |transaction, size| transaction.remember(moment().source(text(size)))),
    (NOTE_BYTES_MAX, |transaction, size| transaction.remember(moment().note(text(size)))),
    (NAME_BYTES_MAX, |transaction, size| transaction.remember(moment().tag(text(size)))),
    (TAGS_MAX, |transaction, size| {
        transaction.remember((0..size).fold(moment(), |memory, _| memory.tag(text(NAME_BYTES_MAX))))
    }),
    (NAME_BYTES_MAX, |transaction, size| transaction.remember(moment().payload(text(size), []))),
    (PAYLOAD_BYTES_MAX, |transaction, size| {
        transaction.remember(moment().payload("x", vec![0; size]))
    }),
    (NAME_BYTES_MAX, |transaction, size| transaction.put_state(text(size), [])),
    (OBSERVATION_MAX, |transaction, size| {
        transaction.push_step(Step::new(vec![0.0; size], 0, 0.0))
    }),
];

fn with_store(test: impl FnOnce(&Store)) {
    let (_alone, folder) = (ONE_AT_A_TIME.lock(), tempfile::tempdir().unwrap());
    let builder = Store::builder().modality("visual", 1, Metric::L2).background(false);
    test(&builder.open(folder.path().join("robot.mem")).unwrap());
}

fn assert_refused(store: &Store, limit: usize, fill: Fill) {
    let ways_to_write: [fn(&Store, Transaction) -> dormouse::Result<()>; 2] = [
        |_, transaction| transaction.commit().map(drop),
        |store, transaction| store.recorder().submit(transaction),
    ];
    for write in ways_to_write {
        let mut transaction = store.transaction();
        fill(&mut transaction, limit + 1);
        let before = RAM.total_allocated();
        let refusal = write(store, transaction).unwrap_err();
        assert!(RAM.total_allocated() - before < 200_000, "{refusal}");
        assert!(
            matches!(refusal, Error::TooLarge { limit: named, .. } if named == limit),
            "{refusal}"
        );
    }
    assert_eq!(store.snapshot().stats().revision, 0);
}

#[test]
fn one_past_each_limit_is_refused_without_a_copy() {
    with_store(|store| {
        CASES.into_iter().for_each(|(limit, fill)| assert_refused(store, limit, fill));
        assert_refused(store, STATE_BYTES_MAX, |transaction, size| {
            transaction.put_state("brain", vec![0; size])
        });
    });
}

#[test]
fn what_is_at_each_limit_is_stored_and_can_be_salvaged() {
    for (limit, fill) in CASES {
        with_store(|store| {
            let mut transaction = store.transaction();
            fill(&mut transaction, limit);
            transaction.commit().unwrap();
            let saved =
                Store::builder().salvage(store.path(), store.path().with_extension("saved"));
            let (saved, stats) = (saved.unwrap(), store.snapshot().stats());
            assert_eq!(
                (saved.memories, saved.steps, saved.damage),
                (stats.memories, stats.steps, vec![])
            );
        });
    }
}

#[test]
fn the_backlog_takes_about_the_ram_that_it_is_allowed() {
    with_store(|store| {
        let (recorder, before) = (store.recorder(), RAM.allocated());
        let refusal = (0..).find_map(|_| recorder.remember(moment().tag("hall")).err()).unwrap();
        let Error::BacklogFull { bytes_max, .. } = refusal else { panic!("{refusal}") };
        let taken = RAM.allocated() - before;
        assert!(taken < bytes_max * 5 / 4, "{taken} bytes");
    });
}
