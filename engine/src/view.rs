//! A view is the store at one commit: its catalog, its open files and its indexes. Readers take the
//! latest view and keep it for as long as they like.

use std::sync::{Arc, PoisonError, RwLock};

use crate::contents::Contents;
use crate::indexing::Indexes;
use crate::lock::Mutex;
use crate::recall::FilterCache;
use crate::set_aside::Record;
use crate::{Error, Result};

/// It never changes. Each commit makes a new view, which shares nearly all of its data with the
/// last.
pub(crate) struct View {
    pub contents: Contents,
    pub indexes: Indexes,
    pub filter_cache: FilterCache,
    /// A cache for [`sound_view`](Self::sound_view), with the number of set-aside records that it
    /// accounts for.
    sound: Mutex<Option<(Arc<Self>, usize)>>,
}

impl View {
    pub fn new(contents: Contents, indexes: Indexes) -> Self {
        Self { contents, indexes, filter_cache: FilterCache::default(), sound: Mutex::default() }
    }

    /// This view with its indexes in RAM, even if the store was opened without them.
    pub fn indexed(self: &Arc<Self>) -> Result<Arc<Self>> {
        if self.indexes.are_in_ram() {
            return Ok(self.clone());
        }
        Ok(Self::new(self.contents.clone(), self.indexes.loaded(&self.contents)?).into())
    }

    /// Runs a job on a view in which the damaged memories look forgotten. If the job itself meets
    /// a damaged memory, it runs again without that one.
    pub fn without_damage<T>(&self, mut job: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        loop {
            let known = self.contents.set_aside.count();
            let result = if known == 0 { job(self) } else { job(&self.sound_view()) };
            match result {
                Err(Error::Damaged { .. }) if self.contents.set_aside.count() > known => {}
                result => return result,
            }
        }
    }

    /// This view without the memories that have been found damaged so far.
    pub fn sound_view(&self) -> Arc<Self> {
        let mut cached = self.sound.lock();
        let (base, applied) = match &*cached {
            Some((view, count)) => (&**view, *count),
            None => (self, 0),
        };
        let found = self.contents.set_aside.since(applied);
        if let Some((view, _)) = cached.as_ref().filter(|_| found.is_empty()) {
            return view.clone();
        }
        let mut contents = base.contents.clone();
        let mut indexes = base.indexes.clone();
        for &record in &found {
            if let Record::Memory { id, .. } = record
                && record.is_in(&contents.catalog)
            {
                indexes.remove(&contents.catalog, id);
                contents.catalog.hide(id);
            }
        }
        let view = Arc::new(Self::new(contents, indexes));
        *cached = Some((view.clone(), applied + found.len()));
        view
    }
}

/// The newest view that readers may see. Its lock is held only to copy or swap a pointer, so no
/// reader ever waits for the disk.
pub(crate) struct Latest(RwLock<Arc<View>>);

impl Latest {
    pub fn new(view: View) -> Arc<Self> {
        Arc::new(Self(RwLock::new(Arc::new(view))))
    }

    pub fn get(&self) -> Arc<View> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set(&self, view: Arc<View>) {
        let mut latest = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let old = std::mem::replace(&mut *latest, view);
        // Unlock first, since dropping the old view may close files.
        drop(latest);
        drop(old);
    }
}
