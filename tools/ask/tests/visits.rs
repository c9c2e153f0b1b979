//! Visits in made-up films, whose scenes are random directions.

use dormouse::{Filter, Memory, Metric, Query, Store, Time};
use dormouse_ask::{Visit, Visits};

const WIDTH: usize = 64;
const START: f64 = 1.7e9;

fn scene(number: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(number);
    (0..WIDTH).map(|_| rng.f32() - 0.5).collect()
}

fn mix(a: &[f32], b: &[f32], weight: f32) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + weight * b).collect()
}

fn at(second: f64, vector: Vec<f32>) -> Memory {
    Memory::new().vector("visual", vector).time(Time::from_seconds(START + second).unwrap())
}

/// Noisy frames of one scene.
fn film(number: u64, start: u64, seconds: u64, hertz: u64) -> impl Iterator<Item = Memory> {
    (0..seconds * hertz).map(move |frame| {
        let noise = scene(1000 + start * hertz + frame);
        at(start as f64 + frame as f64 / hertz as f64, mix(&scene(number), &noise, 0.1))
    })
}

fn visits_in(
    memories: impl IntoIterator<Item = Memory>,
    filter: &Filter,
    limit: usize,
) -> Vec<Visit> {
    let folder = tempfile::tempdir().unwrap();
    let store =
        Store::builder().modality("visual", WIDTH, Metric::Cosine).open(folder.path()).unwrap();
    store.remember_many(memories).unwrap();
    let wanted = mix(&scene(0), &scene(1), 0.5);
    let query = Query::new("visual", &wanted).exact();
    let (visits, _) =
        Visits::new(&store.snapshot(), "visual", filter).recall(&query, limit).unwrap();
    let best = store.recall(query.limit(1).filter(filter.clone())).unwrap();
    assert_eq!(visits[0].hit.id, best[0].id);
    assert!(visits.is_sorted_by_key(|visit| visit.hit.distance));
    visits
}

/// The second at which each visit starts, in rising order.
fn starts(visits: &[Visit]) -> Vec<u64> {
    let mut starts: Vec<_> =
        visits.iter().map(|visit| (visit.since.seconds() - START) as u64).collect();
    starts.sort_unstable();
    starts
}

#[test]
fn each_return_to_a_scene_is_one_hit() {
    let films = film(0, 0, 5, 30).chain(film(2, 5, 4, 30)).chain(film(0, 9, 5, 30));
    assert_eq!(starts(&visits_in(films, &Filter::new(), 10)), [0, 5, 9]);
}

#[test]
fn a_slow_pan_is_one_visit_although_its_ends_are_unlike() {
    let pan = (0..300)
        .map(|frame| at(f64::from(frame) / 30.0, mix(&scene(0), &scene(5), frame as f32 / 50.0)));
    assert_eq!(visits_in(pan, &Filter::new(), 10).len(), 1);
}

#[test]
fn an_hour_of_standing_still_is_one_visit_and_hides_no_others() {
    let others = (1..5).flat_map(|number| film(number, 4000 + 100 * number, 2, 5));
    let visits = visits_in(film(0, 0, 3600, 2).chain(others), &Filter::new(), 5);
    assert_eq!(starts(&visits), [0, 4100, 4200, 4300, 4400]);
    assert_eq!(visits[0].until.seconds() - START, 3599.5);
}

#[test]
fn rare_frames_of_one_scene_are_one_visit() {
    assert_eq!(starts(&visits_in(film(0, 0, 50, 1).step_by(8), &Filter::new(), 5)), [0]);
}

#[test]
fn a_visit_stays_within_the_filter() {
    let filter = Filter::new().since(Time::from_seconds(START + 100.0).unwrap());
    assert_eq!(starts(&visits_in(film(0, 0, 200, 1), &filter, 5)), [100]);
}

#[test]
fn photos_of_the_same_second_stay_apart() {
    let unrelated = (0..20).map(|number| at(number as f64 / 30.0, scene(number)));
    assert_eq!(visits_in(unrelated, &Filter::new(), 50).len(), 20);
    let alike_at_one_instant = (0..20).map(|number| at(0.0, mix(&scene(0), &scene(number), 0.1)));
    assert_eq!(visits_in(alike_at_one_instant, &Filter::new(), 50).len(), 20);
}

#[test]
fn places_tell_scenes_apart_that_look_alike() {
    let here = film(0, 0, 2, 10).map(|memory| memory.place(0.0, 0.0));
    let there = film(0, 2, 2, 10).map(|memory| memory.place(3.0, 0.0));
    assert_eq!(starts(&visits_in(here.chain(there), &Filter::new(), 10)), [0, 2]);
}
