//! Pushing: sending what has changed in a store since the robot's last push.
//!
//! A robot's pushes are numbered from 1, and each ends with a [manifest](crate::manifest) that
//! describes the whole store. A *whole* push holds everything. Any other holds only the changes
//! since the one before, so a pull reads from the last whole push, the *base*, to the newest.
//!
//! ```text
//! push 1  whole   memories 1, 2, 3
//! push 2  base 1  memory 4, a new score for 2, memory 1 is forgotten
//! push 3  base 1  no memory: a night passed, and only the manifest's `faded` grew
//! push 4  whole   memories 2, 3, 4; the files of pushes 1 to 3 are removed
//! ```
//!
//! One attempt has four steps:
//!
//! 1. Read the robot's newest manifest, the *head*.
//! 2. [Compare](crate::comparison) the store with it. That makes a [`Plan`], or refuses a store
//!    that does not follow from the head. The [ledger](crate::ledger) saves downloading the
//!    entries.
//! 3. Write the plan under the next number. If another push took that number first, start again.
//! 4. Remove the files before the base.
//!
//! These hold throughout:
//!
//! - A push appears whole or not at all, so an interrupted one needs no repair.
//! - The destination is the only record of what was sent. The store is never written to, and a lost
//!   ledger costs only time.
//! - Unless [`Push::whole`] is set, a push never undoes what another copy of the store has pushed.

mod copies;

use std::io::ErrorKind;
use std::path::PathBuf;

use dormouse::{Snapshot, Store};

use crate::client::variable;
use crate::comparison::Comparison;
use crate::destination::{self, Destination, Head};
use crate::ledger::{Ledger, RemoteEntries};
use crate::lineage::Lineage;
use crate::outgoing::{Copies, Outgoing, Plan};
use crate::progress::Progress;
use crate::{Error, Result, names};

/// How often a push starts again because another of the same robot came first.
const ATTEMPTS: usize = 8;
/// A smaller file counts as this large, since opening it costs a reader as much time.
const FILE_BYTES_MIN: u64 = 64 << 10;
/// A robot's files may grow to twice the size of its store plus this, before a whole push is due.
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

/// Fails with the store's `Damaged` if it meets a record that was not yet known to be damaged.
pub(crate) fn push(
    destination: &dyn Destination,
    store: &Store,
    options: &Push,
    progress: &Progress,
) -> Result<Pushed> {
    let lineage = Lineage::of(store, &store.snapshot())?;
    let robot = robot_name(destination, store, &lineage, options)?;
    names::check_robot(&robot)?;
    let ledger = options.ledger.as_ref().and_then(|root| {
        Ledger::open(root, destination.address(), &robot).map_err(warn_of_ledger).ok()
    });
    let pusher = Pusher { destination, progress, store, lineage, robot, options };
    for _ in 0..ATTEMPTS {
        let Some((pushed, remote)) = pusher.attempt(ledger.as_ref())? else { continue };
        if let Some(ledger) = ledger {
            ledger.save(&remote).unwrap_or_else(warn_of_ledger);
        }
        return Ok(pushed);
    }
    Err(Error::Destination(format!("others keep pushing as robot {:?}", pusher.robot)))
}

/// See [`Push::robot`].
fn robot_name(
    destination: &dyn Destination,
    store: &Store,
    lineage: &Lineage,
    options: &Push,
) -> Result<String> {
    if let Some(robot) = options.robot.as_ref().or(lineage.robot.as_ref()) {
        return Ok(robot.clone());
    }
    let first_name = destination.robot_of(lineage.identity)?;
    Ok(first_name.unwrap_or_else(|| names::default_robot(store.path(), lineage.identity)))
}

fn warn_of_ledger(error: std::io::Error) {
    // `WouldBlock` only means that another push is using it.
    if error.kind() != ErrorKind::WouldBlock {
        log::warn!("the ledger cannot be kept, which only makes pushes slower: {error}");
    }
}

/// What stays the same from one attempt to the next.
struct Pusher<'a> {
    destination: &'a dyn Destination,
    progress: &'a Progress,
    store: &'a Store,
    lineage: Lineage,
    robot: String,
    options: &'a Push,
}

impl Pusher<'_> {
    /// Returns what was sent and what the destination now has, or `None` if another push came
    /// first.
    fn attempt(&self, ledger: Option<&Ledger>) -> Result<Option<(Pushed, RemoteEntries)>> {
        let head = self.destination.head(&self.robot)?;
        // The snapshot must be taken after the head is read. Otherwise another process could push
        // a later commit of this store in between, and this one would look like an old backup.
        self.store.refresh()?;
        let snapshot = &self.store.snapshot();
        let store_bytes = self.store.bytes()?;
        let Some(head) = &head else {
            return self.send(snapshot, Plan::first(snapshot, &self.lineage)?, store_bytes);
        };

        let (mut plan, ledger_rebuilt) = self.compare(snapshot, head, ledger)?;
        let replaces_all = self.options.whole || has_missing_file(head);
        let (pushed, remote) =
            if !replaces_all && plan.outdated.is_empty() && plan.changes_nothing(&head.manifest) {
                self.remove_old_pushes(head, head.manifest.base)?;
                let pushed = Pushed {
                    robot: self.robot.clone(),
                    push: head.manifest.push,
                    damaged: snapshot.stats().damaged,
                    ..Pushed::default()
                };
                (pushed, RemoteEntries::of(snapshot, plan.entries))
            } else {
                self.refuse_other_copy(head, &plan)?;
                plan.resend_outdated();
                let is_bloated = !self.options.keep_history && is_bloated(head, store_bytes);
                if replaces_all || plan.must_be_whole || plan.renames_modalities || is_bloated {
                    self.make_whole(snapshot, head, &mut plan, replaces_all)?;
                }
                let base = plan.manifest.base;
                let Some(sent) = self.send(snapshot, plan, store_bytes)? else { return Ok(None) };
                self.remove_old_pushes(head, base)?;
                sent
            };
        Ok(Some((Pushed { ledger_rebuilt, ..pushed }, remote)))
    }

    /// Plans the changes since the head. Also returns whether the ledger was of no use.
    fn compare(
        &self,
        snapshot: &Snapshot,
        head: &Head,
        ledger: Option<&Ledger>,
    ) -> Result<(Plan, bool)> {
        let (destination, lineage) = (self.destination, &self.lineage);
        let comparison = Comparison { destination, snapshot, lineage, head };
        let mut plan = comparison.begin()?;
        let cached = ledger.and_then(|ledger| ledger.read(head.manifest.digest));
        let ledger_rebuilt = cached.is_none();
        let remote = match cached {
            Some(cached) => Ok(cached),
            None => destination::entries(destination, head).map(RemoteEntries::unchecked),
        };
        match remote.and_then(|remote| comparison.finish(&remote, &mut plan)) {
            // A whole push is how a user mends a damaged destination.
            Err(Error::Damaged(_)) if self.options.whole => {}
            compared => compared?,
        }
        Ok((plan, ledger_rebuilt))
    }

    /// If another copy of the store made the last push, this one may only add to it. Scores and
    /// states carry no history, so a change to them could as well be a step back.
    fn refuse_other_copy(&self, head: &Head, plan: &Plan) -> Result<()> {
        if self.options.whole
            || self.lineage.has_seen(&head.manifest)
            || plan.only_adds(&head.manifest)
        {
            return Ok(());
        }
        Err(Error::OtherCopy { robot: self.robot.clone() })
    }

    /// Has the plan send everything. If the push `replaces_all`, damage at the destination does
    /// not stop it.
    fn make_whole(
        &self,
        snapshot: &Snapshot,
        head: &Head,
        plan: &mut Plan,
        replaces_all: bool,
    ) -> Result<()> {
        let mut copies = Copies::default();
        match copies::fetch(&mut copies, self.destination, head, snapshot, plan) {
            Err(Error::Damaged(_)) if replaces_all => {}
            fetched => fetched?,
        }
        plan.make_whole(snapshot, &self.lineage, copies)
    }

    /// Writes the push. Returns `None` if another push came first.
    fn send(
        &self,
        snapshot: &Snapshot,
        plan: Plan,
        store_bytes: u64,
    ) -> Result<Option<(Pushed, RemoteEntries)>> {
        let mut outgoing =
            Outgoing { snapshot, plan, bytes_max: 2 * store_bytes, progress: self.progress };
        let Some(bytes) = self.destination.write(&self.robot, &mut outgoing)? else {
            return Ok(None);
        };
        let plan = outgoing.plan;
        let pushed = Pushed {
            robot: self.robot.clone(),
            push: plan.manifest.push,
            whole: plan.manifest.is_whole(),
            memories: plan.written.len() - plan.dreams,
            dreams: plan.dreams,
            scores: plan.rescored.len(),
            forgotten: plan.forgotten.len(),
            steps: plan.steps().filter(|number| plan.manifest.has_step(*number)).count() as u64,
            states: plan.versions.len() + plan.copies.versions.len(),
            damaged: snapshot.stats().damaged,
            bytes,
            ledger_rebuilt: false,
        };
        Ok(Some((pushed, RemoteEntries::of(snapshot, plan.entries))))
    }

    /// Removes the pushes before `base`. A failure is only a warning, unless the user asked for a
    /// whole push, and so may count on it to purge a forgotten memory.
    fn remove_old_pushes(&self, head: &Head, base: u64) -> Result<()> {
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

/// Whether a file that a pull would need has been removed.
fn has_missing_file(head: &Head) -> bool {
    let numbers = head.files_in_use().map(|file| file.push);
    !head.files.is_empty() && !numbers.eq(head.manifest.base..=head.manifest.push)
}

/// Whether the files in use have outgrown the store so far that a whole push is worth its cost.
fn is_bloated(head: &Head, store_bytes: u64) -> bool {
    let bytes: u64 = head.files_in_use().map(|file| file.bytes.max(FILE_BYTES_MIN)).sum();
    bytes > 2 * store_bytes + HISTORY_SLACK_BYTES
}
