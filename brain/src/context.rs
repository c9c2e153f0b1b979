//! Short-term context: what the robot has just done, and how that went.

/// The share of a trace that is left after one tick.
const FADING: f32 = 0.8;

/// The last action (one-hot) and reward, then a fading trace of each.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(crate) struct Context(Vec<f32>);

impl Context {
    pub fn width(actions: usize) -> usize {
        actions.saturating_add(1).saturating_mul(2)
    }

    pub fn blank(actions: usize) -> Self {
        Self(vec![0.0; Self::width(actions)])
    }

    pub fn values(&self) -> &[f32] {
        &self.0
    }

    pub fn push(&mut self, action: usize, reward: f32) {
        let half = self.0.len() / 2;
        let (last, traces) = self.0.split_at_mut(half);
        last.fill(0.0);
        (last[action], last[half - 1]) = (1.0, reward.tanh());
        for (trace, last) in traces.iter_mut().zip(last) {
            *trace = FADING * *trace + (1.0 - FADING) * *last;
        }
    }
}
