//! The overview, map, timeline, dream journal and forgetting page agree with the store.

use dormouse::{EMOTION, Header, Item, Memory, MemoryId, Metric, Modality, Restore, Time};
use serde_json::{Value, json};

use crate::support::*;

fn total(numbers: Vec<Value>) -> u64 {
    numbers.iter().map(|number| number.as_u64().unwrap()).sum()
}

fn at(seconds: i64) -> Time {
    Time(seconds * 1_000_000_000)
}

#[test]
fn the_overview_counts_evictions() {
    let (store, folder) = store();
    let mut restore = Restore::merge(&store);
    restore.add(Item::Header(Header { evicted: 7, ..Header::default() })).unwrap();
    restore.finish().unwrap();
    assert_eq!(get(&serve(&folder), "store")["evicted"], 7);
}

#[test]
fn the_map_counts_every_memory_that_passes_in_a_bounded_answer() {
    let (store, folder) = store();
    let grid = (0..10_000).map(|n| {
        let memory = seen(1.0).place((n % 100) as f64, (n / 100) as f64).time(at(n));
        if n % 4 == 0 { memory.tag("a & b") } else { memory }
    });
    store.remember_many(grid.chain([seen(1.0).time(at(0))])).unwrap();
    store.reinforce(MemoryId(5050)).unwrap();
    let server = serve(&folder);
    let map = |rest: &str| get(&server, &format!("map?columns=10&rows=10&{rest}"));

    let all = map("");
    assert_eq!([&all["matches"], &all["laid_out"]], [10_001, 10_000]);
    assert_eq!(each(&all["dots"], "/3/0"), [100; 100]);
    assert_eq!(all["bounds"], json!([0.0, 0.0, 99.0, 99.0]));
    assert_eq!(all["list"]["cards"][0]["id"], "5050");
    for (filter, count) in [
        ("tag=a+%26+b", 2500),
        ("since=100&until=1970-01-01T01:03:19%2B01:00", 100),
        ("left=10&right=14&bottom=0&top=1", 10),
        ("tag=none", 0),
        ("left=10&right=14&bottom=0&top=1&space=similar:visual", 10_000),
    ] {
        assert_eq!(total(each(&map(filter)["dots"], "/3/0")), count, "{filter}");
    }
}

#[test]
fn every_memory_is_in_some_list() {
    let (store, folder) = store();
    store.remember_many((0..40).map(|_| seen(1.0).place(0.0, 0.0))).unwrap();
    store.remember_many([seen(1.0).place(9.0, 9.0), Memory::new().note("nowhere")]).unwrap();
    let server = serve(&folder);
    let listed = |choice: &str| {
        let list = |page| get(&server, &format!("map?columns=9&rows=9&{choice}&page={page}"));
        let pages = 0..list(0)["list"]["pages"].as_u64().unwrap();
        let ids = pages.flat_map(|page| each(&list(page)["list"]["cards"], "/id"));
        ids.map(|id| id.as_str().unwrap().parse().unwrap()).rev().collect::<Vec<u64>>()
    };
    assert!(listed("dot=7").into_iter().eq(1..=40));
    assert!(listed("dot=99").is_empty());
    assert!(listed("").into_iter().eq(1..=41));
    assert_eq!(listed("unplaced=true"), [42]);
    assert_eq!(each(&get(&server, "map?columns=9&rows=9&aimed=7")["dots"], "/0"), ["7", "41"]);
}

#[test]
fn filtering_by_the_times_of_a_timeline_bar_gives_exactly_its_memories() {
    let (store, folder) = store();
    let mut rng = fastrand::Rng::with_seed(2);
    store.remember_many((0..500).map(|_| seen(1.0).time(Time(rng.i64(0..200_000))))).unwrap();
    let server = serve(&folder);
    let timeline = get(&server, "timeline");
    let bins = &timeline[0]["bins"];
    assert_eq!(total(each(bins, "/tally/0")), 500);
    for bin in bins.as_array().unwrap().iter().filter(|bin| !bin.is_null()) {
        let [since, until] = ["first", "last"].map(|end| bin[end].as_str().unwrap());
        let map = get(&server, &format!("map?columns=1&rows=1&since={since}&until={until}"));
        assert_eq!(map["matches"], bin["tally"][0]);
    }
}

#[test]
fn a_map_by_similarity_keeps_distances_and_samples_a_large_store() {
    let (store, folder) = store();
    let mut rng = fastrand::Rng::with_seed(1);
    let centres = [[0.0, 0.0, 0.0], [30.0, 0.0, 40.0], [0.0, 20.0, 0.0]];
    let memories = (0..30_000).map(|n| {
        let vector = centres[n % 3].map(|centre| 1000.0 + centre + rng.f32() / 10.0);
        Memory::new().vector("visual", vector).tag(format!("{}", n % 3))
    });
    store.remember_many(memories).unwrap();
    let server = serve(&folder);
    let map = |rest: &str| get(&server, &format!("map?columns=1&rows=1&layout=visual&{rest}"));

    let all = map("");
    assert!(all["is_sample"] == true && all["laid_out"].as_u64().unwrap().abs_diff(20_000) < 200);
    let [a, b, c] = [0, 1, 2].map(|tag| {
        let cluster = map(&format!("tag={tag}"));
        assert_eq!(cluster["laid_out"], 10_000);
        [0, 1].map(|axis| cluster["dots"][0][1][axis].as_f64().unwrap())
    });
    let apart = |a: [f64; 2], b: [f64; 2]| (a[0] - b[0]).hypot(a[1] - b[1]).round();
    assert_eq!([apart(a, b), apart(a, c), apart(b, c)], [50.0, 20.0, 54.0]);
}

#[test]
fn a_clock_that_jumps_squeezes_neither_the_timeline_nor_the_days() {
    let (store, folder) = store();
    let (today, year_2098) = (1_800_000_000, 4_040_000_000);
    let day = |start: i64, count| (0..count).map(move |n| seen(1.0).time(at(start + n)));
    store.remember_many(day(today, 600).chain(day(year_2098, 1))).unwrap();
    store.nrem().unwrap().dream(|_| 0.0).unwrap();
    store.remember_many(day(0, 300)).unwrap();
    store.nrem().unwrap();
    store.nrem().unwrap().dream(|_| 0.0).unwrap();
    store.remember_many(day(0, 7)).unwrap();
    let server = serve(&folder);

    let stretches = get(&server, "timeline");
    assert_eq!(each(&stretches, "/since"), [0, today, year_2098].map(|time| time * 1_000_000));
    let bins = each(&stretches, "/bins");
    assert!(bins.iter().map(|bins| bins.as_array().unwrap().len()).eq([40, 81, 1]));
    assert!(bins.iter().map(|bins| total(each(bins, "/tally/0"))).eq([307, 600, 1]));

    let nights = &get(&server, "store")["nights"];
    assert_eq!(each(nights, "/number"), [1, 3]);
    assert_eq!([&nights[0]["dusk"], &nights[0]["dawn"]], [year_2098 * 1_000_000, 0]);
    for (day, count) in [(1, 601), (2, 300), (3, 300), (4, 7)] {
        assert_eq!(get(&server, &format!("map?columns=1&rows=1&day={day}"))["matches"], count);
    }
}

#[test]
fn a_gap_of_under_a_second_does_not_split_the_timeline() {
    let (store, folder) = store();
    let milliseconds = [0, 1, 2, 300, 301, 302, 9000];
    store.remember_many(milliseconds.map(|ms| seen(1.0).time(Time(ms * 1_000_000)))).unwrap();
    assert_eq!(each(&get(&serve(&folder), "timeline"), "/since"), [0, 9_000_000]);
}

#[test]
fn the_journal_has_each_night_and_outlives_a_source() {
    let (store, folder) = store();
    store.remember(seen(7.0).score(0.1)).unwrap();
    for dreams in [3, 0, 11] {
        let mut night = store.nrem().unwrap();
        (0..dreams).for_each(|n| _ = night.dream(|_| n as f32 / 16.0).unwrap());
    }
    // The source fades, and its dreams do not.
    store.nrem_with_decay(0.5).unwrap();
    let server = serve(&folder);

    let last = get(&server, "dreams?page=1");
    assert_eq!(last["nights"], json!([[3, 11], [1, 3]]));
    assert_eq!(each(&last["scenes"], "/reaction"), [0.5, 0.5625, 0.625]);
    let first = get(&server, "dreams?night=1");
    assert_eq!(each(&first["scenes"], "/card/id"), ["2", "3", "4"]);
    let source = &first["scenes"][0]["parts"][0]["card"];
    assert_eq!([&source["id"], &source["absence"]], ["1", "forgotten"]);
    assert_eq!(source["sketch"]["values"], json!([7.0, 0.0, 0.0]));
}

#[test]
fn the_next_nrem_removes_what_the_forgetting_page_lists() {
    let (store, folder) = store();
    let scores = [0.01, 0.011, 0.0, 0.5, 2.0];
    store.remember_many(scores.map(|score| seen(1.0).score(score))).unwrap();
    store.remember(seen(1.0).score(0.0).pinned(true)).unwrap();
    let server = serve(&folder);
    let fading = get(&server, "forgetting");

    assert_eq!(each(&fading["weakest"], "/nights_left"), [2, 50, 200]);
    assert_eq!([total(each(&fading["scores"], "")), total(each(&fading["losses"], ""))], [6, 5]);
    assert_eq!([&fading["pinned"], &get(&server, "store")["bytes"]], [1, store.bytes().unwrap()]);
    let night = store.nrem().unwrap();
    let gone: Vec<_> = night.nrem().forgotten.iter().map(MemoryId::to_string).collect();
    assert_eq!(each(&fading["tonight"]["leaving"], "/card/id"), gone);
    assert_eq!(gone, ["1", "3"]);
}

#[test]
fn hormones_colour_the_map() {
    let (store, folder) = store();
    let mut transaction = store.transaction();
    transaction.define(Modality::new(EMOTION, 4, Metric::L2));
    for (x, levels) in [(0.0, [0.7, 0.1, 0.5, 0.1]), (1.0, [0.2, 0.6, 0.5, 0.9])] {
        transaction.remember(seen(1.0).vector(EMOTION, levels).place(x, 0.0));
    }
    // The second dot also gets a stronger memory without hormones, and one with milder hormones.
    transaction.remember(seen(1.0).place(1.0, 0.0).score(5.0));
    transaction.remember(seen(1.0).vector(EMOTION, [0.3, 0.1, 0.5, 0.1]).place(1.0, 0.0));
    transaction.remember(seen(1.0).place(2.0, 0.0));
    transaction.commit().unwrap();
    let map = get(&serve(&folder), "map?columns=3&rows=1&feelings=true");
    assert_eq!(each(&map["dots"], "/3/2"), [json!(0.5), json!(-0.5), Value::Null]);
}
