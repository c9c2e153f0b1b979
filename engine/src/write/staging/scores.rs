//! Staging changes to a memory's [`Standing`]: its score, its pin, and how often it was dreamt of.

use super::Staged;
use crate::catalog::Catalog;
use crate::model::{Score, Standing};
use crate::{Error, MemoryId, Result, sleep};

impl Staged<'_> {
    /// A memory's score and standing as staged so far. Fails if it is unknown or has been removed.
    pub(super) fn standing(&self, catalog: &Catalog, id: MemoryId) -> Result<(Score, Standing)> {
        let standing = match (self.rewrites.get(&id), self.standings.get(&id)) {
            _ if self.forgotten.contains(&id) => return Err(Error::UnknownId(id)),
            (Some(rewrite), _) => rewrite.standing,
            (None, Some(standing)) => *standing,
            (None, None) => catalog.row(id)?.standing,
        };
        Ok((standing.score(self.counters.decay), standing))
    }

    pub(super) fn reinforce(
        &mut self,
        catalog: &Catalog,
        id: MemoryId,
        times: usize,
    ) -> Result<()> {
        let (score, standing) = self.standing(catalog, id)?;
        let settings = self.schema.settings();
        let gain = Score::new(settings.reinforcement * times as f64);
        let score = score.raised(gain, Score::new(settings.score_max));
        self.set_standing(id, score, standing.pinned, standing.dreamt);
        Ok(())
    }

    pub(super) fn set_standing(&mut self, id: MemoryId, score: Score, pinned: bool, dreamt: u8) {
        let standing = Standing::new(score, pinned, dreamt, self.counters.decay);
        self.note_change(id);
        match self.rewrites.get_mut(&id) {
            Some(rewrite) => rewrite.standing = standing,
            None => {
                self.standings.insert(id, standing);
            }
        }
    }

    pub(super) fn set_pinned(
        &mut self,
        catalog: &Catalog,
        id: MemoryId,
        pinned: bool,
    ) -> Result<()> {
        let (score, standing) = self.standing(catalog, id)?;
        self.set_standing(id, score, pinned, standing.dreamt);
        Ok(())
    }

    /// Raises the score of a dream's source. If the source has gone, the dream will not be stored.
    pub(super) fn boost(&mut self, catalog: &Catalog, id: MemoryId) -> Result<()> {
        if !catalog.contains(id) {
            self.lost_sources.insert(id);
            return Ok(());
        }
        let (score, standing) = self.standing(catalog, id)?;
        let settings = self.schema.settings();
        let boost = sleep::boost(settings, standing.dreamt);
        let score = score.raised(boost, Score::new(settings.score_max));
        self.set_standing(id, score, standing.pinned, standing.dreamt.saturating_add(1));
        Ok(())
    }
}
