//! `explain`: which search path a query takes, and what it costs.

use dormouse::{Metric, Query, SearchPath};

use crate::support::*;

#[test]
fn an_explanation_names_the_path_and_counts_the_work() {
    let (builder, mut world) = (builder(32, Metric::L2), World::new(1, 32));
    let store = builder.clone().open(PATH).unwrap();
    fill(&store, world.vectors(6000));
    store.compact().unwrap();
    let vector = world.vector();
    let query = Query::new("visual", &vector);
    let explain = |query: Query<'_>| {
        let (hits, explanation) = store.snapshot().explain(query.clone()).unwrap();
        assert_eq!((hits, explanation.vectors), (store.recall(query).unwrap(), 6000));
        explanation
    };

    let usual = explain(query.clone().recall(0.9).without_disk());
    assert_eq!((usual.path, usual.reads), (SearchPath::NearCells, 0));
    assert!(10 <= usual.measured && usual.measured < usual.scanned && usual.scanned < 3000);
    assert_eq!(explain(query.clone().limit(5000)).path, SearchPath::Scan);
    assert_eq!(explain(query.clone().score_weight(1.0)).path, SearchPath::Blend);
    let exact = explain(query.clone().exact());
    assert!(exact.path == SearchPath::Exact && exact.reads >= 10);

    let plain = builder.read_only(true).indexes(false).open(PATH).unwrap();
    let (_, explanation) = plain.snapshot().explain(query).unwrap();
    assert_eq!((explanation.path, explanation.reads), (SearchPath::Originals, 6000));
}

#[test]
fn an_exact_query_without_the_disk_is_refused() {
    let query = Query::new("visual", &[1.0]).exact().without_disk();
    let error = store(1, Metric::L2).recall(query).unwrap_err().to_string();
    assert!(error.starts_with("an exact recall compares the vectors on disk"), "{error}");
}
