//! The kernels' network, held to one built from stock dfdx operations and to finite differences.

use dfdx::prelude::{
    Axis, Backward, BroadcastTo, Cpu, HasShape, OwnedTape, SelectTo, SumTo, TensorFromVec,
};

use super::operation::{Gradients, Traced};
use super::packed::Trace;
use super::weights::Matrix;
use super::*;
use crate::kernel::Single;

/// No size is a multiple of a tile.
const SHAPE: Shape = Shape { inputs: 5, hidden: 19, layers: 2, outputs: 3 };
const ROWS: usize = 9;
const STEPS: usize = 6;

struct Case {
    weights: Weights,
    start: Vec<LstmState>,
    inputs: Vec<f32>,
    goals: Vec<Goal>,
}

fn case(seed: u64) -> Case {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut random = |count| (0..count).map(|_| rng.f32() - 0.5).collect::<Vec<f32>>();
    let size = ROWS * SHAPE.hidden;
    let goal = |(at, value): (usize, f32)| Goal {
        output: at % 7 % SHAPE.outputs,
        value: 4.0 * value,
        weight: (at % 4) as f32 / 10.0,
    };
    Case {
        weights: Weights::from_fn(SHAPE, &mut random),
        start: (0..2).map(|_| LstmState { output: random(size), cell: random(size) }).collect(),
        inputs: random(STEPS * ROWS * SHAPE.inputs),
        goals: random(STEPS * ROWS).into_iter().enumerate().map(goal).collect(),
    }
}

/// dfdx's own `matmul` is wrong without its `cpu` feature.
fn product(left: Traced, right: Traced) -> Traced {
    let size = (left.shape().0, left.shape().1, right.shape().1);
    let terms =
        left.broadcast_like::<_, Axis<2>>(&size) * right.broadcast_like::<_, Axis<0>>(&size);
    terms.sum::<(usize, usize), Axis<1>>()
}

/// Outputs and gradients from stock operations alone.
fn stock(Case { weights, start, inputs, goals }: &Case) -> (Vec<f32>, Gradients) {
    let (device, hidden) = (Cpu::default(), SHAPE.hidden);
    let taped = |matrix: &Matrix| matrix.retaped::<OwnedTape<f32, Cpu>>();
    let again = |matrix: &Traced| matrix.retaped::<OwnedTape<f32, Cpu>>();
    let rows = |values: &[f32]| {
        taped(&device.tensor_from_vec(values.to_vec(), (ROWS, values.len() / ROWS)))
    };
    let affine = |x: Traced, weights: &Matrix, bias: &Matrix| {
        let product = product(x, taped(weights));
        let size = *product.shape();
        let bias = taped(bias).sum::<(usize,), Axis<0>>();
        product + bias.broadcast_like::<_, Axis<0>>(&size)
    };
    // dfdx's `slice` overwrites gradients instead of adding to them, so a product picks each gate.
    let gate = |sums: Traced, gate: usize| {
        let ones = (0..4 * hidden * hidden).map(|at| at / hidden == gate * hidden + at % hidden);
        product(
            sums,
            taped(&device.tensor_from_vec(ones.map(f32::from).collect(), (4 * hidden, hidden))),
        )
    };

    let mut states: Vec<_> =
        start.iter().map(|state| (rows(&state.output), rows(&state.cell))).collect();
    let (layers, head) = weights.matrices.as_chunks();
    let (mut outputs, mut losses) = (Vec::new(), Vec::new());
    for (x, goals) in inputs.chunks(ROWS * SHAPE.inputs).zip(goals.chunks(ROWS)) {
        let mut x = rows(x);
        for ([input, recurrent, bias], (output, cell)) in layers.iter().zip(&mut states) {
            let sums = affine(x, input, bias) + product(again(output), taped(recurrent));
            let [i, f, g] = [0, 1, 2].map(|n| gate(again(&sums), n));
            let next = f.sigmoid() * again(cell) + i.sigmoid() * g.tanh();
            *cell = again(&next);
            x = gate(sums, 3).sigmoid() * next.tanh();
            *output = again(&x);
        }
        let y = affine(x, &head[0], &head[1]);
        outputs.extend(y.as_vec());
        let column =
            |of: fn(&Goal) -> f32| device.tensor_from_vec(goals.iter().map(of).collect(), (ROWS,));
        let chosen =
            device.tensor_from_vec(goals.iter().map(|goal| goal.output).collect(), (ROWS,));
        let errors = y.select(chosen).huber_error(column(|goal| goal.value), 1.0);
        losses.push((errors * column(|goal| goal.weight)).sum::<(), _>());
    }
    (outputs, losses.into_iter().reduce(|a, b| a + b).unwrap().backward())
}

#[track_caller]
fn assert_close(got: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(got.len(), expected.len());
    assert!(expected.iter().any(|value| value.abs() > 10.0 * tolerance), "nothing to compare");
    for (at, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert!((got - expected).abs() <= tolerance, "{got} is not {expected} at {at}");
    }
}

#[test]
fn outputs_and_gradients_match_stock_dfdx() {
    let case = case(1);
    let (outputs, gradients) = stock(&case);
    let mut trainer = Trainer::new(case.weights.clone(), 0.0);
    // Twice, since nothing of one update may leak into the next.
    for _ in 0..2 {
        trainer.backpropagate(&case.start, &case.inputs, |got| {
            assert_close(got, &outputs, 1e-5);
            case.goals.clone()
        });
        for (index, matrix) in case.weights.matrices.iter().enumerate() {
            assert_close(&trainer.gradients[index], &gradients.get(matrix).as_vec(), 1e-5);
        }
    }
}

#[test]
fn gradients_match_finite_differences() {
    const NUDGE: f32 = 0.02;
    let Case { weights, start, inputs, goals } = case(2);
    let mut trainer = Trainer::new(weights.clone(), 0.0);
    trainer.backpropagate(&start, &inputs, |_| goals.clone());
    for (index, (rows, columns)) in SHAPE.matrices().enumerate() {
        let places: Vec<_> = (0..rows * columns).step_by(1 + rows * columns / 60).collect();
        let loss = |at: usize, nudge: f32| {
            let mut nudged = weights.clone();
            nudged.matrices[index][[at / columns, at % columns]] += nudge;
            Trainer::new(nudged, 0.0).backpropagate(&start, &inputs, |_| goals.clone())
        };
        let slope = |&at: &usize| (loss(at, NUDGE) - loss(at, -NUDGE)) / (2.0 * NUDGE);
        let got: Vec<_> = places.iter().map(|&at| trainer.gradients[index][at]).collect();
        assert_close(&got, &places.iter().map(slope).collect::<Vec<_>>(), 3e-4);
    }
}

#[test]
fn thinking_matches_stock_dfdx_with_or_without_preparing() {
    let case = Case { start: LstmState::blank(SHAPE, ROWS), ..case(3) };
    let (expected, _) = stock(&case);
    let (mut eager, mut lazy) = (Thinker::new(&case.weights), Thinker::new(&case.weights));
    for row in 0..ROWS {
        for at in (0..STEPS).map(|step| step * ROWS + row) {
            let input = &case.inputs[at * SHAPE.inputs..][..SHAPE.inputs];
            let got = eager.think(input);
            assert_close(got, &expected[at * SHAPE.outputs..][..SHAPE.outputs], 1e-3);
            assert_eq!(got, lazy.think(input));
            eager.prepare();
        }
        eager.reset();
        lazy.reset();
    }
}

#[test]
fn warming_up_stops_each_sequence_at_its_own_length() {
    let Case { weights, inputs, .. } = case(4);
    let network = Packed::<Single>::new(&weights);
    let mut traces = [Trace::default(), Trace::default()];
    let whole = network.outputs(&inputs, &LstmState::blank(SHAPE, ROWS), &mut traces);
    let lengths: Vec<_> = (0..ROWS).map(|row| row % STEPS).collect();
    let next = |values: &[f32], width: usize| -> Vec<f32> {
        let row = |(row, length)| values[(length * ROWS + row) * width..][..width].to_vec();
        lengths.iter().copied().enumerate().flat_map(row).collect()
    };
    let start = network.warm_up(&inputs, &lengths, &mut traces);
    let got = network.outputs(&next(&inputs, SHAPE.inputs), &start, &mut traces);
    assert_eq!(got, next(&whole, SHAPE.outputs));
}

#[test]
fn training_lowers_the_loss_and_skips_what_is_not_finite() {
    let Case { weights, inputs, mut goals, .. } = case(5);
    let mut trainer = Trainer::new(weights, 0.01);
    let losses: Vec<_> =
        (0..200).map(|_| trainer.train(&inputs, ROWS, |_| goals.clone())).collect();
    assert!(losses[199].unwrap() < losses[0].unwrap() / 20.0, "{losses:?}");

    let before = trainer.weights().checksum();
    goals[1].weight = f32::INFINITY;
    assert_eq!(trainer.train(&inputs, ROWS, |_| goals), None);
    assert_eq!(trainer.weights().checksum(), before);
}
