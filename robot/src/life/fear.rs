//! The inner voice's first rule: turn away from what the robot was once scolded for running into.
//!
//! The brain's own memories each say that one action went wrong in one view. Left at that, the
//! robot would try the next best, a gentle curve into the same cat. So a scolding also leaves a
//! memory of the one thing that loomed most before it. Recalling that forbids every way ahead, and
//! keeps the robot turning the same way until the sight is gone. This memory is not reinforced, so
//! a fear that is never confirmed again fades.
//!
//! If the recall fails, the robot cannot tell a cat from its charger. It logs the error and turns
//! away from whatever looms, in case the failure is brief. If the failure lasts, it drives on
//! without this rule, since a robot that never approaches anything would run its battery flat.

use dormouse::{Memory, Query, SENSORY, Store};
use dormouse_brain::senses::Colours;
use dormouse_brain::{Rule, Situation};

use super::perception::{LOOMING, WHEELS};
use crate::Action;

const TAG: &str = "feared";
/// At this cosine distance, the feared hue makes up about half of all that looms.
const DISTANCE_MAX: f32 = 0.35;
/// The share of a suspicion that is left after a tick.
const FADING: f32 = 0.75;
/// Less than this, and the thing was too far off or too long ago to have been the cause.
const SUSPICION_MIN: f32 = 0.6;
/// So that praise for long ago does not excuse a thing for ever.
const MERIT_MAX: f32 = 20.0;
/// The robot counts as turning when one wheel runs backwards by this share of full speed.
const TURN_MIN: f32 = 0.05;
/// Up to this many failed recalls in a row each cause a veto. A tick makes a few, so that lasts for
/// some seconds.
const CAUTIOUS_FAILURES: u32 = 200;

/// Finds out which hue is to blame for a scolding. It is part of the robot's stored record.
#[derive(Clone, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct FearLearner {
    /// For each hue, how much it has loomed in the last ticks.
    suspicions: [f32; Colours::HUES],
    /// For each hue, the sum of the buttons' rewards while it loomed most.
    merits: [f32; Colours::HUES],
}

impl FearLearner {
    /// Returns a memory to be feared, if the robot has just been scolded. A hue that has brought
    /// more praise than blame is not feared, since it may only have been in the way.
    pub fn update(&mut self, looming: [f32; Colours::HUES], button_reward: f32) -> Option<Memory> {
        self.suspicions = std::array::from_fn(|hue| FADING * self.suspicions[hue] + looming[hue]);
        let most = self.suspicions.into_iter().fold(SUSPICION_MIN, f32::max);
        let suspect = self.suspicions.iter().position(|&suspicion| suspicion == most)?;
        let merit = &mut self.merits[suspect];
        *merit = (*merit + button_reward).clamp(-MERIT_MAX, MERIT_MAX);
        if button_reward >= 0.0 || *merit >= 0.0 {
            return None;
        }
        let sight: [f32; Colours::HUES] = std::array::from_fn(|hue| f32::from(hue == suspect));
        Some(Memory::new().vector(LOOMING, sight).tag(TAG).note("scolded for running into this"))
    }
}

/// Vetoes all but turning away, while a feared hue looms.
pub(super) struct FearRule {
    store: Store,
    /// How many recalls in a row have failed.
    failures: u32,
}

impl FearRule {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), failures: 0 }
    }

    /// Why the robot must not approach what looms, if it must not.
    fn objection(&mut self, looming: &[f32]) -> Option<String> {
        let query = Query::new(LOOMING, looming).tag(TAG).max_distance(DISTANCE_MAX).limit(1);
        let hits = match self.store.recall(query.without_disk()) {
            Ok(hits) => hits,
            Err(error) => return self.count_failure(&error),
        };
        if std::mem::take(&mut self.failures) > 0 {
            log::info!("the robot can recall its fears again");
        }
        Some(format!("memory {}: running into this was bad", hits.first()?.id))
    }

    /// Returns a veto for the first failures in a row, and none for the later ones.
    fn count_failure(&mut self, error: &dormouse::Error) -> Option<String> {
        let earlier = self.failures;
        self.failures = earlier.saturating_add(1);
        if earlier == 0 {
            log::warn!("the robot cannot recall its fears, so it turns away for now: {error}");
        } else if earlier == CAUTIOUS_FAILURES {
            log::error!("the robot still cannot recall its fears, and drives on: {error}");
        }
        (earlier < CAUTIOUS_FAILURES).then(|| format!("its fears cannot be recalled: {error}"))
    }
}

impl Rule for FearRule {
    fn veto(&mut self, now: &Situation, action: usize) -> Option<String> {
        let &[left, right] = &now.sense(SENSORY)?[WHEELS] else { return None };
        // A turn is always allowed, unless it would undo the one that is under way.
        let turns_away = match Action::ALL[action] {
            Action::Left => right >= left.min(0.0) - TURN_MIN,
            Action::Right => left >= right.min(0.0) - TURN_MIN,
            _ => false,
        };
        if turns_away {
            return None;
        }
        let looming = now.sense(LOOMING).filter(|sizes| sizes.iter().any(|&size| size > 0.0))?;
        self.objection(looming)
    }
}

#[cfg(test)]
mod tests {
    use dormouse::disk::SimulatedDisk;

    use super::*;

    #[test]
    fn a_failing_recall_vetoes_for_a_while_and_a_working_one_restores_the_fears() {
        let builder = Store::builder().disk(SimulatedDisk::new(0)).background(false);
        let store = builder.define(Colours::looming_modality(LOOMING)).open("/robot.mem").unwrap();
        let [cat, ball] = [0, 1].map(|seen| std::array::from_fn(|hue| f32::from(hue == seen)));
        store.remember(FearLearner::default().update(cat, -1.0).unwrap()).unwrap();
        let rename = |old, new| {
            let mut transaction = store.transaction();
            transaction.rename_modality(old, new);
            transaction.commit().unwrap();
        };
        let mut rule = FearRule::new(&store);
        for _ in 0..2 {
            assert!(rule.objection(&cat).unwrap().contains("running into this was bad"));
            assert_eq!(rule.objection(&ball), None);

            rename(LOOMING, "other");
            for _ in 0..CAUTIOUS_FAILURES {
                assert!(rule.objection(&ball).unwrap().contains("cannot be recalled"));
            }
            assert_eq!(rule.objection(&ball), None);
            rename("other", LOOMING);
        }
    }
}
