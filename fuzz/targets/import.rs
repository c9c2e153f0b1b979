//! The readers of `.npy`, `.npz`, JSON Lines, tables, `--meta` tables and ROS 1 bags, through a
//! whole import.
#![no_main]

use std::io::{Cursor, Write};

use dormouse::Store;
use dormouse_files::import::{Plan, Request};
use dormouse_files::sources::{self, Options};
use dormouse_fuzz::{Edit, edited};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

const LINES: &str = r#"{"vectors":{"visual":[0.6,0.8]},"key":"a","time":"2026-01-31T08:30:00Z","place":[2,1.5],"tags":["b"]}
{"vectors":{"audio":[1e3]},"time":1.5,"score":2,"pinned":true,"payload":{"media_type":"a/b","base64":"iVBORw=="}}
"#;
const EXPORT: &str = include_str!("export.jsonl");
/// Three readings of a sonar, as `rosbags` writes them but for the padding of the first record.
const BAG: &[u8] = include_bytes!("sonar.bag");
const TABLE: &str = "Tour\nkey;time;x;y;tags;score;pinned;note\n\
    a;31.01.2026 08:30;1,5;-2;b|c;1;yes;\"d;e\"\n;1.2.2026 20:30;1.234,5;3;;;0;\n";

const READINGS: &str = "Tour\ndate;time;x;y;left;right;room\n;[s];[m];[m];[m];[m];\n\
    31.01.2026;08:30;1,5;-2;0,25;1.234,5;hall\n1.2.2026;20:30;2;3;1e3;4;\"a;b\"\n";
const BARE: &str = "1769848200.5 0.25 3 on\n1769848201.5  0.5 4 off\n";
const TRAJECTORY: &str = "# by my slam\n# timestamp tx ty tz qx qy qz qw\n\
    1769848200.5 1 2 3 0 0 0.6 0.8\n1769848201.5 4 5 6 0 0 0 1\n";
const LABELS: &[u8] =
    b"\x93NUMPY\x01\x00\x32\x00{'descr':'<U1','fortran_order':False,'shape':(2,)}a\0\0\0b\0\0\0";

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<Edit<'_>>)| {
    let (kind, edits) = input;
    let matrix = [dormouse_files::npy::header_for(2, 2), vec![0x3f; 16]].concat();
    let (name, sound) = match kind % 9 {
        0 => ("rows.npy", &matrix[..]),
        1 => ("lines.jsonl", LINES.as_bytes()),
        2 => ("export.jsonl", EXPORT.as_bytes()),
        3 => ("readings.csv", READINGS.as_bytes()),
        4 => ("bare.txt", BARE.as_bytes()),
        5 => ("sonar.bag", BAG),
        6 => ("path.tum", TRAJECTORY.as_bytes()),
        7 => ("arrays.npz", LABELS),
        _ => ("meta.csv", TABLE.as_bytes()),
    };
    let folder = tempfile::tempdir().unwrap();
    let [file, rows, store] = [name, "plain.npy", "robot.mem"].map(|it| folder.path().join(it));
    let mut bytes = edited(sound, &edits);
    if name == "arrays.npz" {
        bytes = archive([("labels.npy", &bytes), ("rows.npy", &matrix)]);
    }
    std::fs::write(&file, bytes).unwrap();
    std::fs::write(&rows, &matrix).unwrap();
    let (file, meta) = if name == "meta.csv" { (rows, Some(file)) } else { (file, None) };

    let files = sources::files(&[file], None).unwrap();
    // The vectors of an array are ready-made, and cannot be standardized.
    let standardize = kind >= 192 && name != "arrays.npz";
    let options = Options { fill: kind >= 128, standardize, ..Options::default() };
    let request = Request { store, files, meta, options, again: false, progress: |_, _| {} };
    match Plan::check(&request, None) {
        Ok(plan) => {
            let store =
                Store::builder().indexes(false).background(false).open(&request.store).unwrap();
            plan.load(&store).expect("what was checked goes in");
            store.close().unwrap();
            assert_eq!(Store::builder().verify(&request.store).unwrap().damage, []);
        }
        Err(error) => assert!(!edits.is_empty(), "sound input was refused: {error:#}"),
    }
});

/// Arrays are edited before they are packed, so that their checksums hold.
fn archive(arrays: [(&str, &[u8]); 2]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
