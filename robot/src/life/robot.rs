//! The robot: the order of a tick, of a night, and of a save.
//!
//! # A tick
//!
//! ```text
//! readings → last reward → pose and map → senses → brain → arbiter → motors → bookkeeping
//! ```
//!
//! An action's reward is known only when the next tick is sensed. Say that the robot drives into a
//! wall at tick 7. At tick 8 the bumper is down, so the brain is told that its action of tick 7
//! earned -2. The brain then proposes the next action, but a reflex outranks it and backs away, and
//! the brain is told that too. So it always learns from what the motors really did.
//!
//! In real time, nothing in a tick waits for the disk or for the learner. If a tick fails, the
//! motors are turned off before the error is returned.
//!
//! # A night
//!
//! 1. The motors and the sensors go off, and the robot saves what it has learned.
//! 2. NREM: the store lowers all scores, and forgets what has faded. The robot reads its habits
//!    and landmarks again, since they are memories too, and saves that a new day has begun.
//! 3. REM: each tick has one dream and one update of the network, while all sensors except the
//!    camera watch for a disturbance.
//!
//! Each day has exactly one NREM, even across a power cut. A cut before NREM's commit starts the
//! night again, and one after it starts the next day: see [`Record::read`].

use dormouse::{Memory, Night, Store, Transaction};
use dormouse_brain::{Brain, Event};

use super::arbiter::Arbiter;
use super::clock::DayClock;
use super::days::PastDay;
use super::decider::Decider;
use super::fear::{FearLearner, FearRule};
use super::figures::Figures;
use super::learners::LearnerInput;
use super::localisation::HomeFrame;
use super::navigator::{Navigator, Whereabouts};
use super::options::Options;
use super::perception::Perception;
use super::record::Record;
use super::report::{Report, Sleep};
use super::reward::{Feedback, button_reward, reward};
use super::tick::Tick;
use super::today::Today;
use super::waking::{WakeDetector, is_startling};
use super::writer::Writer;
use crate::{Action, Board, Body, Emergency, Error, Readings, Result};

/// A body, a brain and a store. Dropping it stops the motors, and is otherwise like a power cut.
pub struct Robot<B: Board> {
    // First, so that on drop the motors stop before any thread is waited for.
    body: Body<B>,
    brain: Brain,
    store: Store,
    writer: Writer,
    options: Options,
    clock: DayClock,
    today: Today,
    navigator: Navigator,
    perception: Perception,
    feedback: Feedback,
    fears: FearLearner,
    arbiter: Arbiter,
}

impl<B: Board> Robot<B> {
    /// Starts a life, or goes on with the store's. For a simulated run to repeat exactly, open the
    /// store without [background](dormouse::Builder::background) threads. In real time it needs
    /// them. [`open_store`](crate::open_store) does both.
    ///
    /// # Errors
    /// If the store holds another kind of brain, or other vectors under one of the robot's names,
    /// or has a budget that is too small for both the brain and memories. Also if one of the
    /// robot's modalities has been renamed.
    pub fn open(store: &Store, body: Body<B>, options: Options) -> Result<Self> {
        let board = body.board();
        let perception = Perception::new(board.sample_rate())?;
        let home = HomeFrame::open(store, board.home())?;
        let mut config = options.brain(&store.snapshot(), board.is_realtime())?;
        config.frame = home.frame();
        let mut brain = Brain::open(store, config)?;
        if options.recall {
            brain.add_rule(FearRule::new(store));
        }

        // The brain has claimed the store, so no other robot can save after this snapshot.
        let snapshot = store.snapshot();
        let mut record = Record::read(&snapshot, options.day_ticks)?;
        record.enter_home(board.home(), store)?;
        let mut robot = Self {
            writer: Writer::new(store, board.is_realtime()),
            clock: DayClock::new(record.ticks_awake, options.day_ticks),
            today: Today::restore(&snapshot, record.ticks_awake),
            navigator: Navigator::open(&snapshot, home, record.whereabouts, *body.build())?,
            arbiter: Arbiter::open(&snapshot, &options)?,
            feedback: Feedback::default(),
            fears: record.fears,
            store: store.clone(),
            body,
            brain,
            options,
            perception,
        };
        if robot.brain.status().ticks_saved.is_none() {
            robot.save()?;
        }
        Ok(robot)
    }

    /// Lives for so many waking ticks, or until the [brake](Body::brake) is pulled, and sleeps
    /// whenever a day is over. The motors are off when it returns.
    ///
    /// # Errors
    /// The brain's or the store's.
    pub fn live(
        &mut self,
        ticks: u64,
        mut watch: impl FnMut(&Self, Report<'_>),
    ) -> Result<Figures> {
        let mut run = Figures::default();
        while run.ticks < ticks && !self.is_told_to_stop() {
            self.live_one_day(ticks, &mut run, &mut watch)?;
        }
        self.body.pause();
        Ok(run)
    }

    /// Waits for the next tick, senses, decides and drives. In real time it never waits for the
    /// disk or the learner.
    ///
    /// # Errors
    /// The brain's or the store's. The motors are then off.
    pub fn tick(&mut self) -> Result<Tick> {
        self.try_tick().inspect_err(|_| self.body.rest())
    }

    /// Sleeps now. Nothing interrupts NREM. REM ends early if the brake is pulled, or at a signal
    /// above half of full strength, which leaves the robot grouchy.
    ///
    /// # Errors
    /// The brain's or the store's.
    pub fn sleep(&mut self, mut watch: impl FnMut(&Self, Report<'_>)) -> Result<Sleep> {
        self.body.rest();
        watch(self, Report::Nrem);
        let mut night = self.nrem()?;
        let sleep = self.rem(&mut night, watch)?;
        // A dream's commit may have waited for the disk, which must not make the first tick late.
        self.body.pause();
        self.brain.wake(sleep.grouchy);
        Ok(sleep)
    }

    /// Whether the day is over.
    pub fn is_tired(&self) -> bool {
        self.clock.is_day_over()
    }

    /// Which day of its life this is, from 1.
    pub fn day(&self) -> u64 {
        self.store.snapshot().stats().sleeps + 1
    }

    /// The sums of this day, over all the runs that it has had.
    pub fn today(&self) -> &Today {
        &self.today
    }

    /// Whether it has just heard something loud enough to startle or wake it.
    pub fn is_startled(&self) -> bool {
        is_startling(self.body.readings())
    }

    /// Its sensors, faults and brake.
    pub fn body(&self) -> &Body<B> {
        &self.body
    }

    /// Its hormones, associations and counters.
    pub fn brain(&self) -> &Brain {
        &self.brain
    }

    /// Its map, and its place on it.
    pub fn whereabouts(&self) -> &Whereabouts {
        self.navigator.whereabouts()
    }

    /// Gives a memory the robot's place, heading and frame, so that it lies beside the robot's own.
    pub fn locate(&self, memory: Memory) -> Memory {
        self.navigator.locate(memory)
    }

    /// Stops the motors, and returns once the brain, the small learners and the map are durable.
    ///
    /// # Errors
    /// The brain's or the store's.
    pub fn save(&mut self) -> Result<()> {
        self.body.pause();
        // The rest is saved even if the brain cannot be.
        let brain_saved = self.brain.save();
        self.progress_transaction().commit()?;
        self.mark_saved();
        brain_saved?;
        self.writer.flush()
    }

    /// Turns everything off and saves it. The store stays open.
    ///
    /// # Errors
    /// As for [`save`](Self::save).
    pub fn close(mut self) -> Result<()> {
        self.body.rest();
        self.save()
    }

    /// Lives until the end of the next night, or until the `run` has `ticks` waking ticks.
    fn live_one_day(
        &mut self,
        ticks: u64,
        run: &mut Figures,
        mut watch: impl FnMut(&Self, Report<'_>),
    ) -> Result<()> {
        let number = self.day();
        let evicted_before = self.store.snapshot().stats().evicted;
        let mut today = Figures::default();
        let mut sleep = None;
        while sleep.is_none() && !self.is_told_to_stop() {
            if self.is_tired() {
                let whole_day = self.today.figures.clone();
                sleep = self.sleep_unless_busy(&mut watch)?;
                if sleep.is_some() {
                    self.writer.write(PastDay::append(&self.store, number, &whole_day))?;
                }
            } else if run.ticks < ticks {
                let tick = self.tick()?;
                run.add(&tick, self.body.readings());
                today.add(&tick, self.body.readings());
                watch(self, Report::Tick { tick: &tick, today: &today });
            } else {
                break;
            }
        }
        if sleep.is_some() {
            today.sleeps = 1;
            run.sleeps += 1;
        }
        today.evicted = self.store.snapshot().stats().evicted - evicted_before;
        run.evicted += today.evicted;
        if today.ticks > 0 || sleep.is_some() {
            watch(self, Report::Day { number, figures: &today, sleep });
        }
        Ok(())
    }

    fn try_tick(&mut self) -> Result<Tick> {
        let collided = self.body.sense(true).collided;
        let reward = reward(&self.body);
        self.feedback.deliver(reward, &mut self.brain)?;
        self.perceive()?;

        let decision = self.brain.think(&self.perception.vectors())?;
        let input = LearnerInput {
            readings: self.body.readings(),
            doing: self.body.doing(),
            perception: &self.perception,
            whereabouts: self.navigator.whereabouts(),
        };
        let (mut action, mut decider) = self.arbiter.choose(input, &mut self.brain, &decision);
        if let Some(emergency) = self.body.drive(action) {
            (action, decider) = (Action::Stop, Decider::Emergency(emergency));
        }
        let lag = self.body.lag();

        self.brain.acted(action as usize)?;
        self.arbiter.acted(action, decider);
        self.feedback.acted(decider);
        let (vetoes, reaction) = (decision.vetoes, decision.reaction);
        let tick = Tick { reward, collided, action, decider, vetoes, reaction, lag };
        self.today.figures.add_untimed(&tick, self.body.readings());
        self.clock.tick();
        if self.clock.is_save_due() {
            self.save_progress()?;
        }
        Ok(tick)
    }

    /// Brings the pose, the senses and the fears up to date with the body's readings.
    fn perceive(&mut self) -> Result<()> {
        let readings = self.body.readings();
        if is_startling(readings) {
            self.brain.feel(Event::Startle(readings.loudness()));
        }
        self.navigator.update(readings);
        let whereabouts = self.navigator.whereabouts();
        self.perception.update(readings, whereabouts, self.body.build());
        let pose = whereabouts.pose;
        self.brain.set_pose(pose.x.into(), pose.y.into(), pose.heading.into())?;
        if let Some(fear) = self.fears.update(self.perception.looming, button_reward(readings)) {
            let mut transaction = self.store.transaction();
            transaction.remember(self.navigator.locate(fear));
            self.writer.write(transaction)?;
        }
        Ok(())
    }

    /// Sleeps, or puts the night off and returns `None` if another program holds the store up. A
    /// program that is suspended in mid-commit must neither stop the robot nor keep it asleep.
    fn sleep_unless_busy(&mut self, watch: impl FnMut(&Self, Report<'_>)) -> Result<Option<Sleep>> {
        match self.sleep(watch) {
            Err(Error::Store(error @ dormouse::Error::Busy { .. })) if self.is_tired() => {
                log::warn!("the night is put off: {error}");
                self.clock.put_off_night();
                self.body.pause();
                Ok(None)
            }
            slept => slept.map(Some),
        }
    }

    fn nrem(&mut self) -> Result<Night> {
        self.feedback.interrupt();
        self.arbiter.interrupt();
        self.save_progress()?;
        self.brain.fall_asleep()?;
        let night = self.store.nrem()?;
        self.arbiter.restore(&self.store.snapshot())?;
        self.navigator.restore(&self.store.snapshot())?;
        self.clock.start_day();
        self.today = Today::default();
        self.save_progress()?;
        Ok(night)
    }

    fn rem(
        &mut self,
        night: &mut Night,
        mut watch: impl FnMut(&Self, Report<'_>),
    ) -> Result<Sleep> {
        let nrem = night.nrem();
        let mut sleep = Sleep {
            consolidated: nrem.consolidated,
            merged: nrem.merged(),
            forgotten: nrem.forgotten.len(),
            ..Sleep::default()
        };
        // These two ticks also discard the presses that the switches caught during NREM.
        let detector = WakeDetector::new(self.sense_asleep().ranges, self.sense_asleep().ranges);
        for _ in 0..self.options.rem_ticks {
            sleep.grouchy = detector.is_disturbed(self.sense_asleep());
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
        Ok(sleep)
    }

    /// Lets a tick pass with the motors and the camera off.
    fn sense_asleep(&mut self) -> &Readings {
        let readings = self.body.sense(false);
        self.navigator.update(readings);
        readings
    }

    fn is_told_to_stop(&self) -> bool {
        self.body.emergency() == Some(Emergency::Brake)
    }

    /// Saves all but the brain. If the write is dropped, the next one makes up for it.
    fn save_progress(&mut self) -> Result<()> {
        let transaction = self.progress_transaction();
        if self.writer.write(transaction)? {
            self.mark_saved();
        }
        Ok(())
    }

    /// One transaction for all parts, so that they agree with each other after a power cut.
    fn progress_transaction(&mut self) -> Transaction {
        let (snapshot, mut transaction) = (self.store.snapshot(), self.store.transaction());
        // Another program may have forgotten a habit or a landmark.
        transaction.skip_missing();
        let record = Record {
            home: self.navigator.home_number(),
            ticks_awake: self.clock.ticks_awake(),
            whereabouts: self.navigator.whereabouts().clone(),
            fears: self.fears.clone(),
        };
        record.save(&snapshot, &mut transaction);
        self.navigator.save(&snapshot, &mut transaction);
        self.arbiter.save(&snapshot, &mut transaction);
        self.today.save(&mut transaction);
        self.body.board().save(&mut transaction);
        transaction
    }

    fn mark_saved(&mut self) {
        self.navigator.mark_saved();
        self.arbiter.mark_saved();
    }
}

#[cfg(test)]
mod tests {
    use dormouse::Filter;
    use dormouse::disk::SimulatedDisk;

    use super::*;
    use crate::decisions;
    use crate::sim::{Plan, Simulator};

    #[test]
    fn the_next_save_makes_up_for_one_that_was_dropped() {
        let [after_a_drop, unbroken] = [true, false].map(|is_dropped| {
            let builder = Store::builder().disk(SimulatedDisk::new(0)).background(false);
            let store = builder.open("/robot.mem").unwrap();
            let body = Simulator::new(Plan::generate(1), 1).body().unwrap();
            let options = Options { learning: false, network: false, ..Options::default() };
            let mut robot = Robot::open(&store, body, options).unwrap();
            robot.live(299, |_, _| {}).unwrap();
            // Enough to fill a page.
            for _ in 0..5000 {
                robot.arbiter.acted(Action::Forward, Decider::Default);
            }
            if is_dropped {
                // As a full backlog does.
                drop(robot.progress_transaction());
            }
            robot.close().unwrap();
            let snapshot = store.snapshot();
            let landmarks = snapshot.count(&Filter::new().tag("landmark")).unwrap();
            (landmarks, decisions(&snapshot).unwrap().len())
        });
        assert!(unbroken.0 > 0);
        assert_eq!(after_a_drop, unbroken);
    }
}
