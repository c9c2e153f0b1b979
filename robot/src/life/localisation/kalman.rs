//! An extended Kalman filter over the robot's pose, the errors of its wheels, and the poses of its
//! latest landmarks (EKF SLAM: Thrun et al. 2005, chapter 10).
//!
//! The covariance says which errors go together. A landmark that was noted after a long drive
//! shares the error that the robot had then. So when the robot comes round to an old landmark and
//! finds itself too far left, that one sighting also turns it, moves the landmarks that it noted on
//! the way, and teaches it that it tends to veer.
//!
//! A correction takes time in the square of the number of landmarks. So the filter holds only the
//! latest. An earlier one is added again when it is seen, with an error that is taken to be
//! independent.

use std::f32::consts::{PI, TAU};

use dormouse_brain::senses::Pose;

// The state is these five values, and then an x, a y and a heading for each landmark.
const X: usize = 0;
const Y: usize = 1;
const HEADING: usize = 2;
/// The radians that the robot turns left in a metre that seems straight.
const VEER: usize = 3;
/// The share by which it turns farther than it seems to.
const TURN_SCALE_ERROR: usize = 4;
const ROBOT_VALUES: usize = 5;

/// The most landmarks in the state. Their covariance takes 1.5 MB.
const HELD_MAX: usize = 200;
/// The standard deviation that a metre of travel adds to each of the robot's values.
const PROCESS_NOISE: [f32; ROBOT_VALUES] = [0.01, 0.01, 0.02, 1e-4, 1e-4];
/// The standard deviation of both errors of the wheels, before anything is learned.
const CALIBRATION_DEVIATION: f32 = 0.02;
/// The standard deviations of a sighting: its bearing in radians, and its depth as a share of
/// itself.
const BEARING_DEVIATION: f32 = 0.04;
const DEPTH_DEVIATION: f32 = 0.6;
/// A sighting is refused if its innovation, which is how far it is from what was expected, is over
/// this many standard deviations.
const INNOVATION_MAX: f32 = 2.5;
/// The bearing of a point that is nearer than this changes too fast to be taken as linear.
const POINT_METRES_MIN: f32 = 0.2;

/// A pose, and the standard deviations of its position (times_jacobian each axis) and its heading.
#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub pose: Pose,
    pub metres: f32,
    pub radians: f32,
}

/// What the wheels' counts get wrong all the time, since no robot has quite the sizes of its build.
#[derive(Clone, Copy, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Calibration {
    /// The state's [`VEER`] and [`TURN_SCALE_ERROR`].
    errors: [f32; 2],
    variances: [f32; 2],
}

impl Default for Calibration {
    fn default() -> Self {
        Self { errors: [0.0; 2], variances: [CALIBRATION_DEVIATION.powi(2); 2] }
    }
}

/// A point that the robot sees now, and that it saw from a landmark.
pub(super) struct Sighting {
    /// Radians to the left of the robot's heading.
    pub bearing_now: f32,
    /// Radians to the left of the landmark's heading.
    pub bearing_then: f32,
    /// Roughly how far the point is from the landmark.
    pub depth: f32,
}

pub(super) struct Kalman {
    state: Vec<f32>,
    covariance: Vec<Vec<f32>>,
    /// The numbers of the landmarks in the state, oldest first.
    held: Vec<usize>,
}

impl Kalman {
    pub fn new(robot: Estimate, calibration: Calibration) -> Self {
        let mut filter = Self { state: Vec::new(), covariance: Vec::new(), held: Vec::new() };
        filter.push_estimate(robot);
        for (error, variance) in calibration.errors.into_iter().zip(calibration.variances) {
            filter.push(error, variance);
        }
        filter
    }

    pub fn robot(&self) -> Estimate {
        self.estimate(X)
    }

    pub fn calibration(&self) -> Calibration {
        Calibration {
            errors: [VEER, TURN_SCALE_ERROR].map(|at| self.state[at]),
            variances: [VEER, TURN_SCALE_ERROR].map(|at| self.covariance[at][at]),
        }
    }

    /// The number and the estimate of each landmark that it holds.
    pub fn landmarks(&self) -> impl Iterator<Item = (usize, Estimate)> {
        self.held.iter().enumerate().map(|(slot, &number)| (number, self.estimate(start_of(slot))))
    }

    /// The prediction step: moves the pose by what the wheels rolled, and adds to its uncertainty.
    pub fn predict(&mut self, rolled @ [left, right]: [f32; 2], wheel_base: f32) {
        let (ahead, turn) = ((left + right) / 2.0, (right - left) / wheel_base);
        let half_turn =
            (turn + self.state[TURN_SCALE_ERROR] * turn + self.state[VEER] * ahead) / 2.0;
        let before = self.robot().pose;
        let Pose { x, y, heading } = before.turned(half_turn).ahead(ahead).turned(half_turn);
        self.state[..=HEADING].copy_from_slice(&[x, y, heading]);

        // An error in the heading swings the step sideways, and the wheels' errors turn the heading.
        self.propagate_error(HEADING, X, before.y - y);
        self.propagate_error(HEADING, Y, x - before.x);
        self.propagate_error(VEER, HEADING, ahead);
        self.propagate_error(TURN_SCALE_ERROR, HEADING, turn);
        for (at, drift) in PROCESS_NOISE.into_iter().enumerate() {
            self.covariance[at][at] += drift * drift * travel(rolled);
        }
    }

    /// Adds a new landmark where the robot stands. It has exactly the robot's error.
    pub fn add_landmark_here(&mut self, number: usize) {
        self.release(number);
        self.hold(number);
        for from in [X, Y, HEADING] {
            self.push(self.state[from], 0.0);
            self.propagate_error(from, self.state.len() - 1, 1.0);
        }
    }

    /// Drops a landmark from the state, if it is there.
    pub fn release(&mut self, number: usize) {
        if let Some(slot) = self.slot(number) {
            let values = start_of(slot)..start_of(slot + 1);
            self.held.remove(slot);
            self.state.drain(values.clone());
            self.covariance.drain(values.clone());
            for row in &mut self.covariance {
                row.drain(values.clone());
            }
        }
    }

    /// The correction step: moves everything towards what a sighting says. Returns false, and moves
    /// nothing, if the sighting is too far from what was expected to be believed.
    pub fn correct(&mut self, number: usize, landmark: Estimate, sighting: &Sighting) -> bool {
        let start = start_of(self.slot(number).unwrap_or_else(|| {
            self.hold(number);
            self.push_estimate(landmark);
            self.held.len() - 1
        }));
        let (robot, landmark) = (self.robot().pose, self.estimate(start).pose);
        let point = landmark.turned(sighting.bearing_then).ahead(sighting.depth);
        let (metres, bearing) = robot.towards([point.x, point.y]);
        let (metres, direction) = (metres.max(POINT_METRES_MIN), robot.heading + bearing);
        // The farther aside the robot is, the more it matters that the depth is a guess.
        let parallax = wrapped(direction - point.heading);
        let noise = BEARING_DEVIATION.powi(2) + (DEPTH_DEVIATION * parallax).powi(2);

        // How the bearing changes with each of the six values that it depends on.
        let (by_x, by_y) = (direction.sin() / metres, -direction.cos() / metres);
        let by_turn = sighting.depth * parallax.cos() / metres;
        let jacobian = [
            (X, by_x),
            (Y, by_y),
            (HEADING, -1.0),
            (start + X, -by_x),
            (start + Y, -by_y),
            (start + HEADING, by_turn),
        ];
        let times_jacobian =
            |row: &[f32]| jacobian.iter().map(|&(at, slope)| slope * row[at]).sum::<f32>();
        let cross_covariance: Vec<f32> =
            self.covariance.iter().map(|row| times_jacobian(row)).collect();
        let deviation = (times_jacobian(&cross_covariance) + noise).sqrt();
        let innovation = wrapped(sighting.bearing_now - bearing) / deviation;
        let is_plausible = innovation.abs() <= INNOVATION_MAX;
        if is_plausible {
            let gains: Vec<f32> = cross_covariance.iter().map(|cell| cell / deviation).collect();
            for ((value, row), gain) in self.state.iter_mut().zip(&mut self.covariance).zip(&gains)
            {
                *value += gain * innovation;
                row.iter_mut().zip(&gains).for_each(|(cell, other)| *cell -= gain * other);
            }
        }
        is_plausible
    }

    fn slot(&self, number: usize) -> Option<usize> {
        self.held.iter().position(|&held| held == number)
    }

    /// Makes room for a landmark, whose values must be pushed next.
    fn hold(&mut self, number: usize) {
        if self.held.len() == HELD_MAX {
            self.release(self.held[0]);
        }
        self.held.push(number);
    }

    fn estimate(&self, start: usize) -> Estimate {
        let [x, y, heading] = [X, Y, HEADING].map(|at| self.state[start + at]);
        // Rounding can leave a variance just below zero.
        let variance = |at: usize| self.covariance[start + at][start + at].max(0.0);
        Estimate {
            pose: Pose { x, y, heading: heading.rem_euclid(TAU) },
            metres: ((variance(X) + variance(Y)) / 2.0).sqrt(),
            radians: variance(HEADING).sqrt(),
        }
    }

    fn push_estimate(&mut self, Estimate { pose, metres, radians }: Estimate) {
        for (value, deviation) in [(pose.x, metres), (pose.y, metres), (pose.heading, radians)] {
            self.push(value, deviation * deviation);
        }
    }

    /// Adds a value whose error is independent of all others.
    fn push(&mut self, value: f32, variance: f32) {
        for row in &mut self.covariance {
            row.push(0.0);
        }
        let mut row = vec![0.0; self.state.len()];
        row.push(variance);
        self.covariance.push(row);
        self.state.push(value);
    }

    /// Updates the covariance for `state[to] += factor * state[from]`.
    fn propagate_error(&mut self, from: usize, to: usize, factor: f32) {
        for column in 0..self.state.len() {
            self.covariance[to][column] += factor * self.covariance[from][column];
        }
        for row in &mut self.covariance {
            row[to] += factor * row[from];
        }
    }
}

fn start_of(slot: usize) -> usize {
    ROBOT_VALUES + 3 * slot
}

/// The mean of how far the two wheels went, so that turning on the spot counts too.
pub(super) fn travel([left, right]: [f32; 2]) -> f32 {
    (left.abs() + right.abs()) / 2.0
}

/// The same angle, from -π to π.
pub(super) fn wrapped(radians: f32) -> f32 {
    (radians + PI).rem_euclid(TAU) - PI
}
