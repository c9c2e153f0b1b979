//! A store's settings: the figures by which memories are scored, decayed, merged and evicted.

use std::collections::BTreeMap;

use crate::error::require;
use crate::{Result, limits};

/// Defines the settings, their defaults and their patch from one list.
macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $kind:ty = $default:expr,)*) => {
        /// The rules that a store lives by. They are kept in the store; scores count in millionths.
        #[derive(Clone, Debug, PartialEq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
        #[non_exhaustive]
        pub struct Settings {
            $($(#[$doc])* pub $name: $kind,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        /// A change of some [`Settings`]. Those that it leaves as `None` stay as they are, whatever
        /// another thread has set them to meanwhile.
        #[derive(Clone, Debug, Default, PartialEq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
        #[must_use]
        pub struct SettingsPatch {
            $(
                $(#[$doc])*
                #[cfg_attr(feature = "serde", serde(deserialize_with = "super::json::present"))]
                #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
                pub $name: Option<$kind>,
            )*
        }

        impl From<Settings> for SettingsPatch {
            fn from(settings: Settings) -> Self {
                Self { $($name: Some(settings.$name),)* }
            }
        }

        impl SettingsPatch {
            /// The settings as this patch leaves them.
            pub fn applied_to(&self, settings: &Settings) -> Settings {
                Settings { $($name: self.$name.as_ref().unwrap_or(&settings.$name).clone(),)* }
            }

            /// Leaves out what a later patch sets.
            pub(crate) fn yield_to(&mut self, later: &Self) {
                $(self.$name.take_if(|_| later.$name.is_some());)*
            }
        }
    };
}

settings! {
    /// The score of a new memory. Default: 1.
    score_initial: f64 = 1.0,
    /// The score that reinforcement stops at. Default: 10.
    score_max: f64 = 10.0,
    /// What referring to a memory adds. Default: 0.1.
    reinforcement: f64 = 0.1,
    /// What each NREM takes from every unpinned score. Default: 0.01.
    decay: f64 = 0.01,
    /// What a memory gains from the first dream about it. Each further dream gives half as much as
    /// the last, so dreams add at most twice this in a memory's life. Default: 0.05.
    dream_boost: f64 = 0.05,
    /// Dreams are capped at this share of the memories, or at `dream_cap_min`. Default: 0.1.
    dream_share: f64 = 0.1,
    /// The least that the cap on dreams can be. Default: 100.
    dream_cap_min: u64 = 100,
    /// How many of the newest steps are kept. Default: 100,000.
    steps_max: u64 = 100_000,
    /// What the store's files may take, scratch space included. To stay within it, dreams are
    /// forgotten, then the unpinned memories that others best stand in for, and the oldest steps
    /// while steps take over a quarter of what the states leave. It must be at least two and a half
    /// times what the states need. Default: no limit.
    bytes_max: Option<u64> = None,
    /// For some modalities, the distance within which two memories may be of the same thing. A
    /// night then merges them. In a modality that is not named here their vectors must be equal.
    /// Under the dot product this is a Euclidean distance. Default: none, so nothing merges.
    merge_within: BTreeMap<String, f64> = BTreeMap::new(),
    /// How far apart the places of two memories that merge may be. Default: 0.25.
    merge_radius: f64 = 0.25,
}

impl Settings {
    pub(crate) fn check(&self) -> Result<()> {
        check_amount("score_max", self.score_max, limits::SCORE_MAX)?;
        check_amount("score_initial", self.score_initial, self.score_max)?;
        check_amount("reinforcement", self.reinforcement, limits::SCORE_MAX)?;
        check_amount("decay", self.decay, limits::SCORE_MAX)?;
        check_amount("dream_boost", self.dream_boost, limits::SCORE_MAX)?;
        check_amount("dream_share", self.dream_share, 1.0)?;
        let distances = self
            .merge_within
            .iter()
            .map(|(name, distance)| (format!("merge_within for {name:?}"), *distance));
        for (what, distance) in distances.chain([("merge_radius".into(), self.merge_radius)]) {
            let is_valid = distance.is_finite() && distance >= 0.0;
            require!(is_valid, "{what} is {distance}, but must be a distance of 0 or more");
        }
        require!(self.score_initial > 0.0, "score_initial must be above 0");
        require!(self.dream_cap_min > 0, "dream_cap_min must be at least 1");
        require!(self.steps_max > 0, "steps_max must be at least 1");
        let bytes = self.bytes_max.unwrap_or(u64::MAX);
        let least = limits::BUDGET_BYTES_MIN;
        require!(bytes >= least, "a budget of {bytes} bytes is too small: the least is {least}");
        Ok(())
    }

    pub(crate) fn has_lower_budget_than(&self, other: &Self) -> bool {
        self.bytes_max.unwrap_or(u64::MAX) < other.bytes_max.unwrap_or(u64::MAX)
    }

    /// The decay of one night: the given one, or else the store's.
    pub(crate) fn decay_or(&self, given: Option<f64>) -> Result<f64> {
        let decay = given.unwrap_or(self.decay);
        check_amount("decay", decay, limits::SCORE_MAX).map(|()| decay)
    }

    pub(crate) fn dream_cap(&self, memories: usize) -> usize {
        ((memories as f64 * self.dream_share) as usize).max(self.dream_cap_min as usize)
    }
}

fn check_amount(name: &str, value: f64, most: f64) -> Result<()> {
    require!((0.0..=most).contains(&value), "{name} is {value}, but must be from 0 to {most}");
    require!(
        value == 0.0 || value >= 1e-6,
        "{name} is {value}, but counts in millionths, so it must be 0 or at least 0.000001"
    );
    Ok(())
}
