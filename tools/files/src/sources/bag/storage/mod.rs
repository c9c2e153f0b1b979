//! The three formats in which ROS keeps a recording: MCAP, SQLite and the bags of ROS 1.

mod file;
mod mcap;
mod record;
mod ros1;
mod sqlite;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use file::{BUFFER_BYTES, written_length};
pub use record::{Channel, Listener, RECORD_BYTES_MAX, Storage};
use tempfile::NamedTempFile;

use crate::Result;
use crate::error::{Context, bail, require};
use crate::text::shown;

pub const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
/// A compressed file may grow to this many bytes, or to this many times its size if that is more.
const UNPACKED_BYTES_FREE: u64 = 1 << 30;
const UNPACKED_RATIO_MAX: u64 = 1000;

/// Opens a file in the format that its first bytes show, whatever its name is.
///
/// A file that rosbag2 has compressed is first unpacked into the folder `scratch`. If the file
/// `is_later_part` of a recording, it may be empty, since the power may have failed just after it
/// was made.
pub fn open(path: &Path, scratch: &Path, is_later_part: bool) -> Result<Box<dyn Storage>> {
    let mut file = File::open(path)?;
    // rosbag2 writes this file when it finishes.
    let is_closed = path.with_file_name("metadata.yaml").exists();
    let decompressed =
        start_of(&file)?.starts_with(ZSTD_MAGIC).then(|| decompress(&mut file, scratch));
    let decompressed = decompressed.transpose()?;
    let path = decompressed.as_ref().map_or(path, NamedTempFile::path);
    let file = File::open(path)?;
    let start = start_of(&file)?;
    // The unpacked file loses its name here, and its space once it is closed.
    Ok(if start.starts_with(::mcap::MAGIC) || (is_later_part && written_length(&file)? == 0) {
        Box::new(mcap::Mcap::new(file)?)
    } else if start.starts_with(sqlite::MAGIC) {
        Box::new(sqlite::Sqlite::new(path, is_closed)?)
    } else if start.starts_with(ros1::MAGIC) {
        Box::new(ros1::Ros1::new(file)?)
    } else if start.starts_with(b"#ROS") {
        bail!("only version 2.0 of ROS 1's bags is read; convert it with `rosbag fix`")
    } else {
        bail!("it is not an MCAP file, a rosbag2 database or a ROS 1 bag")
    })
}

fn start_of(file: &File) -> Result<Vec<u8>> {
    let mut start = vec![0; sqlite::MAGIC.len()];
    let read = file.read_at(&mut start, 0)?;
    start.truncate(read);
    Ok(start)
}

fn decompress(file: &mut File, scratch: &Path) -> Result<NamedTempFile> {
    let most = file.metadata()?.len().saturating_mul(UNPACKED_RATIO_MAX).max(UNPACKED_BYTES_FREE);
    let space = || format!("working space in {}", shown(scratch));
    let mut decompressed = NamedTempFile::new_in(scratch).with_context(space)?;
    let mut writer = io::BufWriter::with_capacity(BUFFER_BYTES, decompressed.as_file_mut());
    match io::copy(&mut zstd::Decoder::new(file)?.take(most), &mut writer) {
        // What it holds is then cut too, and is read as far as it goes.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
        Err(error) => return Err(error).with_context(|| format!("unpacking it into {}", space())),
        Ok(_) => {}
    }
    require!(
        writer.stream_position()? < most,
        "it unpacks to a size over the limit of {most} bytes"
    );
    drop(writer);
    Ok(decompressed)
}
