//! Between a running robot and the page.
//!
//! The control loop publishes its latest news here, and the page polls for it. Nothing is
//! queued and the loop never learns who reads, so no browser can hold it up.
//!
//! A press answers what the user saw, and a stalled tunnel may deliver it minutes later. So news
//! carries this server's clock, a press brings that reading back, and it expires soon after that
//! time. The browser's own clock plays no part.

mod history;
mod presses;
mod status;
mod watcher;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use dormouse::Snapshot;
use dormouse_robot::{Board, Body, Remote};
use hyper::StatusCode;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use history::History;
use presses::{Button, Noticed, SentPress};
use status::{State, Status};
pub use watcher::Watcher;

use crate::api::{cards, scene};
use crate::http::HttpError;

/// From the news that the user saw until the tick that feels the press.
const PRESS_DELAY_MAX: Duration = Duration::from_secs(2);

pub(crate) struct Live {
    /// Readers lock it only to copy the pointer, and a waking loop only tries to.
    latest: Mutex<Option<Arc<News>>>,
    remote: Remote,
    last_press: Mutex<Option<SentPress>>,
    /// How many times faster than the wall clock it lives, with 0 for no limit. A robot that keeps
    /// to the wall clock has none.
    pace: Option<AtomicU32>,
    /// The zero of the clock that news carries.
    start: Instant,
}

struct News {
    status: Status,
    history: History,
    noticed: Noticed,
    published_at: Instant,
}

#[derive(Deserialize)]
pub(crate) struct Press {
    button: Button,
    /// The clock of the news that the user saw. Without it, now.
    clock: Option<u64>,
}

#[derive(Deserialize)]
pub(crate) struct Pace {
    times: u32,
    clock: Option<u64>,
}

impl Live {
    pub fn new<B: Board>(body: &Body<B>) -> Self {
        Self {
            latest: Mutex::default(),
            remote: body.remote(),
            last_press: Mutex::default(),
            pace: (!body.board().is_realtime()).then(|| AtomicU32::new(1)),
            start: Instant::now(),
        }
    }

    /// Null before the first tick.
    pub fn news(&self, snapshot: &Snapshot) -> Value {
        let latest = self.latest.lock().clone();
        let Some(News { status, history, noticed, published_at }) = latest.as_deref() else {
            return Value::Null;
        };
        // During REM, the store's newest id is that of the current dream.
        let id = snapshot.stats().last_id;
        let dream = status.reaction.and_then(|_| snapshot.details(id).ok()?.dream);
        let press = self.last_press.lock().and_then(|press| press.news(noticed));
        json!({
            "now": status, "history": history, "pace": self.pace(), "press": press,
            "recalled": cards(snapshot, status.recalled.iter().copied(), None),
            "dream": dream.map(|dream| scene(snapshot, id, &dream)),
            "clock": self.start.elapsed().as_millis() as u64,
            "age_ms": published_at.elapsed().as_millis() as u64,
        })
    }

    pub fn press(&self, &Press { button, clock }: &Press) -> Result<(), HttpError> {
        let deadline = self.deadline(clock)?;
        let is_in_nrem =
            self.latest.lock().as_ref().is_some_and(|news| news.status.state == State::Nrem);
        let press = SentPress::send(button, &self.remote, (!is_in_nrem).then_some(deadline));
        *self.last_press.lock() = Some(press);
        Ok(())
    }

    pub fn set_pace(&self, &Pace { times, clock }: &Pace) -> Result<(), HttpError> {
        self.deadline(clock)?;
        let error = || HttpError::invalid("this robot keeps to the wall clock");
        self.pace.as_ref().ok_or_else(error)?.store(times, Relaxed);
        Ok(())
    }

    /// When an answer to the news of that clock expires. It is refused if that has passed.
    fn deadline(&self, clock: Option<u64>) -> Result<Instant, HttpError> {
        let (now, seen) = (self.start.elapsed(), Duration::from_millis(clock.unwrap_or(u64::MAX)));
        let deadline = seen.min(now) + PRESS_DELAY_MAX;
        if deadline < now {
            return Err(HttpError::new(
                StatusCode::CONFLICT,
                "it arrived too late, and was dropped",
            ));
        }
        Ok(self.start + deadline)
    }

    fn pace(&self) -> Option<u32> {
        self.pace.as_ref().map(|pace| pace.load(Relaxed))
    }
}
