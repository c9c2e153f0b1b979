//! One answer for each part of the page. Each is bounded whatever the store holds: counts, bins,
//! and a few dozen memories.
//!
//! Ids are sent as text and times as microseconds, since JavaScript's numbers hold only 53 bits.
//! A time that may become a filter must be exact, and so is sent as RFC 3339.

mod card;
mod cell;
mod cues;
mod dreams;
mod forgetting;
mod inventory;
mod layout;
mod map;
mod memory;
mod nights;
mod plane;
mod ranking;
mod search;
mod selection;
mod timeline;

use std::collections::BTreeMap;
use std::sync::Arc;

use dormouse::{Snapshot, Time};
use dormouse_ask::Keywords;
use parking_lot::Mutex;

pub(crate) use card::{cards, harmless_type};
use cues::Cues;
pub(crate) use cues::{PICTURE_BYTES_MAX, receive_picture, thumbnail};
pub(crate) use dreams::{dreams, scene};
pub(crate) use forgetting::forgetting;
use inventory::Inventory;
pub(crate) use inventory::overview;
use layout::{Layout, LayoutKey};
pub(crate) use map::map;
pub(crate) use memory::{memory, nearest, payload};
use plane::Plane;
pub(crate) use search::{search, tidy};
pub(crate) use timeline::timeline;

use crate::View;
use crate::http::HttpError;
use crate::live::Live;
use crate::source::Opened;

type Answer<T = serde_json::Value> = Result<T, HttpError>;

/// What is worth keeping from one request to the next.
#[derive(Default)]
pub(crate) struct Caches {
    inventory: Mutex<Option<Arc<Inventory>>>,
    /// By modality.
    planes: Mutex<BTreeMap<String, Arc<Plane>>>,
    layout: Mutex<Option<(LayoutKey, Arc<Layout>)>>,
    /// It is made by the first search for words.
    keywords: Mutex<Option<Keywords>>,
    cues: Mutex<Cues>,
}

/// What one request sees.
pub(crate) struct Context<'a> {
    view: &'a View,
    opened: Opened,
    pub snapshot: Snapshot,
}

impl<'a> Context<'a> {
    pub fn new(view: &'a View) -> Self {
        let opened = view.source.opened();
        Self { view, snapshot: opened.store.snapshot(), opened }
    }

    pub fn live(&self) -> Answer<&'a Live> {
        let live = self.view.live.as_deref();
        live.ok_or_else(|| HttpError::missing("no robot is here; start one with `run --view`"))
    }

    fn inventory(&self) -> Answer<Arc<Inventory>> {
        let mut kept = self.opened.caches.inventory.lock();
        let revision = self.snapshot.stats().revision;
        Ok(match kept.clone().filter(|inventory| inventory.revision == revision) {
            Some(inventory) => inventory,
            None => Arc::clone(kept.insert(Inventory::take(&self.snapshot)?.into())),
        })
    }

    fn plane(&self, modality: usize) -> Answer<Arc<Plane>> {
        let memories = self.inventory()?.vectors[modality];
        let definition = &self.snapshot.modalities()[modality];
        let name = &definition.name;
        let mut planes = self.opened.caches.planes.lock();
        if planes.get(name).is_none_or(|plane| !plane.still_suits(definition, memories)) {
            planes.insert(name.clone(), Plane::fit(&self.snapshot, modality, memories)?.into());
        }
        Ok(Arc::clone(&planes[name]))
    }
}

fn microseconds(time: Time) -> i64 {
    time.0.div_euclid(1000)
}
