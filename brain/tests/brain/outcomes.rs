//! Which memories affect the brain's decisions in a store that other programs write too.

use dormouse::{Change, Filter, Memory, MemoryId, Store, Value};
use dormouse_brain::{Brain, Error, Pace, RememberedOutcome};

use crate::support::{self, HAZARD, ROOMS, frozen, hurt_once, live, look, sleep};

fn update(store: &Store, change: impl Into<Change>) {
    let mut transaction = store.transaction();
    transaction.update(Filter::new(), change);
    transaction.commit().unwrap();
}

fn hazard() -> Memory {
    Memory::new().vector("visual", support::view(HAZARD))
}

#[test]
fn a_note_changes_no_decision_and_a_field_does() {
    let life = |change: Memory| {
        let (store, mut brain, _) = hurt_once(frozen());
        update(&store, change);
        live(&mut brain, 30)
    };
    let unchanged = life(Memory::new().source("nobody"));
    assert!(life(Memory::new().note("action 1, outcome 9.000")) == unchanged);
    assert!(life(Memory::new().field("outcome", 9)) != unchanged);
}

#[test]
fn only_a_tagged_memory_with_a_valid_action_and_outcome_affects_decisions() {
    let outcomes = |memory: Memory, action: Value, outcome: Value| {
        let store = support::store();
        let mut brain = Brain::open(&store, frozen()).unwrap();
        store.remember(memory.field("action", action).field("outcome", outcome)).unwrap();
        look(&mut brain, HAZARD);
        let outcomes = brain.association().outcomes.iter();
        outcomes.map(|outcome| outcome.round()).collect::<Vec<_>>()
    };
    let taught = || hazard().tag(RememberedOutcome::TAG);
    assert_eq!(outcomes(taught(), 1.into(), (-2).into()), [0.0, -2.0, 0.0]);
    assert_eq!(outcomes(hazard().episode(3), 1.into(), (-2.0).into()), [0.0; 3]);
    for action in ["wave".into(), true.into(), 0.5.into(), (-1).into(), 3.into(), i64::MAX.into()] {
        assert_eq!(outcomes(taught(), action, (-2.0).into()), [0.0; 3]);
    }
    assert_eq!(outcomes(taught(), 1.into(), "good".into()), [0.0; 3]);
    assert!(outcomes(taught(), 1.into(), 1e300.into())[1] <= 1e6);
}

#[test]
fn a_memory_without_hormone_fields_has_the_same_effect_as_one_with_them() {
    for pace in [Pace::LockStep, Pace::Background { cpu_share: 1.0 }] {
        let association = |change: Change| {
            let (store, brain, _) = hurt_once(frozen());
            brain.close().unwrap();
            update(&store, change);
            let mut config = frozen();
            config.pace = pace;
            let mut brain = Brain::open(&store, config).unwrap();
            look(&mut brain, HAZARD);
            brain.association().clone()
        };
        let by_vector = association(Change::new().unset("cortisol"));
        assert!(by_vector.echo.cortisol > 0.5);
        assert_eq!(by_vector, association(Change::new().unset("note")));
    }
}

#[test]
fn the_brain_lives_and_dreams_among_memories_without_vectors_and_places_in_other_frames() {
    let (store, mut brain, _) = hurt_once(frozen());
    let bare = Memory::new().field("action", "wave").place(1.0, 1.0).frame("floor2");
    store.remember_many([bare, hazard().place(2.0, 1.5).frame("floor3")]).unwrap();
    live(&mut brain, 40);
    assert_eq!(sleep(&mut brain, &store, 20).len(), 20);
    brain.close().unwrap();
}

#[test]
fn a_renamed_modality_is_an_error_and_a_dropped_one_starts_empty() {
    let (store, mut brain, favourite) = hurt_once(frozen());
    let rename = |old: &str, new: &str| {
        let mut transaction = store.transaction();
        transaction.rename_modality(old, new);
        transaction.commit().unwrap();
    };
    rename("visual", "sight");
    let error = brain.think(&[&[1.0; ROOMS], &[0.0], &[0.0]]).unwrap_err();
    assert!(matches!(error, Error::ModalityGone { name } if name == "visual"));
    brain.close().unwrap();
    let error = Brain::open(&store, frozen()).err().unwrap().to_string();
    assert!(error.contains(r#""visual", which seems to have been renamed to "sight""#), "{error}");

    rename("sight", "visual");
    let mut transaction = store.transaction();
    transaction.drop_modality("emotion");
    transaction.commit().unwrap();
    let mut brain = Brain::open(&store, frozen()).unwrap();
    assert_eq!(store.snapshot().vector(MemoryId(1), "emotion").unwrap(), None);
    assert_ne!(look(&mut brain, HAZARD).action, favourite);
}
