//! Words in notes and tags.

use dormouse::{Filter, Memory, Store};
use dormouse_ask::Keywords;

#[test]
fn rare_words_rank_first_and_the_index_follows_the_store() -> dormouse::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::builder().open(folder.path())?;
    let mug = store.remember(Memory::new().key("mug").note("Ann's MUGS are in the kitchen."))?;
    let door = store.remember(Memory::new().note("The door sticks").tag("kitchen"))?;
    let frame = store.remember(Memory::new().tag("kitchen"))?;
    let keys = store.remember(Memory::new().note("钥匙在桌子上"))?;
    let mut keywords = Keywords::default();
    let mut search = |text, filter: Filter| keywords.search(&store.snapshot(), text, &filter, 5);

    assert_eq!(search("where is the kitchen mug?", Filter::new())?, [mug, door, frame]);
    assert_eq!(search("kitchen mug", Filter::new().tag("kitchen"))?, [door, frame]);
    assert_eq!(search("钥匙", Filter::new())?, [keys]);
    assert_eq!(search("the sink' or true", Filter::new())?, []);

    store.remember(Memory::new().key("mug").note("It is by the sink"))?;
    store.forget(door)?;
    let things = store.remember(Memory::new().note("Glasses, boxes, dishes, batteries, shoes"))?;
    for word in ["glass", "box", "dish", "battery", "shoe"] {
        assert_eq!(search(word, Filter::new())?, [things], "{word}");
    }
    assert_eq!(search("kitchen", Filter::new())?, [frame]);
    assert_eq!(search("sink", Filter::new())?, [mug]);
    Ok(())
}
