//! What became of a press of one of the page's buttons.
//!
//! Sending a press proves nothing: the robot may be in NREM, or held up until the press has expired.
//! So the control loop notes when it last felt each button, and a press counts as felt only if that
//! is after it was sent.

use std::time::{Duration, Instant};

use dormouse_robot::{Board, Remote, Report, Robot};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// If a press is felt just at its deadline, the news of that may be published this much later.
const NEWS_DELAY_MAX: Duration = Duration::from_millis(500);
/// How long the page is published_at of a press.
const SHOWN_FOR: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Button {
    Good,
    Bad,
    Noise,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Waiting,
    Felt,
    /// In REM, a press only wakes it.
    Woke,
    /// It was in NREM, with its senses off.
    Asleep,
    Expired,
}

/// When the robot last noticed each button, and how.
#[derive(Clone, Default)]
pub(super) struct Noticed([Option<(Instant, Outcome)>; 3]);

impl Noticed {
    pub fn add<B: Board>(&mut self, robot: &Robot<B>, report: Report<'_>) {
        let outcome = match report {
            Report::Tick { .. } => Outcome::Felt,
            Report::Day { sleep: Some(sleep), .. } if sleep.grouchy => Outcome::Woke,
            _ => return,
        };
        let readings = robot.body().readings();
        let signals = [readings.good.fresh, readings.bad.fresh, robot.is_startled()];
        for (noticed, _) in self.0.iter_mut().zip(signals).filter(|&(_, is_felt)| is_felt) {
            *noticed = Some((Instant::now(), outcome));
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct SentPress {
    button: Button,
    sent: Instant,
    /// None if it was kept from a robot in NREM.
    deadline: Option<Instant>,
}

impl SentPress {
    pub fn send(button: Button, remote: &Remote, deadline: Option<Instant>) -> Self {
        let sent = Instant::now();
        if let Some(remote) = deadline.map(|deadline| remote.until(deadline)) {
            match button {
                Button::Good => remote.praise(),
                Button::Bad => remote.scold(),
                Button::Noise => remote.bang(),
            }
        }
        Self { button, sent, deadline }
    }

    /// The button and what became of the press. `None` once the page need no longer show it.
    pub fn news(&self, noticed: &Noticed) -> Option<Value> {
        let noticed = noticed.0[self.button as usize].filter(|&(time, _)| time >= self.sent);
        let outcome = match (self.deadline, noticed) {
            (None, _) => Outcome::Asleep,
            (_, Some((_, outcome))) => outcome,
            (Some(deadline), _) if deadline.elapsed() > NEWS_DELAY_MAX => Outcome::Expired,
            _ => Outcome::Waiting,
        };
        (self.sent.elapsed() < SHOWN_FOR)
            .then(|| json!({ "button": self.button, "outcome": outcome }))
    }
}
