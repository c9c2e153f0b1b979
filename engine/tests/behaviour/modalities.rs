//! Renaming and dropping modalities.

use dormouse::{Filter, Memory, MemoryId, Metric, Modality, Query};

use crate::support::{PATH, World, assert_refused, builder, ids, seen};

#[test]
fn a_new_modality_takes_the_name_of_a_dropped_one_whose_space_a_sleep_frees() {
    let builder = builder(256, Metric::L2);
    let store = builder.clone().modality("better", 2, Metric::L2).open(PATH).unwrap();
    let reader = builder.clone().read_only(true).open(PATH).unwrap();
    let stored = store.remember_many(World::new(1, 256).vectors(2000).iter().map(seen)).unwrap();
    store.nrem().unwrap().dream(|_| 0.0).unwrap();
    let mut transaction = store.transaction();
    for id in &stored[1..] {
        transaction.update(*id, Memory::new().vector("better", [id.0 as f32, 0.0]));
    }
    transaction.commit().unwrap();
    let dream = store.nrem().unwrap().dream(|_| 0.0).unwrap().unwrap();
    reader.refresh().unwrap();

    let (bytes, mut transaction) = (store.bytes().unwrap(), store.transaction());
    transaction.drop_modality("visual").rename_modality("better", "visual");
    transaction.define(Modality::new("better", 3, Metric::Cosine));
    transaction.commit().unwrap();
    for has_slept in [false, true] {
        reader.refresh().unwrap();
        for snapshot in [store.snapshot(), reader.snapshot()] {
            let hits = snapshot.recall(Query::new("visual", &[7.0, 0.0]).limit(1)).unwrap();
            assert_eq!(ids(&hits), [MemoryId(7)]);
            assert_eq!(snapshot.memory(MemoryId(7)).unwrap().vectors, seen([7.0, 0.0]).vectors);
            assert!(snapshot.summary(MemoryId(7)).unwrap().has_modality(0));
            assert_eq!(snapshot.count(&Filter::new().modality("visual")).unwrap(), 1999);
            assert_eq!((snapshot.stats().memories, snapshot.stats().dreams), (2000, 1));
            let sources = snapshot.details(dream).unwrap().dream.unwrap().sources;
            assert_eq!(Vec::from_iter(sources.iter().map(|(name, _)| name)), ["visual"]);
        }
        assert!(!has_slept || store.bytes().unwrap() < bytes / 2);
        assert!(store.nrem().unwrap().unfinished().is_none());
    }
    assert_eq!(builder.verify(PATH).unwrap().damage, []);
}

#[test]
fn a_rename_or_drop_that_cannot_be_done_changes_nothing() {
    let store = builder(1, Metric::L2).modality("audio", 1, Metric::L2).open(PATH).unwrap();
    let mut attempts = [(); 3].map(|()| store.transaction());
    attempts[0].rename_modality("visual", "audio");
    attempts[1].drop_modality("audio").drop_modality("smell");
    attempts[2].remember(seen([1.0])).drop_modality("visual");
    let causes = ["has a \"audio\" already", "unknown modality \"smell\"", "cannot also write"];
    for (attempt, cause) in attempts.into_iter().zip(causes) {
        assert_refused(attempt.commit(), cause);
    }
    assert_eq!(store.snapshot().modalities().len(), 2);
}
