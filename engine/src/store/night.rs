//! The time after an NREM, in which the store can dream.

use super::Store;
use crate::model::Score;
use crate::sleep::{Dreamer, Forecast, Scene};
use crate::write::Command;
use crate::{Error, Memory, MemoryId, Result, limits};

/// What [`Store::nrem`] did, and the only way to REM.
pub struct Night {
    store: Store,
    nrem: Forecast,
    unfinished: Option<Error>,
    number: u64,
    dreamer: Dreamer,
}

impl Night {
    pub(super) fn new(store: Store, nrem: Forecast, unfinished: Option<Error>) -> Self {
        let counters = store.view().contents.catalog.counters;
        let dreamer = Dreamer::new(counters.sleeps.rotate_left(32) ^ counters.last_id);
        Self { store, nrem, unfinished, number: counters.sleeps, dreamer }
    }

    /// What was consolidated, merged and forgotten.
    pub fn nrem(&self) -> &Forecast {
        &self.nrem
    }

    /// The error that kept the night from freeing space or building an index, if there was one. The
    /// NREM itself is committed, and must not be repeated. The next night, or [`Store::compact`],
    /// does the rest.
    pub fn unfinished(&self) -> Option<&Error> {
        self.unfinished.as_ref()
    }

    /// Seeds the draws. By default the seed follows from the store's history.
    pub fn seed(&mut self, seed: u64) -> &mut Self {
        self.dreamer.rng.seed(seed);
        self
    }

    /// Dreams once: draws a scene, asks for a reaction, and keeps both. Returns the dream's id, or
    /// `None` if there is nothing to dream of.
    ///
    /// # Errors
    /// Those of [`draw`](Self::draw) and [`keep`](Self::keep).
    pub fn dream(&mut self, react: impl FnOnce(&Scene) -> f32) -> Result<Option<MemoryId>> {
        let Some(scene) = self.draw()? else { return Ok(None) };
        let reaction = react(&scene);
        self.keep(scene, reaction).map(Some)
    }

    /// Draws a scene and changes nothing, so a dream that is interrupted leaves no trace.
    ///
    /// # Errors
    /// If a vector cannot be read.
    pub fn draw(&mut self) -> Result<Option<Scene>> {
        self.store.view().without_damage(|view| self.dreamer.draw(&view.contents))
    }

    /// Draws whole memories for a learner to rehearse, each in proportion to its score, so one can
    /// come several times. They all have a vector in the modality, and there are none if no memory
    /// has. It changes nothing.
    ///
    /// # Errors
    /// If the modality is unknown, or a memory cannot be read.
    pub fn sample(&mut self, modality: &str, count: usize) -> Result<Vec<(MemoryId, Memory)>> {
        limits::check("the number of memories to draw", count, limits::SAMPLE_MAX)?;
        self.store.view().without_damage(|view| {
            let contents = &view.contents;
            let catalog = &view.contents.catalog;
            let modality = catalog.schema.number(modality)?;
            let ids = std::iter::from_fn(|| self.dreamer.draw_id(catalog, modality)).take(count);
            ids.map(|id| Ok((id, contents.memory(id)?))).collect()
        })
    }

    /// Stores the dream and boosts its sources, in one durable transaction. At the cap on dreams,
    /// the weakest makes way. If a source has been removed since the draw, the dream gets an id
    /// but is not stored.
    ///
    /// # Errors
    /// If the reaction is not finite, or the commit fails.
    pub fn keep(&mut self, scene: Scene, reaction: f32) -> Result<MemoryId> {
        let mut transaction = self.store.transaction();
        let mut sources: Vec<_> = scene.sources().iter().map(|(_, id)| *id).collect();
        sources.sort_unstable();
        sources.dedup();
        for id in sources {
            transaction.command(Command::Boost(id));
        }
        let view = self.store.view();
        if let Some(id) = self.dreamer.displaced(&view.contents.catalog) {
            transaction.command(Command::Displace(id));
        }
        let score = Score::new(view.contents.catalog.schema.settings().score_initial);
        drop(view);
        transaction.skip_missing().remember(scene.into_memory(reaction, self.number));
        let id = transaction.commit()?[0];
        self.dreamer.kept(id, score);
        Ok(id)
    }
}
