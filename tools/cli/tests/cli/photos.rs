//! Importing and recalling pictures.

use jpeg_encoder::{ColorType, Encoder};
use serde_json::json;

use crate::support::*;

pub const SIZE: (usize, usize) = (320, 240);

/// Blocks of random colours, with a wedge of sky that tells which way is up.
pub fn scene(seed: u64) -> Vec<[u8; 3]> {
    let blocks = random(3 * 48, seed);
    let pixel = |at: usize| {
        let (x, y) = (at % SIZE.0, at / SIZE.0);
        let block = 3 * (y / 40 * 8 + x / 40);
        let colour = [0, 1, 2].map(|channel| (255.0 * (blocks[block + channel] + 0.5)) as u8);
        if y < x / 3 { [90, 150, 240] } else { colour }
    };
    (0..SIZE.0 * SIZE.1).map(pixel).collect()
}

pub fn jpeg(rgb: &[[u8; 3]], (width, height): (usize, usize), exif: Option<Vec<u8>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, 92);
    if let Some(exif) = exif {
        encoder.add_exif_metadata(&exif).unwrap();
    }
    encoder.encode(rgb.as_flattened(), width as u16, height as u16, ColorType::Rgb).unwrap();
    bytes
}

/// The JPEG file of a scene.
pub fn photo(seed: u64) -> Vec<u8> {
    jpeg(&scene(seed), SIZE, None)
}

fn png(rgb: &[[u8; 3]]) -> Vec<u8> {
    png_of(rgb.as_flattened(), png::ColorType::Rgb, png::BitDepth::Eight)
}

fn png_of(samples: &[u8], colour: png::ColorType, depth: png::BitDepth) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, SIZE.0 as u32, SIZE.1 as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    bytes
}

/// An orientation, and 08:30:15 on 31 January 2026 in a zone two hours east.
fn exif(orientation: u32) -> Vec<u8> {
    let field = |tag: u32, kind: u32, count: u32, value: u32| {
        [tag | kind << 16, count, value].map(u32::to_le_bytes).concat()
    };
    let main = [field(0x112, 3, 1, orientation), field(0x8769, 4, 1, 38)].concat();
    let times = [field(0x9003, 2, 20, 68), field(0x9011, 2, 7, 88)].concat();
    let texts = b"2026:01:31 08:30:15\0+02:00\0";
    [&b"II*\0\x08\0\0\0\x02\0"[..], &main, b"\0\0\0\0\x02\0", &times, &[0; 4], texts].concat()
}

#[test]
fn a_photo_is_found_again_in_another_format_and_keeps_a_thumbnail() {
    let shell = Shell::new();
    for (seed, name) in [(1, "trip/2.jpg"), (2, "trip/10.JPG"), (3, "trip/more/a.jpeg")] {
        shell.write(name, photo(seed));
    }
    shell.write("again.png", png(&scene(2)));
    shell.ok("import s trip");
    assert_eq!(
        shell.column("list s", "source"),
        json!(["trip/2.jpg", "trip/10.JPG", "trip/more/a.jpeg"])
    );
    let (id, distance) = shell.nearest("s --modality visual --file again.png")[0];
    assert!(id == 2 && distance < 0.002, "{id} at {distance}");

    shell.ok("show s 3 --payload thumbnail.jpg");
    assert!(shell.read("thumbnail.jpg").len() < 10_000);
    assert_eq!(shell.nearest("s --file thumbnail.jpg")[0].0, 3);
    assert_eq!(shell.json("import s trip")[0]["skipped"], 3);
}

#[test]
fn greys_look_the_same_at_any_depth_and_as_transparent_ink() {
    let (shell, greys) = (Shell::new(), scene(1).into_iter().map(|[_, green, _]| green));
    shell.write("cue.png", png(&greys.clone().map(|grey| [grey; 3]).collect::<Vec<_>>()));
    for factor in [1, 4, 16, 257] {
        let wide = greys.clone().flat_map(|grey| (u16::from(grey) * factor).to_be_bytes());
        let file = png_of(&Vec::from_iter(wide), png::ColorType::Grayscale, png::BitDepth::Sixteen);
        shell.write(&format!("all/{factor}.png"), file);
    }
    let ink: Vec<_> = greys.flat_map(|grey| [0, 0, 0, 255 - grey]).collect();
    shell.write("all/ink.png", png_of(&ink, png::ColorType::Rgba, png::BitDepth::Eight));
    shell.ok("import s all");
    let hits = &shell.json("recall s --file cue.png --max-distance 0.00001")[0]["hits"];
    assert_eq!(hits.as_array().unwrap().len(), 5, "{hits}");
}

#[test]
fn exif_sets_a_photo_upright_and_dates_it() {
    let (shell, upright, (width, height)) = (Shell::new(), scene(1), SIZE);
    shell.write("upright.png", png(&upright));
    // For each orientation, where a stored pixel belongs, as the EXIF standard draws it.
    let (right, bottom) = (width - 1, height - 1);
    for orientation in 1..=8 {
        let size = if orientation < 5 { SIZE } else { (height, width) };
        let stored = (0..width * height).map(|at| {
            let (column, row) = (at % size.0, at / size.0);
            let (x, y) = match orientation {
                1 => (column, row),
                2 => (right - column, row),
                3 => (right - column, bottom - row),
                4 => (column, bottom - row),
                5 => (row, column),
                6 => (right - row, column),
                7 => (right - row, bottom - column),
                _ => (row, bottom - column),
            };
            upright[y * width + x]
        });
        let file = jpeg(&stored.collect::<Vec<_>>(), size, Some(exif(orientation)));
        shell.write(&format!("turned/{orientation}.jpg"), file);
    }
    shell.ok("import s turned");
    assert_eq!(shell.column("list s", "time"), json!(vec!["2026-01-31T06:30:15Z"; 8]));
    let hits = &shell.json("recall s --file upright.png --max-distance 0.001")[0]["hits"];
    assert_eq!(hits.as_array().unwrap().len(), 8, "{hits}");
}

#[test]
fn a_bad_picture_is_named_and_nothing_is_stored() {
    let (shell, intact, lossless) = (Shell::new(), photo(1), png(&scene(1)));
    let mut huge_jpeg = intact.clone();
    let frame = intact.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    huge_jpeg[frame + 5..][..4].fill(0xf0);
    let mut huge_png = Vec::new();
    drop(png::Encoder::new(&mut huge_png, 50_000, 50_000).write_header().unwrap());
    shell.write("all/good.jpg", &intact);
    for (name, bytes, cause) in [
        ("all/cut.jpg", &intact[..intact.len() / 2], "cut short"),
        ("all/cut.png", &lossless[..lossless.len() / 2], "cut short"),
        ("all/headless.jpg", &intact[..30], "damaged"),
        ("all/text.png", b"hello", "not a JPEG, PNG, WebP or TIFF"),
        ("all/huge.jpg", &huge_jpeg, "61680 × 61680 pixels is too large"),
        ("all/huge.png", &huge_png, "50000 × 50000 pixels is too large"),
    ] {
        shell.write(name, bytes);
        let run = shell.run(&format!("import s all/good.jpg {name}"));
        [name, cause].iter().for_each(|part| run.failed_with(part));
        assert!(!shell.path("s").exists());
    }
    assert_eq!(shell.ok("import s all --skip-bad").err.matches("warning: left out").count(), 6);
    assert_eq!(shell.column("list s", "source"), json!(["all/good.jpg"]));
}

#[test]
fn pictures_never_mix_with_vectors_of_another_encoder() {
    let shell = Shell::new();
    shell.write("a.png", png(&scene(1)));
    shell.ok("init s --modality visual:96:cosine:clip");
    shell.fails("recall s --file a.png", "does not hold pictures");
    shell.fails("import s a.png --modality visual", "encoder \"clip\"");
    assert!(shell.ok("import s a.png").err.contains("these go to \"pictures\""));
    assert_eq!(shell.nearest("s --file a.png")[0].0, 1);

    shell.write("vit/config.json", r#"{"architecture":"vit_base_patch16_224"}"#);
    let cause =
        if cfg!(feature = "pretrained") { "\"vit_base_patch16_224\"" } else { "`pretrained`" };
    shell.fails("import t a.png --encoder vit", cause);
}

#[test]
fn webp_and_tiff_hold_the_same_picture_as_a_png_and_are_measured_before_decoding() {
    let (shell, rgb) = (Shell::new(), scene(1));
    let (width, height) = (SIZE.0 as u32, SIZE.1 as u32);
    let (mut webp, mut tiff) = (Vec::new(), std::io::Cursor::new(Vec::new()));
    let mut encoder = image_webp::WebPEncoder::new(&mut webp);
    encoder.set_exif_metadata(exif(1));
    encoder.encode(rgb.as_flattened(), width, height, image_webp::ColorType::Rgb8).unwrap();
    let mut encoder = tiff::encoder::TiffEncoder::new(&mut tiff).unwrap();
    encoder
        .write_image::<tiff::encoder::colortype::RGB8>(width, height, rgb.as_flattened())
        .unwrap();
    let tiff = tiff.into_inner();
    shell.write("all/1.png", png(&rgb));
    shell.write("all/2.webp", &webp);
    shell.write("all/3.tif", &tiff);
    shell.ok("import s all");
    let memories = shell.whole("s");
    assert_eq!([&memories[1]["vectors"], &memories[2]["vectors"]], [&memories[0]["vectors"]; 2]);
    assert_eq!(memories[1]["time"], "2026-01-31T06:30:15Z");

    shell.write("cut.webp", &webp[..webp.len() / 2]);
    shell.fails("import s cut.webp", "the WebP is damaged or cut short");
    shell.write("cut.tif", &tiff[..tiff.len() / 2]);
    shell.fails("import s cut.tif", "the TIFF is damaged or cut short");
    // The extended header of a WebP has each side, less one, in three bytes.
    webp[24..30].copy_from_slice(&[0xff, 0x3f, 0, 0xff, 0x3f, 0]);
    shell.write("huge.webp", &webp);
    shell.fails("import s huge.webp", "16384 × 16384 pixels is too large");
    let mut huge = tiff.clone();
    let width_at = huge.windows(12).position(|tag| tag == b"\0\x01\x04\0\x01\0\0\0\x40\x01\0\0");
    huge[width_at.unwrap() + 11] = 1;
    shell.write("huge.tif", &huge);
    shell.fails("import s huge.tif", "pixels is too large");
}
