//! Weights as safetensors, and weights that are not finite.

use dormouse_brain::network::{Shape, Thinker, Weights};
use dormouse_brain::{Brain, Checkpoint, Error};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::support::{self, live};

const SHAPE: Shape = Shape { inputs: 3, hidden: 5, layers: 2, outputs: 4 };

/// The weights' file, with each tensor's name and values changed, or dropped if it has no name.
fn edited(weights: &Weights, edit: impl Fn(&mut String, &mut [f32])) -> Vec<u8> {
    let bytes = weights.to_safetensors();
    let mut tensors = Vec::new();
    for (mut name, view) in SafeTensors::deserialize(&bytes).unwrap().tensors() {
        let mut values: Vec<f32> = bytemuck::pod_collect_to_vec(view.data());
        edit(&mut name, &mut values);
        tensors.push((name, view.shape().to_vec(), values));
    }
    let views =
        tensors.iter().filter(|(name, ..)| !name.is_empty()).map(|(name, shape, values)| {
            (
                name,
                TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values)).unwrap(),
            )
        });
    safetensors::serialize(views, None).unwrap()
}

#[test]
fn weights_come_back_exactly() {
    let weights = Weights::random(SHAPE, 10, 1);
    let back = Weights::from_safetensors(&weights.to_safetensors()).unwrap();
    assert_eq!((back.shape(), back.checksum()), (SHAPE, weights.checksum()));
    assert_ne!(weights.checksum(), Weights::random(SHAPE, 10, 2).checksum());
}

/// `tools/bench/brain/check_pytorch.py` made the file, with PyTorch's own inputs and outputs.
#[test]
fn pytorchs_weights_give_pytorchs_outputs() {
    let weights = Weights::from_safetensors(include_bytes!("pytorch/weights.safetensors")).unwrap();
    let run = SafeTensors::deserialize(include_bytes!("pytorch/run.safetensors")).unwrap();
    let floats = |name| bytemuck::pod_collect_to_vec::<u8, f32>(run.tensor(name).unwrap().data());
    let mut thinker = Thinker::new(&weights);
    let got: Vec<f32> =
        floats("inputs").chunks(3).flat_map(|input| thinker.think(input).to_vec()).collect();
    assert_eq!(got.len(), floats("outputs").len());
    for (got, expected) in got.iter().zip(floats("outputs")) {
        assert!((got - expected).abs() < 1e-3, "{got} is not {expected}");
    }
}

#[test]
fn a_file_that_cannot_be_used_is_refused_with_the_cause() {
    let weights = Weights::random(SHAPE, 10, 1);
    let renamed = |from: &str, to: &str| {
        edited(&weights, |name, _| {
            if name == from {
                *name = to.into()
            }
        })
    };
    let cases = [
        (b"PK\x03\x04".to_vec(), "not a safetensors file"),
        (weights.to_safetensors()[..900].to_vec(), "not a safetensors file"),
        (renamed("lstm.bias_hh_l1", ""), "no tensor is called lstm.bias_hh_l1"),
        (renamed("lstm.weight_ih_l1", "lstm.weight_ih_l0_reverse"), "no part of a plain LSTM"),
        (edited(&weights, |name, _| *name = name.replace("lstm", "rnn")), "lstm.weight_ih_l0"),
        (
            edited(&weights, |name, _| {
                *name = name.replace("ih", "x").replace("hh", "ih").replace('x', "hh")
            }),
            "[20, 3], not [20, 5]",
        ),
        (edited(&weights, |_, values| values[0] = f32::NAN), "not a number"),
        (edited(&weights, |_, values| values[0] = 1e5), "65504"),
    ];
    for (bytes, cause) in cases {
        let error = Weights::from_safetensors(&bytes).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn importing_weights_replaces_the_old_ones_and_keeps_the_tick_count() {
    let (store, config) = (support::store(), support::config());
    for (seed, age) in [(1, 0), (2, 70)] {
        let weights = Weights::random(config.shape(), 8, seed);
        Checkpoint::import(&store, weights.clone()).unwrap();
        let checkpoint = support::checkpoint(&store);
        assert_eq!(
            (checkpoint.ticks(), checkpoint.weights().checksum()),
            (age, weights.checksum())
        );
        let mut brain = Brain::open(&store, config.clone()).unwrap();
        live(&mut brain, 70);
        brain.close().unwrap();
    }
}

#[test]
fn weights_that_overflow_are_neither_published_nor_saved() {
    let (store, mut config) = (support::store(), support::config());
    // Targets lie far above values that are already at the limit of a half float.
    (config.learning.rate, config.learning.discount) = (1.0, 1.0);
    let weights = edited(&Weights::random(config.shape(), 8, 0), |name, values| {
        if name == "head.bias" {
            values.fill(65504.0);
        }
    });
    let weights = Weights::from_safetensors(&weights).unwrap();
    Checkpoint::import(&store, weights.clone()).unwrap();
    let mut brain = Brain::open(&store, config).unwrap();
    for _ in 0..200 {
        support::look(&mut brain, 0);
        brain.outcome(1000.0, None).unwrap();
        assert!(brain.values().iter().all(|value| (value - 65504.0).abs() < 5.0));
    }
    assert!(brain.status().fault.unwrap().contains("no longer finite"));
    assert!(matches!(brain.save(), Err(Error::Diverged)));
    assert_eq!(support::checkpoint(&store).weights().checksum(), weights.checksum());
}
