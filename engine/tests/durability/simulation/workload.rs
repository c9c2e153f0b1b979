//! What a robot does to its store, and what goes wrong meanwhile. Any bytes decode to a workload.

use dormouse::disk::Fault;
use dormouse::{Array, Change, End, Memory, Metric, Modality, Orientation, Step, Time, Transform};
use fastrand::Rng;

use super::Model;
use super::model::Write;

pub const FAULTS: [Fault; 4] = [Fault::PowerCut, Fault::Kill, Fault::Io, Fault::NoSpace];
pub const METRICS: [Metric; 3] = [Metric::L2, Metric::Cosine, Metric::Dot];
pub const BUDGETS: [Option<u64>; 4] = [None, Some(500_000), None, Some(1_200_000)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Closes the store if it is open, and opens or makes it.
    Open,
    /// One transaction of a few writes of any kind.
    Commit,
    /// A transaction that is large enough to go straight to segments.
    Load,
    /// A few transactions through the recorder, and perhaps a direct commit that must come after them.
    Record,
    Nrem,
    Dream,
    Compact,
    Backup,
    /// A reader opens the store, or refreshes.
    Read,
    /// Sets, changes or lifts the budget.
    Budget,
    /// Something else fills the disk, or frees it again.
    FillDisk,
    /// The power is cut while the store is idle.
    PowerCut,
}

#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub action: Action,
    pub seed: u64,
    /// Whether the other of two writers takes over. It has not seen the store since its last turn.
    pub switches_writer: bool,
    /// A fault, and after how many disk operations it strikes. A shorter turn escapes it.
    pub fault: Option<(u64, Fault)>,
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub seed: u64,
    pub budget: Option<u64>,
    pub indexes: bool,
    /// Whether its first load has enough memories for an index table, which makes it slow.
    pub builds_table: bool,
    /// The metric of "audio", which is the modality of that load.
    pub metric: Metric,
    pub turns: Vec<Turn>,
}

impl Workload {
    const TURN_BYTES: usize = 4;
    const TURNS_MAX: usize = 64;

    pub fn from_seed(seed: u64, turns: usize) -> Self {
        Self::from_bytes(&noise(&mut Rng::with_seed(seed), (turns + 1) * Self::TURN_BYTES))
    }

    /// The first four bytes choose the options, and each further four make a turn.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        use Action::*;
        #[rustfmt::skip]
        const MIX: [Action; 24] = [
            Commit, Commit, Commit, Commit, Commit, Commit, Commit, Commit, Load, Load, Record,
            Record, Nrem, Nrem, Dream, Dream, Compact, Backup, Read, Read, Budget, FillDisk, Open, PowerCut,
        ];
        let mut words = bytes.as_chunks::<{ Self::TURN_BYTES }>().0.iter().copied();
        let first @ [options, crowd, metric, writers] = words.next().unwrap_or_default();
        let turns = words.take(Self::TURNS_MAX).enumerate().map(|(number, word)| {
            let [action, seed, fault, when] = word.map(usize::from);
            // Most turns have a few operations, and some have hundreds.
            let when = (when >> [0, 3, 5, 6][fault / 4 % 4]) as u64;
            Turn {
                action: if number == 0 { Open } else { MIX[action % MIX.len()] },
                seed: (action << 8 | seed) as u64,
                switches_writer: writers % 2 == 1 && number > 0 && action / MIX.len() % 2 == 1,
                fault: (fault >= 144).then_some((when, FAULTS[fault % 4])),
            }
        });
        Self {
            seed: u32::from_le_bytes(first).into(),
            budget: BUDGETS[usize::from(options % 4)],
            indexes: options < 224,
            builds_table: crowd >= 248,
            metric: METRICS[usize::from(metric) % METRICS.len()],
            turns: turns.collect(),
        }
    }

    pub fn without_faults(mut self) -> Self {
        self.turns.iter_mut().for_each(|turn| turn.fault = None);
        self
    }
}

pub fn first_modalities(audio: Metric) -> Vec<Modality> {
    vec![Modality::new("visual", 8, Metric::Cosine), Modality::new("audio", 3, audio)]
}

/// A few writes that are valid after `model`.
pub fn transaction(rng: &mut Rng, model: &Model) -> Vec<Write> {
    if let Some(Modality { name, .. }) = model.modalities.get(2).filter(|_| rng.u8(..4) == 0) {
        return vec![Write::Modality(name.clone(), rng.bool().then(|| format!("{name}s")))];
    }
    let (mut model, mut writes) = (model.clone(), Vec::new());
    for _ in 0..rng.usize(1..8) {
        let known = rng.choice(model.memories.keys()).copied();
        let write = match (rng.u8(..21), known) {
            (0..=2, Some(id)) => Write::Forget(id),
            (3, Some(id)) => Write::Reinforce(id),
            (4, Some(id)) => Write::Pin(id, rng.bool()),
            (16..=19, Some(id)) => Write::Update(id, change(rng, &model).into()),
            (20, _) => {
                let change = Change::from(Transform::planar(rng.f64(), 1.0, rng.f64()).unwrap());
                let set = if rng.bool() { Memory::new().frame("floor2") } else { Memory::new() };
                Write::UpdateFrame("floor1", Change { set, ..change }.into())
            }
            (5..=8, _) => {
                let key = format!("key {}", rng.u8(..4));
                let mut memory = memory(rng, &model).key(&key);
                if model.find(&key).is_some() && rng.bool() {
                    memory.vectors.clear();
                }
                Write::Remember(memory.into())
            }
            (9, _) if model.modalities.len() == 2 && rng.bool() => {
                Write::Define(Modality::new("smell", 40, Metric::L2).encoder("nose"))
            }
            (9, _) if rng.u8(..3) == 0 => {
                model.apply(&Write::ClearSteps);
                writes.push(Write::ClearSteps);
                Write::Step(step(rng.fork(), rng.u8(..4) > 0))
            }
            (9, _) => Write::EndEpisode(rng.bool().then(|| rng.u32(..3))),
            _ => addition(rng, &model),
        };
        model.apply(&write);
        writes.push(write);
    }
    writes
}

/// A write that names no memory, and so is valid whatever else is refused.
pub fn addition(rng: &mut Rng, model: &Model) -> Write {
    match rng.u8(..8) {
        0 | 1 => {
            Write::State(format!("state {}", rng.u8(..2)), (rng.u8(..6) > 0).then(|| blob(rng)))
        }
        2..=4 => Write::Step(step(rng.fork(), model.has_arrays)),
        _ => Write::Remember(memory(rng, model).into()),
    }
}

fn step(mut rng: Rng, has_arrays: bool) -> Step {
    let step = if has_arrays {
        let image = Array::new(&[20, 30], &[rng.u8(..); 600]).named("image");
        let state = Array::new(&[5], &values(rng.fork(), 5)).named("state");
        Step::new(vec![image, state], values(rng.fork(), 2), rng.f32())
    } else {
        Step::new(values(rng.fork(), [0, 5, 5, 2000][rng.usize(..4)]), rng.u32(..), rng.f32())
    };
    let end = [None, None, None, Some(End::Terminal), Some(End::Truncated)][rng.usize(..5)];
    let final_observation = end.filter(|_| rng.bool()).map(|_| step.observation.clone());
    Step { end, stream: rng.u32(..3), final_observation, ..step }
}

/// Ten large memories, or with `crowd` enough small ones for an index table.
pub fn load(rng: &mut Rng, model: &Model, crowd: bool) -> Vec<Write> {
    let one = |rng: &mut Rng| match crowd {
        true => Memory::new().vector("audio", values(rng.fork(), 3)).score(2.0),
        false => memory(rng, model).payload("image/png", noise(rng, 14_000)),
    };
    (0..if crowd { 1100 } else { 10 }).map(|_| Write::Remember(one(rng).into())).collect()
}

fn change(rng: &mut Rng, model: &Model) -> Change {
    let mut change = Change::from(memory(rng, model));
    if rng.u8(..4) > 0 {
        change.set.vectors.clear();
        change.set.payload = None;
    }
    let key = format!("key {}", rng.u8(..6));
    change.set.key = (rng.u8(..4) == 0 && model.find(&key).is_none()).then_some(key);
    match ["key", "note", "place", "payload", "count", "room"].get(rng.usize(..10)) {
        Some(name) => change.unset(name),
        None => change,
    }
}

fn memory(rng: &mut Rng, model: &Model) -> Memory {
    let (mut memory, chosen) = (Memory::new(), rng.usize(1..1 << model.modalities.len()));
    for (bit, modality) in model.modalities.iter().enumerate() {
        if chosen >> bit & 1 == 1 {
            memory = memory.vector(&modality.name, values(rng.fork(), modality.width));
        }
    }
    if rng.u8(..16) == 0 {
        memory = Memory::new().field("objects", ["cup", "sink"]);
    }
    (0..rng.u8(..7)).fold(memory, |memory, _| match rng.u8(..15) {
        10 | 11 => memory.frame("floor1").place(rng.f64(), 2.0),
        12 => memory.orientation(Orientation::from_yaw(rng.f64()).unwrap()),
        13 => memory.field("count", rng.i64(-2..3)),
        14 => memory.field("room", "hall".repeat(rng.usize(..20))).field("count", rng.f64()),
        0 => memory.time(Time(rng.i64(..))),
        1 => memory.place(rng.f64(), rng.f64()).episode(rng.u64(..)),
        2 => memory.tag(format!("tag {}", rng.u8(..3))),
        3 => memory.note("note ".repeat(rng.usize(..200))).source("camera"),
        4 => memory.pinned(rng.bool()),
        5 | 6 => memory.score(f64::from(rng.u8(..=40)) / 4.0),
        _ => memory.payload("image/jpeg", blob(rng)),
    })
}

fn blob(rng: &mut Rng) -> Vec<u8> {
    let most = [1, 100, 100, 5000, 5000, 5000, 30_000, 160_000][rng.usize(..8)];
    let bytes = rng.usize(..most);
    noise(rng, bytes)
}

fn values(mut rng: Rng, width: usize) -> Vec<f32> {
    (0..width).map(|_| rng.f32() + 0.01).collect()
}

fn noise(rng: &mut Rng, bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    rng.fill(&mut noise);
    noise
}
