//! The encoders that need no model.

use std::f32::consts::TAU;

use dormouse_encoders::*;

fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
}

/// `colour` gets the position of each pixel, with x and y from 0 to 1.
fn paint(width: usize, height: usize, colour: impl Fn(f32, f32) -> [u8; 3]) -> Picture {
    let share = |at: usize, size: usize| (at as f32 + 0.5) / size as f32;
    let pixel = |at| colour(share(at % width, width), share(at / width, height));
    Picture::new(width, height, &(0..width * height).flat_map(pixel).collect::<Vec<_>>()).unwrap()
}

fn door(left: f32) -> impl Fn(f32, f32) -> [u8; 3] {
    move |x, y| if (left..left + 0.2).contains(&x) && y > 0.2 { [230, 20, 20] } else { [150; 3] }
}

#[test]
fn a_place_looks_alike_at_another_size_and_from_the_side() {
    let view = Look::encode(&paint(640, 480, door(0.2)));
    let shelves =
        paint(640, 480, |_, y| if (y * 5.0).fract() < 0.3 { [90, 60, 30] } else { [150; 3] });
    let other = distance(&view, &Look::encode(&shelves));
    assert!(distance(&view, &Look::encode(&paint(201, 149, door(0.2)))) < other / 4.0);
    assert!(distance(&view, &Look::encode(&paint(640, 480, door(0.6)))) < other / 4.0);
}

#[test]
fn every_picture_has_a_vector_that_a_store_takes() {
    for (width, height) in [(1, 1), (2, 2), (3, 3), (1, 500), (500, 1), (65, 49)] {
        for shade in [0, 255] {
            let picture = paint(width, height, |_, _| [shade; 3]);
            Look::modality("visual").check_vector(&Look::encode(&picture)).unwrap();
            assert_eq!(Colours::new(&picture).bearings(), [0.0; _]);
        }
    }
    for (width, height, bytes) in [(0, 0, 0), (2, 2, 11), (usize::MAX, 3, 9)] {
        assert!(Picture::new(width, height, &vec![0; bytes]).is_err());
    }
}

#[test]
fn colours_say_where_a_thing_is_and_only_a_near_one_looms() {
    let near = Colours::new(&paint(100, 50, door(0.2)));
    assert!(near.bearings()[1] > 2.2 && near.bearings()[3] == 0.0, "{near:?}");
    assert!((near.looming()[0] - 0.3).abs() < 0.05, "red fills 80% of a sector: {near:?}");
    let dot = |x: f32, y: f32| if x > 0.95 && y > 0.8 { [20, 230, 20] } else { [150; 3] };
    let far = Colours::new(&paint(100, 50, dot));
    assert!(far.bearings()[2 * 5 + 4] > 1.0);
    assert_eq!(far.looming(), [0.0; _]);
}

/// Half a second of a voice-like glide.
fn glide(rate: u32, from: f32, to: f32) -> [f32; Sound::WIDTH] {
    let sample = |at: u32| {
        let time = at as f32 / rate as f32;
        let phase = TAU * time * (from + (to - from) * time);
        (1..6).map(|harmonic| (phase * harmonic as f32).sin() * 0.2 / harmonic as f32).sum()
    };
    Sound::new(rate).unwrap().encode(&(0..rate / 2).map(sample).collect::<Vec<f32>>())
}

#[test]
fn a_sound_is_the_same_at_any_rate_and_differs_from_its_reverse() {
    let rising = glide(8000, 200.0, 500.0);
    let reverse = distance(&rising, &glide(8000, 500.0, 200.0));
    for rate in [11_025, 16_000, 44_100, 96_000] {
        assert!(distance(&rising, &glide(rate, 200.0, 500.0)) < reverse / 10.0, "{rate}");
    }
}

#[test]
fn empty_nan_and_huge_samples_give_finite_vectors() {
    let sound = Sound::new(1000).unwrap();
    assert_eq!(sound.encode(&[]), [0.0; _]);
    assert_eq!(sound.encode(&[f32::NAN; 500]), [0.0; _]);
    assert!(sound.encode(&[f32::MAX; 500]).iter().all(|value| value.is_finite()));
    assert!(Sound::new(0).is_err() && Sound::new(u32::MAX).is_err());
}

#[test]
fn a_scan_matches_itself_turned_and_with_more_beams() {
    let room = |beams: usize, turn: f32, length: f32| {
        let range = |angle: f32| (length / angle.cos().abs()).min(2.0 / angle.sin().abs());
        let ranges = (0..beams).map(|beam| range(turn + TAU * beam as f32 / beams as f32));
        Scan::encode(&ranges.collect::<Vec<_>>(), 30.0).unwrap()
    };
    let other = distance(&room(360, 0.0, 4.0), &room(360, 0.0, 5.0));
    assert!(distance(&room(360, 0.0, 4.0), &room(720, 1.0, 4.0)) < other / 5.0);
}

#[test]
fn beams_without_a_return_are_at_the_limit() {
    let odd = Scan::encode(&[1.0, f32::NAN, f32::INFINITY, 9.0, f32::NEG_INFINITY], 8.0).unwrap();
    assert_eq!(odd, Scan::encode(&[1.0, 8.0, 8.0, 8.0, 0.0], 8.0).unwrap());
    assert!(Scan::encode(&[1.0], 8.0).unwrap().iter().all(|value| value.is_finite()));
    assert!(Scan::encode(&[], 8.0).is_err() && Scan::encode(&[1.0], f32::NAN).is_err());
}

/// The 360 ranges from a spot in a hall of 14 by 9 m with round pillars.
fn hall_scan((x, y): (f32, f32), turn: f32) -> Vec<f32> {
    let pillars = (0..25).map(|at| ((at * 37 % 140) as f32 / 10.0, (at * 53 % 90) as f32 / 10.0));
    let range = |beam| {
        let (sine, cosine) = (turn + 1e-4 + TAU * beam as f32 / 360.0).sin_cos();
        let wall = |from: f32, length: f32, step: f32| (-from / step).max((length - from) / step);
        let mut range = wall(x, 14.0, cosine).min(wall(y, 9.0, sine));
        for (dx, dy) in pillars.clone().map(|pillar| (pillar.0 - x, pillar.1 - y)) {
            let (along, aside) = (dx * cosine + dy * sine, dx * sine - dy * cosine);
            if along > 0.3 && aside.abs() < 0.3 {
                range = range.min(along - (0.09 - aside * aside).sqrt());
            }
        }
        range
    };
    (0..360).map(range).collect()
}

#[test]
fn an_outline_finds_its_spot_turned_and_with_a_tenth_of_its_beams_lost() {
    let mut rng = fastrand::Rng::with_seed(1);
    let spots: Vec<_> = (0..100).map(|_| (0.5 + 13.0 * rng.f32(), 0.5 + 8.0 * rng.f32())).collect();
    let mut damaged = |spot: &(f32, f32)| {
        let mut ranges = hall_scan(*spot, TAU * rng.f32());
        for _ in 0..18 {
            let start = rng.usize(..358);
            let lost = rng.choice([0.0, 0.01, 25.0, 99.0, f32::NAN, f32::INFINITY]).unwrap();
            ranges[start..start + rng.usize(1..=3)].fill(lost);
        }
        Outline::encode(&ranges, 0.05..=25.0).unwrap()
    };
    let known: Vec<_> = spots.iter().map(&mut damaged).collect();
    let found = spots.iter().zip(&known).filter(|(spot, own)| {
        let query = damaged(spot);
        known.iter().all(|other| distance(&query, other) >= distance(&query, *own))
    });
    let found = found.count();
    assert!(found >= 95, "{found} of 100");
}

#[test]
fn a_wide_gap_in_an_outline_is_open_space() {
    let with_gap = |range: f32| {
        let mut ranges = [3.0; 100];
        ranges[20..40].fill(range);
        Outline::encode(&ranges, 0.5..=8.0).unwrap()
    };
    assert!(distance(&with_gap(f32::NAN), &with_gap(7.999)) < 0.001);
    assert_eq!(with_gap(f32::NEG_INFINITY), with_gap(0.5));
    assert!(Outline::encode(&[0.0], 0.0..=8.0).unwrap().iter().all(|value| value.is_finite()));
    assert!(Outline::encode(&[], 0.0..=8.0).is_err());
}
