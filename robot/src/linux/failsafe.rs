//! Stops the motors when the robot's process is killed, aborts or is suspended.
//!
//! Pins and PWM keep their state when a process dies, and no handler runs on `SIGKILL` or
//! `SIGSTOP`. Only another process can help. So the robot forks a [watchdog](super::watchdog), which
//! shares the standby pin and the PWM files, and a thread here sends it heartbeats:
//!
//! | What happens | Who notices, and how | What follows |
//! | --- | --- | --- |
//! | The robot dies | The watchdog: its socket closes | It cuts the motors and exits |
//! | The robot is suspended | The watchdog: no heartbeat comes | It cuts them until one does |
//! | The watchdog dies or is suspended | The thread: no answer comes | It forks another |
//!
//! The motors refuse to run until the new watchdog has answered.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::gpio::Output;
use super::pwm;
use super::watchdog::{Cutoff, Watchdog};

const HEARTBEAT_PERIOD: Duration = Duration::from_millis(50);

/// The TB6612FNG's inputs that stop the wheels. Either kind is enough.
#[derive(Default)]
pub(super) struct MotorLines {
    pub standby: Option<Output>,
    pub duty_cycles: Vec<Arc<File>>,
}

impl Cutoff for MotorLines {
    fn descriptors(&self) -> Vec<RawFd> {
        let duty_cycles = self.duty_cycles.iter().map(|file| file.as_raw_fd());
        duty_cycles.chain(self.standby.as_ref().map(Output::as_raw_fd)).collect()
    }

    fn cut(&self) {
        // There is nobody to tell of a failure, and the other lines may still work.
        if let Some(standby) = &self.standby {
            _ = standby.lower();
        }
        for duty_cycle in &self.duty_cycles {
            _ = pwm::set_to_zero(duty_cycle);
        }
    }
}

/// Keeps a watchdog running until it is dropped.
pub(super) struct Failsafe {
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Failsafe {
    /// Returns once the first watchdog has answered. `unguarded` is true while there is none.
    pub fn start(
        cutoff: impl Cutoff + Send + 'static,
        unguarded: Arc<AtomicBool>,
    ) -> io::Result<Self> {
        let watchdog = Watchdog::start(&cutoff)?;
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new()
            .name("robot-heartbeat".into())
            .spawn(move || supervise(watchdog, &cutoff, &unguarded, &stopped))?;
        Ok(Self { running: Some((stop, thread)) })
    }
}

impl Drop for Failsafe {
    /// The pins must be free before anyone claims them again.
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn supervise(
    mut watchdog: Watchdog,
    cutoff: &impl Cutoff,
    unguarded: &AtomicBool,
    stopped: &Receiver<()>,
) {
    while stopped.recv_timeout(HEARTBEAT_PERIOD) == Err(RecvTimeoutError::Timeout) {
        if !unguarded.load(SeqCst) && watchdog.heartbeat().is_ok() {
            continue;
        }
        let was_unguarded = unguarded.swap(true, SeqCst);
        // Nothing is logged before the motors are safe again, since a log can block.
        match Watchdog::start(cutoff) {
            Ok(new) => {
                std::mem::replace(&mut watchdog, new).kill();
                unguarded.store(false, SeqCst);
                log::warn!("the motors' watchdog process did not answer, and has been replaced");
            }
            Err(cause) => {
                cutoff.cut();
                if !was_unguarded {
                    log::error!("the motors' watchdog process cannot be replaced: {cause}");
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use rustix::process::{Signal, kill_process};

    use super::super::watchdog::tests::{Witness, is_running};
    use super::*;

    #[test]
    fn a_watchdog_that_dies_or_is_suspended_is_replaced() {
        for signal in [Signal::KILL, Signal::STOP] {
            let (witness, mut reports) = Witness::new();
            let watchdog = Watchdog::start(&witness).unwrap();
            let first = watchdog.pid();
            kill_process(first, signal).unwrap();
            let (stop, stopped) = mpsc::channel();
            let unguarded = AtomicBool::new(false);
            thread::scope(|scope| {
                let (witness, unguarded) = (&witness, &unguarded);
                scope.spawn(move || supervise(watchdog, witness, unguarded, &stopped));
                let started = Instant::now();
                while witness.watchdogs_started() < 2 || is_running(first) {
                    assert!(started.elapsed() < Duration::from_secs(30), "{signal:?}");
                    thread::sleep(HEARTBEAT_PERIOD);
                }
                drop::<Sender<()>>(stop);
            });
            // Its successor cuts the motors as it leaves.
            let successor = reports.next_cut();
            assert!(successor != first && successor != rustix::process::getpid());
        }
    }
}
