//! Runs a [`TrainingSession`] at the chosen pace, and brings its weights to the thinker.
//!
//! In the background, two packed copies of the weights take turns. The learner fills the spare one
//! and sends it over; the control loop swaps it in when it suits, and sends the old one back. Neither
//! side ever waits for the other.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};

use super::session::{Command, TrainingSession};
use crate::kernel::Half;
use crate::network::{Packed, Thinker};
use crate::{Error, Pace, Result};

/// How often a learner with unpublished weights looks for the spare copy.
const SPARE_POLL: Duration = Duration::from_millis(100);

pub(crate) enum TrainingRunner {
    LockStep(Box<TrainingSession>),
    Background(TrainingThread),
}

pub(crate) struct TrainingThread {
    /// None tells the thread to end.
    commands: Sender<Option<Command>>,
    fresh: Receiver<Packed<Half>>,
    spare: Sender<Packed<Half>>,
    thread: Option<JoinHandle<()>>,
}

impl TrainingRunner {
    pub fn start(session: TrainingSession, pace: Pace, thinker: &mut Thinker) -> Result<Self> {
        let Pace::Background { cpu_share } = pace else {
            return Ok(Self::LockStep(Box::new(session)));
        };
        let (commands, command_receiver) = unbounded();
        let (spare, spare_receiver) = bounded(2);
        let (fresh_sender, fresh) = bounded(2);
        _ = spare.send(thinker.network_mut().clone());
        let work =
            move || work(session, cpu_share, &command_receiver, &spare_receiver, &fresh_sender);
        let thread = thread::Builder::new().name("brain-learner".into()).spawn(work);
        let thread = Some(thread.map_err(|_| Error::LearnerGone)?);
        Ok(Self::Background(TrainingThread { commands, fresh, spare, thread }))
    }

    /// In lock-step the command has been carried out when this returns.
    pub fn send(&mut self, command: Command, thinker: &mut Thinker) -> Result<()> {
        match self {
            Self::Background(background) => {
                background.commands.send(Some(command)).map_err(|_| Error::LearnerGone)
            }
            Self::LockStep(session) => {
                let learns = matches!(command, Command::Learn(_));
                session.handle(command);
                while learns && session.updates_due() > 0 {
                    session.update();
                }
                if session.has_new_weights() {
                    session.publish(thinker.network_mut());
                }
                Ok(())
            }
        }
    }

    /// Swaps in newer weights, if there are any.
    pub fn take_new_weights(&mut self, thinker: &mut Thinker) {
        if let Self::Background(background) = self
            && let Ok(fresh) = background.fresh.try_recv()
        {
            _ = background.spare.try_send(std::mem::replace(thinker.network_mut(), fresh));
        }
    }
}

impl Drop for TrainingThread {
    fn drop(&mut self) {
        _ = self.commands.send(None);
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}

/// The learner's thread. Commands come first, and it updates when none is waiting. After an update
/// it rests, so as to take no more than `cpu_share` of a core.
fn work(
    mut session: TrainingSession,
    cpu_share: f32,
    commands: &Receiver<Option<Command>>,
    spare: &Receiver<Packed<Half>>,
    fresh: &Sender<Packed<Half>>,
) {
    let mut rest_ends = Instant::now();
    loop {
        let command = if session.updates_due() > 0 {
            commands.recv_deadline(rest_ends)
        } else if session.has_new_weights() {
            commands.recv_timeout(SPARE_POLL)
        } else {
            commands.recv().map_err(RecvTimeoutError::from)
        };
        match command {
            Ok(Some(command)) => session.handle(command),
            Ok(None) | Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                let started = Instant::now();
                if session.updates_due() > 0 {
                    session.update();
                }
                if session.has_new_weights()
                    && let Ok(mut network) = spare.try_recv()
                    && session.publish(&mut network)
                {
                    _ = fresh.try_send(network);
                }
                rest_ends = rest_ends.max(started) + started.elapsed().div_f32(cpu_share);
            }
        }
    }
}
