//! An event that learns when to occur.

use std::collections::VecDeque;

use super::Event;

/// The limit goes by this many of the latest mishaps, and there is none before the fourth.
const SAMPLES_MAX: usize = 32;
const SAMPLES_MIN: usize = 4;
/// A reading was on its way to a mishap if it would have reached zero within this many lead times.
const LEADS_MAX: f32 = 2.0;

/// Learns which reading of a sensor foretells a mishap, and occurs at or below it: for instance,
/// the sonar's distance before a bump.
///
/// The limit is the upper quartile of what the sensor read a fixed time before each mishap that it
/// saw coming, with a reading that fell steadily towards zero. The others must not count: once the
/// reflex works they are the only mishaps left, and would raise the limit without end.
pub struct Foresight<World> {
    reading: fn(&World) -> Option<f32>,
    mishap: fn(&World) -> bool,
    lead_ticks: usize,
    /// Both newest first.
    approach: VecDeque<f32>,
    samples: Vec<f32>,
}

impl<World> Foresight<World> {
    /// `reading` is about zero at a mishap, and `None` while nothing is being approached.
    /// `lead_ticks` is how much warning the reflex needs.
    pub fn new(
        reading: fn(&World) -> Option<f32>,
        mishap: fn(&World) -> bool,
        lead_ticks: usize,
    ) -> Self {
        let lead_ticks = lead_ticks.max(1);
        Self { reading, mishap, lead_ticks, approach: VecDeque::new(), samples: Vec::new() }
    }

    /// The limit that follows from what such an event has [learned](Event::learned), if any yet.
    pub fn limit(learned: &[f32]) -> Option<f32> {
        let mut sorted = (learned.len() >= SAMPLES_MIN).then(|| learned.to_vec())?;
        sorted.sort_by(f32::total_cmp);
        Some(sorted[(sorted.len() - 1) * 3 / 4])
    }

    /// The reading of a lead time ago, if it was on its way to a mishap now.
    fn warning_reading(&self) -> Option<f32> {
        let before = *self.approach.get(self.lead_ticks - 1)?;
        let falls = self.approach.iter().zip(self.approach.iter().skip(1));
        let least = falls.map(|(later, earlier)| earlier - later).reduce(f32::min)?;
        (before <= LEADS_MAX * self.lead_ticks as f32 * least).then_some(before)
    }
}

impl<World> Event<World> for Foresight<World> {
    fn occurs(&mut self, world: &World) -> bool {
        let mishap = (self.mishap)(world);
        if mishap && let Some(before) = self.warning_reading() {
            self.samples.truncate(SAMPLES_MAX - 1);
            self.samples.insert(0, before);
        }
        let Some(reading) = (self.reading)(world).filter(|reading| reading.is_finite() && !mishap)
        else {
            self.approach.clear();
            return false;
        };
        self.approach.truncate(self.lead_ticks);
        self.approach.push_front(reading);
        Self::limit(&self.samples).is_some_and(|limit| reading <= limit)
    }

    fn learned(&self) -> Vec<f32> {
        self.samples.clone()
    }

    fn restore(&mut self, learned: Vec<f32>) {
        self.samples = learned;
    }
}
