//! Visits, headings and pictures. `tools/mcp/client` asks in words, since that needs a model.

use serde_json::{Value, json};

use crate::support::{Shell, hit_ids};

fn two_visits() -> Shell {
    let shell = Shell::new();
    shell.ok("init m --modality visual:2:cosine");
    let memories = [
        json!({"time": 100, "vectors": {"visual": [1, 0]}, "orientation": [-0.5, 0.5, -0.5, 0.5],
               "payload": {"media_type": "image/jpeg", "base64": "AQID"}}),
        json!({"time": 102, "vectors": {"visual": [1, 0.1]}}),
        json!({"time": 200, "vectors": {"visual": [1, 0.2]}}),
    ];
    let lines = memories.map(|memory| memory.to_string()).join("\n");
    shell.feed_ok("remember m", &lines);
    shell
}

#[test]
fn visits_are_an_option_and_only_their_hits_are_reinforced() {
    let shell = two_visits();
    let ids = |options: &str| hit_ids(&shell.json(&format!("recall m --vector 1,0 {options}"))[0]);
    assert_eq!(ids(""), json!([1, 2, 3]));
    assert_eq!(ids("--visits --no-visits"), json!([1, 2, 3]));
    assert_eq!(ids("--visits --since 101.0"), json!([2, 3]));
    assert_eq!(ids("--visits --recency-weight 10 --half-life 1s -k 1"), json!([3]));
    assert_eq!(ids("--visits --explain --reinforce"), json!([1, 3]));
    assert_eq!(shell.column("list m --where `score > 1`", "id"), json!([1, 3]));
}

#[test]
fn a_hit_has_its_heading_its_visit_and_its_picture() {
    let shell = two_visits();
    let hits = &shell.json("recall m --like 1 --visits --save-pictures out")[0]["hits"];
    assert!(hits[0]["heading"].as_f64().unwrap().abs() < 1e-9, "the camera looks along x");
    assert_eq!(hits[0]["visit"]["until"], "1970-01-01T00:01:42Z");
    assert_eq!((&hits[0]["picture"], &hits[1]["picture"]), (&json!("out/1.jpg"), &Value::Null));
    assert_eq!(shell.read("out/1.jpg"), [1, 2, 3]);
}

#[test]
fn words_need_an_encoder_that_reads_them() {
    let shell = two_visits();
    shell.fails("recall m --text sink", "dormouse encode m --encoder google/siglip");
    assert_eq!(shell.run("recall m --text ` `").code, Some(2));
}

#[test]
#[cfg(not(feature = "mcp"))]
fn mcp_without_its_feature_says_how_to_get_it() {
    Shell::new().fails("mcp m", "--features mcp");
}
