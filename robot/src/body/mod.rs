//! The drivers on one board, read and driven ten times a second, and kept safe.

mod board;
mod build;
mod check;
mod guard;
mod health;
mod readings;
mod remote;

use std::time::Duration;

pub use board::{Board, Facing, Frame, Line, Part, Side};
pub use build::Build;
pub use check::Finding;
pub use guard::Brake;
use guard::MotorGuard;
pub use health::Emergency;
use health::Health;
pub use readings::Readings;
pub use remote::Remote;

use crate::drivers::{Encoder, Fault, Motors, PowerMonitor, Sonar, Switch};
use crate::{Action, Error, Result};

/// The time between two decisions.
pub const TICK: Duration = Duration::from_millis(100);
/// How long before a tick which sonars ping. The side ones come first, and the front one when their
/// echoes have died away. Each is given 40 ms, which the longest echo takes.
const PINGS: [(Duration, &[usize]); 2] =
    [(Duration::from_millis(80), &[0, 2]), (Duration::from_millis(40), &[1])];
/// The share of a new voltage in the battery's level. It hides the sag when a motor starts.
const BATTERY_SMOOTHING: f32 = 0.05;

/// The hardware of a robot: [`sense`](Self::sense) waits for the next tick, and
/// [`drive`](Self::drive) acts on it. The motors stop when it is dropped, in an [`Emergency`], and
/// if it is not driven for 300 ms.
pub struct Body<B: Board> {
    // First, so that it is dropped first.
    guard: MotorGuard,
    sonars: [Sonar<B::Output, B::Input>; 3],
    encoders: [Encoder<B::Input>; 2],
    bumpers: [Switch<B::Input>; 3],
    buttons: [Switch<B::Input>; 2],
    monitor: PowerMonitor<B::Bus>,
    board: B,
    build: Build,
    health: Health,
    readings: Readings,
    remote: Remote,
    /// The last action that reached the wheels.
    doing: Action,
    /// When the last tick was due. None after a rest.
    due: Option<Duration>,
    /// When it should have been due, had the loop kept up.
    scheduled: Duration,
}

impl<B: Board> Body<B> {
    /// Claims every pin, with the motors in standby.
    ///
    /// # Errors
    /// [`Error::Wiring`] names the part that cannot be reached, and [`Error::Invalid`] a bad size.
    /// [`Error::System`] if the motors cannot be made safe.
    pub fn new(mut board: B, build: Build) -> Result<Self> {
        build.check()?;
        let wiring_error = |part: Part| move |fault| Error::wiring(part, fault);
        let standby = board.output(Line::Standby)?;
        let [left, right] = Side::BOTH.map(|side| -> Result<_> {
            Ok((board.output(Line::In1(side))?, board.output(Line::In2(side))?, board.pwm(side)?))
        });
        let motors = Motors::new(left?, right?, standby).map_err(wiring_error(Part::Motors))?;
        board.start_failsafe()?;
        let [left, front, right] = Facing::SONARS.map(|facing| -> Result<_> {
            Ok(Sonar::new(board.output(Line::Trigger(facing))?, board.input(Line::Echo(facing))?))
        });
        let sonars = [left?, front?, right?];
        let [left, right] = Side::BOTH.map(|side| {
            let (a, b) = (board.input(Line::EncoderA(side))?, board.input(Line::EncoderB(side))?);
            Encoder::new(a, b).map_err(wiring_error(Part::Encoder(side)))
        });
        let encoders = [left?, right?];
        let mut switch =
            |line| Switch::new(board.input(line)?).map_err(|fault| Error::wiring(line, fault));
        let [left, right, rear] = Facing::BUMPERS.map(Line::Bumper).map(&mut switch);
        let (bumpers, buttons) =
            ([left?, right?, rear?], [switch(Line::Good)?, switch(Line::Bad)?]);
        let monitor = PowerMonitor::new(board.bus()?, build.power_address, build.shunt_ohms);
        Ok(Self {
            monitor: monitor.map_err(wiring_error(Part::Power))?,
            guard: MotorGuard::new(motors, board.is_realtime())?,
            sonars,
            encoders,
            bumpers,
            buttons,
            board,
            build,
            health: Health::default(),
            readings: Readings::default(),
            remote: Remote::default(),
            doing: Action::Stop,
            due: None,
            scheduled: Duration::ZERO,
        })
    }

    /// Waits for the next tick, and reads every sensor. The camera is on only if `looking`.
    pub fn sense(&mut self, looking: bool) -> &Readings {
        self.board.attend(looking, true);
        let first = self.due.is_none();
        let now = self.board.now();
        self.scheduled = self.due.unwrap_or(now) + TICK;
        // Ticks that were missed are not made up for, though they count in the lag.
        let due = if self.scheduled > now { self.scheduled } else { now + PINGS[0].0 };
        self.due = Some(due);
        let mut pings = [const { Ok(()) }; 3];
        for (lead, sonars) in PINGS {
            self.board.wait_until(due - lead);
            for &at in sonars {
                pings[at] = self.sonars[at].ping(self.board.now(), &mut self.board);
            }
        }
        self.board.wait_until(due);

        let Self { board, health, readings, .. } = self;
        for (at, ping) in pings.into_iter().enumerate() {
            let range = ping.and_then(|()| self.sonars[at].read());
            readings.ranges[at] =
                health.record(Part::Sonar(Facing::SONARS[at]), range).unwrap_or(0.0);
        }
        if !looking || health.record(Part::Camera, board.look(&mut readings.frame)).is_none() {
            readings.frame = Frame::default();
        }
        if health.record(Part::Microphone, board.listen(&mut readings.sound)).is_none() {
            readings.sound.clear();
        }
        self.read_wheels();
        self.read_switches();
        self.read_power(first);
        let samples = self.board.sample_rate() as f32 * TICK.as_secs_f32();
        self.remote.deliver(&mut self.readings, samples as usize);
        &self.readings
    }

    /// Runs the wheels until the next tick, unless there is an emergency, which it returns.
    pub fn drive(&mut self, action: Action) -> Option<Emergency> {
        // While the motors have a fault, they are told to halt. Once that works the fault is
        // cleared, and the next tick drives again.
        let wheels = self.emergency().is_none().then(|| action.wheels());
        let driven = self.health.record(Part::Motors, self.guard.command(wheels));
        self.doing = if driven.and(wheels).is_some() { action } else { Action::Stop };
        self.emergency()
    }

    /// Turns the motors and all the sensors off, for any length of time.
    pub fn rest(&mut self) {
        self.pause();
        self.board.attend(false, false);
    }

    /// Turns the motors off and stops the clock, so that the next tick cannot be late.
    pub fn pause(&mut self) {
        self.health.record(Part::Motors, self.guard.rest());
        (self.doing, self.due) = (Action::Stop, None);
    }

    /// Why the motors must be off, if they must.
    pub fn emergency(&self) -> Option<Emergency> {
        self.guard.is_pulled().then_some(Emergency::Brake).or(self.health.emergency())
    }

    /// The parts that do not work. Each is logged when it fails, and tried again at every tick.
    pub fn faults(&self) -> impl Iterator<Item = (Part, &Fault)> {
        self.health.faults.iter().map(|(part, fault)| (*part, fault))
    }

    /// What the wheels were last told.
    pub fn doing(&self) -> Action {
        self.doing
    }

    /// What was last sensed.
    pub fn readings(&self) -> &Readings {
        &self.readings
    }

    /// How long ago the tick that was last sensed was due.
    pub fn lag(&self) -> Duration {
        self.board.now().saturating_sub(self.scheduled)
    }

    /// A handle that stops it from any thread.
    pub fn brake(&self) -> Brake {
        self.guard.brake()
    }

    /// A handle that presses its buttons from any thread.
    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }

    /// Its measurements.
    pub fn build(&self) -> &Build {
        &self.build
    }

    /// What it runs on.
    pub fn board(&self) -> &B {
        &self.board
    }

    fn read_wheels(&mut self) {
        let touching = self.readings.bumpers.iter().any(|bumper| bumper.down);
        for (at, side) in Side::BOTH.into_iter().enumerate() {
            let driven = self.doing.wheels()[at] != 0;
            let counts = self.encoders[at].read(self.board.now());
            let counts =
                counts.and_then(|counts| self.health.check_wheel(side, counts, driven, touching));
            let counts = self.health.record(Part::Encoder(side), counts).unwrap_or(0);
            self.readings.rolled[at] = counts as f32 / self.build.counts_per_metre;
        }
    }

    fn read_switches(&mut self) {
        let Self { health, readings, .. } = self;
        let was_touching = readings.blocked_ahead() || readings.blocked_behind();
        let moved = (readings.rolled[0] + readings.rolled[1]) / 2.0;
        for (at, facing) in Facing::BUMPERS.into_iter().enumerate() {
            let press = self.bumpers[at].read();
            let press =
                press.and_then(|press| health.check_bumper(at, press.down, moved).and(Ok(press)));
            readings.bumpers[at] = health.record(Part::Bumper(facing), press).unwrap_or_default();
        }
        readings.collided = (readings.blocked_ahead() && self.doing.advances())
            || (readings.blocked_behind() && self.doing == Action::Backward)
            || (!was_touching && readings.bumpers.iter().any(|bumper| bumper.fresh));
        [readings.good, readings.bad] = [(0, Part::Good), (1, Part::Bad)].map(|(at, part)| {
            let press = self.buttons[at].read();
            let press = press.and_then(|press| health.check_button(at, press.down).and(Ok(press)));
            health.record(part, press).unwrap_or_default()
        });
    }

    fn read_power(&mut self, first: bool) {
        let Self { health, readings, build, .. } = self;
        let skips_smoothing = first || health.faults.contains_key(&Part::Power);
        if let Some(power) = health.record(Part::Power, self.monitor.read()) {
            let level = (power.volts - build.volts_flat) / (build.volts_full - build.volts_flat);
            let share = if skips_smoothing { 1.0 } else { BATTERY_SMOOTHING };
            readings.battery += share * (level.clamp(0.0, 1.0) - readings.battery);
            readings.power = power;
        } else {
            readings.power.amps = 0.0;
        }
        health.check_power(readings, build);
    }
}
