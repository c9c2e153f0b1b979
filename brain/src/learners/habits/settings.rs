//! The settings of habits.

/// How habits are formed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Temper {
    /// Whether it seeks out what it has not tried, before it follows a habit. Otherwise it learns
    /// only from what it is [told was done](crate::learners::Learner::acted). Default: true.
    pub curious: bool,
    /// How often an action must have been tried to be trusted, from 1 to 255. Default: 1, for a
    /// world in which the same action always does the same.
    pub tries: u16,
    /// Keeps other actions in use where it has a habit. At 0.25, it takes any action that has been
    /// tried under a quarter as often as the most tried one. In a noisy world, that keeps early
    /// luck from becoming the rule. Default: 0.
    pub variety: f32,
    /// The discount: what relief is multiplied by for each step that it lies ahead. Default: 0.999.
    pub patience: f64,
    /// Decides the order of its experiments. Default: 0.
    pub seed: u64,
}

impl Default for Temper {
    fn default() -> Self {
        Self { curious: true, tries: 1, variety: 0.0, patience: 0.999, seed: 0 }
    }
}
