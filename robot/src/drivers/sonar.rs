//! The HC-SR04 sonar. All figures are from its data sheet, under "Timing diagram".

use std::time::Duration;

use embedded_hal::delay::DelayNs;
use embedded_hal::digital::OutputPin;

use super::{Edge, EdgePin, Fault};

const TRIGGER_US_MIN: u32 = 10;
/// Any sooner, and the last ping's echo may be taken for this one's.
const CYCLE_MIN: Duration = Duration::from_millis(60);
const ECHO_US_PER_METRE: f32 = 5800.0;
const RANGE_MAX: f32 = 4.0;
/// With nothing in range a sound module still answers, with a pulse of 38 ms, or 200 ms from some
/// copies. So this many pings without a pulse mean that it is broken.
const UNANSWERED_MAX: u8 = 4;

/// A sonar. [`ping`](Self::ping) it, do something else for 40 ms, and [`read`](Self::read) it.
pub struct Sonar<Trigger, Echo> {
    trigger: Trigger,
    echo: Echo,
    edges: Vec<Edge>,
    pinged: Option<Duration>,
    rose: Option<Duration>,
    unanswered: u8,
    range: f32,
}

impl<Trigger: OutputPin, Echo: EdgePin> Sonar<Trigger, Echo> {
    /// Takes the pins. The trigger must be low.
    pub fn new(trigger: Trigger, echo: Echo) -> Self {
        Self {
            trigger,
            echo,
            edges: Vec::new(),
            pinged: None,
            rose: None,
            unanswered: 0,
            range: 0.0,
        }
    }

    /// Starts a measurement, unless the last one began under 60 ms ago or is still going on.
    ///
    /// # Errors
    /// A pin's.
    pub fn ping(&mut self, now: Duration, delay: &mut impl DelayNs) -> Result<(), Fault> {
        if self.pinged.is_some_and(|pinged| now < pinged + CYCLE_MIN) {
            return Ok(());
        }
        self.pinged = Some(now);
        self.unanswered = self.unanswered.saturating_add(1);
        if self.echo.is_low().map_err(Fault::io)? {
            self.trigger.set_high().map_err(Fault::io)?;
            delay.delay_us(TRIGGER_US_MIN);
            self.trigger.set_low().map_err(Fault::io)?;
        }
        Ok(())
    }

    /// The latest range in metres: 4 if nothing is in range, and 0 before the first answer.
    ///
    /// # Errors
    /// A pin's, or [`Fault::Silent`] or [`Fault::Stuck`] after four pings without an answer.
    pub fn read(&mut self) -> Result<f32, Fault> {
        self.echo.take_edges(&mut self.edges).map_err(Fault::io)?;
        for Edge { time, rising } in self.edges.drain(..) {
            if !rising && let Some(rose) = self.rose {
                let micros = time.saturating_sub(rose).as_secs_f32() * 1e6;
                (self.range, self.unanswered) = ((micros / ECHO_US_PER_METRE).min(RANGE_MAX), 0);
            }
            self.rose = rising.then_some(time);
        }
        if self.unanswered < UNANSWERED_MAX {
            return Ok(self.range);
        }
        Err(if self.echo.is_high().map_err(Fault::io)? { Fault::Stuck } else { Fault::Silent })
    }
}
