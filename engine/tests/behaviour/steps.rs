//! The replay log: which steps it takes and keeps, their size on disk, and copying them.

use dormouse::disk::SimulatedDisk;
use dormouse::{
    Array, Batch, Builder, Dtype, End, Item, Replay, Restore, Sampling, Step, StepLayout, Store,
};

use crate::support::store_of_steps;

fn builder(disk: &SimulatedDisk) -> Builder {
    Store::builder().disk(disk.clone()).background(false)
}

/// A step whose observation is two named arrays.
fn rich(mark: u8, stream: u32) -> Step {
    let image = Array::new(&[4, 4, 3], &[mark; 48]).named("image");
    let depth = Array::from_bytes(Dtype::F16, &[2], vec![0, 0x3C, mark, 0]).named("depth");
    Step { stream, ..Step::new(vec![image, depth], vec![0.5, -0.5], mark.into()) }
}

/// A step whose observation is one vector.
fn plain(width: usize) -> Step {
    Step::new(vec![0.5; width], 1, 0.0)
}

fn push(store: &Store, steps: impl IntoIterator<Item = Step>) -> dormouse::Result<()> {
    let mut transaction = store.transaction();
    for step in steps {
        transaction.push_step(step);
    }
    transaction.commit().map(drop)
}

fn steps(store: &Store) -> Vec<Step> {
    let (snapshot, mut steps) = (store.snapshot(), Vec::new());
    steps.resize_with(snapshot.stats().steps, Step::default);
    snapshot.read_steps(snapshot.step_range().start, &mut steps).unwrap();
    steps
}

#[test]
fn a_step_that_does_not_fit_is_refused_as_it_is_pushed_until_the_log_is_cleared() {
    let disk = SimulatedDisk::new(0);
    let [store, other] = [(); 2].map(|()| builder(&disk).open("/robot.mem").unwrap());
    let recorder = store.recorder();
    recorder.push_step(rich(1, 0)).unwrap();
    // The first step is only queued so far.
    let mut transaction = store.transaction();
    let mut refusals =
        vec![recorder.push_step(plain(3)), transaction.try_push_step(plain(3)).map(drop)];
    recorder.flush().unwrap();
    // This writer's snapshot is from before the first step.
    refusals.push(push(&other, [plain(3)]));
    for refusal in refusals {
        let message = refusal.unwrap_err().to_string();
        assert!(message.contains("(f32[3]) and an integer action"), "{message}");
        assert!(message.contains("(depth f16[2], image u8[4, 4, 3]) and action f32[2]"));
    }
    assert_eq!(steps(&store), [rich(1, 0)]);

    transaction.push_step(rich(2, 0)).clear_steps().try_push_step(plain(3)).unwrap();
    transaction.commit().unwrap();
    assert!(push(&other, [plain(4)]).is_err() && push(&other, [rich(1, 0)]).is_err());
    push(&other, [plain(3)]).unwrap();
    assert_eq!(other.snapshot().step_range(), 2..4);
    assert_eq!(other.snapshot().step_layout(), Some(StepLayout::plain(3)));
}

#[test]
fn a_malformed_step_is_refused_with_its_cause() {
    let byte = || Array::new(&[1], &[0u8]);
    let last = Some(plain(2).observation);
    let cases = [
        (Step::new(Array::new(&[2, 2], &[0u8; 3]), 0, 0.0), "has 3 bytes, but u8[2, 2] takes 4"),
        (Step::new(Array::new(&[usize::MAX, 2], &[0u8]), 0, 0.0), "size in bytes"),
        (Step::new(vec![byte().named("a"), byte().named("a")], 0, 0.0), "a name of its own"),
        (Step::new(vec![byte(), byte().named("a")], 0, 0.0), "a name of its own"),
        (Step::new(Array::from_bytes(Dtype::F16, &[], vec![0, 0x7C]), 0, 0.0), "infinity"),
        (Step::new(byte(), Array::new(&[1], &[f64::NAN]), 0.0), "action holds NaN"),
        (Step { final_observation: last.clone(), ..plain(2) }, "ends its episode"),
        (Step { final_observation: last, end: Some(End::Truncated), ..plain(3) }, "shapes"),
    ];
    for (step, cause) in cases {
        let message = step.check().unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn steps_go_whole_through_json_bytes_a_backup_and_salvage() {
    let (end, final_observation) = (Some(End::Truncated), Some(rich(9, 0).observation));
    let arrays = vec![rich(1, 0), rich(2, 5), Step { end, final_observation, ..rich(3, 0) }];
    let final_observation = Some(plain(2).observation);
    let several_widths = vec![plain(2), plain(5), Step { end, final_observation, ..plain(2) }];
    for log in [arrays, several_widths] {
        let builder = builder(&SimulatedDisk::new(0));
        let store = builder.open("/robot.mem").unwrap();
        let mut transaction = store.transaction();
        for step in &log {
            transaction.push_step_of_any_width(step.clone());
        }
        transaction.commit().unwrap();

        let copy = builder.open("/copy.mem").unwrap();
        let mut restore = Restore::copy(&copy);
        for item in store.snapshot().items() {
            let mut bytes = Vec::new();
            item.unwrap().to_bytes(&mut bytes);
            let mut item = Item::from_bytes(&bytes).unwrap();
            if let Item::Step(step) = &mut item {
                *step = serde_json::from_str(&serde_json::to_string(step).unwrap()).unwrap();
            }
            restore.add(item).unwrap();
        }
        restore.finish().unwrap();
        store.backup("/backup.mem").unwrap();
        store.close().unwrap();
        assert_eq!(builder.salvage("/robot.mem", "/saved.mem").unwrap().lost_steps, 0);
        for path in ["/robot.mem", "/copy.mem", "/backup.mem", "/saved.mem"] {
            assert_eq!(steps(&builder.open(path).unwrap()), log, "{path}");
        }
    }
}

#[test]
fn a_log_of_several_widths_takes_more_of_each_and_replays_the_newest() {
    let store = builder(&SimulatedDisk::new(0)).open("/robot.mem").unwrap();
    let mut transaction = store.transaction();
    for width in [2, 2, 5, 2, 2, 5] {
        transaction.push_step_of_any_width(plain(width));
    }
    transaction.commit().unwrap();
    assert!(push(&store, [plain(3)]).is_err());
    push(&store, [plain(2)]).unwrap();
    let mut batch = Batch::default();
    Replay::new().batch(&store.snapshot(), &Sampling::new(4, 1), 0, &mut batch).unwrap();
    assert_eq!(batch.steps.numbers, [0, 0, 3, 3]);
}

#[test]
fn steps_take_little_more_space_than_their_values() {
    let disk = SimulatedDisk::new(0);
    let store = builder(&disk).open("/robot.mem").unwrap();
    let step = Step::new(vec![0.5; 256], vec![0.5; 8], 0.0);
    for _ in 0..20 {
        push(&store, (0..1000).map(|number| Step { stream: number % 4, ..step.clone() })).unwrap();
    }
    store.close().unwrap();
    let ratio = disk.bytes_used() as f64 / (20_000 * step.bytes()) as f64;
    assert!(ratio < 1.1, "{ratio}");
}

#[test]
fn a_full_log_that_is_saved_with_weights_stays_near_the_size_of_both() {
    let disk = SimulatedDisk::new(0);
    let store = builder(&disk).open("/robot.mem").unwrap();
    let mut settings = store.snapshot().settings().clone();
    settings.steps_max = 20_000;
    let (step, weights) = (Step::new(vec![0.5; 256], vec![0.5; 8], 0.0), vec![1; 300_000]);
    let needed = 20_000 * step.bytes() + 2 * weights.len();
    for commit in 0..120 {
        let mut transaction = store.transaction();
        transaction.configure(settings.clone()).put_state("weights", weights.clone());
        for _ in 0..400 {
            transaction.push_step(step.clone());
        }
        transaction.commit().unwrap();
        let ratio = disk.bytes_used() as f64 / needed as f64;
        // The store's log takes a twentieth of a store this small.
        assert!(ratio < 1.15, "{ratio} after {commit} commits");
    }
}

#[test]
fn a_transaction_takes_a_refused_step_once_the_log_is_cleared() {
    let store = builder(&SimulatedDisk::new(0)).open("/robot.mem").unwrap();
    store.recorder().push_step(plain(3)).unwrap();
    let (mut transaction, mut clear) = (store.transaction(), store.transaction());
    assert!(transaction.try_push_step(plain(4)).is_err());
    clear.clear_steps();
    clear.commit().unwrap();
    transaction.try_push_step(plain(4)).unwrap();
}

#[test]
fn only_the_newest_steps_are_kept() {
    let store = store_of_steps(5);
    let step = |action: u32| Step::new(vec![action as f32; 3], action, -1.0);
    for action in 0..8 {
        store.recorder().push_step(step(action)).unwrap();
        if action % 3 == 0 {
            store.recorder().flush().unwrap();
        }
    }
    store.recorder().flush().unwrap();
    let mut transaction = store.transaction();
    transaction.end_episode();
    transaction.commit().unwrap();

    let (snapshot, mut steps) = (store.snapshot(), vec![Step::default(); 5]);
    assert_eq!(snapshot.step_range(), 3..8);
    snapshot.read_steps(3, &mut steps).unwrap();
    assert_eq!(
        steps,
        [step(3), step(4), step(5), step(6), Step { end: Some(End::Truncated), ..step(7) }]
    );
    assert!(snapshot.read_steps(2, &mut steps).is_err());
}
