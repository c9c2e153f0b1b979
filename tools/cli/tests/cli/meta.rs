//! `--meta` as people save it.

use serde_json::json;

use crate::support::{Shell, npy};

const CLEAN: &str = "key,time,x,y,tags,pinned,note
door,2026-01-31T08:30:00Z,1.5,-2.125,hall;home,true,\"open, wide\"
café,2026-02-01T21:00:00Z,1234.5,0,,false,
";

fn with_meta(meta: impl AsRef<[u8]>) -> Shell {
    let shell = Shell::new();
    shell.write("a.npy", npy(1, &[2.0, 3.0]));
    shell.write("meta.csv", meta);
    shell
}

fn listed(meta: impl AsRef<[u8]>) -> Vec<serde_json::Value> {
    let shell = with_meta(meta);
    shell.ok("import s a.npy --meta meta.csv");
    shell.json("list s")
}

#[test]
fn other_spellings_give_the_same_memories() {
    let clean = listed(CLEAN);
    assert_eq!(
        clean[0],
        json!({
            "id": 1, "key": "door", "time": "2026-01-31T08:30:00Z", "score": 1.0, "pinned": true,
            "tags": ["hall", "home"], "place": [1.5, -2.125], "note": "open, wide",
            "source": "a.npy#0",
        })
    );
    let dated = |first, second| {
        CLEAN.replace("2026-01-31T08:30:00Z", first).replace("2026-02-01T21:00:00Z", second)
    };
    for meta in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n,,,,,,\r\n\r\n")),
        format!("Time, place and all\n\n{}", CLEAN.replace("key,time,x", "Key, T , X")),
        "key;time;x;y;tags;pinned;note\ndoor;31.01.2026 08:30;1,5;-2,125;\"hall;home\";TRUE;open, wide
         café;01.02.2026 21:00;1.234,5;0;;FALSE;"
            .into(),
        "key\tt\tx\ty\ttags\tpinned\tnote\ndoor\t1769848200\t1.5\t-2.125\t['hall', 'home']\t1\topen, wide
         café\t1769979600.0\t1,234.5\t0\t\t0\t"
            .into(),
        dated("31/01/2026 08:30", "01/02/2026 21:00:00"),
        dated("1/31/2026 8:30 AM", "2/1/2026 9:00 PM"),
        dated("2026-01-31 09:30:00+01:00", "\"Feb 1, 2026 21:00\""),
    ] {
        assert_eq!(listed(&meta), clean, "{meta}");
    }
    let utf16 =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(listed(utf16), clean);
}

#[test]
fn an_empty_row_stands_for_a_memory_if_the_count_shows_it() {
    let memories = listed("key,note\n,\nb,second\n");
    assert_eq!([&memories[0]["key"], &memories[1]["key"]], [&json!(null), &json!("b")]);
}

#[test]
fn what_is_wrong_or_ambiguous_is_named_and_makes_no_store() {
    for (meta, cause) in [
        ("x,y\n1,2\n", "1 row below its header, for 2 memories"),
        ("x,y\n1,2\n3,4\n5,6\n", "3 rows below its header"),
        ("1,2\n3,4\n", "no header"),
        ("x,y\n1,2\n3,far\n", "meta.csv, line 3: column \"y\": \"far\" is not a number"),
        ("x,y\r\n1,2\r\n\r\n3,far\r\n", "meta.csv, line 4"),
        ("x,y\n1,5,2,5\n3,4\n", "4 cells under a header of 2"),
        ("x,note\n1,a\n2,b\n", "both x and y"),
        ("t,time\n1,1\n2,2\n", "two columns"),
        ("x\ty\n1,234\t2\n3\t4\n", "decimals or thousands"),
        ("time\n01/02/2026\n03/04/2026\n", "the day or the month"),
        ("time\n1769848200000\n1\n", "smaller unit"),
        ("score\n1\n11\n", "line 3: score is 11"),
    ] {
        let shell = with_meta(meta);
        shell.fails("import s a.npy --meta meta.csv", cause);
        assert!(!shell.path("s").exists());
    }
}
