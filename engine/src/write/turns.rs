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
//! spare 8, and 8 says that 7 was not durable yet, so recovery drops both.
//!
//! Listing the folder at each turn would be slow, so a [`Layout`] in the receipt's file stands for
//! the list. A writer withdraws it before it first changes a file's name or size, and posts a new
//! one as its turn ends. The next writer then finds one of three things:
//!
//! | Layout | Meaning | What it does |
//! | --- | --- | --- |
//! | The one that it knows | At most some frames were appended. | Reads them. |
//! | Another | Files have come or gone. | Lists them, and takes up new logs and tables. |
//! | None | A writer was killed, failed or closed. | Recovers, as at opening. |
//!
//! Between turns, all that a writer holds is durable. So nothing that it has shown to its readers is
//! ever taken back.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::committer::Committer;
use super::rejoining::{self, Since};
use super::{Writer, tables};
use crate::disk::{Folder, Handle, Lock, Sharing};
use crate::format::names;
use crate::index::SETTLED_ROWS_MIN;
use crate::log::Reach;
use crate::log::receipt::{Layout, Notice};
use crate::{Error, Result};

/// `flock` cannot wait for a limited time, so a writer tries again and again. Most turns are shorter
/// than the shortest sleep, so at first it only yields. Then it takes pauses that grow.
const YIELDING_MAX: Duration = Duration::from_micros(500);
const PAUSE_MAX: Duration = Duration::from_millis(1);
/// After so long a wait, a writer asks the others to let it in.
const PATIENCE: Duration = Duration::from_millis(8);
/// Every writer indexes every row, so several writers do it in larger batches. The refresh of each
/// second takes the rest.
const SHARED_SETTLED_ROWS_MIN: usize = 256;

/// One writer's place among the others.
pub(crate) struct Turns {
    folder: Arc<Folder>,
    timeout: Duration,
    /// Without it this writer cannot tell who else is there, and so never ends its turn.
    claim: Option<Lock>,
    /// The folder's lock, during a turn.
    lock: Option<Lock>,
    /// It holds the [`Notice`].
    receipt_file: Option<Arc<Handle>>,
    /// The layout that this writer's knowledge of the files matches.
    layout: Option<Layout>,
}

impl Turns {
    /// Joins the writers, and begins a first turn, which [`open`](Self::open) ends.
    pub fn join(folder: Arc<Folder>, sharing: Sharing, timeout: Duration) -> Result<Self> {
        let mut turns =
            Self { folder, timeout, claim: None, lock: None, receipt_file: None, layout: None };
        turns.take_lock(timeout)?;
        turns.claim = turns.folder.claim(names::WRITER_CLAIM, sharing)?;
        Ok(turns)
    }

    /// Recovers the store that `writer` has read in the first turn.
    pub fn open(&mut self, writer: &mut Writer) -> Result<()> {
        self.open_receipt_file()?;
        self.withdraw_layout()?;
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
        flush_indexes(
            committer,
            if is_shared { SHARED_SETTLED_ROWS_MIN } else { SETTLED_ROWS_MIN },
        );
        let synced = committer.make_durable();
        if synced.is_err() {
            // The cache would go on showing a frame that the disk has dropped. But first the others
            // are told to recover, so that they do not fail too.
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
        flush_indexes(committer, SETTLED_ROWS_MIN);
        if is_current && self.knows(notice.layout) {
            return Ok(());
        }
        // A writer that is current needs a turn only to let go of an old log, which can wait.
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
            begun => begun.and_then(|()| writer.close()).and_then(|()| self.withdraw_layout())?,
        }
        Ok(())
    }

    /// Whether it never lets another writer in.
    pub fn keeps_its_turn(&self) -> bool {
        self.claim.is_none()
    }

    /// Gives the lock up after a panic, which has failed the folder.
    pub fn abandon(&mut self) {
        self.folder.replace_change_hook(None);
        self.receipt_file = None;
        self.lock = self.lock.take().filter(|_| self.keeps_its_turn());
    }

    fn begin_turn(&mut self, writer: &mut Writer, timeout: Duration) -> Result<()> {
        self.folder.check_writable()?;
        if self.lock.is_some() {
            return Ok(());
        }
        let notice = self.notice()?;
        // It may trip over a writer at work. A lasting fault is met again in the turn.
        let _ = self.read_ahead(&mut writer.committer, &notice);
        if notice.is_awaited {
            self.post_awaited(false);
            std::thread::sleep(2 * PAUSE_MAX);
        }
        self.take_lock(timeout)?;
        self.catch_up(writer).inspect_err(|_| {
            // Whatever it had begun is left for the next writer to recover.
            self.folder.replace_change_hook(None);
            (self.layout, self.lock) = (None, None);
        })
    }

    /// Does most of the catching up before the turn, while it keeps nobody waiting.
    fn read_ahead(&self, committer: &mut Committer, notice: &Notice) -> Result<()> {
        if self.knows(notice.layout) {
            rejoining::read_log(committer, notice.receipt.as_ref(), Reach::ACKNOWLEDGED)
        } else {
            rejoining::read_acknowledged(committer)
        }
    }

    fn catch_up(&mut self, writer: &mut Writer) -> Result<()> {
        let Notice { receipt, layout, .. } = self.notice()?;
        if self.knows(layout) {
            rejoining::read_log(&mut writer.committer, receipt.as_ref(), Reach::WRITTEN)?;
        } else if let Some((new, old)) = layout.zip(self.layout) {
            let is_orderly = new.has_same_recovery(old);
            rejoining::rejoin(
                writer,
                if is_orderly { Since::OrderlyTurns } else { Since::Recovery },
            )?;
        } else {
            self.layout = None;
            self.open_receipt_file()?;
            self.withdraw_layout()?;
            return rejoining::rejoin(writer, Since::Interruption);
        }
        self.layout = layout;
        let withdraw = |file: Arc<Handle>| Box::new(move || Notice::withdraw(&file)) as _;
        self.folder.replace_change_hook(self.receipt_file.clone().map(withdraw));
        Ok(())
    }

    fn end_turn(&mut self) {
        if self.keeps_its_turn() {
            return;
        }
        // The hook is used up by the first change.
        let has_changed_files = self.folder.replace_change_hook(None).is_none();
        // If this fails there is no layout, which costs the next turn a recovery.
        if self.folder.check_writable().is_err() {
            let _ = self.withdraw_layout();
        } else if has_changed_files {
            self.layout = self.post_layout().ok().flatten();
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
                        std::thread::sleep(PAUSE_MAX.min(waited / 8));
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

    fn knows(&self, layout: Option<Layout>) -> bool {
        layout.is_some() && layout == self.layout
    }

    fn notice(&self) -> Result<Notice> {
        self.receipt_file.as_ref().map_or(Ok(Notice::default()), |file| Notice::read(file))
    }

    fn open_receipt_file(&mut self) -> Result<()> {
        self.receipt_file = self.folder.open(names::RECEIPT, true)?.map(Arc::new);
        Ok(())
    }

    fn withdraw_layout(&self) -> Result<()> {
        self.receipt_file.as_ref().map_or(Ok(()), |file| Notice::withdraw(file))
    }

    fn post_layout(&mut self) -> Result<Option<Layout>> {
        if self.receipt_file.is_none() {
            self.open_receipt_file()?;
        }
        let layout = self.layout.map_or_else(Layout::after_recovery, Layout::next);
        let post = |file: &Arc<Handle>| Notice::post_layout(file, layout).map(|()| layout);
        self.receipt_file.as_ref().map(post).transpose()
    }

    /// It is only a courtesy, so a failure does not matter.
    fn post_awaited(&mut self, is_awaited: bool) {
        if self.receipt_file.is_none() {
            let _ = self.open_receipt_file();
        }
        let _ = self.receipt_file.as_ref().map(|file| Notice::post_awaited(file, is_awaited));
    }
}

/// Flushes each index that has at least `rows` buffered rows. This needs no turn.
fn flush_indexes(committer: &mut Committer, rows: usize) {
    if committer.view().indexes.has_loose(rows) {
        let mut indexes = committer.view().indexes.clone();
        indexes.settle(rows);
        committer.replace_indexes(indexes);
    }
}

impl Drop for Turns {
    fn drop(&mut self) {
        // The hook holds a file, which holds the folder.
        self.folder.replace_change_hook(None);
        // Within the turn if there is one, since the last writer out removes the claim's file.
        self.claim = None;
    }
}
