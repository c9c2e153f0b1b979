//! The inner voice: rules that veto actions.

use dormouse::Step;
use dormouse_brain::{Brain, Situation};

use crate::support::{self, config, frozen, look};

#[test]
fn a_vetoed_action_is_never_chosen_even_when_exploring() {
    let mut brain = Brain::open(&support::store(), config()).unwrap();
    brain.add_rule(|now: &Situation, action| {
        (action == 1 && now.sense("sonar")?[0] < 0.3).then(|| "too close".into())
    });
    let mut decide = |room| (0..200).map(|_| look(&mut brain, room)).collect::<Vec<_>>();
    let (near, far) = (decide(0), decide(7));
    assert!(near.iter().all(|decision| decision.action != 1));
    assert!(
        near.iter().flat_map(|decision| &decision.vetoes).any(|veto| veto.reason == "too close")
    );
    assert!(far.iter().any(|decision| decision.action == 1));
}

#[test]
fn with_every_action_vetoed_the_brain_takes_the_safe_one() {
    let mut config = frozen();
    config.action_safe = 2;
    let mut brain = Brain::open(&support::store(), config).unwrap();
    brain.add_rule(|_: &Situation, _| Some("no".into()));
    let decision = look(&mut brain, 0);
    assert_eq!((decision.action, decision.vetoes.len()), (2, 3));
    let values: Vec<_> = decision.vetoes.iter().map(|veto| brain.values()[veto.action]).collect();
    assert!(values.is_sorted_by(|a, b| a >= b));
}

#[test]
fn a_step_records_the_action_that_was_done_and_not_the_one_that_was_chosen() {
    let store = support::store();
    let mut brain = Brain::open(&store, frozen()).unwrap();
    let reflex = (look(&mut brain, 0).action + 1) % 3;
    brain.acted(reflex).unwrap();
    brain.outcome(0.25, None).unwrap();
    brain.close().unwrap();
    let mut steps = [Step::default()];
    store.snapshot().read_steps(0, &mut steps).unwrap();
    assert_eq!((steps[0].action.integer().unwrap() as usize, steps[0].reward), (reflex, 0.25));
}
