//! Two published tasks that cannot be solved without memory.

use dormouse::End;
use dormouse_brain::{Brain, Config, Pace, Result};
use fastrand::Rng;

pub trait Task {
    /// A brain for the task.
    fn config(&self) -> Config;
    fn start(&mut self, rng: &mut Rng);
    fn observe(&self) -> Vec<f32>;
    fn act(&mut self, action: usize) -> (f32, Option<End>);
    /// How well the episode that has just ended went.
    fn score(&self) -> f32;
}

/// How an attempt at a task ended. Scores are means over 100 new episodes, with no exploration.
#[derive(Debug)]
pub struct Trial {
    pub episodes: u64,
    pub score: f32,
    /// With the recurrent state cleared at each step.
    pub score_without_state: f32,
}

/// Practises until two examinations in a row reach `score`, then examines the brain afresh, so that
/// the reported score is not the lucky one that ended the practice.
pub fn practise(
    task: &mut dyn Task,
    brain: &mut Brain,
    score: f32,
    ticks_max: u64,
) -> Result<Trial> {
    const TICKS_PER_EXAMINATION: u64 = 2000;
    let (mut rng, mut episodes) = (Rng::with_seed(!brain.config().seed), 0);
    while brain.status().ticks < ticks_max {
        let until = brain.status().ticks + TICKS_PER_EXAMINATION;
        while brain.status().ticks < until {
            play(task, brain, &mut rng)?;
            episodes += 1;
        }
        if (0..2).all(|_| examine(task, brain, true, &mut rng) >= score) {
            break;
        }
    }
    let [score, score_without_state] =
        [true, false].map(|keep| examine(task, brain, keep, &mut rng));
    Ok(Trial { episodes, score, score_without_state })
}

fn play(task: &mut dyn Task, brain: &mut Brain, rng: &mut Rng) -> Result<()> {
    task.start(rng);
    loop {
        let decision = brain.think(&[&task.observe()])?;
        let (reward, end) = task.act(decision.action);
        brain.outcome(reward, end)?;
        if end.is_some() {
            return Ok(());
        }
    }
}

fn examine(task: &mut dyn Task, brain: &Brain, keep_state: bool, rng: &mut Rng) -> f32 {
    let mut thinker = brain.thinker().clone();
    let episode = |_| {
        task.start(rng);
        thinker.reset();
        loop {
            let values = thinker.think(&task.observe());
            let best = (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b]));
            if task.act(best.unwrap_or(0)).1.is_some() {
                return task.score();
            }
            if !keep_state {
                thinker.reset();
            }
        }
    };
    (0..100).map(episode).sum::<f32>() / 100.0
}

fn lock_step(inputs: usize, actions: usize) -> Config {
    let mut config = Config::plain(inputs, actions);
    (config.pace, config.learning.rate) = (Pace::LockStep, 3e-3);
    config
}

/// Bakker's T-maze (2001). A sign at the start tells which way to turn at the end of a corridor
/// whose cells all look alike. The right turn earns 4; the wrong one, or walking into a wall, -0.1.
#[derive(Default)]
pub struct TMaze {
    corridor: usize,
    goal_is_north: bool,
    position: usize,
    steps: usize,
    won: bool,
}

impl TMaze {
    pub fn new(corridor: usize) -> Self {
        Self { corridor, ..Self::default() }
    }

    fn steps_max(&self) -> usize {
        2 * self.corridor + 10
    }
}

impl Task for TMaze {
    fn config(&self) -> Config {
        let mut config = lock_step(3, 4);
        config.hidden = 32;
        // A gradient has to reach from the turn back to the sign.
        (config.learning.window, config.learning.burn_in) = (self.steps_max(), 0);
        config.learning.discount = 0.98;
        // The junction is a rare place, and both turns must be tried there after both signs.
        let exploration = &mut config.exploration;
        (exploration.chance_first, exploration.half_life) = (0.3, 20_000);
        exploration.hold_max = self.steps_max() as u32;
        config
    }

    fn start(&mut self, rng: &mut Rng) {
        *self = Self { goal_is_north: rng.bool(), ..Self::new(self.corridor) };
    }

    fn observe(&self) -> Vec<f32> {
        match self.position {
            0 if self.goal_is_north => vec![0.0, 1.0, 1.0],
            0 => vec![1.0, 1.0, 0.0],
            position if position < self.corridor => vec![1.0, 0.0, 1.0],
            _ => vec![0.0, 1.0, 0.0],
        }
    }

    fn act(&mut self, action: usize) -> (f32, Option<End>) {
        const NORTH: usize = 0;
        const EAST: usize = 1;
        const SOUTH: usize = 2;
        const WEST: usize = 3;
        let (before, at_junction) = (self.position, self.position == self.corridor);
        match action {
            NORTH | SOUTH if at_junction => {
                self.won = (action == NORTH) == self.goal_is_north;
                return (if self.won { 4.0 } else { -0.1 }, Some(End::Terminal));
            }
            EAST if !at_junction => self.position += 1,
            WEST if before > 0 => self.position -= 1,
            _ => {}
        }
        self.steps += 1;
        let reward = if self.position == before { -0.1 } else { 0.0 };
        (reward, (self.steps == self.steps_max()).then_some(End::Truncated))
    }

    fn score(&self) -> f32 {
        f32::from(self.won)
    }
}

/// Gymnasium's CartPole-v1, showing only the cart's position and the pole's angle.
#[derive(Default)]
pub struct CartPole {
    position: f32,
    velocity: f32,
    angle: f32,
    spin: f32,
    steps: usize,
}

impl CartPole {
    const POSITION_MAX: f32 = 2.4;
    const ANGLE_MAX: f32 = 12f32.to_radians();
}

impl Task for CartPole {
    fn config(&self) -> Config {
        let mut config = lock_step(2, 2);
        config.learning.discount = 0.99;
        config.exploration.hold_max = 1;
        config
    }

    fn start(&mut self, rng: &mut Rng) {
        let [position, velocity, angle, spin] = [(); 4].map(|()| (rng.f32() - 0.5) / 10.0);
        *self = Self { position, velocity, angle, spin, steps: 0 };
    }

    fn observe(&self) -> Vec<f32> {
        vec![self.position / Self::POSITION_MAX, self.angle / Self::ANGLE_MAX]
    }

    fn act(&mut self, action: usize) -> (f32, Option<End>) {
        let (gravity, mass, pole_mass, half_length, seconds) = (9.8, 1.1, 0.1, 0.5, 0.02);
        let force = if action == 1 { 10.0 } else { -10.0 };
        let (sin, cos) = self.angle.sin_cos();
        let push = (force + pole_mass * half_length * self.spin * self.spin * sin) / mass;
        let turn = (gravity * sin - cos * push)
            / (half_length * (4.0 / 3.0 - pole_mass * cos * cos / mass));
        self.position += seconds * self.velocity;
        self.velocity += seconds * (push - pole_mass * half_length * turn * cos / mass);
        self.angle += seconds * self.spin;
        self.spin += seconds * turn;
        self.steps += 1;
        let fell = self.position.abs() > Self::POSITION_MAX || self.angle.abs() > Self::ANGLE_MAX;
        let end =
            if fell { Some(End::Terminal) } else { (self.steps == 500).then_some(End::Truncated) };
        // The usual 1 a step, scaled so that values stay near 1. The score is unscaled.
        (0.02, end)
    }

    fn score(&self) -> f32 {
        self.steps as f32
    }
}
