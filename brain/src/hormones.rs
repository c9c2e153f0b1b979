//! Four levels from 0 to 1 that rise with events and fall back to a baseline.
//!
//! | Hormone | Raised by | Effect |
//! | --- | --- | --- |
//! | Dopamine | reward, novelty | explores more |
//! | Cortisol | pain, a rude awakening | explores less, and heeds bad memories more |
//! | Serotonin | lasting reward, rest | takes the edge off cortisol |
//! | Adrenaline | pain, a fright | remembers more |

/// Something that happened to the robot. Strengths are from 0, and about 1 is strong.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A reward, or pain if negative. [`Brain::outcome`](crate::Brain::outcome) feels these.
    Reward(f32),
    /// Something not met before. The brain feels this when it remembers a new scene.
    Novelty(f32),
    /// A sudden noise or jolt.
    Startle(f32),
    /// Being woken from a dream, which leaves the robot grouchy.
    RudeAwakening,
    /// A night's sleep.
    Rest,
}

/// The robot's feelings. They are the `emotion` vector of each memory, in this order.
#[derive(Clone, Copy, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Hormones {
    /// Pleasure and curiosity.
    pub dopamine: f32,
    /// Stress.
    pub cortisol: f32,
    /// Contentment.
    pub serotonin: f32,
    /// Alarm.
    pub adrenaline: f32,
}

/// In ticks, in the order of the fields.
const HALF_LIVES: [f32; Hormones::WIDTH] = [20.0, 50.0, 600.0, 15.0];
/// Its position among the levels.
const SEROTONIN: usize = 2;
/// The share of a feeling that its memory brings back.
///
/// A memory stirs less than the moment did, so fear of fear dies out instead of feeding itself.
const ECHO: f32 = 0.8;

impl Default for Hormones {
    fn default() -> Self {
        Self::BASELINE
    }
}

impl From<[f32; Self::WIDTH]> for Hormones {
    fn from(levels: [f32; Self::WIDTH]) -> Self {
        let [dopamine, cortisol, serotonin, adrenaline] = levels.map(|level| level.clamp(0.0, 1.0));
        Self { dopamine, cortisol, serotonin, adrenaline }
    }
}

impl Hormones {
    /// How many there are.
    pub const WIDTH: usize = 4;
    /// Where they come to rest.
    pub const BASELINE: Self =
        Self { dopamine: 0.2, cortisol: 0.1, serotonin: 0.5, adrenaline: 0.1 };

    /// The levels, in the order of the fields.
    pub fn levels(self) -> [f32; Self::WIDTH] {
        [self.dopamine, self.cortisol, self.serotonin, self.adrenaline]
    }

    /// How good it feels, from about -1 to 1. The baseline is 0.
    pub fn valence(self) -> f32 {
        let [dopamine, cortisol, serotonin, _] = self.excess();
        (dopamine + 0.5 * serotonin - cortisol).clamp(-1.0, 1.0)
    }

    /// What the chance of exploring is multiplied by. Fear never ends exploration altogether.
    pub fn curiosity(self) -> f32 {
        (1.0 + self.excess()[0]) * (1.0 - 0.6 * self.stress())
    }

    /// What bad remembered outcomes are multiplied by: 1 at the baseline, and up to 3.
    pub fn caution(self) -> f32 {
        1.0 + 2.0 * self.stress()
    }

    /// How much more readily a moment is remembered: 1 at the baseline, and up to about 2.
    pub fn alertness(self) -> f32 {
        1.0 + self.excess()[3].max(0.0)
    }

    /// Lets an event act. A strength that is not a number has no effect.
    pub fn feel(&mut self, event: Event) {
        let strength = |value: f32| value.max(0.0).tanh();
        // Each is a share of the way to 1, or to 0 if negative.
        let pushes = match event {
            Event::Reward(reward) => {
                let (joy, pain) = (strength(reward), strength(-reward));
                [0.6 * joy - 0.5 * pain, 0.8 * pain, 0.05 * (joy - pain), 0.7 * pain]
            }
            Event::Novelty(novelty) => [0.1 * strength(novelty), 0.0, 0.0, 0.0],
            Event::Startle(start) => [0.0, 0.2, 0.0, 0.9].map(|push| push * strength(start)),
            Event::RudeAwakening => [-0.5, 0.5, -0.5, 0.5],
            Event::Rest => {
                *self = Self { serotonin: self.serotonin, ..Self::BASELINE };
                [0.0, 0.0, 0.3, 0.0]
            }
        };
        self.change(|at, level| {
            level + pushes[at] * if pushes[at] > 0.0 { 1.0 - level } else { level }
        });
    }

    /// Brings back part of a memory's feeling. `likeness` is how similar the present is, from 0 to
    /// 1.
    pub fn evoke(&mut self, remembered: Self, likeness: f32) {
        let (baseline, excess) = (Self::BASELINE.levels(), remembered.excess());
        self.stir(std::array::from_fn(|at| baseline[at] + ECHO * likeness * excess[at]).into());
    }

    /// Rises to any level that `echo` has above the baseline. Serotonin is a mood, which no single
    /// memory sets.
    pub(crate) fn stir(&mut self, echo: Self) {
        let (levels, excess) = (echo.levels(), echo.excess());
        self.change(|at, level| {
            if at == SEROTONIN || excess[at] <= 0.0 { level } else { level.max(levels[at]) }
        });
    }

    /// Lets one tick pass.
    pub fn settle(&mut self) {
        let baseline = Self::BASELINE.levels();
        self.change(|at, level| {
            level + (baseline[at] - level) * std::f32::consts::LN_2 / HALF_LIVES[at]
        });
    }

    /// How far from the baseline the feeling is.
    pub(crate) fn intensity(self) -> f32 {
        self.excess().iter().map(|excess| excess.abs()).sum()
    }

    pub(crate) fn excess(self) -> [f32; Self::WIDTH] {
        let (levels, baseline) = (self.levels(), Self::BASELINE.levels());
        std::array::from_fn(|at| levels[at] - baseline[at])
    }

    fn stress(self) -> f32 {
        let [_, cortisol, serotonin, _] = self.excess();
        (cortisol * (1.0 - serotonin)).clamp(0.0, 1.0)
    }

    fn change(&mut self, new: impl Fn(usize, f32) -> f32) {
        let levels = self.levels();
        *self = std::array::from_fn(|at| new(at, levels[at])).into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(event: Event) -> Hormones {
        let mut hormones = Hormones::BASELINE;
        hormones.feel(event);
        hormones
    }

    #[test]
    fn events_raise_levels_that_fall_back_to_the_baseline() {
        assert!(after(Event::Reward(1.0)).dopamine > 0.5);
        assert!(after(Event::Startle(1.0)).adrenaline > 0.6);
        assert!(after(Event::Rest).serotonin > 0.6);
        assert!(after(Event::RudeAwakening).valence() < -0.5);
        let mut hurt = after(Event::Reward(-1.0));
        assert!(hurt.cortisol > 0.6);
        (0..6000).for_each(|_| hurt.settle());
        assert!(hurt.intensity() < 1e-3, "{hurt:?}");
    }

    #[test]
    fn pain_makes_it_careful_and_pleasure_curious() {
        let (hurt, glad) = (after(Event::Reward(-1.0)), after(Event::Reward(1.0)));
        assert!(hurt.curiosity() < 0.7 && glad.curiosity() > 1.3);
        assert!(hurt.caution() > 2.0 && glad.caution() == 1.0);
        assert!(Hormones { serotonin: 0.9, ..hurt }.caution() < hurt.caution());
    }

    #[test]
    fn levels_stay_in_range_whatever_happens() {
        let mut hormones = Hormones::BASELINE;
        for value in [f32::NAN, f32::INFINITY, f32::MIN, 0.0].repeat(50) {
            for event in [Event::Reward, Event::Startle, Event::Novelty] {
                hormones.feel(event(value));
            }
            assert!(hormones.levels().iter().all(|level| (0.0..=1.0).contains(level)));
        }
    }

    #[test]
    fn remembered_fear_of_remembered_fear_dies_out() {
        let mut memory = after(Event::Reward(-5.0));
        for _ in 0..30 {
            let mut calm = Hormones::BASELINE;
            calm.evoke(memory, 1.0);
            assert!(calm.cortisol > 0.1 && calm.cortisol < memory.cortisol);
            memory = calm;
        }
        assert!(memory.cortisol < 0.11);
    }
}
