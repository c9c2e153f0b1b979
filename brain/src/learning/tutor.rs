//! Runs a [`Study`] at the chosen pace, and brings its weights to the thinker.
//!
//! In the background, two packed copies of the weights take turns. The learner fills the spare one
//! and sends it over; the control loop swaps it in when it suits, and sends the old one back. Neither
//! side ever waits for the other.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};

use super::{Order, Study};
use crate::kernel::Half;
use crate::network::{Packed, Thinker};
use crate::{Error, Pace, Result};

/// How often a learner with unpublished weights looks for the spare copy.
const SPARE_POLL: Duration = Duration::from_millis(100);

pub(crate) enum Tutor {
    LockStep(Box<Study>),
    Background(Link),
}

pub(crate) struct Link {
    /// None tells the thread to end.
    orders: Sender<Option<Order>>,
    fresh: Receiver<Packed<Half>>,
    spare: Sender<Packed<Half>>,
    thread: Option<JoinHandle<()>>,
}

impl Tutor {
    pub fn start(study: Study, pace: Pace, thinker: &mut Thinker) -> Result<Self> {
        let Pace::Background { cpu_share } = pace else {
            return Ok(Self::LockStep(Box::new(study)));
        };
        let (orders, ordered) = unbounded();
        let ((spare, spared), (freshen, fresh)) = (bounded(2), bounded(2));
        _ = spare.send(thinker.network_mut().clone());
        let work = move || work(study, cpu_share, &ordered, &spared, &freshen);
        let thread = thread::Builder::new().name("brain-learner".into()).spawn(work);
        let thread = Some(thread.map_err(|_| Error::LearnerGone)?);
        Ok(Self::Background(Link { orders, fresh, spare, thread }))
    }

    /// In lock-step the order is carried out by the time that this returns.
    pub fn order(&mut self, order: Order, thinker: &mut Thinker) -> Result<()> {
        match self {
            Self::Background(link) => link.orders.send(Some(order)).map_err(|_| Error::LearnerGone),
            Self::LockStep(study) => {
                let learns = matches!(order, Order::Learn(_));
                study.obey(order);
                while learns && study.updates_due() > 0 {
                    study.update();
                }
                if study.has_news() {
                    study.publish(thinker.network_mut());
                }
                Ok(())
            }
        }
    }

    /// Swaps in newer weights, if there are any.
    pub fn collect(&mut self, thinker: &mut Thinker) {
        if let Self::Background(link) = self
            && let Ok(fresh) = link.fresh.try_recv()
        {
            _ = link.spare.try_send(std::mem::replace(thinker.network_mut(), fresh));
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        _ = self.orders.send(None);
        _ = self.thread.take().map(JoinHandle::join);
    }
}

fn work(
    mut study: Study,
    cpu_share: f32,
    orders: &Receiver<Option<Order>>,
    spare: &Receiver<Packed<Half>>,
    fresh: &Sender<Packed<Half>>,
) {
    let mut rested = Instant::now();
    loop {
        let order = match (study.updates_due(), study.has_news()) {
            (1.., _) => orders.recv_deadline(rested),
            (0, true) => orders.recv_timeout(SPARE_POLL),
            (0, false) => orders.recv().map_err(RecvTimeoutError::from),
        };
        match order {
            Ok(Some(order)) => study.obey(order),
            Ok(None) | Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                let started = Instant::now();
                if study.updates_due() > 0 {
                    study.update();
                }
                if study.has_news()
                    && let Ok(mut network) = spare.try_recv()
                    && study.publish(&mut network)
                {
                    _ = fresh.try_send(network);
                }
                rested = rested.max(started) + started.elapsed().div_f32(cpu_share);
            }
        }
    }
}
