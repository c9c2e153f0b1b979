//! The dot product, whose distances are negative for the best matches.

use dormouse::{Metric, Query};

use crate::support::*;

#[test]
fn the_greatest_product_is_the_nearest_before_and_after_reopening() {
    let (builder, mut world) = (builder(24, Metric::Dot), World::new(1, 24));
    let store = builder.clone().open(PATH).unwrap();
    let mut vectors = world.vectors(3000);
    for (number, vector) in vectors.iter_mut().enumerate() {
        vector.iter_mut().for_each(|value| *value *= (number % 7) as f32);
    }
    let (model, queries) = (fill(&store, vectors), world.vectors(100));
    store.compact().unwrap();
    drop(store);

    let store = builder.open(PATH).unwrap();
    let met = share_found(queries.iter().map(|query| {
        let (hits, truth) = (
            store.recall(Query::new("visual", query)).unwrap(),
            nearest(&model, Metric::Dot, query, 10),
        );
        let real = distance(Metric::Dot, query, &model[&hits[0].id]);
        assert!(real < 0.0 && (f64::from(hits[0].distance) / real - 1.0).abs() < 0.01);
        assert_eq!(ids(&store.recall(Query::new("visual", query).exact()).unwrap()), truth);
        (ids(&hits), truth)
    }));
    assert!(met >= 0.985, "{met}");
}

#[test]
fn only_the_dot_product_takes_a_negative_distance_limit() {
    let query = Query::new("visual", &[1.0, 1.0]).max_distance(-2.5);
    let products = store(2, Metric::Dot);
    let stored = products.remember_many([[1.0, 1.0], [0.0, 0.0], [1.0, 2.0]].map(seen)).unwrap();
    let hits = products.recall(query.clone()).unwrap();
    assert_eq!((ids(&hits), hits[0].distance), (vec![stored[2]], -3.0));

    let error = store(2, Metric::L2).recall(query).unwrap_err().to_string();
    assert_eq!(error, "the maximum distance is -2.5, but must be 0 or more");
}
