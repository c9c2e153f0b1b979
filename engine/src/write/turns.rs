//! How several processes write one store: they take turns.
//!
//! In its turn a writer holds the folder's lock, reads what the others have committed, and appends
//! its own frame. It syncs after the turn, so the next writer goes on meanwhile and one flush of
//! the disk serves several commits:
//!
//! ```text
//! A   [ turn: frame 7 ]---- sync ----> acknowledged
//! B                    [ turn: reads 7, frame 8 ]---- sync ----> acknowledged
//! ```
//!
//! A sync covers the whole file, so 8 is never acknowledged without 7. A power cut may tear 7 and
//! spare 8. Frame 8 records that 7 was not durable yet, so recovery knows that this is no damage,
//! and drops both.
//!
//! # Noticing changes to the folder
//!
//! Listing the folder at each turn would be slow. So the writers share a [`FolderVersion`] in the
//! receipt's file: a version number for the names and sizes of all files. A writer withdraws it
//! before it first changes a file's name or size, and posts a new one as its turn ends. The next
//! writer then finds one of three things:
//!
//! | Version | Meaning | What it does |
//! | --- | --- | --- |
//! | The one that it knows | At most some frames were appended. | Reads them. |
//! | Another | Files have come or gone. | Lists them, and opens new logs and tables. |
//! | None | A writer was killed, failed or closed. | Recovers, as at opening. |
//!
//! # Invariants
//!
//! - Only the writer whose turn it is appends to the log, or makes or removes a segment or a table.
//! - A turn starts from the last commit in the log, whoever wrote it.
//! - When [`Turns::run`] succeeds, all that the writer has read or written is durable. Its readers
//!   are shown only durable commits, so nothing that they see is ever taken back.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::committer::Committer;
use super::rejoining::{self, Since};
use super::{Writer, tables};
use crate::disk::{Folder, Handle, Lock, Sharing};
use crate::format::names;
use crate::index::FLUSH_ROWS_MIN;
use crate::log::ReadScope;
use crate::log::receipt::{FolderVersion, Notice};
use crate::{Error, Result};

/// `flock` has no timeout, so a waiting writer polls. Most turns are shorter than the shortest
/// sleep, so for this long it only yields.
const YIELDING_MAX: Duration = Duration::from_micros(500);
/// After that it sleeps for a part of the time that it has waited, up to this.
const PAUSE_MAX: Duration = Duration::from_millis(1);
const WAIT_PER_PAUSE: u32 = 8;
/// After waiting this long, a writer asks the others to pause before their next turns.
const PATIENCE: Duration = Duration::from_millis(8);
/// Every writer indexes the rows of all writers, so with several of them the indexes are flushed in
/// larger batches. The refresh that runs each second flushes the rest.
const SHARED_FLUSH_ROWS_MIN: usize = 256;

/// One writer's place among the others.
pub(crate) struct Turns {
    folder: Arc<Folder>,
    timeout: Duration,
    /// Tells other processes that this writer is there. It is `None` if the disk has no claims, or
    /// no room for one. The writer then cannot tell who else is there, and so never ends its turn.
    claim: Option<Lock>,
    /// The folder's lock, during a turn.
    lock: Option<Lock>,
    /// The file that holds the writers' [`Notice`].
    receipt_file: Option<Arc<Handle>>,
    /// The version of the folder that this writer knows.
    version: Option<FolderVersion>,
}

impl Turns {
    /// Joins the writers, and begins a first turn, which [`open`](Self::open) ends.
    pub fn join(folder: Arc<Folder>, sharing: Sharing, timeout: Duration) -> Result<Self> {
        let mut turns =
            Self { folder, timeout, claim: None, lock: None, receipt_file: None, version: None };
        turns.take_lock(timeout)?;
        turns.claim = turns.folder.claim(names::WRITER_CLAIM, sharing)?;
        Ok(turns)
    }

    /// Recovers the store that `writer` has read in the first turn.
    pub fn open(&mut self, writer: &mut Writer) -> Result<()> {
        self.open_receipt_file()?;
        self.withdraw_version()?;
        tables::remove_strays(&writer.committer)?;
        writer.recover()?;
        self.end_turn();
        Ok(())
    }

    /// Runs a job in a turn, on the latest commit. All that the job saw is durable by the return.
    pub fn run(
        &mut self,
        writer: &mut Writer,
        timeout: Duration,
        job: &mut dyn FnMut(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        self.begin_turn(writer, timeout)?;
        let result = job(writer);
        self.end_turn();
        let committer = &mut writer.committer;
        let is_shared = committer.has_other_writers();
        flush_indexes(committer, if is_shared { SHARED_FLUSH_ROWS_MIN } else { FLUSH_ROWS_MIN });
        let synced = committer.make_durable();
        if synced.is_err() {
            // The page cache would go on showing a frame that the disk has dropped, so it must be
            // dropped too. But first an empty turn withdraws the folder's version, which makes the
            // other writers recover rather than fail.
            if self.take_lock(timeout).is_ok() {
                self.end_turn();
            }
            let _ = committer.log().file.drop_cache();
        }
        result.and(synced)
    }

    /// Takes in the others' commits, with a turn only if that is needed.
    pub fn refresh(&mut self, writer: &mut Writer, timeout: Duration) -> Result<()> {
        self.folder.check_writable()?;
        if self.lock.is_some() {
            return Ok(());
        }
        let notice = self.notice()?;
        let committer = &mut writer.committer;
        let is_current =
            self.read_ahead(committer, &notice).is_ok() && !rejoining::has_unread_frame(committer)?;
        flush_indexes(committer, FLUSH_ROWS_MIN);
        if is_current && self.knows(notice.version) {
            return Ok(());
        }
        // A writer that has read all commits needs a turn only to let go of an old log. That can
        // wait, so it takes a turn only if one is free.
        let timeout = if is_current { Duration::ZERO } else { timeout };
        match self.run(writer, timeout, &mut |_| Ok(())) {
            Err(Error::Busy { .. }) if is_current => Ok(()),
            result => result,
        }
    }

    /// Tidies up and leaves. The commits are durable already, so a busy store is no error.
    pub fn close(mut self, writer: &mut Writer) -> Result<()> {
        match self.begin_turn(writer, self.timeout) {
            Err(error @ Error::Busy { .. }) => log::warn!("space was not given back: {error}"),
            Err(error) => return Err(error),
            Ok(()) => {
                writer.close()?;
                self.withdraw_version()?;
            }
        }
        Ok(())
    }

    /// Whether this writer never lets another one in, because it has no claim.
    pub fn keeps_its_turn(&self) -> bool {
        self.claim.is_none()
    }

    /// Gives the lock up after a panic in the writer. The folder has been failed by then.
    pub fn abandon(&mut self) {
        self.folder.replace_change_hook(None);
        self.receipt_file = None;
        if !self.keeps_its_turn() {
            self.lock = None;
        }
    }

    fn begin_turn(&mut self, writer: &mut Writer, timeout: Duration) -> Result<()> {
        self.folder.check_writable()?;
        if self.lock.is_some() {
            return Ok(());
        }
        let notice = self.notice()?;
        // Outside the turn, this can fail just because another writer is at work. A real fault
        // shows again in the turn.
        let _ = self.read_ahead(&mut writer.committer, &notice);
        if notice.is_awaited {
            self.post_awaited(false);
            std::thread::sleep(2 * PAUSE_MAX);
        }
        self.take_lock(timeout)?;
        self.catch_up(writer).inspect_err(|_| {
            // Whatever was begun here is left for the next writer to recover.
            self.folder.replace_change_hook(None);
            self.version = None;
            self.lock = None;
        })
    }

    /// Does most of the catching up before the turn, where it keeps no other writer waiting.
    fn read_ahead(&self, committer: &mut Committer, notice: &Notice) -> Result<()> {
        if self.knows(notice.version) {
            rejoining::read_log(committer, notice.receipt.as_ref(), ReadScope::ACKNOWLEDGED)
        } else {
            rejoining::read_acknowledged(committer)
        }
    }

    /// Reads the rest in the turn, and arranges for the folder's version to be withdrawn before any
    /// file changes.
    fn catch_up(&mut self, writer: &mut Writer) -> Result<()> {
        let Notice { receipt, version, .. } = self.notice()?;
        if self.knows(version) {
            rejoining::read_log(&mut writer.committer, receipt.as_ref(), ReadScope::WRITTEN)?;
        } else if let Some((new, old)) = version.zip(self.version) {
            let is_orderly = new.has_same_recovery(old);
            rejoining::rejoin(
                writer,
                if is_orderly { Since::OrderlyTurns } else { Since::Recovery },
            )?;
        } else {
            self.version = None;
            self.open_receipt_file()?;
            self.withdraw_version()?;
            return rejoining::rejoin(writer, Since::Interruption);
        }
        self.version = version;
        let withdraw = |file: Arc<Handle>| Box::new(move || Notice::withdraw(&file)) as _;
        self.folder.replace_change_hook(self.receipt_file.clone().map(withdraw));
        Ok(())
    }

    fn end_turn(&mut self) {
        if self.keeps_its_turn() {
            return;
        }
        // The hook runs only once, so it is gone if a file has changed.
        let has_changed_files = self.folder.replace_change_hook(None).is_none();
        // If posting fails, the folder has no version, which only costs the next turn a recovery.
        if self.folder.check_writable().is_err() {
            let _ = self.withdraw_version();
        } else if has_changed_files {
            self.version = self.post_version().ok().flatten();
        }
        self.lock = None;
    }

    fn take_lock(&mut self, timeout: Duration) -> Result<()> {
        let (mut start, mut has_asked) = (None, false);
        while self.lock.is_none() {
            match self.folder.lock() {
                Err(Error::Locked { path }) => {
                    let waited = start.get_or_insert_with(Instant::now).elapsed();
                    if waited >= timeout {
                        return Err(Error::Busy { path, timeout });
                    }
                    if waited >= PATIENCE {
                        has_asked = true;
                        self.post_awaited(true);
                    }
                    if waited < YIELDING_MAX {
                        std::thread::yield_now();
                    } else {
                        std::thread::sleep(PAUSE_MAX.min(waited / WAIT_PER_PAUSE));
                    }
                }
                lock => self.lock = Some(lock?),
            }
        }
        if has_asked {
            self.post_awaited(false);
        }
        Ok(())
    }

    fn knows(&self, version: Option<FolderVersion>) -> bool {
        version.is_some() && version == self.version
    }

    fn notice(&self) -> Result<Notice> {
        self.receipt_file.as_ref().map_or(Ok(Notice::default()), |file| Notice::read(file))
    }

    fn open_receipt_file(&mut self) -> Result<()> {
        self.receipt_file = self.folder.open(names::RECEIPT, true)?.map(Arc::new);
        Ok(())
    }

    fn withdraw_version(&self) -> Result<()> {
        self.receipt_file.as_ref().map_or(Ok(()), |file| Notice::withdraw(file))
    }

    fn post_version(&mut self) -> Result<Option<FolderVersion>> {
        if self.receipt_file.is_none() {
            self.open_receipt_file()?;
        }
        let version = self.version.map_or_else(FolderVersion::after_recovery, FolderVersion::next);
        let Some(file) = &self.receipt_file else { return Ok(None) };
        Notice::post_version(file, version)?;
        Ok(Some(version))
    }

    /// Tells the other writers whether one is waiting. That only makes turns fairer, so a failure
    /// does not matter.
    fn post_awaited(&mut self, is_awaited: bool) {
        if self.receipt_file.is_none() {
            let _ = self.open_receipt_file();
        }
        if let Some(file) = &self.receipt_file {
            let _ = Notice::post_awaited(file, is_awaited);
        }
    }
}

/// Flushes each index that has at least `rows` buffered rows. This needs no turn.
fn flush_indexes(committer: &mut Committer, rows: usize) {
    if committer.view().indexes.has_buffered(rows) {
        let mut indexes = committer.view().indexes.clone();
        indexes.flush(rows);
        committer.replace_indexes(indexes);
    }
}

impl Drop for Turns {
    fn drop(&mut self) {
        // The hook holds a file, which holds the folder. That cycle must be broken.
        self.folder.replace_change_hook(None);
        // The last writer out removes the claim's file, so the claim ends before the turn does.
        self.claim = None;
    }
}
