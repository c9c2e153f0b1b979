//! Sleep. The program reacts to a scene between `draw` and `keep`, so no callback is needed.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use dormouse::{Forecast, Night, Scene};
use serde::Serialize;

use crate::input::{Text, required};
use crate::output::{handle, output, set, to_json};
use crate::status::{dormouse_status, free, guard};
use crate::store::dormouse_store;

/// The time after an NREM, in which the store can dream. It is for one thread at a time.
pub struct dormouse_night(Night);

/// A moment that never happened: for each modality, the vector of a memory drawn by its score.
pub struct dormouse_scene(Scene);

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    nrem: &'a Forecast,
    unfinished: Option<String>,
}

/// Sleeps: merges what repeats, lowers every unpinned score, removes what reaches zero, and gives
/// the space back. Other threads go on meanwhile.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_nrem(
    store: Option<&dormouse_store>,
    night: Option<&mut MaybeUninit<*mut dormouse_night>>,
) -> dormouse_status {
    guard(|| {
        let night = output(night, "night")?;
        *night = handle(dormouse_night(required(store, "store")?.0.nrem()?));
        Ok(())
    })
}

/// Frees a night.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_night_free(night: Option<Box<dormouse_night>>) {
    free(night);
}

/// What the NREM merged and forgot, as JSON for `dormouse_free`. Its "unfinished" is null, or tells
/// why space was not given back. The NREM is committed all the same, and must not be repeated.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_night_report(
    night: Option<&dormouse_night>,
    json: Option<&mut MaybeUninit<*mut c_char>>,
) -> dormouse_status {
    guard(|| {
        let json = output(json, "json")?;
        let night = &required(night, "night")?.0;
        let unfinished = night.unfinished().map(ToString::to_string);
        *json = to_json(&Report { nrem: night.nrem(), unfinished })?;
        Ok(())
    })
}

/// Seeds the draws. By default the seed follows from the store's history.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_night_seed(
    night: Option<&mut dormouse_night>,
    seed: u64,
) -> dormouse_status {
    guard(|| {
        required(night, "night")?.0.seed(seed);
        Ok(())
    })
}

/// Draws a scene, and changes nothing. `scene` is NULL if there is nothing to dream of.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_night_draw(
    night: Option<&mut dormouse_night>,
    scene: Option<&mut MaybeUninit<*mut dormouse_scene>>,
) -> dormouse_status {
    guard(|| {
        let scene = output(scene, "scene")?;
        *scene =
            required(night, "night")?.0.draw()?.map(dormouse_scene).map(handle).unwrap_or_default();
        Ok(())
    })
}

/// Stores a scene as a dream, with the dreamer's reaction, and boosts its sources. `id` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_night_keep(
    night: Option<&mut dormouse_night>,
    scene: Option<&dormouse_scene>,
    reaction: f32,
    id: Option<&mut MaybeUninit<u64>>,
) -> dormouse_status {
    guard(|| {
        let scene = required(scene, "scene")?.0.clone();
        set(id, required(night, "night")?.0.keep(scene, reaction)?.0);
        Ok(())
    })
}

/// The scene's vector in a modality, or NULL if it has none. The values stay the scene's own.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_scene_vector(
    scene: Option<&dormouse_scene>,
    modality: Text,
    values: Option<&mut MaybeUninit<*const f32>>,
    width: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let (values, width) = (output(values, "values")?, output(width, "width")?);
        if let Some(vector) = required(scene, "scene")?.0.vector(modality.required("modality")?) {
            (*values, *width) = (vector.as_ptr(), vector.len());
        }
        Ok(())
    })
}

/// Frees a scene, whether or not it was kept.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_scene_free(scene: Option<Box<dormouse_scene>>) {
    free(scene);
}
