//! The JSON form of the model.

use std::fmt::Debug;
use std::time::Duration;

use dormouse::json::WithId;
use dormouse::{
    Change, Condition, Dream, Dreams, End, Filter, Listing, Memory, MemoryId, Metric, Modality,
    Operation, Orientation, Parameter, Place, Query, Schema, Settings, SettingsPatch, Step, Store,
    Target, Time, Transform, Value,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

fn read<T: DeserializeOwned>(text: &str) -> T {
    serde_json::from_str(text).unwrap()
}

#[track_caller]
fn assert_unreadable<T: DeserializeOwned + Debug>(text: &str, cause: &str) {
    let message = serde_json::from_str::<T>(text).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[track_caller]
fn assert_round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) {
    let text = serde_json::to_string(value).unwrap();
    assert_eq!(&read::<T>(&text), value, "{text}");
    assert_eq!(&serde_json::from_value::<T>(json!(value)).unwrap(), value, "{text}");
}

fn full_memory() -> Memory {
    let memory =
        Memory::new().vector("v", [0.1, 2.0]).key("k").time(Time(1_700_000_000_123_456_789));
    let memory =
        memory.place(2.0, 1.5).orientation(Orientation::from_yaw(1.0).unwrap()).frame("map");
    let memory =
        memory.field("one", 1).field("whole", 1.0).field("code", "007").field("open", true);
    let memory = memory.field("objects", ["cup", "a,b"]).field("none", []).episode(3).tag("t");
    memory.note("n").source("s").payload("image/png", [0, 255]).score(2.5).pinned(true)
}

fn full_filter() -> Filter {
    let counts = Parameter::List(vec![1.into(), 2.5.into()]);
    let parameters = [("counts", counts), ("room", "hall".into())];
    let condition = Condition::new("count in :counts and room = :room", parameters).unwrap();
    let filter = Filter::new().since(Time(-1)).until(Time(5)).frame("map").tag("t").modality("v");
    filter.near(Place::new(1.0, 2.0), f64::INFINITY).condition(condition).dreams(Dreams::Only)
}

#[test]
fn memories_round_trip() {
    let dream = Some(Dream { sources: vec![("v".into(), MemoryId(4))], reaction: -0.5, night: 2 });
    assert_round_trip(&Memory { dream, ..full_memory().encoder("clip") });
    assert_round_trip(&Memory::new());
    assert_round_trip(&Memory { tags: Some(Vec::new()), ..Memory::new() });
}

#[test]
fn a_memory_takes_a_heading_unix_seconds_and_null_fields() {
    let memory: Memory =
        read(r#"{"orientation":1,"time":1700000000.123456789,"fields":{"a":1,"b":1.0,"c":null}}"#);
    let expected = Memory::new().orientation(Orientation::from_yaw(1.0).unwrap());
    let expected = expected.time(Time(1_700_000_000_123_456_789)).field("a", 1).field("b", 1.0);
    assert_eq!(memory, expected);
}

#[test]
fn bad_input_names_its_cause() {
    assert_unreadable::<Memory>(r#"{"feilds":{}}"#, "unknown field `feilds`");
    assert_unreadable::<Memory>(r#"{"fields":{"a":{}}}"#, "field \"a\": invalid type: map");
    assert_unreadable::<Memory>(r#"{"fields":{"a":1,"a":2}}"#, "given twice");
    assert_unreadable::<Memory>(r#"{"orientation":[0,0,0,0]}"#, "no rotation");
    assert_unreadable::<Memory>(r#"{"orientation":[0,0,1]}"#, "not 3 numbers");
    assert_unreadable::<Value>("9223372036854775808", "too large");
    assert_unreadable::<Condition>(r#"{"text":"a = :b"}"#, "no value is given for :b");
    assert_unreadable::<Query>(r#"{"cues":[]}"#, "needs a first cue");
    let fields: serde_json::Map<_, _> = (0..257).map(|n| (format!("f{n}"), json!(n))).collect();
    assert_unreadable::<Memory>(&json!({ "fields": fields }).to_string(), "limit of 256 fields");
}

#[test]
fn details_are_the_memory_without_its_vectors_and_payload() {
    let folder = tempfile::tempdir().unwrap();
    let store =
        Store::builder().modality("v", 2, Metric::L2).open(folder.path().join("s")).unwrap();
    let id = store.remember(full_memory()).unwrap();
    let snapshot = store.snapshot();
    let mut whole = json!(WithId(id, &snapshot.memory(id).unwrap()));
    assert!(whole.as_object_mut().unwrap().remove("vectors").is_some());
    assert_eq!(whole["payload"].as_object_mut().unwrap().remove("base64"), Some(json!("AP8=")));
    assert_eq!(json!(snapshot.details(id).unwrap()), whole);
    assert_eq!((&whole["id"], &whole["frame"]), (&json!(1), &json!("map")));
}

#[test]
fn filters_listings_and_queries_round_trip() {
    assert_round_trip(&Listing::from(full_filter()).order("time").descending().limit(3).offset(1));
    assert_eq!(read::<Listing>("{}"), Listing::default());
    let filter: Filter = read(r#"{"until":"1970-01-01","conditions":["pinned"]}"#);
    let expected = Filter::new().until(Time(86_400_000_000_000 - 1));
    assert_eq!(filter, expected.condition("pinned".parse().unwrap()));

    let plain = Query::new("v", &[0.5]);
    assert_eq!(read::<Query>(r#"{"cues":[{"modality":"v","vector":[0.5]}]}"#), plain);
    assert_round_trip(&plain);
    let query = plain.and("a", &[1.0], 0.25).limit(3).recall(0.9).max_distance(2.0).at(Time(7));
    let query = query.filter(full_filter()).score_weight(0.1).recency_weight(0.2).without_disk();
    assert_round_trip(&query.half_life(Duration::from_millis(1500)).into_owned());
}

#[test]
fn operations_round_trip() {
    let change = Change::from(full_memory()).unset("note").unset("room").add_tag("a");
    let change =
        Box::new(change.remove_tag("b").transform(Transform::planar(1.0, 2.0, 0.3).unwrap()));
    for target in [Target::from(MemoryId(7)), "key".into(), full_filter().into()] {
        assert_round_trip(&Operation::Update { target, change: change.clone() });
    }
    let step = Step { end: Some(End::Terminal), ..Step::new(vec![0.1], 2, -1.0) };
    assert_round_trip(&vec![
        Operation::Remember(full_memory().into()),
        Operation::Forget(MemoryId(1)),
        Operation::PutState { name: "brain".into(), bytes: vec![0, 255] },
        Operation::PushStep(step.into()),
        Operation::EndEpisode,
        Operation::Define(Modality::new("v", 2, Metric::Dot).encoder("clip")),
        Operation::RenameModality { old: "v".into(), new: "w".into() },
        Operation::Configure { patch: Box::new(Settings::default().into()), force: true },
    ]);
}

#[test]
fn a_patch_tells_a_null_budget_from_a_missing_one() {
    assert_eq!(read::<SettingsPatch>("{}").bytes_max, None);
    assert_eq!(read::<SettingsPatch>(r#"{"bytes_max":null}"#).bytes_max, Some(None));
    assert_round_trip(&SettingsPatch { decay: Some(0.5), ..SettingsPatch::default() });
    assert_unreadable::<SettingsPatch>(r#"{"decay":null}"#, "invalid type: null");
}

#[test]
fn an_unnamed_encoder_is_null_or_empty() {
    let modality = Modality::new("v", 2, Metric::L2);
    assert_eq!(json!(modality), json!({"name": "v", "width": 2, "metric": "l2", "encoder": null}));
    // Fleet manifests of release 0.1.0 have this form.
    assert_eq!(read::<Modality>(r#"{"name":"v","width":2,"metric":"l2","encoder":""}"#), modality);
    assert_round_trip(&Schema { modalities: vec![modality], settings: Settings::default() });
}
