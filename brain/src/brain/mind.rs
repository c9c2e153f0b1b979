//! All that the control loop changes, which is its part of a checkpoint.

use crate::context::Context;
use crate::episodic::{Diary, Moment, Position};
use crate::exploration::Whim;
use crate::network::{Shape, State};
use crate::{Config, Hormones};

#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Mind {
    /// What the network's inputs mean.
    pub inputs: String,
    pub ticks: u64,
    pub episode: u64,
    pub random: u64,
    pub hormones: Hormones,
    pub context: Context,
    pub whim: Whim,
    pub position: Option<Position>,
    pub diary: Diary,
    /// The decision that waits for its outcome.
    pub pending: Option<Moment>,
    /// Outcomes since the learner was last given its due.
    pub ticks_uncredited: u32,
    /// These two are copied from the thinker and the scribe when a checkpoint is made.
    pub states: Vec<State>,
    pub next_step: u64,
    /// Whether life stopped here, so that the episode can be taken up again.
    pub closed: bool,
}

impl Mind {
    pub fn newborn(config: &Config, random: u64) -> Self {
        Self {
            inputs: config.describe_inputs(),
            ticks: 0,
            episode: 0,
            random,
            hormones: Hormones::BASELINE,
            context: Context::blank(config.actions),
            whim: Whim::default(),
            position: None,
            diary: Diary::default(),
            pending: None,
            ticks_uncredited: 0,
            states: State::blank(config.shape(), 1),
            next_step: 0,
            closed: true,
        }
    }

    /// Whether a network of this shape could have had it.
    pub fn fits(&self, shape: Shape) -> bool {
        let fits = |state: &State| [state.output.len(), state.cell.len()] == [shape.hidden; 2];
        self.states.len() == shape.layers
            && self.states.iter().all(fits)
            && self.context.values().len() == Context::width(shape.outputs)
            && self.whim.fits(shape.outputs)
            && self.diary.fits(shape)
            && self.pending.as_ref().is_none_or(|moment| moment.fits(shape))
    }
}
