//! The parser of conditions, and the evaluator behind it.
#![no_main]

use std::sync::LazyLock;

use dormouse::disk::SimulatedDisk;
use dormouse::{Condition, Filter, Memory, Parameter, Snapshot, Store};

/// A byte from 128 on stands for one of these, so that the fuzzer need not spell them.
const WORDS: &str = "and or not in is null has contains between true false = != <= > ( ) , room \
    level objects tags time id key note frame episode pinned fields. 'hall' 1 0.5 :one :many";

static SNAPSHOT: LazyLock<Snapshot> = LazyLock::new(|| {
    let store = Store::builder().disk(SimulatedDisk::new(0)).background(false).open("/s").unwrap();
    let hall = Memory::new().field("room", "hall").field("level", 0.5).note("hall").tag("hall");
    let other = Memory::new().field("objects", ["hall"]).field("level", "hall").key("hall");
    store.remember_many([hall, other.episode(1).frame("hall")]).unwrap();
    store.snapshot()
});

fn count(text: &str) -> dormouse::Result<usize> {
    let parameters = [("one", 1.into()), ("many", Parameter::List(vec![1.into(), 0.5.into()]))];
    SNAPSHOT.count(&Filter::new().condition(Condition::new(text, parameters)?))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let words: Vec<_> = WORDS.split_whitespace().collect();
    let piece = |&byte: &u8| match usize::from(byte).checked_sub(128) {
        Some(word) if word < 3 * words.len() => format!(" {} ", words[word % words.len()]),
        _ => char::from(byte).into(),
    };
    let text: String = bytes.iter().map(piece).collect();
    // No memory meets both a condition and its opposite.
    if let (Ok(_), Ok(both)) = (count(&text), count(&format!("({text}) and not ({text})"))) {
        assert_eq!(both, 0, "{text}");
    }
    // The same bytes, as the parts of a memory.
    let _ = Memory::from_bytes(bytes);
    let _ = dormouse::Item::from_bytes(bytes);
});
