//! What each command does with a store in which one memory is damaged.

use serde_json::json;

use crate::support::{Shell, npy, random};

#[test]
fn a_damaged_memory_is_named_and_left_out_while_the_rest_stay_usable() {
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
    assert_eq!(shell.json("backup s copy")[0]["memories"], 299);
    assert_eq!(shell.json("verify copy")[0]["ok"], true);
    shell.fails("export s out/../s.jsonl", "writing");
    for format in ["jsonl", "csv", "npy", "mcap"] {
        let run = shell.ok(&format!("export s s.{format}"));
        assert!(run.out.contains("299 memories") && run.err.contains("memory 100"), "{run:?}");
    }
    assert_eq!(shell.json("import again s.jsonl")[0]["imported"], 299);
    assert_eq!(shell.json("recall s --file a.npy -k 1").len(), 300);
    assert_eq!(shell.json("sleep s --dreams 5")[0]["dreams"], 5);
    assert_eq!(shell.json("stats s")[0]["damaged"], 1);
    shell.ok("forget s --dreams");
    assert_eq!(shell.json("salvage s saved")[0]["lost_memories"], json!([100]));
    assert_eq!(shell.json("verify saved")[0]["memories"], 299);
}
