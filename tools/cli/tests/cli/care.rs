//! A damaged store.

use serde_json::json;

use crate::support::{Shell, npy, random};

#[test]
fn damage_is_named_never_copied_and_salvaged_around() {
    let (shell, values) = (Shell::new(), random(300 * 64, 1));
    shell.write("a.npy", npy(64, &values));
    shell.ok("import s a.npy");
    shell.ok("compact s");
    assert_eq!(shell.json("verify s")[0]["ok"], true);

    let needle: &[u8] = bytemuck::cast_slice(&values[99 * 64..][..8]);
    let files = shell.path("s").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let damaged: Vec<_> = files
        .filter_map(|path| {
            let mut bytes = std::fs::read(&path).unwrap();
            let at = bytes.windows(needle.len()).position(|window| window == needle)?;
            bytes[at] ^= 1;
            std::fs::write(&path, bytes).unwrap();
            Some(path.file_name()?.to_str()?.to_owned())
        })
        .collect();

    shell.fails("verify s", &damaged[0]);
    shell.fails("show s 100", "damaged");
    shell.fails("backup s copy", "damaged");
    shell.fails("export s out/../s.jsonl", "writing");
    shell.write("out/s.jsonl", "old");
    shell.fails("export s out/s.jsonl", "damaged");
    assert_eq!(shell.read("out/s.jsonl"), b"old");
    assert_eq!(shell.path("out").read_dir().unwrap().count(), 1);
    assert_eq!(shell.json("salvage s saved")[0]["lost_memories"], json!([100]));
    assert_eq!(shell.json("verify saved")[0]["memories"], 299);
}
