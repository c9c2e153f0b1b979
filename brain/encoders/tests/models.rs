//! The tiny models in `models/`, which `tools/bench/encoders/fixtures.py` makes, against the vectors
//! that `transformers` gives for them.

use std::fs;

use dormouse::{Error, Memory, Query, Store};
use dormouse_encoders::{Catalogue, Choices, Encoder, Input, Pixels, Purpose, Result};
use serde::Deserialize;
use tempfile::TempDir;

#[derive(Deserialize)]
struct Expected {
    pictures: Vec<([usize; 2], Vec<f32>)>,
    texts: Vec<(String, Vec<f32>)>,
}

fn folder(model: &str) -> String {
    format!("{}/tests/models/{model}", env!("CARGO_MANIFEST_DIR"))
}

fn load(model: &str) -> Encoder {
    Encoder::load(&folder(model)).unwrap()
}

/// A copy of a model, in which one file has been changed.
fn edited(model: &str, file: &str, edit: impl FnOnce(Vec<u8>) -> Vec<u8>) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(folder(model)).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    let path = copy.path().join(file);
    fs::write(&path, edit(fs::read(&path).unwrap())).unwrap();
    copy
}

fn replacing(old: &str, new: &str) -> impl FnOnce(Vec<u8>) -> Vec<u8> {
    move |mut bytes| {
        let at = bytes.windows(old.len()).position(|part| part == old.as_bytes()).expect(old);
        bytes.splice(at..at + old.len(), new.bytes());
        bytes
    }
}

fn load_copy(copy: &TempDir) -> Result<Encoder> {
    Encoder::load(copy.path().to_str().unwrap())
}

/// The picture that `fixtures.py` draws.
fn pattern(width: usize, height: usize) -> Pixels {
    let pixel = |at: usize| {
        let (x, y) = (at % width, at / width);
        [1, 2, 3].map(|colour| (7 * x + 3 * y * colour + x * y / 5) as u8)
    };
    Pixels { width, height, rgb: (0..width * height).map(pixel).collect() }
}

/// How far a vector, scaled to length 1, is from an expected one.
fn distance(vector: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(vector.len(), expected.len());
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.iter().zip(expected).map(|(a, b)| (a / length - b).powi(2)).sum::<f32>().sqrt()
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, cause: &str) {
    let error = result.err().expect(cause);
    let message =
        format!("{error}: {:?}", std::error::Error::source(&error).map(ToString::to_string));
    assert!(message.contains(cause), "{message}");
}

/// Pictures get a `tolerance`, because the reference for ResNets rounds a few pixels the other way.
fn assert_vectors(encoder: &Encoder, file: &str, tolerance: f32) {
    let expected: Expected = serde_json::from_slice(&fs::read(folder(file)).unwrap()).unwrap();
    for ([width, height], vector) in &expected.pictures {
        let found = distance(&encoder.picture(&pattern(*width, *height)).unwrap(), vector);
        assert!(found < tolerance, "{file} is off by {found} at {width} × {height}");
    }
    for (text, vector) in &expected.texts {
        let found = distance(&encoder.text(text).unwrap(), vector);
        assert!(found < 2e-5, "{file} is off by {found} for {text:?}");
    }
    assert_eq!(encoder.reads(Input::Texts), !expected.texts.is_empty());
}

#[test]
fn tiny_models_give_the_vectors_of_transformers() {
    for model in ["siglip", "dinov2", "resnet18", "resnet50"] {
        assert_vectors(&load(model), &format!("{model}/expected.json"), 2e-4);
    }
}

#[test]
#[cfg(feature = "pretrained")]
#[ignore = "it downloads 950 MB"]
fn real_models_give_the_vectors_of_transformers() {
    for (owner, model, name) in [
        ("timm", "resnet18.a1_in1k", "resnet18-e9b83ee7ca55156b"),
        ("facebook", "dinov2-small", "dinov2-486f2ec93fe06f44"),
        ("google", "siglip-base-patch16-224", "siglip-a12fa5f9e3879df6"),
    ] {
        match Encoder::load(&format!("{owner}/{model}")) {
            // Not every mirror of the hub has it.
            Err(dormouse_encoders::Error::Download { source, .. }) if owner == "google" => {
                eprintln!("\n!!! THE REAL SIGLIP WAS NOT TESTED, ONLY A TINY ONE !!!\n{source}\n");
            }
            loaded => {
                let encoder = loaded.unwrap();
                assert_eq!(encoder.name(), name);
                assert_vectors(&encoder, &format!("hub/{model}.json"), 2e-3);
            }
        }
    }
}

/// Stores hold these names, so a change to how they are made would lock their modalities out.
#[test]
fn encoder_names_stay_the_same() {
    let names = ["siglip", "dinov2", "resnet18"].map(|model| load(model).name().to_string());
    assert_eq!(
        names,
        ["siglip-0184878261847c6d", "dinov2-7fc9b287c491dc19", "resnet18-be8042d388a9789a"]
    );
}

#[test]
fn other_weights_or_settings_have_another_name() {
    let flip_last = |mut bytes: Vec<u8>| {
        *bytes.last_mut().unwrap() ^= 1;
        bytes
    };
    let name = |copy| load_copy(&copy).unwrap().name().to_string();
    let original = name(edited("siglip", "config.json", |same| same));
    assert_eq!(original, load("siglip").name());
    assert_ne!(original, name(edited("siglip", "model.safetensors", flip_last)));
    assert_ne!(
        original,
        name(edited("siglip", "preprocessor_config.json", replacing("0.5", "0.4")))
    );
}

#[test]
fn siglip_reads_words_without_its_picture_weights_and_the_reverse() {
    let renamed = |old, new| edited("siglip", "model.safetensors", replacing(old, new));
    let blind = renamed("head.probe", "head.prob_");
    let blind_encoder = load_copy(&blind).unwrap();
    assert_eq!(blind_encoder.text("a mug").unwrap(), load("siglip").text("a mug").unwrap());
    assert_fails(blind_encoder.prepare(Input::Pictures), "no tensor vision_model.head.probe");

    let mute = renamed("token_embedding", "token_embeddin_");
    let (mute_encoder, picture) = (load_copy(&mute).unwrap(), pattern(9, 7));
    assert_fails(mute_encoder.text("a mug"), "token_embedding");
    assert_eq!(mute_encoder.picture(&picture).unwrap(), load("siglip").picture(&picture).unwrap());
}

#[test]
fn pictures_of_any_shape_are_read() {
    for encoder in ["siglip", "dinov2", "resnet18"].map(load) {
        for (width, height) in [(1, 1), (1, 50_000), (300_000, 1), (16, 16), (19, 19), (3, 299)] {
            let vector = encoder.picture(&pattern(width, height)).unwrap();
            assert_eq!(vector.len(), encoder.modality("visual").width);
        }
    }
}

#[test]
fn bad_models_and_inputs_are_refused_with_the_cause() {
    let (config, preprocessor) = ("config.json", "preprocessor_config.json");
    for (file, old, new, cause) in [
        (config, "\"dinov2\"", "\"clip\"", "its architecture is \"clip\""),
        (config, "heads\": 2", "heads\": 0", "a size of 0"),
        (config, "heads\": 2", "heads\": 3", "among 3 heads"),
        (config, "layers\": 2", "layers\": 3", "no tensor encoder.layer.2"),
        (config, "hidden_size\": 16", "hidden_size\": 32", "but the model needs [32"),
        (config, "patch_size\": 4", "patch_size\": 0", "patches of 0"),
        (config, "\"gelu\"", "\"relu\"", "relu"),
        (preprocessor, "resample\": 3", "resample\": 1", "filter 1"),
        (preprocessor, "0.229", "0.0", "not finite"),
    ] {
        let copy = edited("dinov2", file, replacing(old, new));
        assert_fails(load_copy(&copy).and_then(|encoder| encoder.picture(&pattern(9, 7))), cause);
    }
    for length in [0, 20, 20_000] {
        let cut = edited("dinov2", "model.safetensors", |bytes| bytes[..length].into());
        assert_fails(load_copy(&cut), "cut short");
    }
    let offline = |_: &str, _: &str| Err("no route".into());
    assert_fails(Encoder::load_with("owner/model", &offline), "hf download owner/model");
    assert_fails(Encoder::load_with("../nowhere", &offline), "nor a hub name");

    assert_fails(load("siglip").text(" ?! "), "has no words");
    assert_fails(load("dinov2").text("the sink"), "does not read words");
    assert_fails(load("siglip").scan(&[1.0], 5.0), "does not read scans");
    assert_fails(load("siglip").picture(&Pixels { width: 8, ..pattern(9, 7) }), "63 pixels");
}

fn store_with(folder: &TempDir, modalities: &[(&str, &str)]) -> Store {
    let store = Store::builder().open(folder.path().join("robot.mem")).unwrap();
    let mut transaction = store.transaction();
    for (name, model) in modalities {
        load(model).define(name, &mut transaction).unwrap();
    }
    transaction.commit().unwrap();
    store
}

fn catalogue(store: &Store, purpose: Purpose, modality: Option<&str>) -> Catalogue {
    let choices = Choices { modality: modality.map(String::from), ..Choices::default() };
    Catalogue::new(choices, purpose, Some(&store.snapshot())).unwrap()
}

#[test]
fn words_find_their_modality_or_say_why_not() {
    let folder = tempfile::tempdir().unwrap();
    let reader = |store: &Store, named| catalogue(store, Purpose::Recall, named).reader_of_words();
    let store = store_with(&folder, &[("places", "dinov2")]);
    assert!(reader(&store, None).unwrap().is_none());
    assert_fails(reader(&store, Some("places")), "does not read words");
    assert_fails(reader(&store, Some("nothing")), "no modality \"nothing\"");
    drop(store);

    let store = store_with(&folder, &[("front", "siglip")]);
    let found = reader(&store, None).unwrap().unwrap();
    assert_eq!(found.modality(), "front");
    assert_eq!(found.read("a mug").unwrap(), load("siglip").text("a mug").unwrap());
    drop(store);

    let store = store_with(&folder, &[("rear", "siglip")]);
    assert_fails(reader(&store, None), "\"front\", \"rear\"");
    assert_eq!(reader(&store, Some("rear")).unwrap().unwrap().modality(), "rear");
}

#[test]
fn a_picture_query_must_choose_between_two_modalities_but_an_import_need_not() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_with(&folder, &[("places", "dinov2"), ("visual", "siglip")]);
    let reader = |purpose, named| catalogue(&store, purpose, named).reader_of_pictures();
    assert_fails(reader(Purpose::Recall, None), "\"places\", \"visual\"");
    assert_eq!(reader(Purpose::Recall, Some("places")).unwrap().unwrap().modality(), "places");
    assert_eq!(reader(Purpose::Import, None).unwrap().unwrap().modality(), "visual");
}

#[test]
fn a_vector_of_another_encoder_is_refused_though_its_width_fits() {
    let folder = tempfile::tempdir().unwrap();
    let store = store_with(&folder, &[("visual", "siglip")]);
    let (right, wrong) = (load("siglip"), load("dinov2"));
    let vector = right.picture(&pattern(9, 7)).unwrap();
    let memory = || Memory::new().vector("visual", &vector);
    let query = || Query::new("visual", &vector);
    let id = store.remember(memory().encoder(right.name())).unwrap();
    assert_eq!(store.recall(query().encoder(right.name())).unwrap()[0].id, id);
    assert!(matches!(
        store.remember(memory().encoder(wrong.name())),
        Err(Error::WrongEncoder { .. })
    ));
    assert!(matches!(store.recall(query().encoder(wrong.name())), Err(Error::WrongEncoder { .. })));
}
