//! The forms in which ROS keeps a recording, each read from its start as channels and messages.

mod mcap;
mod ros1;
mod sqlite;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use dormouse::Time;
use tempfile::NamedTempFile;

pub const RECORD_BYTES_MAX: usize = 128 << 20;
pub const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
const BLOCK_BYTES: usize = 256 << 10;
/// A disk's smallest block. Fewer zeros at a file's end are its last record's own.
const FILL_BYTES_MIN: u64 = 512;
/// A compressed file may grow to this many bytes, or to so many times its size if that is more.
const UNPACKED_BYTES_FREE: u64 = 1 << 30;
const UNPACKED_RATIO_MAX: u64 = 1000;

/// A topic as one file numbers and describes it.
pub struct Channel<'a> {
    pub id: u32,
    pub topic: &'a str,
    pub type_name: &'a str,
    pub encoding: &'a str,
}

/// Takes what a file holds.
pub trait Listener {
    /// Returns whether it needs the bytes of the channel's messages. If not, they may be left out.
    fn channel(&mut self, channel: Channel<'_>) -> Result<bool>;

    fn message(&mut self, channel: u32, logged: Time, bytes: &[u8]) -> Result<()>;
}

pub trait Storage {
    /// Hands over the next record or the next few. Returns whether there may be more.
    fn read(&mut self, listener: &mut dyn Listener) -> Result<bool>;

    /// How much has been read, from 0 to 1.
    fn share(&self) -> f32;

    /// Whether the file lacks its end. It may be known only once all is read.
    fn is_cut(&self) -> bool;
}

/// A file's content shows its form, whatever its name. One that rosbag2 has compressed is unpacked
/// into the folder `scratch`. A later part of a recording may have been cut before its first byte.
pub fn open(path: &Path, scratch: &Path, is_later_part: bool) -> Result<Box<dyn Storage>> {
    let mut file = File::open(path)?;
    let is_closed = path.with_file_name("metadata.yaml").exists();
    let unpacked = start_of(&file)?.starts_with(ZSTD_MAGIC).then(|| unpack(&mut file, scratch));
    let unpacked = unpacked.transpose()?;
    let path = unpacked.as_ref().map_or(path, NamedTempFile::path);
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

fn unpack(file: &mut File, scratch: &Path) -> Result<NamedTempFile> {
    let most = file.metadata()?.len().saturating_mul(UNPACKED_RATIO_MAX).max(UNPACKED_BYTES_FREE);
    let space = || format!("working space in {}", scratch.display());
    let mut unpacked = NamedTempFile::new_in(scratch).with_context(space)?;
    let mut writer = io::BufWriter::with_capacity(BLOCK_BYTES, unpacked.as_file_mut());
    match io::copy(&mut zstd::Decoder::new(file)?.take(most), &mut writer) {
        // What it holds is then cut too, and is read as far as it goes.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
        copied => drop(copied.with_context(|| format!("unpacking it into {}", space()))?),
    }
    ensure!(writer.stream_position()? < most, "it unpacks to over the limit of {most} bytes");
    drop(writer);
    Ok(unpacked)
}

/// Without the zeros that a file system may leave at the end after a power cut.
fn written_length(file: &File) -> Result<u64> {
    let length = file.metadata()?.len();
    let (mut end, mut block) = (length, [0; 4096]);
    while end > 0 {
        let block = &mut block[..end.min(4096) as usize];
        end -= block.len() as u64;
        file.read_exact_at(block, end)?;
        if let Some(last) = block.iter().rposition(|byte| *byte != 0) {
            let written = end + last as u64 + 1;
            let is_filled =
                length - written >= FILL_BYTES_MIN || block[..=last].ends_with(::mcap::MAGIC);
            return Ok(if is_filled { written } else { length });
        }
    }
    Ok(0)
}
