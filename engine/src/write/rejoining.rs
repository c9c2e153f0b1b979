//! Reading what other writers have done since this writer's last turn. [`turns`](super::turns)
//! decides which of these ways is needed.

use std::sync::Arc;

use super::committer::Committer;
use super::reserve::Reserve;
use super::{Writer, tables};
use crate::Result;
use crate::catch_up::CatchUp;
use crate::creation::require_store;
use crate::format::{LOG_FILE, names};
use crate::log::ReadScope;
use crate::log::receipt::Receipt;

/// What has happened since a writer's last turn, given that files have changed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Since {
    /// Every turn has ended normally.
    OrderlyTurns,
    /// Another writer has recovered the store, perhaps from a failed sync. The log must be opened
    /// again, because the old handle would report that failure a second time.
    Recovery,
    /// The last turn may have been cut short, so the store must be recovered as at opening.
    Interruption,
}

/// Reads on in the log. No file may have come or gone since the writer last looked.
pub(super) fn read_log(
    committer: &mut Committer,
    receipt: Option<&Receipt>,
    scope: ReadScope,
) -> Result<()> {
    let is_behind = receipt.is_some_and(|receipt| receipt.revision > committer.revision());
    if is_behind || (scope.past_receipt && has_unread_frame(committer)?) {
        committer.adopt(CatchUp::read_log(committer.view(), committer.position(), receipt, scope)?);
    }
    Ok(())
}

/// Whether another writer has begun a commit after those that this one has read.
pub(super) fn has_unread_frame(committer: &Committer) -> Result<bool> {
    committer.position().has_head_in(&committer.view().contents.files[&LOG_FILE])
}

/// Reads the acknowledged commits and opens the files that they name. This needs no turn.
pub(super) fn read_acknowledged(committer: &mut Committer) -> Result<()> {
    let folder = committer.folder();
    let view = committer.view();
    let position = committer.position();
    let listing = require_store(folder)?;
    let catch_up = CatchUp::read(folder, &listing, view, position, ReadScope::ACKNOWLEDGED)?;
    // The receipt may lag behind what this writer has read already.
    if catch_up.view.contents.catalog.counters.revision >= committer.revision() {
        committer.adopt(catch_up);
    }
    Ok(())
}

/// Lists the folder, and reads all that has changed in it. This needs the turn.
pub(super) fn rejoin(writer: &mut Writer, since: Since) -> Result<()> {
    let committer = &mut writer.committer;
    let folder = committer.folder();
    let listing = require_store(folder)?;
    folder.count_files(listing.iter().filter(|(name, _)| names::is_ours(name)).cloned());
    // Open the log before reading it: a sync reports only the failures that follow the opening.
    let reopened = folder.open_needed(names::LOG, true)?;
    let (log_file, scope) = if since == Since::Interruption {
        (Arc::new(reopened), ReadScope::RECOVERED)
    } else if since == Since::OrderlyTurns && committer.log().lies_in(&reopened)? {
        (committer.log().file.clone(), ReadScope::WRITTEN)
    } else {
        (Arc::new(reopened), ReadScope { past_cache: true, ..ReadScope::WRITTEN })
    };
    let catch_up = CatchUp::read(folder, &listing, committer.view(), committer.position(), scope)?;
    let known = committer.revision();
    if catch_up.view.contents.catalog.counters.revision < known {
        return Err(log_file.damaged(format!("commit {known} was durable, but it is gone")));
    }
    writer.maintainer.reserve = Reserve::open(folder)?;
    committer.adopt_with_log(log_file, catch_up)?;
    if since == Since::Interruption {
        tables::remove_strays(committer)?;
        writer.recover()?;
    }
    Ok(())
}
