//! The control loop's side: a little copying after each tick, and never a wait for the page.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use dormouse_robot::sim::Simulator;
use dormouse_robot::{Board, Report, Robot, TICK};

use super::{History, Live, News, Noticed, Status};

/// A fast simulation publishes news no more often than this.
const NEWS_PERIOD: Duration = Duration::from_millis(40);
/// A simulated NREM takes no time, so it is stretched to this many ticks for the page to show it.
const NREM_TICKS: u32 = 10;

/// Tells the page what a robot does. Get one from [`View::live`](crate::View::live).
pub struct Watcher {
    live: Arc<Live>,
    world: Option<Simulator>,
    history: History,
    noticed: Noticed,
    published_at: Option<Instant>,
    due: Instant,
}

impl Watcher {
    pub(crate) fn new(live: Arc<Live>, world: Option<Simulator>) -> Self {
        let (history, noticed) = Default::default();
        Self { live, world, history, noticed, published_at: None, due: Instant::now() }
    }

    /// Lets a simulation run as fast as it can, until the page chooses a pace.
    pub fn hurry(&self) {
        self.live.pace.iter().for_each(|pace| pace.store(0, Relaxed));
    }

    /// Takes in a report. In real time it holds up no tick. A simulation that would run as fast as it
    /// can is held to the pace that was chosen on the page, at first that of the wall clock.
    pub fn observe<B: Board>(&mut self, robot: &Robot<B>, report: Report<'_>) {
        let pose = self.world.as_ref().map_or(robot.whereabouts().pose, Simulator::pose);
        self.history.add(report, robot.today(), pose);
        self.noticed.add(robot, report);
        let ticks = match report {
            Report::Tick { .. } | Report::Rem { .. } => 1,
            Report::Nrem => NREM_TICKS,
            _ => return,
        };
        let is_nrem = matches!(report, Report::Nrem);
        if is_nrem
            || self.published_at.is_none_or(|published_at| published_at.elapsed() >= NEWS_PERIOD)
        {
            let status = Status::new(robot, report, pose, self.world.as_ref());
            let (history, noticed) = (self.history.clone(), self.noticed.clone());
            let news = Arc::new(News { status, history, noticed, published_at: Instant::now() });
            // No news follows until an NREM is over, so this must not be skipped. The motors are off.
            let slot =
                if is_nrem { Some(self.live.latest.lock()) } else { self.live.latest.try_lock() };
            if let Some(mut latest) = slot {
                (*latest, self.published_at) = (Some(news), Some(Instant::now()));
            }
        }
        if let Some(length) = self.live.pace().and_then(|pace| (TICK * ticks).checked_div(pace)) {
            let now = Instant::now();
            self.due = (self.due + length).max(now);
            std::thread::sleep(self.due - now);
        }
    }
}
