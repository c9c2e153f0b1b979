//! The robot is driven at the walls of a small room, from a new angle each time.

use dormouse::Store;
use dormouse_brain::learners::Learner;
use dormouse_brain::learners::reflexes::{Foresight, Reflex, Reflexes};
use fastrand::Rng;

use super::resume::resumed;
use crate::life::reflexes::{BUMP, NEAR, Touch, bump, near};
use crate::sim::{Plan, Simulator};
use crate::{Action, Result};

const ROOM: &str = ".....\n.....\n..c..\n.....\n.....";
const APPROACHES: usize = 200;

/// What the robot's reflexes came to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Collisions {
    /// Each answer to a bump, with its chance.
    pub chances: Vec<(String, f64)>,
    /// For each of the approaches with sonars on, whether it still ended in a bump.
    pub bumped: Vec<bool>,
    /// The metres at which it has learned to react.
    pub distance: Option<f32>,
    /// Each answer to that distance, with its chance.
    pub chances_near: Vec<(String, f64)>,
}

/// Runs `events` collisions with the bumpers alone, and then 200 approaches with the sonars too.
///
/// # Errors
/// The store's.
pub fn collide(events: u32, seed: u64, store: Option<&Store>) -> Result<Collisions> {
    let (mut rng, room): (_, Plan) = (Rng::with_seed(seed), ROOM.parse()?);
    let mut blind = Reflexes::new("collide/bumpers", [bump()], rng.u64(..));
    let mut seeing = Reflexes::new("collide/sonars", [bump(), near()], rng.u64(..));
    let mut approach = |reflexes: &mut _| approach(reflexes, room.clone(), rng.u64(..));
    resumed(&mut blind, store, |blind| (0..events).try_for_each(|_| approach(blind).map(drop)))?;
    let bumped =
        resumed(&mut seeing, store, |seeing| (0..APPROACHES).map(|_| approach(seeing)).collect())?;

    let chances = |reflex: Option<&Reflex<_, _>>| {
        let chances = reflex.map(Reflex::chances).unwrap_or_default();
        chances.into_iter().map(|(name, chance)| (name.into(), chance)).collect()
    };
    let near = seeing.get(NEAR);
    let distance = near.and_then(|near| Foresight::<Touch>::limit(&near.event().learned()));
    Ok(Collisions {
        chances: chances(blind.get(BUMP)),
        bumped,
        distance,
        chances_near: chances(near),
    })
}

/// Goes straight on until one answer has been tested. Returns whether it bumped.
fn approach(reflexes: &mut Reflexes<Touch, Action>, room: Plan, seed: u64) -> Result<bool> {
    let answers = |reflexes: &Reflexes<_, _>| {
        [BUMP, NEAR].iter().filter_map(|name| reflexes.get(name)).map(Reflex::answers).sum::<u64>()
    };
    let (mut body, before) =
        (Simulator::new(room, seed).without_bangs().body()?, answers(reflexes));
    let mut bumped = false;
    while answers(reflexes) == before {
        bumped |= body.sense(false).collided;
        let action = reflexes.step(&Touch::new(body.readings(), body.doing()));
        body.drive(action.unwrap_or(Action::Forward));
    }
    reflexes.acted(None);
    Ok(bumped)
}
