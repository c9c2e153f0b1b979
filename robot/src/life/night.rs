//! One night: NREM with everything off, and then REM with all but the camera listening.

use dormouse_brain::senses::closeness;

use super::{Report, Robot, SIGNAL_STRONG, Today};
use crate::{Board, Error, Readings, Result};

/// How long a night is put off while another program holds the store up: a minute.
const DELAY_TICKS: u64 = 600;

/// What a night did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sleep {
    /// Memories that moved to long-term memory.
    pub consolidated: usize,
    /// Memories that were merged into others.
    pub merged: usize,
    /// Memories that faded away.
    pub forgotten: usize,
    /// Dreams that were had.
    pub dreams: u64,
    /// Whether a strong signal cut REM short.
    pub grouchy: bool,
}

impl<B: Board> Robot<B> {
    /// Sleeps now. Nothing interrupts NREM. REM ends early at a signal above half of full strength,
    /// which leaves the robot grouchy, or if the brake is pulled.
    ///
    /// # Errors
    /// The brain's or the store's.
    pub fn sleep(&mut self, mut watch: impl FnMut(&Self, Report<'_>)) -> Result<Sleep> {
        self.body.rest();
        watch(self, Report::Nrem);
        self.pending = None;
        self.learners.acted(None);
        // After a cut it starts the night again, unless the NREM was committed: see `open`.
        self.save_record()?;
        self.brain.fall_asleep()?;
        let mut night = self.store.nrem()?;
        // The habits and landmarks that have faded are lost here.
        self.learners.restore(&self.store.snapshot())?;
        self.localiser.restore(&self.store.snapshot())?;
        (self.record.ticks_awake, self.today) = (0, Today::default());
        self.save_record()?;
        let (consolidated, forgotten) = (night.nrem().consolidated, night.nrem().forgotten.len());
        let merged = night.nrem().merged();
        let mut sleep = Sleep { consolidated, merged, forgotten, ..Sleep::default() };

        // What the switches caught during NREM is dropped with these readings. There are two, as
        // an echo may be lost.
        let [first, second] = [(); 2].map(|()| self.doze().ranges);
        let calm = [0, 1, 2].map(|sonar| first[sonar].min(second[sonar]));
        for _ in 0..self.options.rem_ticks {
            sleep.grouchy = signal(self.doze(), calm) > SIGNAL_STRONG;
            if sleep.grouchy || self.is_told_to_stop() {
                break;
            }
            let mut reaction = None;
            if self.options.dreams {
                match night.dream(|scene| *reaction.insert(self.brain.react(scene))) {
                    Err(dormouse::Error::Busy { .. }) => break,
                    dreamt => dreamt?,
                };
            }
            sleep.dreams += u64::from(reaction.is_some());
            self.brain.rehearse(1)?;
            watch(self, Report::Rem { reaction });
        }
        // A dream's commit may have waited for the disk, which must not make the first tick late.
        self.body.pause();
        self.brain.wake(sleep.grouchy);
        Ok(sleep)
    }

    /// A program that is stopped in mid-commit must not end the robot's life, or keep it in bed.
    pub(super) fn sleep_unless_busy(
        &mut self,
        watch: impl FnMut(&Self, Report<'_>),
    ) -> Result<Option<Sleep>> {
        match self.sleep(watch) {
            Err(Error::Store(error @ dormouse::Error::Busy { .. })) if self.is_tired() => {
                log::warn!("the night is put off: {error}");
                self.record.ticks_awake = self.record.ticks_awake.saturating_sub(DELAY_TICKS);
                self.body.pause();
                Ok(None)
            }
            slept => slept.map(Some),
        }
    }

    /// Lets a tick pass with the motors and the camera off.
    fn doze(&mut self) -> &Readings {
        let build = *self.body.build();
        let readings = self.body.sense(false);
        self.record.whereabouts.update(&mut self.localiser, readings, &build);
        readings
    }
}

/// The strongest signal, as a share of what its sensor can give: a touch, a sound, or something
/// coming nearer than it was.
fn signal(readings: &Readings, calm: [f32; 3]) -> f32 {
    let touched = readings.bumpers.iter().chain([&readings.good, &readings.bad]).any(|it| it.fresh);
    let sonars = readings.ranges.into_iter().zip(calm).filter(|&(range, _)| range > 0.0);
    let approaches = sonars.map(|(now, calm)| (closeness(now) - closeness(calm)) / closeness(0.0));
    approaches.chain([f32::from(touched)]).fold(readings.loudness(), f32::max)
}
