//! All that the control loop changes from tick to tick, which is its part of a checkpoint.
//!
//! The order and types of the fields are part of the checkpoint's format.

use crate::context::Context;
use crate::episodic::{Moment, MomentBuffer, Position};
use crate::exploration::RandomAction;
use crate::network::{LstmState, Shape};
use crate::{Config, Hormones};

#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct ControlState {
    /// The names and widths of the network's inputs, to refuse a configuration with others.
    pub inputs: String,
    pub ticks: u64,
    pub episode: u64,
    /// The state of the random generator that exploration uses.
    pub random: u64,
    pub hormones: Hormones,
    pub context: Context,
    pub random_action: RandomAction,
    pub position: Option<Position>,
    pub moments: MomentBuffer,
    /// The decision that waits for its outcome.
    pub pending: Option<Moment>,
    /// Outcomes since updates were last ordered.
    pub ticks_uncredited: u32,
    /// The network's recurrent state. It is copied here only when a checkpoint is made.
    pub states: Vec<LstmState>,
    /// The number of the next step in the replay log. It too is set only for a checkpoint.
    pub next_step: u64,
    /// Whether the brain was closed at this point, so that it can go on with the episode.
    pub closed: bool,
}

impl ControlState {
    pub fn newborn(config: &Config, random: u64) -> Self {
        Self {
            inputs: config.describe_inputs(),
            ticks: 0,
            episode: 0,
            random,
            hormones: Hormones::BASELINE,
            context: Context::blank(config.actions),
            random_action: RandomAction::default(),
            position: None,
            moments: MomentBuffer::default(),
            pending: None,
            ticks_uncredited: 0,
            states: LstmState::blank(config.shape(), 1),
            next_step: 0,
            closed: true,
        }
    }

    /// Whether all its sizes and action numbers suit a network of this shape.
    pub fn fits(&self, shape: Shape) -> bool {
        let fits = |state: &LstmState| [state.output.len(), state.cell.len()] == [shape.hidden; 2];
        self.states.len() == shape.layers
            && self.states.iter().all(fits)
            && self.context.values().len() == Context::width(shape.outputs)
            && self.random_action.fits(shape.outputs)
            && self.moments.fits(shape)
            && self.pending.as_ref().is_none_or(|moment| moment.fits(shape))
    }
}
