//! Streams, returns and the cache, beside a plain list of steps.

use dormouse::{Array, Batch, End, Observation, Replay, Sampling, Step, Steps, Store};
use fastrand::Rng;

use crate::support::store_of_steps;

const DISCOUNT: f32 = 0.5;

/// An observation of two arrays. Both hold `mark`, a number by which a test can recognise it.
fn observation(mark: u16) -> Observation {
    let image = Array::new(&[2, 1], &mark.to_le_bytes()).named("image");
    vec![Array::new(&[1], &[f32::from(mark)]).named("state"), image].into()
}

fn mark(observation: &Observation) -> f32 {
    observation.get("state").unwrap().to_vec().unwrap()[0]
}

/// The mark of each observation in a batch, on which its two arrays must agree.
fn marks(columns: &[Array]) -> Vec<f32> {
    let pixels = columns[0].bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair).into());
    let states = columns[1].to_vec::<f32>().unwrap();
    assert_eq!(pixels.collect::<Vec<f32>>(), states);
    states
}

/// Commits some steps of three streams, and now and then the ends that a restart brings.
fn play(store: &Store, log: &mut Vec<Step>, rng: &mut Rng) {
    let mut transaction = store.transaction();
    for _ in 0..rng.usize(..12) {
        let (stream, mark) = ([0, 7, u32::MAX][rng.usize(..3)], 2 * log.len() as u16 + 1);
        if rng.u8(..20) == 0 {
            transaction.end_episode_in(stream);
            if let Some(last) = log.iter_mut().rfind(|step| step.stream == stream) {
                last.end.get_or_insert(End::Truncated);
            }
        }
        let end =
            [Some(End::Terminal), Some(End::Truncated)].get(rng.usize(..12)).copied().flatten();
        let final_observation = end.filter(|_| rng.bool()).map(|_| observation(mark + 1));
        let step = Step::new(observation(mark), vec![f32::from(mark); 2], rng.u8(..9).into());
        log.push(Step { end, stream, final_observation, ..step });
        transaction.push_step(log[log.len() - 1].clone());
    }
    transaction.commit().unwrap();
}

fn next_in_episode(log: &[Step], at: usize) -> Option<usize> {
    (at + 1..log.len()).find(|next| log[*next].stream == log[at].stream && log[at].end.is_none())
}

/// The return, the discount and the mark of the next observation.
fn target(log: &[Step], at: usize, steps: usize) -> (f32, f32, f32) {
    let step = &log[at];
    let last = step.final_observation.as_ref().map(mark);
    match (next_in_episode(log, at), step.end, last) {
        (Some(next), ..) if steps > 0 => {
            let (sum, discount, mark) = target(log, next, steps - 1);
            (step.reward + DISCOUNT * sum, DISCOUNT * discount, mark)
        }
        (_, Some(End::Terminal), _) if steps > 0 => (step.reward, 0.0, last.unwrap_or(0.0)),
        (_, _, Some(last)) if steps > 0 => (step.reward, DISCOUNT, last),
        _ => (0.0, 1.0, mark(&step.observation)),
    }
}

#[test]
fn windows_and_returns_agree_with_a_plain_list() {
    for seed in 0..24 {
        let (mut rng, mut log, mut batch) = (Rng::with_seed(seed), Vec::new(), Batch::default());
        let store = store_of_steps([16, 50, 1000][seed as usize % 3]);
        let mut replay = Replay::new().with_cache_bytes([0, 300, 1 << 20][rng.usize(..3)]);
        for _ in 0..40 {
            play(&store, &mut log, &mut rng);
            if rng.u8(..10) == 0 {
                store.compact().unwrap();
            }
            let (length, context, steps) = (rng.usize(1..4), rng.usize(..2), rng.usize(1..5));
            let sampling = Sampling::new(20, length).context(context).returns(steps, DISCOUNT);
            let sampling = if rng.bool() { sampling.uniform() } else { sampling };
            let snapshot = store.snapshot();
            replay.batch(&snapshot, &sampling, rng.u64(..), &mut batch).unwrap();
            if log.is_empty() {
                continue;
            }
            let numbers = &batch.steps.numbers;
            assert_eq!(numbers.len(), 20 * (context + length), "seed {seed}");
            assert_eq!(snapshot.steps(numbers).unwrap(), batch.steps, "seed {seed}");
            for window in numbers.chunks(context + length) {
                let real: Vec<_> =
                    window.iter().filter(|number| **number != Steps::PADDING).collect();
                for pair in real.windows(2) {
                    let next = next_in_episode(&log, *pair[0] as usize);
                    assert_eq!(next, Some(*pair[1] as usize), "seed {seed}");
                }
            }
            let (seen, next) = (marks(&batch.steps.observations), marks(&batch.next_observations));
            let actions = batch.steps.actions.to_vec::<f32>().unwrap();
            for (row, &number) in numbers.iter().enumerate() {
                let found = (batch.returns[row], batch.discounts[row], next[row]);
                let Some(step) = log.get(number as usize) else {
                    assert_eq!((found, seen[row], batch.weights[row]), ((0.0, 0.0, 0.0), 0.0, 0.0));
                    continue;
                };
                assert_eq!(found, target(&log, number as usize, steps), "seed {seed}");
                assert_eq!([seen[row], actions[2 * row]], [mark(&step.observation); 2]);
                assert_eq!(
                    (batch.steps.ends[row], batch.steps.streams[row]),
                    (step.end, step.stream)
                );
                assert_eq!(batch.has_next[row], found.1 < 1.0);
            }
        }
    }
}

#[test]
fn single_steps_are_drawn_by_priority_or_equally_and_only_with_a_next_observation() {
    let (store, mut log, mut rng) = (store_of_steps(1000), Vec::new(), Rng::with_seed(1));
    (0..10).for_each(|_| play(&store, &mut log, &mut rng));
    let (mut replay, mut batch, snapshot) = (Replay::new(), Batch::default(), store.snapshot());
    let numbers: Vec<_> = snapshot.step_range().collect();
    let priorities: Vec<_> = numbers.iter().map(|number| (1 + number % 4) as f32).collect();
    replay.follow(&snapshot);
    replay.update_each(&numbers, &priorities).unwrap();
    let has_next = |at: &usize| target(&log, *at, 1).1 < 1.0;
    let drawable = (0..log.len()).filter(has_next).count();
    assert!(drawable < log.len());

    let sampling = Sampling::new(200_000, 1).correction(1.0);
    for (sampling, is_uniform) in [(sampling, false), (sampling.uniform(), true)] {
        replay.batch(&snapshot, &sampling, 1, &mut batch).unwrap();
        let mut weighed = vec![0.0; log.len()];
        for (&number, weight) in batch.steps.numbers.iter().zip(&batch.weights) {
            let priority = if is_uniform { 1.0 } else { priorities[number as usize] };
            assert_eq!(*weight, 1.0 / priority);
            weighed[number as usize] += weight;
        }
        let mean = weighed.iter().sum::<f32>() / drawable as f32;
        for (at, weighed) in weighed.iter().enumerate() {
            assert!((weighed / mean - f32::from(has_next(&at))).abs() < 0.08, "step {at}");
        }
    }
}

#[test]
fn threads_and_the_cache_change_no_batch() {
    let (store, mut log, mut rng) = (store_of_steps(1000), Vec::new(), Rng::with_seed(2));
    (0..20).for_each(|_| play(&store, &mut log, &mut rng));
    let sampling = Sampling::new(301, 4).context(1).returns(3, DISCOUNT);
    let [alone, shared] = [(1, 1 << 20), (3, 0)].map(|(threads, cache_bytes)| {
        let mut replay = Replay::new().with_threads(threads).with_cache_bytes(cache_bytes);
        let mut batch = Batch::default();
        // A replay times its first two batches on one thread, so only the third can use more.
        for seed in 0..3 {
            replay.batch(&store.snapshot(), &sampling, seed, &mut batch).unwrap();
        }
        batch
    });
    assert!(alone == shared && alone.returns.len() == 1505);
}

#[test]
fn an_update_follows_the_stream_of_its_window() {
    let store = store_of_steps(100);
    let mut transaction = store.transaction();
    for number in 0..6 {
        let step = Step { stream: number % 2, ..Step::default() };
        transaction.push_step(step);
    }
    transaction.commit().unwrap();
    let mut replay = Replay::load(&store.snapshot(), "none").unwrap();
    replay.update(1, &[2.0, 3.0, 4.0]).unwrap();
    let priorities: Vec<_> = (0..6).filter_map(|step| replay.priority(step)).collect();
    assert_eq!(priorities, [1.0, 2.0, 1.0, 3.0, 1.0, 4.0]);
}
