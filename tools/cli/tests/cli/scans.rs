//! The two encoders of laser scans.

use dormouse::{SENSORY, Store};
use dormouse_brain::senses::{Outline, Scan};

use crate::ros::{bag, scan};
use crate::support::*;

/// A recording of one scan, in which every fiftieth beam is `lost`.
fn recording(lost: f32) -> Vec<u8> {
    let range = |beam| if beam % 50 == 7 { lost } else { 1.0 + (beam * 7 % 45) as f32 / 8.0 };
    bag(&[scan("/scan", 1000, &(0..360).map(range).collect::<Vec<_>>())], None)
}

#[test]
fn a_new_store_fills_in_lost_beams_however_they_are_marked() {
    let shell = Shell::new();
    shell.write("a.mcap", recording(0.0));
    shell.ok("import s a.mcap");
    assert_eq!(shell.whole("s")[0]["vectors"][SENSORY].as_array().unwrap().len(), Outline::WIDTH);
    for lost in [f32::NAN, f32::INFINITY, 0.1, 8.0, 65.5] {
        shell.write("b.mcap", recording(lost));
        assert_eq!(shell.nearest("s --file b.mcap"), [(1, 0.0)]);
    }
}

#[test]
fn a_store_made_with_the_older_encoder_keeps_using_it() {
    let shell = Shell::new();
    let store = Store::builder().define(Scan::modality(SENSORY)).open(shell.path("s")).unwrap();
    store.close().unwrap();
    shell.write("a.mcap", recording(0.0));
    assert!(!shell.ok("import s a.mcap").err.contains("new modality"));
    let vector: Vec<f32> =
        serde_json::from_value(shell.whole("s")[0]["vectors"][SENSORY].take()).unwrap();
    let bits: u64 = vector.iter().map(|value| u64::from(value.to_bits())).sum();
    assert_eq!(bits, 134_529_193_789, "the encoder's vectors must never change");

    assert!(shell.ok("import s a.mcap --modality laser").err.contains("width 120"));
    assert_eq!(shell.nearest("s --file a.mcap"), [(1, 0.0)]);
    assert_eq!(shell.nearest("s --file a.mcap --modality laser"), [(2, 0.0)]);
}
