//! Bringing a view up to date with what other processes have committed. Readers and writers share
//! this code, and it changes no file.

use std::sync::Arc;

use crate::contents::Contents;
use crate::disk::Folder;
use crate::format::LOG_FILE;
use crate::indexing::TableFiles;
use crate::log::receipt::Receipt;
use crate::log::{self, Position, ReadScope};
use crate::recovery::{Flaw, Recovered};
use crate::view::View;
use crate::{Error, MemoryId, Result};

/// A later view, with what has happened between the earlier view and it.
pub(crate) struct CatchUp {
    pub view: View,
    pub position: Position,
    /// The memories that were written or forgotten, each once.
    pub touched: Vec<MemoryId>,
    pub flaws: Vec<Flaw>,
}

impl CatchUp {
    /// Follows whatever has happened in the folder since `old`, which was read up to `from`:
    /// commits, a new log, new segments and new tables.
    pub fn read(
        folder: &Arc<Folder>,
        listing: &[(String, u64)],
        old: &View,
        from: Position,
        scope: ReadScope,
    ) -> Result<Self> {
        let tables =
            TableFiles::open(folder, if old.indexes.are_in_ram() { listing } else { &[] })?;
        let Recovered { contents, position, touched, flaws, .. } =
            Recovered::read(folder, Some((old.contents.clone(), from)), scope)?.whole()?;
        if position.store_id != from.store_id {
            let reason = "it has been replaced by another store since it was opened";
            return Err(Error::NotAStore { path: folder.path().into(), reason });
        }
        let (before, after) = (&old.contents.catalog, &contents.catalog);
        let touched = match touched {
            Some(touched) => Vec::from_iter(touched),
            None if from.continues_in(&old.contents.files[&LOG_FILE])? => {
                after.touched_since(before)
            }
            // The log is not the one that was read. A commit whose sync failed may have been taken
            // back and its number used again, so revisions cannot be compared.
            None => after.differing_ids(before).collect(),
        };
        let mut indexes = old.indexes.clone();
        let chains = tables.chains(from.store_id, after);
        indexes.follow(before, &contents, touched.iter().copied(), &chains);
        Ok(Self { view: View::new(contents, indexes), position, touched, flaws })
    }

    /// Follows the log alone, for a caller who knows that no file has come or gone.
    pub fn read_log(
        old: &View,
        mut position: Position,
        receipt: Option<&Receipt>,
        scope: ReadScope,
    ) -> Result<Self> {
        let mut contents = old.contents.clone();
        let Contents { catalog, files, .. } = &mut contents;
        let (mut touched, mut flaws) = (Vec::new(), Vec::new());
        log::catch_up(
            &files[&LOG_FILE],
            receipt,
            scope,
            &mut position,
            catalog,
            &mut flaws,
            |delta| {
                touched.extend(delta.touched());
            },
        )?;
        touched.sort_unstable();
        touched.dedup();
        let mut indexes = old.indexes.clone();
        indexes.update(&old.contents.catalog, &contents, touched.iter().copied(), |_, _| None);
        let flaws = flaws.into_iter().map(|error| Flaw { file: LOG_FILE, error }).collect();
        Ok(Self { view: View::new(contents, indexes), position, touched, flaws })
    }
}
