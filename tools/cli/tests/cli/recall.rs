//! Recall, against brute force.

use serde_json::{Value, json};

use crate::support::{Shell, hit_ids, npy, random, real_data};

/// The share of hits that are as near as the true tenth. Each query is a row of the store.
fn share_found(answers: &[Value], values: &[f32], width: usize) -> f64 {
    let rows: Vec<_> = values.chunks(width).collect();
    let mut found = 0;
    for (number, (answer, query)) in answers.iter().zip(&rows).enumerate() {
        assert_eq!(answer["query"], number);
        let squares =
            |row: &&[f32]| row.iter().zip(*query).map(|(a, b)| f64::from(a - b).powi(2)).sum();
        let distances: Vec<f64> = rows.iter().map(squares).map(f64::sqrt).collect();
        let tenth = *distances.clone().select_nth_unstable_by(9, f64::total_cmp).1;
        for hit in answer["hits"].as_array().unwrap() {
            let distance = distances[hit["id"].as_u64().unwrap() as usize - 1];
            assert!(
                (hit["distance"].as_f64().unwrap() - distance).abs() <= 0.01 * distance,
                "{hit}"
            );
            found += usize::from(distance <= tenth * (1.0 + 1e-6));
        }
    }
    found as f64 / (10 * answers.len()) as f64
}

#[test]
fn a_file_of_queries_is_answered_in_order_on_any_number_of_threads() {
    let (shell, values) = (Shell::new(), random(5000 * 16, 1));
    shell.write("base.npy", npy(16, &values));
    shell.write("queries.npy", npy(16, &values[..200 * 16]));
    shell.ok("import s base.npy");
    let answers = shell.json("recall s --file queries.npy --threads 1");
    assert_eq!(answers.len(), 200);
    assert!(share_found(&answers, &values, 16) >= 0.98);
    assert_eq!(shell.json("recall s --file queries.npy --threads 3"), answers);
    assert_eq!(share_found(&shell.json("recall s --file queries.npy --exact"), &values, 16), 1.0);
}

#[test]
fn laser_scans_are_recalled_as_exact_search_would() {
    let Some(data) = real_data() else { return };
    let shell = Shell::new();
    std::os::unix::fs::symlink(data.join("intel-lab"), shell.path("lab")).unwrap();
    let run = shell.ok("import s lab/scans.npy --modality laser --meta lab/poses.csv");
    assert!(run.err.contains("theta"));
    assert_eq!(shell.json("sleep s")[0]["consolidated"], 910);
    assert_eq!(shell.json("list s")[0]["place"], json!([0.600266, -0.0320327]));
    let values = bytemuck::pod_collect_to_vec(&shell.read("lab/scans.npy")[128..]);
    let answers = shell.json("recall s --modality laser --file lab/scans.npy");
    assert_eq!(answers.len(), 910);
    assert!(share_found(&answers, &values, 180) >= 0.99);
}

#[test]
fn filters_and_weights_change_the_hits_and_a_bad_query_is_named() {
    let shell = Shell::new();
    shell.write(
        "a.jsonl",
        r#"{"vectors":{"v":[2],"w":[2]},"time":0}
           {"vectors":{"v":[3],"w":[50]},"time":0,"score":10}
           {"vectors":{"v":[4],"w":[2]},"time":1000000}"#,
    );
    shell.ok("import s a.jsonl");
    shell.ok("sleep s --dreams 1");
    for (options, expected) in [
        ("", json!([1, 2, 3])),
        ("--max-distance 1.5", json!([1, 2])),
        ("--since 1", json!([3])),
        ("--score-weight 2 -k 1", json!([2])),
        ("--recency-weight 5 --half-life 1h -k 1", json!([3])),
        ("--and w=0.5", json!([1, 3, 2])),
        ("--only-dreams", json!([4])),
        ("--dreams --since 1000001", json!([4])),
    ] {
        let answers = shell.json(&format!("recall s --like 1 --modality v {options}"));
        assert_eq!(hit_ids(&answers[0]), expected, "{options}");
    }
    shell.write("wide.npy", npy(2, &[1.0, 2.0]));
    shell.fails("recall s --like 1", "--modality");
    shell.fails("recall s --like 9", "no memory has id 9");
    shell.fails("recall s --vector 1 --modality x", "unknown modality");
    shell.fails("recall s --vector nan --modality v", "NaN");
    shell.fails("recall s --file wide.npy --modality v", "wide.npy, row 0");
}

#[test]
fn under_the_dot_product_the_greatest_product_is_nearest_and_an_export_keeps_that() {
    let shell = Shell::new();
    shell.write("base.npy", npy(2, &[1.0, 1.0, 0.0, 0.0, 1.0, 2.0, -1.0, 0.0]));
    assert_eq!(shell.json("init made --modality v:2:dot")[0]["modalities"][0]["metric"], "dot");
    shell.ok("import made base.npy --modality v");
    assert!(shell.ok("import imported base.npy --metric dot").err.contains("metric dot"));
    shell.ok("sleep imported --dreams 3");
    shell.ok("export imported all.jsonl");
    shell.ok("import copy all.jsonl");
    assert_eq!(shell.whole("copy"), shell.whole("imported"));
    for store in ["made", "imported", "copy"] {
        for (options, expected) in [
            ("", json!([3, 1, 2, 4])),
            ("--max-distance -2.5", json!([3])),
            ("--max-distance -1e-3", json!([3, 1])),
            ("--max-distance -4", json!([])),
        ] {
            let answers = shell.json(&format!("recall {store} --like 1 {options}"));
            assert_eq!(hit_ids(&answers[0]), expected, "{store} {options}");
        }
        assert!(shell.ok(&format!("recall {store} --like 1 --exact")).out.contains("-3.0000"));
        assert_eq!(shell.nearest(&format!("{store} --vector 0,0"))[0].1, 0.0);
    }
    shell.ok("import lines base.npy --metric l2");
    shell.fails("recall lines --like 1 --max-distance -3", "must be 0 or more");
}

#[test]
fn an_explanation_is_added_to_each_answer_and_changes_nothing_else() {
    let (shell, values) = (Shell::new(), random(3000 * 16, 1));
    shell.write("base.npy", npy(16, &values));
    shell.write("queries.npy", npy(16, &values[..40 * 16]));
    shell.ok("import s base.npy");
    let mut answers = shell.json("recall s --file queries.npy --exact --explain --threads 3");
    let mut reads = 0;
    for answer in &mut answers {
        let explain = answer.as_object_mut().unwrap().remove("explain").unwrap();
        let names: Vec<_> = explain.as_object().unwrap().keys().collect();
        assert_eq!(names, ["path", "vectors", "cells", "scanned", "measured", "reads"]);
        assert_eq!((&explain["path"], &explain["vectors"]), (&json!("exact"), &json!(3000)));
        reads += explain["reads"].as_u64().unwrap();
    }
    assert_eq!(answers, shell.json("recall s --file queries.npy --exact"));
    assert!(reads >= 40);

    let after_hits = |arguments: &str| {
        let (hits, all) =
            (shell.ok(arguments).out, shell.ok(&format!("{arguments} --explain")).out);
        all.strip_prefix(&hits).unwrap().to_owned()
    };
    let many = after_hits("recall s --file queries.npy --exact");
    assert!(many.starts_with("40 queries were answered by exact search.\nOn average"), "{many}");
    let mean = many.split_once("and read ").unwrap().1.split(' ').next().unwrap();
    assert!((mean.parse::<f64>().unwrap() - reads as f64 / 40.0).abs() < 0.01, "{many}");
    let one = after_hits("recall s --like 1 --score-weight 1");
    assert!(one.starts_with("1 query was answered by a blend"), "{one}");
}
