//! The store at one commit, and how the newest one reaches readers.

use std::sync::{Arc, PoisonError, RwLock};

use crate::contents::Contents;
use crate::indexing::Indexes;
use crate::lock::Mutex;
use crate::set_aside::Record;
use crate::{Error, Result};

/// Never changes. The next view shares nearly all of it.
pub(crate) struct View {
    pub contents: Contents,
    pub indexes: Indexes,
    /// This view without the memories that are set aside, and how many records were by then.
    sound: Mutex<Option<(Arc<Self>, usize)>>,
}

impl View {
    pub fn new(contents: Contents, indexes: Indexes) -> Self {
        Self { contents, indexes, sound: Mutex::default() }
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

    /// This view without the memories that are set aside by now.
    pub fn sound_view(&self) -> Arc<Self> {
        let mut cached = self.sound.lock();
        let (base, applied) = cached.as_ref().map_or((self, 0), |(view, count)| (view, *count));
        let found = self.contents.set_aside.since(applied);
        if let Some((view, _)) = cached.as_ref().filter(|_| found.is_empty()) {
            return view.clone();
        }
        let (mut contents, mut indexes) = (base.contents.clone(), base.indexes.clone());
        for &record in &found {
            if let Record::Memory { id, .. } = record
                && record.is_in(&contents.catalog)
            {
                indexes.remove(&contents.catalog, id);
                contents.catalog.hide(id);
            }
        }
        cached.insert((Arc::new(Self::new(contents, indexes)), applied + found.len())).0.clone()
    }
}

/// The lock is held only to copy or swap a pointer, so no reader ever waits for the disk.
pub(crate) struct Latest(RwLock<Arc<View>>);

impl Latest {
    pub fn new(view: View) -> Arc<Self> {
        Arc::new(Self(RwLock::new(Arc::new(view))))
    }

    pub fn get(&self) -> Arc<View> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set(&self, view: Arc<View>) {
        let old =
            std::mem::replace(&mut *self.0.write().unwrap_or_else(PoisonError::into_inner), view);
        drop(old);
    }
}
