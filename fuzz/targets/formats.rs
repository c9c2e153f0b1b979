//! The parser of WAV headers.
#![no_main]

use std::io::Cursor;

use dormouse_files::wav::{self, Header};
use dormouse_fuzz::{Edit, edited};

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<Edit<'_>>)| {
    let (is_long, edits) = input;
    let mut file = wav::write([0.5; 32].into_iter(), 8000);
    if is_long {
        let lengths = [0u64, 64].map(u64::to_le_bytes).concat();
        let start = b"RF64\xff\xff\xff\xffWAVEds64\x10\0\0\0";
        file = [start, &lengths[..], &file[12..40], &[0xff; 4], &file[44..]].concat();
    }
    let read = sound(&edited(&file, &edits));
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
