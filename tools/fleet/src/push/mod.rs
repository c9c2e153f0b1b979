//! Pushing: read the robot's newest manifest, compare, and write the next push unless another
//! came first.

mod comparison;
mod damage;
mod outgoing;
mod plan;
mod renaming;

use std::io::ErrorKind;
use std::path::PathBuf;

pub(crate) use comparison::Comparison;
use damage::Copies;
use dormouse::Store;
pub(crate) use outgoing::{Batch, Outgoing};
pub(crate) use plan::Plan;

use crate::destination::{self, Destination, Head, variable};
use crate::error::if_sound;
use crate::ledger::{Known, Ledger};
use crate::lineage::Lineage;
use crate::{Error, Fleet, Progress, Result, names};

/// How often a push starts again because another of the same robot came first.
const ATTEMPTS: usize = 8;
/// What a file counts as at least, since opening one costs a reader as much as reading this.
const FILE_BYTES_MIN: u64 = 64 << 10;
/// A history may grow to twice the store and this much.
const HISTORY_SLACK_BYTES: u64 = 64 << 20;

/// How to push.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Push {
    /// The robot's name. Default: the one that the store was first pushed under, or pulled by, or
    /// else its folder's name with part of its identity.
    pub robot: Option<String>,
    /// The folder of the ledgers. Default: `dormouse/ledger` in the user's cache folder.
    pub ledger: Option<PathBuf>,
    /// Sends everything, which purges what the robot has forgotten, mends a damaged destination,
    /// and lets a store that was moved or restored take the place of the copy that pushed last.
    /// Default: false.
    pub whole: bool,
    /// Never removes a Parquet file. Default: false, so that once a robot's files outgrow twice
    /// its store, one whole push replaces them.
    pub keep_history: bool,
}

impl Default for Push {
    fn default() -> Self {
        let home = || std::env::home_dir().map(|home| home.join(".cache"));
        let cache = variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(home);
        let ledger = cache.map(|cache| cache.join("dormouse/ledger"));
        Self { robot: None, ledger, whole: false, keep_history: false }
    }
}

/// What a push sent. If nothing had changed, nothing was written and `bytes` is 0.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Pushed {
    /// The robot's name.
    pub robot: String,
    /// The number of its newest push, counting from 1.
    pub push: u64,
    /// Whether everything was sent.
    pub whole: bool,
    /// New and updated memories.
    pub memories: usize,
    /// New and updated dreams.
    pub dreams: usize,
    /// Scores and pins that changed other than by decay.
    pub scores: usize,
    /// Memories and dreams that are gone.
    pub forgotten: usize,
    /// Steps.
    pub steps: u64,
    /// Versions of states, such as the brain.
    pub states: usize,
    /// The store's memories, steps and versions of states that are known to be damaged. None is
    /// sent, and the destination keeps any copy that it has.
    pub damaged: usize,
    /// The length of the Parquet file, or roughly what the rows came to.
    pub bytes: u64,
    /// Whether the ledger was of no use, and was rebuilt from the destination.
    pub ledger_rebuilt: bool,
}

impl Fleet {
    /// Sends what has changed since the robot's last push. It only reads the store, so open that
    /// read-only beside a live robot. A push that is cut leaves nothing that readers see. It goes on
    /// without a damaged record, and counts it in [`Pushed::damaged`].
    ///
    /// # Errors
    /// [`Error::Diverged`] if the name belongs to another store, or to a copy of this one that has
    /// lived differently, and [`Error::OtherCopy`] if it may have.
    pub fn push(&self, store: &Store, options: &Push) -> Result<Pushed> {
        if let Some(pushed) = if_sound(self.push_around_known_damage(store, options))? {
            return Ok(pushed);
        }
        // This sets all damaged records aside, so the next plan knows of them from its start.
        store.snapshot().without_damaged_memories()?;
        self.push_around_known_damage(store, options)
    }

    fn push_around_known_damage(&self, store: &Store, options: &Push) -> Result<Pushed> {
        let destination = &*destination::connect(&self.url)?;
        let lineage = Lineage::of(store, &store.snapshot())?;
        let robot = match &options.robot {
            Some(robot) => robot.clone(),
            None => (lineage.robot.clone())
                .map_or_else(|| destination.robot_of(lineage.identity), |it| Ok(Some(it)))?
                .unwrap_or_else(|| names::default_robot(store.path(), lineage.identity)),
        };
        names::check_robot(&robot)?;
        let ledger = options.ledger.as_ref().and_then(|root| {
            let opened = Ledger::open(root, destination.address(), &robot);
            opened.map_err(warn_of_ledger).ok()
        });
        let attempt =
            Attempt { destination, progress: &*self.progress, store, lineage, robot, options };
        for _ in 0..ATTEMPTS {
            if let Some((pushed, known)) = attempt.run(ledger.as_ref())? {
                ledger.map_or(Ok(()), |ledger| ledger.save(&known)).unwrap_or_else(warn_of_ledger);
                return Ok(pushed);
            }
        }
        Err(Error::Destination(format!("others keep pushing as robot {:?}", attempt.robot)))
    }
}

fn warn_of_ledger(error: std::io::Error) {
    if error.kind() != ErrorKind::WouldBlock {
        log::warn!("the ledger cannot be kept, which only makes pushes slower: {error}");
    }
}

struct Attempt<'a> {
    destination: &'a dyn Destination,
    progress: &'a Progress,
    store: &'a Store,
    lineage: Lineage,
    robot: String,
    options: &'a Push,
}

impl Attempt<'_> {
    /// Returns what the destination now has, or `None` if another push came first.
    fn run(&self, ledger: Option<&Ledger>) -> Result<Option<(Pushed, Known)>> {
        let (destination, lineage) = (self.destination, &self.lineage);
        let head = destination.head(&self.robot)?;
        // Or the head could be a later state of this very store.
        self.store.refresh()?;
        let (snapshot, store_bytes) = (self.store.snapshot(), self.store.bytes()?);
        let mut pushed = Pushed { robot: self.robot.clone(), ..Pushed::default() };
        let plan = match &head {
            None => Plan::first(&snapshot, lineage)?,
            Some(head) => {
                let comparison = Comparison { destination, snapshot: &snapshot, lineage, head };
                let mut plan = comparison.begin()?;
                let cached = ledger.and_then(|ledger| ledger.read(head.manifest.digest));
                pushed.ledger_rebuilt = cached.is_none();
                let fetch = || destination::entries(destination, head).map(Known::unchecked);
                let known = cached.map_or_else(fetch, Ok);
                match known.and_then(|known| comparison.finish(&known, &mut plan)) {
                    Err(Error::Damaged(_)) if self.options.whole => {}
                    compared => compared?,
                }
                let replaces_all = self.options.whole || has_gap(head);
                if !replaces_all && plan.outdated.is_empty() && plan.changes_nothing(&head.manifest)
                {
                    self.tidy(head, head.manifest.base)?;
                    (pushed.push, pushed.damaged) = (head.manifest.push, snapshot.stats().damaged);
                    return Ok(Some((pushed, Known::of(&snapshot, plan.entries))));
                }
                // Scores and states do not tell which copy's came first.
                let is_safe = lineage.has_lived(&head.manifest) || plan.only_adds(&head.manifest);
                if !is_safe && !self.options.whole {
                    return Err(Error::OtherCopy { robot: pushed.robot });
                }
                plan.resend_outdated();
                let is_due = !self.options.keep_history && is_bloated(head, store_bytes);
                if replaces_all || plan.must_be_whole || plan.renames_modalities || is_due {
                    let mut copies = Copies::default();
                    match copies.fetch(destination, head, &snapshot, &plan) {
                        Err(Error::Damaged(_)) if replaces_all => {}
                        fetched => fetched?,
                    }
                    plan.make_whole(&snapshot, lineage, copies)?;
                }
                plan
            }
        };
        let progress = self.progress;
        let mut push = Outgoing { snapshot: &snapshot, plan, bytes_max: 2 * store_bytes, progress };
        let Some(bytes) = destination.write(&self.robot, &mut push)? else { return Ok(None) };
        let steps = push.plan.steps().filter(|number| push.plan.manifest.has_step(*number)).count();
        let Plan {
            manifest, entries, written, rescored, forgotten, dreams, versions, copies, ..
        } = push.plan;
        if let Some(head) = &head {
            self.tidy(head, manifest.base)?;
        }
        let pushed = Pushed {
            push: manifest.push,
            whole: manifest.is_whole(),
            memories: written.len() - dreams,
            dreams,
            scores: rescored.len(),
            forgotten: forgotten.len(),
            steps: steps as u64,
            states: versions.len() + copies.versions.len(),
            damaged: snapshot.stats().damaged,
            bytes,
            ..pushed
        };
        Ok(Some((pushed, Known::of(&snapshot, entries))))
    }

    /// Removes the pushes before `base`. Who asks for a whole push may count on that to purge a
    /// forgotten memory, so a failure is then an error.
    fn tidy(&self, head: &Head, base: u64) -> Result<()> {
        if !self.options.keep_history
            && let Err(error) = self.destination.remove_before(head, base)
        {
            let message = format!(
                "all is pushed, but older files remain, with what the robot has forgotten: {error}"
            );
            if self.options.whole {
                return Err(Error::Destination(message));
            }
            log::warn!("{message}");
        }
        Ok(())
    }
}

/// Whether a file that the head needs has been removed.
fn has_gap(Head { manifest, files, .. }: &Head) -> bool {
    let numbers = files.iter().map(|(push, _)| *push).filter(|push| *push >= manifest.base);
    !files.is_empty() && !numbers.eq(manifest.base..=manifest.push)
}

/// Sending the store whole then costs less than what has been sent since it last was.
fn is_bloated(Head { manifest, files, .. }: &Head, store_bytes: u64) -> bool {
    let in_use = files.iter().filter(|(push, _)| *push >= manifest.base);
    in_use.map(|(_, bytes)| FILE_BYTES_MIN.max(*bytes)).sum::<u64>()
        > 2 * store_bytes + HISTORY_SLACK_BYTES
}
