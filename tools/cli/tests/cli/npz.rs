//! Importing NumPy's archives of arrays.

use std::io::{Cursor, Write};

use serde_json::json;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::support::*;

fn npz(method: CompressionMethod, arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        let options = SimpleFileOptions::default().compression_method(method);
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn column(values: &[f64]) -> Vec<u8> {
    npy_with("'<f8'", "False", &format!("{},", values.len()), bytemuck::cast_slice(values))
}

#[test]
fn arrays_of_one_length_describe_the_same_memories() {
    let arrays = [
        ("t", column(&[1_700_000_000.0, 1_700_000_000.5])),
        ("x", column(&[1.0, 2.0])),
        ("y", column(&[3.0, 4.0])),
        ("battery", column(&[0.5, f64::NAN])),
        ("label", npy_with("'|S4'", "False", "2,", b"hallden\0")),
        ("features", npy(5, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 0.0])),
        ("camera", npy(2, &[0.5; 6])),
    ];
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        let shell = Shell::new();
        shell.write("run.npz", npz(method, &arrays));
        assert!(shell.ok("import s run.npz").err.contains("left out the array \"camera\""));
        let memories = shell.whole("s");
        let second = ["time", "place", "tags", "source", "vectors"].map(|name| &memories[1][name]);
        let vectors = json!({"sensory": [6.0, 7.0, 8.0, 9.0, 0.0]});
        let time = "2023-11-14T22:13:20.5Z";
        assert_eq!(json!(second), json!([time, [2.0, 4.0], ["den"], "run.npz#1", vectors]));
        assert_eq!(memories[0]["fields"], json!({"battery": 0.5, "label": "hall"}));
        assert_eq!(shell.nearest("s --file run.npz"), [(1, 0.0), (2, 0.0)]);
        assert_eq!(shell.json("import other run.npz --column camera=vector")[0]["imported"], 3);
    }
}

#[test]
fn several_matrices_are_several_modalities_and_columns_alone_are_a_table() {
    let shell = Shell::new();
    let vectors = |options: &str, arrays: &[(&str, Vec<u8>)]| {
        let _ = std::fs::remove_dir_all(shell.path("s"));
        shell.write("a.npz", npz(CompressionMethod::Stored, arrays));
        shell.ok(&format!("import s a.npz {options}"));
        shell.whole("s")[0]["vectors"].clone()
    };
    let both = [("look", npy(2, &[1.0, 2.0])), ("touch", npy(2, &[3.0, 4.0]))];
    assert_eq!(vectors("", &both), json!({"look": [1.0, 2.0], "touch": [3.0, 4.0]}));
    assert_eq!(vectors("--modality touch", &both), json!({"touch": [3.0, 4.0]}));
    assert_eq!(vectors("--column touch=ignore", &both), json!({"sensory": [1.0, 2.0]}));
    let columns = [("left", column(&[f64::NAN, 2.0])), ("right", column(&[3.0, 4.0]))];
    assert_eq!(vectors("--fill", &columns), json!({"sensory": [2.0, 3.0]}));
    assert_eq!(vectors("", &columns[1..]), json!({"sensory": [3.0, 4.0]}));
}

#[test]
fn a_bad_archive_is_named_and_nothing_is_stored() {
    let shell = Shell::new();
    let intact = npz(CompressionMethod::Stored, &[("a", npy(2, &random(200, 1)))]);
    let mut flipped = intact.clone();
    flipped[500] ^= 1;
    // The directory at the end gives the unpacked size in 32 bits, 24 bytes into its entry.
    let mut bomb = npz(CompressionMethod::Deflated, &[("a", npy(2, &[0.0; 200]))]);
    let entry = bomb.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    bomb[entry + 27] = 0x7f;
    let pictures = npy_with("'|u1'", "False", "1, 2, 2", &[0; 4]);
    for (bytes, cause) in [
        (intact[..600].to_vec(), "it is not a .npz file, or is cut short"),
        (flipped, "does not match its checksum"),
        (bomb, "over the limit of 200 times its size"),
        (npz(CompressionMethod::Stored, &[]), "it holds no arrays"),
        (npz(CompressionMethod::Stored, &[("a", pictures)]), "array \"a\": its shape is (1,2,2)"),
    ] {
        shell.write("bad.npz", bytes);
        shell.fails("import s bad.npz", cause);
    }
    assert!(!shell.path("s").exists());
}
