//! The inner voice: rules that may veto an action, and say why.

use crate::{Association, Config, Hormones};

/// What a rule may look at.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub(crate) config: &'a Config,
    pub(crate) input: &'a [f32],
    /// How the robot feels.
    pub hormones: Hormones,
    /// What the moment reminds it of.
    pub association: &'a Association,
}

impl Situation<'_> {
    /// The values of a sense at this tick.
    pub fn sense(&self, name: &str) -> Option<&[f32]> {
        self.config
            .split(self.input)
            .find(|(sense, _)| sense.name == name)
            .map(|(_, values)| values)
    }
}

/// A rule of the inner voice. Any closure of this form is one. No rule is asked in a dream.
pub trait Rule: Send {
    /// Why `action` must not be taken now, if it must not. This runs on the control loop.
    fn veto(&mut self, situation: &Situation, action: usize) -> Option<String>;
}

impl<F: FnMut(&Situation, usize) -> Option<String> + Send> Rule for F {
    fn veto(&mut self, situation: &Situation, action: usize) -> Option<String> {
        self(situation, action)
    }
}

/// A rule that vetoes an action whose remembered outcome is worse than `outcome_min`.
#[derive(Clone, Copy, Debug)]
pub struct Dread {
    /// The worst that is still allowed, as a sum of rewards.
    pub outcome_min: f32,
}

impl Rule for Dread {
    fn veto(&mut self, situation: &Situation, action: usize) -> Option<String> {
        let outcome = situation.association.outcomes[action];
        (outcome < self.outcome_min).then(|| format!("this ended badly before ({outcome:.1})"))
    }
}

/// An action that the inner voice forbade.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Veto {
    /// The action.
    pub action: usize,
    /// What the rule said.
    pub reason: String,
}

#[derive(Default)]
pub(crate) struct Voice {
    pub rules: Vec<Box<dyn Rule>>,
}

impl Voice {
    pub fn objection(&mut self, situation: &Situation, action: usize) -> Option<String> {
        self.rules.iter_mut().find_map(|rule| rule.veto(situation, action))
    }

    /// Returns `preferred` if no rule vetoes it, or else the allowed action with the best score, or
    /// else the safe action. Also returns the vetoes on the way.
    pub fn choose(
        &mut self,
        situation: &Situation,
        preferred: usize,
        scores: &[f32],
    ) -> (usize, Vec<Veto>) {
        let mut vetoes: Vec<Veto> = Vec::new();
        let mut candidate = Some(preferred);
        while let Some(action) = candidate {
            match self.objection(situation, action) {
                Some(reason) => vetoes.push(Veto { action, reason }),
                None => return (action, vetoes),
            }
            let open =
                (0..scores.len()).filter(|&other| vetoes.iter().all(|veto| veto.action != other));
            candidate = open.max_by(|&a, &b| scores[a].total_cmp(&scores[b]));
        }
        (situation.config.action_safe, vetoes)
    }
}
