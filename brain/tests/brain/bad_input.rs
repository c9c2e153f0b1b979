//! The inputs that a config gives a brain, and settings and arguments that make no sense.

use dormouse::{End, MemoryId, Metric, Modality, Step};
use dormouse_brain::{Brain, Config, Pace, Sense};

use crate::support::{self, config, live};

#[test]
fn the_default_config_has_seven_inputs_and_three_and_a_half_million_parameters() {
    let remembered = |name, width| Sense::remembered(Modality::new(name, width, Metric::Cosine));
    let senses = [
        remembered("visual", 64).cue(0.1),
        remembered("sensory", 16),
        remembered("audio", 16),
        Sense::new("map", 32),
    ];
    let config = Config::new(senses, 7);
    let names: Vec<_> = config.inputs().map(|(name, _)| name).collect();
    assert_eq!(names, ["visual", "sensory", "audio", "map", "hormones", "context", "associations"]);
    assert_eq!((config.shape().inputs, config.shape().parameters()), (160, 3_481_095));
}

fn touch() -> Sense {
    Sense::remembered(Modality::new("touch", 2, Metric::Dot))
}

#[test]
fn a_sense_under_the_dot_product_is_remembered_even_when_it_is_all_zeros() {
    let (store, mut config) = (support::store(), config());
    config.senses = vec![touch()];
    let mut brain = Brain::open(&store, config).unwrap();
    for _tick in 0..10 {
        brain.think(&[&[0.0, 0.0]]).unwrap();
        brain.acted(0).unwrap();
        brain.outcome(1.0, Some(End::Terminal)).unwrap();
    }
    brain.close().unwrap();
    assert_eq!(store.snapshot().vector(MemoryId(1), "touch").unwrap(), Some(vec![0.0, 0.0]));
}

#[test]
fn a_bad_setting_is_named_and_the_store_is_untouched() {
    type Spoil = fn(&mut Config);
    let cases: [(Spoil, &str); 11] = [
        (|config| config.actions = 0, "actions is 0"),
        (|config| config.action_safe = 3, "action_safe is 3"),
        (|config| (config.hidden, config.layers) = (4096, 16), "parameters"),
        (|config| config.senses.clear(), "at least one sense"),
        (|config| config.senses.push(Sense::new("sonar", 2)), "two senses are called \"sonar\""),
        (|config| config.senses.push(Sense::new("map", usize::MAX)), "inputs"),
        (|config| config.senses.push(Sense::new("map", 2).cue(1.0)), "must be remembered"),
        (|config| config.senses.push(touch().cue(1.0)), "cue \"touch\" has the metric dot"),
        (|config| config.learning.rate = f32::NAN, "learning.rate is NaN"),
        (|config| config.learning.window = 1, "learning.window is 1"),
        (|config| config.pace = Pace::Background { cpu_share: 0.0 }, "cpu_share is 0"),
    ];
    let store = support::store();
    let before = store.snapshot().stats();
    for (spoil, cause) in cases {
        let mut config = config();
        spoil(&mut config);
        let error = Brain::open(&store, config).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(store.snapshot().stats(), before);
}

#[test]
fn a_bad_call_is_named_and_changes_nothing() {
    let [mut pestered, mut peaceful] =
        [(); 2].map(|()| Brain::open(&support::store(), config()).unwrap());
    assert_eq!(live(&mut pestered, 40), live(&mut peaceful, 40));
    let view = [1.0; 8];
    let cases = [
        (pestered.think(&[&view]).map(drop), "has 3 senses, but was given 1"),
        (pestered.think(&[&view, &[], &[0.0]]).map(drop), "\"audio\" has width 1"),
        (
            pestered.think(&[&view, &[0.0], &[f32::INFINITY]]).map(drop),
            "\"sonar\" holds inf at index 0",
        ),
        (pestered.think(&[&view, &[f32::NAN], &[0.0]]).map(drop), "\"audio\" holds NaN"),
        (pestered.acted(3), "no action 3"),
        (pestered.acted(0), "call `think` first"),
        (pestered.outcome(f32::NAN, None), "reward is NaN"),
        (pestered.outcome(0.0, None), "call `think` first"),
        (pestered.set_place(f64::NAN, 0.0), "place"),
        (pestered.set_pose(0.0, 0.0, f64::NAN), "heading"),
    ];
    for (result, cause) in cases {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(live(&mut pestered, 40), live(&mut peaceful, 40));
}

#[test]
fn steps_of_another_learner_are_skipped() {
    let store = support::store();
    let mut transaction = store.transaction();
    for action in 0..100 {
        transaction.push_step(Step::new(vec![1.0; 2], action, 0.0));
    }
    transaction.commit().unwrap();
    let mut brain = Brain::open(&store, config()).unwrap();
    live(&mut brain, 200);
    assert!(brain.status().updates > 10 && brain.status().loss.unwrap().is_finite());
}
