//! The parser of WAV headers.
#![no_main]

use std::io::Cursor;

use dormouse_files::wav::{self, Header};
use dormouse_fuzz::{Edit, edited};

libfuzzer_sys::fuzz_target!(|edits: Vec<Edit<'_>>| {
    let read = sound(&edited(&wav::write([0.5; 32].into_iter(), 8000), &edits));
    assert!(read.is_some() || !edits.is_empty(), "sound input was refused");
});

fn sound(bytes: &[u8]) -> Option<()> {
    let mut file = Cursor::new(bytes);
    let header = Header::read(&mut file, bytes.len() as u64).ok()?;
    let frames =
        &bytes[file.position() as usize..][..header.frames as usize * header.frame_bytes()];
    assert_eq!(header.mono(frames).len() as u64, header.frames);
    Some(())
}
