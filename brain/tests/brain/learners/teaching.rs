//! The pupil, which learns from a teacher who says "good" or "bad".

use dormouse_brain::learners::Learner;
use dormouse_brain::learners::teaching::{Lesson, Pupil, Verdict};

use crate::support::store;

/// Shows the pupil each situation in turn. It is scolded until it takes the wanted action, and is
/// then praised.
pub fn teach(pupil: &mut Pupil<2>, wishes: &[([f32; 2], usize)], rounds: usize) {
    for &(senses, wanted) in wishes.iter().cycle().take(rounds * wishes.len()) {
        let mut verdict = None;
        while pupil.step(Lesson { senses, verdict }) != Some(wanted) {
            verdict = Some(Verdict::Bad);
        }
        pupil.step(Lesson { senses, verdict: Some(Verdict::Good) });
    }
}

#[test]
fn a_pupil_learns_xor() {
    let wishes = [([-1.0, -1.0], 0), ([-1.0, 1.0], 3), ([1.0, -1.0], 3), ([1.0, 1.0], 0)];
    for seed in 0..20 {
        let mut pupil = Pupil::new("xor", 4, seed);
        teach(&mut pupil, &wishes, 300);
        assert!(wishes.iter().all(|(senses, wanted)| pupil.answer(senses) == *wanted), "{seed}");
    }
}

#[test]
fn a_pupil_strays_from_its_favourite_action_more_often_the_longer_it_is_scolded() {
    let senses = [0.5, 0.5];
    let mut lapses = [0; 20];
    for seed in 0..200 {
        let mut pupil = Pupil::new("wild", 5, seed);
        teach(&mut pupil, &[(senses, 0)], 30);
        for lapses in &mut lapses {
            // The scolding is for an action that overruled the pupil, so its favourite is allowed.
            pupil.acted(Some(4));
            let action = pupil.step(Lesson { senses, verdict: Some(Verdict::Bad) });
            *lapses += u32::from(action != Some(0));
        }
    }
    assert!(lapses[0] == 0 && lapses[6] > 0 && lapses[19] > lapses[6], "{lapses:?}");
}

#[test]
fn a_pupil_is_sure_only_where_it_was_praised_and_follows_a_change_of_mind() {
    let (mut pupil, here) = (Pupil::new("mind", 3, 1), [1.0, 0.0]);
    teach(&mut pupil, &[(here, 1)], 1);
    assert!(!pupil.is_sure(&here));
    for wanted in [1, 2] {
        teach(&mut pupil, &[(here, wanted)], 40);
        assert!(pupil.answer(&here) == wanted && pupil.is_sure(&here));
    }
    assert!(!pupil.is_sure(&[-1.0, 0.0]));
    assert_eq!(pupil.step(Lesson { senses: [f32::NAN, 0.0], verdict: None }), None);

    let store = store();
    pupil.commit(&store).unwrap();
    let error = Pupil::<3>::new("mind", 3, 1).restore(&store.snapshot()).unwrap_err().to_string();
    assert!(error.contains("not a pupil with 3 senses"), "{error}");
}
