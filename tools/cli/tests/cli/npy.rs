//! `.npy` files, ordinary and not.

use serde_json::{Value, json};

use crate::support::{Shell, npy, npy_with, random};

fn rows_of(file: Vec<u8>) -> Value {
    let shell = Shell::new();
    shell.write("a.NPY", file);
    shell.ok("import s a.NPY --modality v");
    let ids = 1..=shell.json("list s").len();
    ids.map(|id| shell.json(&format!("show s {id}"))[0]["vectors"]["v"].clone()).collect()
}

#[test]
fn every_ordinary_type_gives_the_same_rows() {
    let half = |value: i8| half::f16::from(value).to_le_bytes();
    let values = [1i8, -2, 3, 4];
    for (descr, data) in [
        ("<f2", values.map(half).concat()),
        (">f4", values.map(|value| f32::from(value).to_be_bytes()).concat()),
        ("<f8", values.map(|value| f64::from(value).to_le_bytes()).concat()),
        ("|i1", values.map(i8::to_le_bytes).concat()),
        (">i2", values.map(|value| i16::from(value).to_be_bytes()).concat()),
        ("<i8", values.map(|value| i64::from(value).to_le_bytes()).concat()),
    ] {
        let rows = rows_of(npy_with(&format!("'{descr}'"), "False", "2, 2", &data));
        assert_eq!(rows, json!([[1.0, -2.0], [3.0, 4.0]]), "{descr}");
    }
    assert_eq!(rows_of(npy_with("'|b1'", "False", "2,", &[1, 0])), json!([[1.0, 0.0]]));
    assert_eq!(rows_of(npy_with("'|u1'", "False", "2, 1, 1", &[9, 200])), json!([[9.0], [200.0]]));
}

#[test]
fn versions_2_and_3_are_read_with_their_four_byte_header_length() {
    for version in [2, 3] {
        let old = npy(2, &[3.0, 4.0]);
        let file = [&old[..6], &[version, 0], &old[8..10], &[0, 0], &old[10..]].concat();
        assert_eq!(rows_of(file), json!([[3.0, 4.0]]));
    }
}

#[test]
fn fortran_order_is_read_across_blocks_and_exported_bit_for_bit() {
    let (shell, rows, width) = (Shell::new(), 200, 6000);
    let values = random(rows * width, 1);
    let columns = (0..width).flat_map(|column| values[column..].iter().step_by(width));
    let data: Vec<_> = columns.flat_map(|value| f64::from(*value).to_le_bytes()).collect();
    shell.write("a.npy", npy_with("'<f8'", "True", &format!("{rows}, {width}"), &data));
    shell.ok("import s a.npy");
    shell.ok("export s b.npy");
    assert!(shell.read("b.npy")[128..] == *bytemuck::cast_slice::<f32, u8>(&values));
    assert_eq!(shell.json("import t b.npy")[0]["imported"], rows);
}

#[test]
fn a_bad_file_is_named_and_makes_no_store() {
    let (shell, good) = (Shell::new(), npy(2, &[1.0, 2.0, 3.0, 4.0]));
    shell.write("good.npy", &good);
    let shaped = |shape| npy_with("'<f4'", "False", shape, &[0; 32]);
    for (file, cause) in [
        (Vec::new(), "empty"),
        (b"x,y\n1,2\n".to_vec(), "not a .npy file"),
        (b"PK\x03\x04".to_vec(), ".npz"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "over the limit"),
        (b"\x93NUMPY\x09\x00".to_vec(), "format 9"),
        ([&good[..], &good].concat(), "more than one array"),
        (npy_with("'|O'", "False", "2,", &[]), "Python objects"),
        (npy_with("'<c8'", "False", "2,", &[]), "complex"),
        (npy_with("[('x', '<f4')]", "False", "2,", &[]), "named fields"),
        (shaped(""), "one number"),
        (shaped("2, 2, 2"), "reshape"),
        (shaped("99999999999, 0"), "empty"),
        (shaped("-1, 2"), "no array has such sizes"),
        (shaped("1, 99999999999"), "over the limit"),
        (shaped("18446744073709551615, 2"), "cut short"),
        (npy(3, &[1.0; 3]), "width"),
        (npy(2, &[1.0, 2.0, f32::NAN, 4.0]), "bad.npy, row 1"),
    ] {
        shell.write("bad.npy", file);
        shell.fails("import s good.npy bad.npy", cause);
    }
    for length in (1..good.len()).step_by(7) {
        shell.write("bad.npy", &good[..length]);
        shell.fails("import s bad.npy", "bad.npy: the file is cut short");
    }
    assert!(!shell.path("s").exists());
}
