//! Keeping the steps of a log to one layout.
//!
//! The first step gives an empty log its layout, and clearing the log frees it again. The writer
//! checks in its turn, which is what holds across processes. Transactions and recorders make the
//! same check earlier, so that a caller hears of a wrong step as it is pushed.
//!
//! Release 0.1.0 took plain steps of any width. So a log of plain steps may hold several widths,
//! and it takes more steps of each.

use std::sync::Arc;

use crate::catalog::Catalog;
use crate::error::require;
use crate::{Operation, Result, Step, StepLayout};

/// The log's layout after some operations that are not committed yet.
#[derive(Clone, Default, PartialEq)]
pub(crate) enum PendingLayout {
    /// The catalog knows.
    #[default]
    Stored,
    /// A step of this layout was the last thing to happen.
    Pushed {
        layout: Arc<StepLayout>,
        is_cleared: bool,
    },
    Cleared,
}

impl PendingLayout {
    /// Takes in one more operation, or refuses a step that does not fit.
    pub fn follow(&mut self, operation: &Operation, catalog: &Catalog) -> Result<()> {
        match operation {
            Operation::PushStep(step) => self.push(step, false, catalog),
            Operation::PushStepOfAnyWidth(step) => self.push(step, true, catalog),
            Operation::ClearSteps => {
                *self = Self::Cleared;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn layout(&self, catalog: &Catalog) -> Option<Arc<StepLayout>> {
        match self {
            Self::Stored => catalog.step_layout(),
            Self::Pushed { layout, .. } => Some(layout.clone()),
            Self::Cleared => None,
        }
    }

    /// Whether the stored steps are gone.
    pub fn is_cleared(&self) -> bool {
        matches!(self, Self::Cleared | Self::Pushed { is_cleared: true, .. })
    }

    fn push(&mut self, step: &Step, takes_any_width: bool, catalog: &Catalog) -> Result<()> {
        let (new, is_cleared) = (step.layout(), self.is_cleared());
        let layout = match self.layout(catalog) {
            Some(old) if *old == new => old,
            Some(old) => {
                let width = step.observation.vector().map_or(0, <[f32]>::len);
                let fits = old.is_plain()
                    && new.is_plain()
                    && (takes_any_width || !is_cleared && catalog.has_plain_steps(width));
                require!(
                    fits,
                    "the step has {new}, but the replay log's layout is {old}; to change the \
                     layout, first remove all steps with clear_steps"
                );
                Arc::new(new)
            }
            None => Arc::new(new),
        };
        *self = Self::Pushed { layout, is_cleared };
        Ok(())
    }
}
