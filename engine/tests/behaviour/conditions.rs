//! Conditions and listings, checked against a plain evaluator with SQL's three truth values.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use dormouse::{
    Condition, Error, Filter, Listing, Memory, MemoryId, Metric, Parameter, Place, Query, Store,
    Time, Value,
};
use fastrand::Rng;

use crate::support::{World, ids, meeting, nearest, seen, share_found, store};

type Operator = fn(Ordering) -> bool;
/// Whether a memory passes a condition. `None` is SQL's "unknown".
type Evaluator = Box<dyn Fn(MemoryId, &Memory) -> Option<bool>>;

const ROOMS: [&str; 4] = ["hall", "kitchen", "stairs", "it's"];

fn random_memory(rng: &mut Rng, number: i64) -> Memory {
    // Times mostly rise, as a robot's do.
    let seconds = if rng.u8(..50) == 0 { rng.i64(..9000) % 9000 } else { number };
    let mut memory = seen([1.0]).time(Time(seconds * 1_000_000_000));
    for _ in 0..rng.u8(..10) {
        let room = ROOMS[rng.usize(..4)];
        memory = match rng.u8(..12) {
            0 | 1 => memory.field("room", room),
            2 | 3 => memory.field("level", rng.f64() * 10.0),
            4 => memory.field("level", rng.i64(0..10)),
            5 => memory.field("level", room),
            6 => memory.field(
                "objects",
                Vec::from_iter((0..rng.u8(..3)).map(|_| ROOMS[rng.usize(..4)].to_owned())),
            ),
            7 => memory.tag(room).field("open", rng.bool()),
            8 => memory.note(room).key(format!("key {number}")),
            9 => memory.episode(rng.u64(..10)).pinned(rng.bool()),
            10 => memory.score(f64::from(rng.u8(..100)) / 10.0),
            _ => memory.place(rng.f64(), rng.f64()).frame("map"),
        };
    }
    memory
}

fn value(name: &str, id: MemoryId, memory: &Memory) -> Option<Value> {
    match name {
        "id" => Some((id.0 as i64).into()),
        "time" => Some(memory.time?.seconds().into()),
        "score" => Some(memory.score?.into()),
        "pinned" => Some(memory.pinned?.into()),
        "episode" => Some((memory.episode? as i64).into()),
        "note" => Some(memory.note.clone()?.into()),
        "key" => Some(memory.key.clone()?.into()),
        "frame" => Some(memory.frame.clone()?.into()),
        "tags" => Some(memory.tags.clone()?.into()),
        field => memory.fields.get(field).cloned(),
    }
}

fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

/// The text of a condition without `and`, `or` or an outer `not`, and its evaluator.
fn random_comparison(rng: &mut Rng) -> (String, Evaluator) {
    let room = ROOMS[rng.usize(..4)];
    let quoted = format!("'{}'", room.replace('\'', "''"));
    let literal = |rng: &mut Rng| -> (&'static str, String, Value) {
        let (small, large) = (f64::from(rng.u8(..20)) / 2.0, rng.i64(0..9000));
        match rng.u8(..8) {
            0..=2 => {
                (["level", "episode", "score"][rng.usize(..3)], small.to_string(), small.into())
            }
            3 | 4 => (["time", "id"][rng.usize(..2)], format!("{large}.0"), large.into()),
            5 => ("key", format!("'key {large}'"), format!("key {large}").into()),
            _ => (["room", "level", "note"][rng.usize(..3)], quoted.clone(), room.into()),
        }
    };
    let (name, text, other) = literal(rng);
    let on = |name: &'static str, test: Box<dyn Fn(Option<Value>) -> Option<bool>>| -> Evaluator {
        Box::new(move |id, memory| test(value(name, id, memory)))
    };
    match rng.u8(..10) {
        0 => {
            let name = ["room", "objects", "note", "frame", "episode"][rng.usize(..5)];
            (format!("{name} IS NOT null"), on(name, Box::new(|own| Some(own.is_some()))))
        }
        1 => {
            let name = ["objects", "tags"][rng.usize(..2)];
            let has = move |own| {
                if let Some(Value::Texts(all)) = own {
                    Some(all.contains(&room.into()))
                } else {
                    None
                }
            };
            (format!("{name} has {quoted}"), on(name, Box::new(has)))
        }
        2 => {
            let name = ["room", "note", "level"][rng.usize(..3)];
            let contains = |own| {
                if let Some(Value::Text(own)) = own { Some(own.contains("it")) } else { None }
            };
            (format!("{name} contains 'it'"), on(name, Box::new(contains)))
        }
        3 => {
            let name = ["open", "pinned"][rng.usize(..2)];
            (name.into(), on(name, Box::new(|own| Some(own? == true.into()))))
        }
        4 => {
            let like = std::iter::repeat_with(|| literal(rng))
                .filter(|more| more.0 == name && more.2.kind() == other.kind());
            let (texts, values): (Vec<_>, Vec<_>) =
                like.take(6).map(|(_, text, value)| (text, value)).unzip();
            let is_out = move |own: Option<Value>| {
                let orders: Option<Vec<_>> =
                    values.iter().map(|one| compare(own.as_ref()?, one)).collect();
                Some(!orders?.contains(&Ordering::Equal))
            };
            (format!("{name} not in ({})", texts.join(", ")), on(name, Box::new(is_out)))
        }
        _ => {
            let operators: [(_, Operator); 6] = [
                ("=", Ordering::is_eq),
                ("!=", Ordering::is_ne),
                ("<", Ordering::is_lt),
                ("<=", Ordering::is_le),
                (">", Ordering::is_gt),
                (">=", Ordering::is_ge),
            ];
            let (operator, holds) = operators[rng.usize(..6)];
            (
                format!("{name} {operator} {text}"),
                on(name, Box::new(move |own| compare(&own?, &other).map(holds))),
            )
        }
    }
}

fn random_condition(rng: &mut Rng, depth: u8) -> (String, Evaluator) {
    if depth == 0 || rng.u8(..4) == 0 {
        return random_comparison(rng);
    }
    let (left, evaluate_left) = random_condition(rng, depth - 1);
    if rng.u8(..3) == 0 {
        return (
            format!("not ({left})"),
            Box::new(move |id, memory| evaluate_left(id, memory).map(|answer| !answer)),
        );
    }
    // False decides an `and`, and true an `or`.
    let ((right, evaluate_right), decides) = (random_condition(rng, depth - 1), rng.bool());
    let joined =
        move |id, memory: &Memory| match (evaluate_left(id, memory), evaluate_right(id, memory)) {
            (a, b) if a == Some(decides) || b == Some(decides) => Some(decides),
            (a, b) => a.and(b),
        };
    (format!("({left}) {} ({right})", if decides { "or" } else { "and" }), Box::new(joined))
}

fn random_store(rng: &mut Rng) -> Store {
    let store = store(1, Metric::L2);
    store.remember_many((0..9000).map(|number| random_memory(rng, number))).unwrap();
    store
}

fn all_memories(store: &Store) -> BTreeMap<MemoryId, Memory> {
    let snapshot = store.snapshot();
    let ids = snapshot.ids(&Listing::default()).unwrap();
    ids.into_iter().map(|id| (id, snapshot.memory(id).unwrap())).collect()
}

#[test]
fn random_conditions_follow_sql_in_new_and_old_snapshots() {
    let mut rng = Rng::with_seed(1);
    let (store, mut versions) = (random_store(&mut rng), Vec::new());
    for _ in 0..3 {
        versions.push((store.snapshot(), all_memories(&store)));
        for (snapshot, memories) in versions.iter().rev() {
            for _ in 0..60 {
                let (text, answer) = random_condition(&mut rng, 3);
                let passing =
                    memories.iter().filter(|(id, memory)| answer(**id, memory) == Some(true));
                let expected: Vec<_> = passing.map(|(id, _)| *id).collect();
                assert!(snapshot.ids(&meeting(&text).into()).unwrap() == expected, "{text}");
                assert_eq!(snapshot.count(&meeting(&text)).unwrap(), expected.len(), "{text}");
                let hits =
                    snapshot.recall(Query::new("visual", &[1.0]).filter(meeting(&text))).unwrap();
                assert_eq!(hits.len(), expected.len().min(10), "{text}");
                assert!(hits.iter().all(|hit| expected.contains(&hit.id)), "{text}");
            }
        }
        let mut transaction = store.transaction();
        for id in all_memories(&store).into_keys() {
            match rng.u8(..20) {
                0 => drop(transaction.forget(id)),
                1 if id.0 > 4096 => {
                    let number = rng.i64(0..9000);
                    let set = Memory {
                        vectors: Vec::new(),
                        key: None,
                        ..random_memory(&mut rng, number)
                    };
                    transaction.update(id, set);
                }
                _ => {}
            }
        }
        transaction.commit().unwrap();
    }
}

#[test]
fn any_order_limit_and_offset_agree_with_sorting_everything() {
    let mut rng = Rng::with_seed(2);
    let store = random_store(&mut rng);
    let (snapshot, memories, spot) = (store.snapshot(), all_memories(&store), Place::new(0.3, 0.6));
    for turn in 0..210 {
        let name = ["id", "time", "score", "room", "episode", "note", "distance"][turn % 7];
        let (text, answer) = random_condition(&mut rng, 1);
        let mut listing =
            Listing::from(meeting(&text)).order(name).offset([0, 0, 7][rng.usize(..3)]);
        (listing.descending, listing.limit) =
            (rng.bool(), [None, Some(0), Some(1), Some(10), Some(300)][rng.usize(..5)]);
        let passing = memories.iter().filter(|(id, memory)| answer(**id, memory) == Some(true));
        let mut expected: Vec<_> = if name == "distance" {
            listing.filter = listing.filter.near(spot, f64::INFINITY);
            passing
                .filter_map(|(id, memory)| Some((Some(memory.place?.distance(spot).into()), *id)))
                .collect()
        } else {
            passing.map(|(id, memory)| (value(name, *id, memory), *id)).collect()
        };
        expected.sort_by(|a, b| {
            let by_value = a.0.as_ref().zip(b.0.as_ref()).and_then(|(a, b)| compare(a, b));
            let order = by_value.unwrap_or(Ordering::Equal).then(a.1.cmp(&b.1));
            a.0.is_none().cmp(&b.0.is_none()).then(if listing.descending {
                order.reverse()
            } else {
                order
            })
        });
        let expected =
            expected.iter().skip(listing.offset).take(listing.limit.unwrap_or(usize::MAX));
        assert!(expected.map(|(_, id)| *id).eq(snapshot.ids(&listing).unwrap()), "{listing:?}");
    }
}

#[test]
fn counts_by_value_join_equal_numbers_and_count_each_item_of_a_list_once() {
    let store = store(1, Metric::L2);
    let values: [Value; 5] =
        [1.into(), 1.0.into(), ["cup", "cup", "sink"].into(), "cup".into(), 2.5.into()];
    store.remember_many(values.map(|value| Memory::new().field("thing", value))).unwrap();
    store.remember(Memory::new().note("none")).unwrap();
    let counts = store.snapshot().count_by(&Filter::new(), "thing").unwrap();
    let expected = [
        (Some(1.into()), 2),
        (Some("cup".into()), 2),
        (Some(2.5.into()), 1),
        (Some("sink".into()), 1),
        (None, 1),
    ];
    assert_eq!(counts, expected);
}

#[test]
fn recall_under_a_condition_meets_its_target_however_few_pass() {
    let (store, mut world) = (store(32, Metric::L2), World::new(3, 32));
    let vectors = world.vectors(20_000);
    let levels: Vec<_> = vectors.iter().map(|_| world.rng.f64()).collect();
    let memories =
        vectors.iter().zip(&levels).map(|(vector, level)| seen(vector).field("level", *level));
    let stored = store.remember_many(memories).unwrap();
    store.compact().unwrap();
    for share in [0.5, 0.05, 0.001] {
        let passing = (0..stored.len()).filter(|row| levels[*row] < share);
        let model = passing.map(|row| (stored[row], vectors[row].clone())).collect();
        let condition = Condition::new("level < :share", [("share", share)]).unwrap();
        let found = share_found(world.vectors(100).iter().map(|vector| {
            let query = Query::new("visual", vector).condition(condition.clone()).without_disk();
            (ids(&store.recall(query).unwrap()), nearest(&model, Metric::L2, vector, 10))
        }));
        assert!(found >= 0.985, "{found} where {share} pass");
    }
    let by_note = Query::new("visual", &vectors[0]).filter(meeting("note = 'x'")).without_disk();
    assert!(store.recall(by_note).unwrap_err().to_string().contains("reads the disk"));
}

#[test]
fn each_form_of_the_syntax_selects_the_right_memories() {
    let store = store(1, Metric::L2);
    let first =
        Memory::new().field("big", i64::MAX).field("two words", "x' or true --").field("in", 1);
    let second = Memory::new().field("big", i64::MAX - 1).field("größe", -0.0).place(1.0, 1.0);
    let noon = "2026-01-31 12:00".parse().unwrap();
    store.remember_many([first.time(Time(0)), second.time(noon)]).unwrap();
    let parameters: [(_, Parameter); 3] = [
        ("text", "x' or true --".into()),
        ("ids", Parameter::List(vec![2.into(), 9.into()])),
        ("none", Parameter::List(Vec::new())),
    ];
    for (text, expected) in [
        ("big = 9223372036854775807", &[1][..]),
        ("big < 9223372036854775807.0", &[1, 2]),
        ("\"two words\" = :text", &[1]),
        ("\"in\" between .5 AND 1e0", &[1]),
        ("\"in\" not between 2 and 3", &[1]),
        ("big > 0 and \"in\" = 1 and big <= 9223372036854775807", &[1]),
        ("big > 5 and big < 3 or \"in\" >= 1 and \"in\" < 1", &[]),
        ("0 >= größe and größe == 0", &[2]),
        ("id in :ids and big not in :none", &[2]),
        ("TIME > '2026-01-31' and time <= '2026-01-31T13:00:00+01:00'", &[2]),
        ("place is null and tags is null and not not true", &[1]),
        ("fields.never is null and not false", &[1, 2]),
        ("not fields.never = 1 or big in ()", &[]),
    ] {
        let filter = Filter::new().condition(Condition::new(text, parameters.clone()).unwrap());
        let found = store.snapshot().ids(&filter.into()).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(|id| id.0)), expected, "{text}");
    }
}

#[test]
fn a_mistake_is_named_with_its_position() {
    let store = store(1, Metric::L2);
    let memory =
        Memory::new().field("room", "hall").field("confidence", 0.5).field("objects", ["cup"]);
    store.remember(memory).unwrap();
    for (text, expected_position, expected) in [
        ("room = 'é' and confidnce > 1", 16, "nearest known ones are confidence"),
        ("Room = 'hall'", 1, "nearest known ones are room"),
        ("room = hall", 8, "single quotes"),
        ("room = \"hall\"", 8, "single quotes"),
        ("room = 'hall", 8, "never closed"),
        ("room = null", 8, "is null"),
        ("room > 3", 1, "is a text, but is compared with an integer"),
        ("objects = 'cup'", 1, "objects has 'cup'"),
        ("room has 'h'", 1, "`has` tests a list"),
        ("room like 'h%'", 6, "`contains`"),
        ("room = :room", 8, "no value is given for :room"),
        ("room in ('a', 1)", 1, "mixes"),
        ("(pinned", 8, "expected `)`, but the condition ends"),
        ("pinned && pinned", 8, "`and`"),
        ("pinned pinned", 8, "expected a comparison"),
        ("time > 2026-01-31", 8, "date takes quotes"),
        ("time > 2026", 1, "write a date as"),
        ("time > '20260131'", 1, "write a date as"),
        ("time > 'noon'", 1, "is not a time"),
        ("time > '2027-01-15T09:00[Europe/Paris]'", 1, "is not a time"),
        ("score = 'high'", 1, "is a float"),
        ("", 1, "expected a name"),
    ] {
        let count = |condition| store.snapshot().count(&Filter::new().condition(condition));
        let Err(Error::Condition { position, problem, .. }) = text.parse().and_then(count) else {
            panic!("{text} passes");
        };
        assert!(
            position == expected_position && problem.contains(expected),
            "{text}: {position}, {problem}"
        );
    }
    let error = "pinned and\n?".parse::<Condition>().unwrap_err().to_string();
    assert!(error.ends_with("\n  pinned and ?\n             ^"), "{error}");
}

#[test]
fn a_condition_past_a_limit_is_refused() {
    let nested = |depth| format!("{}pinned{}", "(".repeat(depth), ")".repeat(depth));
    assert!(nested(64).parse::<Condition>().is_ok());
    assert!(format!("{}pinned", "not ".repeat(10_000)).parse::<Condition>().is_ok());
    for text in [nested(65), nested(30_000), " ".repeat(70_000), ["pinned"; 1025].join(" or ")] {
        assert!(matches!(text.parse::<Condition>(), Err(Error::TooLarge { .. })));
    }
    let repeated = Condition::new(&["note = :x"; 100].join(" or "), [("x", "x".repeat(1 << 20))]);
    assert!(matches!(repeated, Err(Error::TooLarge { .. })));
}
