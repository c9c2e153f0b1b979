//! Asking by words and by a picture.

use std::io::Write;

use dormouse::{Memory, MemoryId, Store, Time};
use dormouse_encoders::{Look, Picture, Pixels, pictures};
use dormouse_view::Server;

use crate::support::*;

const SIDE: usize = 32;

fn plain(colour: [u8; 3]) -> Pixels {
    Pixels { width: SIDE, height: SIDE, rgb: vec![colour; SIDE * SIDE] }
}

/// `framing` is the header that tells where the body ends.
fn upload(server: &Server, origin: &str, framing: &str, body: &[u8]) -> Reply {
    let path = with_secret(server, "/api/picture");
    let head = format!("POST {path} HTTP/1.1\nHost: localhost\nOrigin: {origin}\n{framing}\n\n");
    let mut socket = begin(server.address(), &head);
    // A server that refuses may hang up before it has all.
    _ = socket.write_all(body);
    receive(socket)
}

fn send_picture(server: &Server, bytes: &[u8]) -> Reply {
    upload(server, "http://localhost", &format!("Content-Length: {}", bytes.len()), bytes)
}

#[test]
fn a_picture_finds_each_visit_once_among_what_passes_the_filters() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::builder().define(Look::modality("visual")).open(folder.path()).unwrap();
    let (red, blue) = (plain([200, 30, 30]), plain([30, 30, 200]));
    // Parked before something red, away, and back again.
    for (second, pixels) in
        (0..30).zip([&red, &blue, &red].into_iter().flat_map(|pixels| [pixels; 10]))
    {
        let vector = Look::encode(&Picture::new(SIDE, SIDE, pixels.rgb.as_flattened()).unwrap());
        let memory = Memory::new().vector("visual", vector).field("lap", second / 20);
        store.remember(memory.time(Time(second * 1_000_000_000))).unwrap();
    }
    let server = serve(&folder);
    assert_eq!(send_picture(&server, &pictures::thumbnail(&red).unwrap()).body, b"1");

    let found = wait_for(&server, "search?picture=1", |found| !found.is_null());
    let mut starts = each(&found["visits"], "/since");
    assert_eq!(starts.pop().unwrap(), 10_000_000);
    starts.sort_by_key(|start| start.as_i64());
    assert_eq!(starts, [0, 20_000_000]);
    assert_eq!(
        each(&get(&server, "search?picture=1&where=lap%3D1")["visits"], "/since"),
        [20_000_000]
    );
    assert!(fetch(&server, "/api/thumbnail?picture=1").head.contains("image/jpeg"));
    assert_eq!(fetch(&server, "/api/search?picture=2").status, 404);
}

#[test]
fn a_picture_must_come_from_the_page_and_be_of_a_bounded_size() {
    let (_store, folder) = store();
    let server = serve(&folder);
    let own = "http://localhost";
    assert_eq!(upload(&server, "http://a.test", "Content-Length: 1", b"").status, 403);
    assert_eq!(upload(&server, own, "Content-Length: 16000001", b"").status, 413);
    let chunk = [format!("{:x}\r\n", 16_000_001).into_bytes(), vec![0; 16_000_001]].concat();
    assert_eq!(upload(&server, own, "Transfer-Encoding: chunked", &chunk).status, 413);
    for (bytes, cause) in
        [(&b"<svg/>"[..], "not a JPEG"), (b"\xff\xd8..", "damaged"), (b"", "empty")]
    {
        let Reply { status, body, .. } = send_picture(&server, bytes);
        assert!(status == 400 && String::from_utf8(body).unwrap().contains(cause), "{cause}");
    }
}

#[test]
fn words_find_notes_and_follow_the_store() {
    let (store, folder) = store();
    store.remember_many([seen(1.0).note("the red mug"), seen(2.0).tag("mugs"), seen(3.0)]).unwrap();
    let server = serve(&folder);
    let found = wait_for(&server, "search?text=mug", |found| !found.is_null());
    assert_eq!(each(&found["notes"], "/id"), ["1", "2"]);
    assert!(found["modality"].is_null());
    store.forget(MemoryId(1)).unwrap();
    wait_for(&server, "search?text=mug", |found| each(&found["notes"], "/id") == ["2"]);
}
