//! Choosing steps, by priority or uniformly, and the weights that undo the choice.

use fastrand::Rng;

use super::tree::SumTree;
use super::{Replay, Sampling, Window};
use crate::index::prefetch;

/// A uniform draw tries this many steps at random before it lists the eligible ones.
const UNIFORM_TRIES: usize = 256;

impl Replay {
    /// Draws windows, one from each equal share of the total priority. The seed decides which.
    /// There are none if no step has a priority.
    pub fn sample(&self, sampling: &Sampling, seed: u64) -> Vec<Window> {
        let (steps, offsets) = self.draw_steps_and_offsets(sampling, seed);
        for &step in &steps {
            self.links.prefetch_around(step);
            prefetch(&self.priorities, self.links.slot(step));
        }
        let mut episode = Vec::new();
        let window = |(step, offset)| self.window_over(step, offset, sampling, &mut episode);
        let mut windows: Vec<_> = steps.into_iter().zip(offsets).map(window).collect();
        let least = windows.iter().map(|window| window.weight).fold(f32::INFINITY, f32::min);
        for window in &mut windows {
            window.weight = importance(window.weight, least, sampling);
        }
        windows
    }

    /// Draws a step for each window, and how far before that step the window starts.
    fn draw_steps_and_offsets(&self, sampling: &Sampling, seed: u64) -> (Vec<u64>, Vec<u64>) {
        let (mut rng, mut drawn, mut offsets) = (Rng::with_seed(seed), Vec::new(), Vec::new());
        for share in 0..sampling.windows {
            let step_or_mass = if sampling.is_uniform {
                self.draw_uniformly(&mut rng, |step| self.links.get(step).is_usable)
            } else {
                mass_in_share(&self.usable, share, sampling.windows, &mut rng)
            };
            let Some(step_or_mass) = step_or_mass else { break };
            drawn.push(step_or_mass);
            offsets.push(rng.u64(..sampling.length));
        }
        if !sampling.is_uniform {
            let slots = self.usable.find_each(&mut drawn);
            drawn = slots.into_iter().map(|slot| self.links.step_in(slot)).collect();
        }
        (drawn, offsets)
    }

    /// Draws single steps whose next observations are known, and gives their weights.
    pub(super) fn draw_transitions(&self, sampling: &Sampling, seed: u64) -> (Vec<u64>, Vec<f32>) {
        let (mut rng, count) = (Rng::with_seed(seed), sampling.windows);
        if sampling.is_uniform {
            let draw = |_| self.draw_uniformly(&mut rng, |step| self.links.has_next(step));
            let steps: Vec<_> = (0..count).map_while(draw).collect();
            let weights = vec![1.0; steps.len()];
            return (steps, weights);
        }
        let tree = &self.transitions;
        let mut masses = Vec::with_capacity(count);
        masses.extend((0..count).map_while(|share| mass_in_share(tree, share, count, &mut rng)));
        let slots = tree.find_each(&mut masses);
        let mut weights: Vec<_> = slots.iter().map(|slot| tree.leaves()[*slot] as f32).collect();
        let least = weights.iter().copied().fold(f32::INFINITY, f32::min);
        for weight in &mut weights {
            *weight = importance(*weight, least, sampling);
        }
        (slots.into_iter().map(|slot| self.links.step_in(slot)).collect(), weights)
    }

    fn draw_uniformly(&self, rng: &mut Rng, is_eligible: impl Fn(u64) -> bool) -> Option<u64> {
        let steps = Some(self.links.steps.clone()).filter(|steps| !steps.is_empty())?;
        let mut tries = (0..UNIFORM_TRIES).map(|_| rng.u64(steps.clone()));
        tries.find(|step| is_eligible(*step)).or_else(|| {
            let eligible: Vec<_> = steps.filter(|step| is_eligible(*step)).collect();
            rng.choice(eligible)
        })
    }
}

/// A random point in one of `count` equal shares of the tree's total, unless that is zero.
fn mass_in_share(tree: &SumTree, share: usize, count: usize, rng: &mut Rng) -> Option<u64> {
    let total = Some(tree.total()).filter(|total| *total > 0)?;
    let point = share as u128 * u128::from(total) + u128::from(rng.u64(..total));
    Some((point / count as u128) as u64)
}

/// The weight that undoes a priority, in a sample whose least priority is `least`.
fn importance(priority: f32, least: f32, sampling: &Sampling) -> f32 {
    if sampling.is_uniform { 1.0 } else { (least / priority).powf(sampling.correction) }
}
