//! Stops the motors when the control loop cannot: on a stall, a signal or a panic.
//!
//! Pins and PWM keep their last state when a process dies. Against `SIGKILL` only another process
//! can help, which is the job of [`Board::start_failsafe`](crate::Board::start_failsafe).

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use embedded_hal::digital::OutputPin;
use embedded_hal::pwm::SetDutyCycle;
use parking_lot::Mutex;
use signal_hook::consts::signal::*;
use signal_hook::iterator::Signals;

use crate::drivers::{Fault, Motors};
use crate::{Error, Result};

/// A command to the motors lasts this long.
const COMMAND_TIMEOUT: Duration = Duration::from_millis(300);
const WATCH_PERIOD: Duration = Duration::from_millis(50);

/// Runs the wheels, or halts them if given none.
type Drive = Box<dyn FnMut(Option<[i8; 2]>) -> Result<(), Fault> + Send>;

struct Shared {
    state: Mutex<State>,
    pulled: AtomicBool,
}

struct State {
    /// `None` once the body is dropped, so that a remaining [`Brake`] does not keep the pins.
    drive: Option<Drive>,
    /// None while the loop is at rest, and may take as long as it likes.
    commanded: Option<Instant>,
}

impl State {
    fn set(&mut self, wheels: Option<[i8; 2]>) -> Result<(), Fault> {
        self.drive.as_mut().map_or(Ok(()), |drive| drive(wheels))
    }

    fn halt(&mut self) {
        if let Err(fault) = self.set(None) {
            log::error!("the motors may still be running: {fault}");
        }
    }
}

/// The control loop's only way to the motors.
pub(super) struct MotorGuard(Arc<Shared>);

impl MotorGuard {
    pub fn new<Pin, Pwm>(mut motors: Motors<Pin, Pwm>, realtime: bool) -> Result<Self>
    where
        Pin: OutputPin + Send + 'static,
        Pwm: SetDutyCycle + Send + 'static,
    {
        let drive: Drive = Box::new(move |wheels| match wheels {
            Some(wheels) => motors.drive(wheels),
            None => motors.halt(),
        });
        let state = Mutex::new(State { drive: Some(drive), commanded: None });
        let shared = Arc::new(Shared { state, pulled: AtomicBool::new(false) });
        if realtime {
            let watched = Arc::downgrade(&shared);
            spawn("robot-watchdog", move || watch_for_stalls(&watched))?;
        }
        Ok(Self(shared))
    }

    /// Runs or halts the wheels. They are halted unless another command follows within the timeout.
    pub fn command(&self, wheels: Option<[i8; 2]>) -> Result<(), Fault> {
        let mut state = self.0.state.lock();
        state.commanded = Some(Instant::now());
        state.set(wheels.filter(|_| !self.is_pulled()))
    }

    /// Halts the wheels, and stops watching for a stall until the next command.
    pub fn rest(&self) -> Result<(), Fault> {
        let mut state = self.0.state.lock();
        state.commanded = None;
        state.set(None)
    }

    pub fn is_pulled(&self) -> bool {
        self.0.pulled.load(SeqCst)
    }

    pub fn brake(&self) -> Brake {
        Brake(Arc::clone(&self.0))
    }
}

impl Drop for MotorGuard {
    fn drop(&mut self) {
        *self.0.state.lock() = State { drive: None, commanded: None };
    }
}

/// Halts the motors of a stalled loop, and tells systemd's watchdog of a healthy one.
fn watch_for_stalls(watched: &Weak<Shared>) {
    let mut was_stalled = false;
    for round in 0u64.. {
        thread::sleep(WATCH_PERIOD);
        let Some(shared) = watched.upgrade() else { return };
        let mut state = shared.state.lock();
        let stalled = state.commanded.is_some_and(|time| time.elapsed() > COMMAND_TIMEOUT);
        if stalled {
            state.halt();
        }
        drop(state);
        if stalled && !was_stalled {
            log::warn!("the control loop has stalled, so the motors are stopped");
        } else if !stalled && round % 10 == 0 {
            // Without systemd this does nothing. If it fails, systemd restarts the robot.
            _ = sd_notify::notify(&[sd_notify::NotifyState::Watchdog]);
        }
        was_stalled = stalled;
    }
}

/// Stops the robot for good, from any thread. Get one from [`Body::brake`](crate::Body::brake).
#[derive(Clone)]
pub struct Brake(Arc<Shared>);

impl Brake {
    /// Halts the motors now, and has [`Robot::live`](crate::Robot::live) return soon.
    pub fn pull(&self) {
        self.0.pulled.store(true, SeqCst);
        // A thread that panics while it sets the motors holds the lock, and halts them by unwinding.
        if let Some(mut state) = self.0.state.try_lock_for(COMMAND_TIMEOUT) {
            state.halt();
        }
    }

    /// Pulls the brake on a panic in any thread, on Ctrl-C, and on the other signals that would end
    /// or suspend the process. Those signals then no longer do so. This lasts as long as the
    /// process.
    ///
    /// # Errors
    /// [`Error::System`].
    pub fn pull_on_signal_or_panic(self) -> Result<()> {
        let mut signals = Signals::new([
            SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2, SIGALRM,
            SIGVTALRM, SIGXCPU, SIGXFSZ,
        ])
        .map_err(Error::System)?;
        let (brake, report) = (self.clone(), std::panic::take_hook());
        std::panic::set_hook(Box::new(move |panic| {
            brake.pull();
            report(panic);
        }));
        spawn("robot-signals", move || signals.forever().for_each(|_| self.pull()))
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    thread::Builder::new().name(name.into()).spawn(work).map(drop).map_err(Error::System)
}
