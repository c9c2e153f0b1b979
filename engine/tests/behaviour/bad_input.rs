//! Each refusal names its cause and changes nothing.

use dormouse::{Memory, MemoryId, Metric, Modality, Query, Settings, Store, Time, limits};

use crate::support::*;

#[test]
fn bad_memories_are_refused() {
    let store = store(2, Metric::Cosine);
    let good = || seen([1.0, 0.0]);
    for (memory, cause) in [
        (seen([1.0]), "has width 2, but the vector has width 1"),
        (Memory::new().vector("smell", [1.0, 0.0]), "unknown modality \"smell\""),
        (seen([1.0, f32::NAN]), "NaN at index 1"),
        (seen([f32::NEG_INFINITY, 1.0]), "-inf at index 0"),
        (seen([1e30, 1.0]), "within ±1e15"),
        (seen([0.0, -0.0]), "zero vector"),
        (good().encoder("resnet"), "not of \"resnet\""),
        (good().vector("visual", [0.0, 1.0]), "two \"visual\" vectors"),
        (Memory::new(), "is empty"),
        (good().field("Score", 0.9), "cannot be called \"Score\""),
        (good().field("fields.room", 1), "cannot start with"),
        (good().field("", 1), "needs a name"),
        (good().field("confidence", f64::NAN), "must be finite"),
        (good().field("story", "x".repeat(70_000)), "over the limit"),
        (good().frame(""), "frame needs a name"),
        (good().place(f64::NAN, 0.0), "place holds NaN"),
        (good().score(11.0), "from 0 to 10"),
        (good().key(""), "key must not be empty"),
        (good().tag("t".repeat(limits::NAME_BYTES_MAX + 1)), "a tag's length is 257"),
    ] {
        assert_refused(store.remember_many([good(), memory.clone()]), cause);
        assert_refused(store.recorder().remember(memory), cause);
    }
    store.recorder().flush().unwrap();
    assert_eq!(store.snapshot().stats().revision, 0);
}

#[test]
fn bad_queries_are_refused_even_by_an_empty_store() {
    let store = store(2, Metric::Cosine);
    let good = || Query::new("visual", &[1.0, 0.0]);
    for (query, cause) in [
        (Query::new("visual", &[1.0]), "width 1"),
        (Query::new("smell", &[1.0, 0.0]), "unknown modality"),
        (Query::new("visual", &[f32::NAN, 0.0]), "NaN"),
        (Query::new("visual", &[0.0, 0.0]), "zero vector"),
        (good().and("visual", &[1.0], 1.0), "width 1"),
        (good().recall(1.5), "recall is 1.5"),
        (good().max_distance(f32::NAN), "maximum distance"),
        (good().score_weight(-1.0), "weight is -1"),
        (good().near(0.0, 0.0, -1.0), "distance from a place"),
        (good().since(Time(2)).until(Time(1)), "later than"),
    ] {
        assert_refused(store.recall(query.clone()), cause);
        assert_refused(store.snapshot().recall_many(&[good(), query], 2), cause);
    }
}

#[test]
fn unknown_ids_are_refused() {
    let store = store(2, Metric::L2);
    for write in [Store::forget, Store::reinforce, Store::pin, Store::unpin] {
        assert_refused(write(&store, MemoryId(7)), "no memory has id 7");
    }
    assert_refused(store.snapshot().details(MemoryId(7)), "no memory has id 7");
}

#[test]
fn a_modality_cannot_change() {
    let builder = Store::builder().disk(dormouse::disk::SimulatedDisk::new(0));
    let modality = |width, metric, encoder| Modality::new("visual", width, metric).encoder(encoder);
    let open = |modality| builder.clone().define(modality).open(PATH);
    open(modality(2, Metric::L2, "clip")).unwrap();
    assert_refused(open(modality(3, Metric::L2, "clip")), "has width 2");
    assert_refused(open(modality(2, Metric::Cosine, "clip")), "has metric l2, not cosine");
    assert_refused(open(modality(2, Metric::L2, "resnet")), "encoder \"clip\", not of \"resnet\"");
    assert_eq!(
        open(modality(2, Metric::L2, "")).unwrap().snapshot().modalities()[0].encoder,
        "clip"
    );
}

#[test]
fn what_is_not_a_store_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (file, missing) = (folder.path().join("log"), folder.path().join("missing"));
    std::fs::write(&file, "Monday: nothing happened, and it went on not happening all day.")
        .unwrap();
    assert_refused(
        Store::builder().open(folder.path()),
        "not a Dormouse store: it holds other files",
    );
    assert_refused(Store::open(folder.path()), "not a Dormouse store");
    assert_refused(Store::builder().open(&file), "it is not a folder");
    assert_refused(Store::open(&missing), "it does not exist");
    assert_refused(
        Store::builder().modality("visual", 0, Metric::L2).open(&missing),
        "width of at least 1",
    );
    let mut settings = Settings::default();
    settings.decay = -1.0;
    assert_refused(Store::builder().settings(settings).open(&missing), "decay is -1");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
