//! WAV files.
//!
//! A recorder that loses power, or writes to a pipe, leaves lengths in the header that are zero,
//! stale or too large. The usual crates refuse such files or drop their end. So the header is read
//! here, and the file's own length decides how many samples there are.

use std::io::{Read, Seek, SeekFrom};

use audio_codec_algorithms::{decode_alaw, decode_ulaw};

use crate::Result;
use crate::error::{Context, bail, require};

const PCM: u16 = 1;
const FLOAT: u16 = 3;
const A_LAW: u16 = 6;
const MU_LAW: u16 = 7;
const EXTENSIBLE: u16 = 0xfffe;
const CHUNKS_MAX: usize = 1024;
/// Padding or a tag that some programs put after the samples, outside any chunk.
const TRAILER_BYTES_MAX: u64 = 4096;
/// The most bytes in one second of sound. It bounds the RAM that a clip takes.
const SECOND_BYTES_MAX: usize = 16 << 20;

/// The format and the length of a WAV file's sound.
#[derive(Clone, Copy)]
pub struct Header {
    /// Frames a second.
    pub rate: u32,
    /// How many whole frames there are, each with a sample of every channel. At least one.
    pub frames: u64,
    /// Whether the header promised more.
    pub is_cut: bool,
    channels: usize,
    sample_bytes: usize,
    /// Given the bytes of some frames and the number of channels, returns the mean of each frame.
    mix: fn(&[u8], usize) -> Vec<f32>,
}

impl Header {
    /// Reads up to the first sample of a file that has `length` bytes.
    pub fn read(file: &mut (impl Read + Seek), length: u64) -> Result<Self> {
        let (mut riff, mut format, mut long_length) = ([0; 12], None, None);
        let is_wav = file.read_exact(&mut riff).is_ok()
            && matches!(&riff[..4], b"RIFF" | b"RF64" | b"BW64")
            && &riff[8..] == b"WAVE";
        require!(is_wav, "it is not a WAV file");
        for _ in 0..CHUNKS_MAX {
            let mut head = [[0; 4]; 2];
            file.read_exact(head.as_flattened_mut()).ok().context("it ends before its samples")?;
            let (bytes, mut used) = (u32::from_le_bytes(head[1]), Vec::new());
            match &head[0] {
                b"fmt " => {
                    file.take(bytes.min(26).into()).read_to_end(&mut used)?;
                    format = Some(Self::of_format(&used)?);
                }
                // RF64 keeps its lengths here, in 64 bits: the file's, and then the samples'.
                b"ds64" => {
                    file.take(bytes.min(16).into()).read_to_end(&mut used)?;
                    long_length = used.as_chunks().0.get(1).copied().map(u64::from_le_bytes);
                }
                b"data" => {
                    let header = format.context("its samples come before their format")?;
                    let promised = match long_length {
                        Some(long_length) if bytes == u32::MAX => long_length,
                        _ => bytes.into(),
                    };
                    return header.with_data(promised, file, length);
                }
                _ => {}
            }
            file.seek_relative(i64::from(bytes) + i64::from(bytes % 2) - used.len() as i64)?;
        }
        bail!("it has over {CHUNKS_MAX} chunks before its samples")
    }

    fn of_format(chunk: &[u8]) -> Result<Self> {
        let field = |at: usize| {
            let bytes = chunk.get(at..).and_then(<[u8]>::first_chunk);
            bytes.map(|bytes| u16::from_le_bytes(*bytes)).context("its format is cut short")
        };
        let is_extensible = field(0)? == EXTENSIBLE;
        let coding = if is_extensible { field(24)? } else { field(0)? };
        let (channels, bits) = (usize::from(field(2)?), field(14)?);
        let rate = u32::from(field(4)?) | u32::from(field(6)?) << 16;
        require!(channels > 0 && rate > 0, "its header gives {channels} channels at {rate} Hz");
        let frame_bytes = usize::from(field(12)?);
        let sample_bytes = frame_bytes / channels;
        require!(
            matches!(coding, PCM | FLOAT | A_LAW | MU_LAW),
            "its samples have coding {coding}, which is not supported; convert it to PCM with \
             `ffmpeg -i FILE out.wav`"
        );
        let mix: fn(&[u8], usize) -> Vec<f32> = match (coding, sample_bytes) {
            _ if frame_bytes % channels != 0 => {
                bail!("its frames have {frame_bytes} bytes, which {channels} channels cannot share")
            }
            (PCM, 1) => {
                |bytes, channels| mix(bytes, channels, |[a]| (f32::from(a) - 128.0) / 128.0)
            }
            (PCM, 2) => {
                |bytes, channels| mix(bytes, channels, |bytes| short(i16::from_le_bytes(bytes)))
            }
            (PCM, 3) => {
                |bytes, channels| mix(bytes, channels, |[a, b, c]| full_scale([0, a, b, c]))
            }
            // `arecord -f S24_LE` fills the low bytes. The extensible format fills the high ones.
            (PCM, 4) if bits == 24 && !is_extensible => {
                |bytes, channels| mix(bytes, channels, |[a, b, c, _]| full_scale([0, a, b, c]))
            }
            (PCM, 4) => |bytes, channels| mix(bytes, channels, full_scale),
            (FLOAT, 4) => |bytes, channels| mix(bytes, channels, f32::from_le_bytes),
            (FLOAT, 8) => {
                |bytes, channels| mix(bytes, channels, |bytes| f64::from_le_bytes(bytes) as f32)
            }
            (A_LAW, 1) => |bytes, channels| mix(bytes, channels, |[code]| short(decode_alaw(code))),
            (MU_LAW, 1) => {
                |bytes, channels| mix(bytes, channels, |[code]| short(decode_ulaw(code)))
            }
            _ => {
                bail!("it has {bits}-bit samples in {sample_bytes} bytes, which is not supported")
            }
        };
        require!(
            rate as usize * frame_bytes <= SECOND_BYTES_MAX,
            "{channels} channels at {rate} Hz are over the limit of {SECOND_BYTES_MAX} bytes a \
             second"
        );
        Ok(Self { rate, frames: 0, is_cut: false, channels, sample_bytes, mix })
    }

    /// Counts the frames that follow the file's position. The header `promised` this many bytes of
    /// them.
    fn with_data(self, promised: u64, file: &mut (impl Read + Seek), length: u64) -> Result<Self> {
        let start = file.stream_position()?;
        let present = length.saturating_sub(start);
        // Recorders write one of these lengths until they know the real one.
        let mut is_length_unknown =
            matches!(promised, 0 | 0x7fff_f000..=0x8000_0000 | 0xffff_ffff | u64::MAX);
        // Others update the length now and then. Samples then follow where the next chunk should
        // be.
        let end = promised.min(present).next_multiple_of(2);
        if !is_length_unknown && present > end + TRAILER_BYTES_MAX {
            let mut next = [[0; 4]; 2];
            file.seek(SeekFrom::Start(start + end))?;
            file.read_exact(next.as_flattened_mut())?;
            file.seek(SeekFrom::Start(start))?;
            let is_chunk = next[0].iter().all(|byte| matches!(byte, b' '..=b'~'))
                && u64::from(u32::from_le_bytes(next[1])) < present - end;
            // After an odd length, writers differ on where the next chunk begins.
            is_length_unknown =
                promised.is_multiple_of(2) && !is_chunk && !next[0].starts_with(b"ID3");
        }
        let bytes = if is_length_unknown { present } else { present.min(promised) };
        let frames = bytes / self.frame_bytes() as u64;
        require!(frames > 0, "it holds no samples");
        Ok(Self { frames, is_cut: !is_length_unknown && bytes < promised, ..self })
    }

    /// The bytes of one frame.
    pub fn frame_bytes(&self) -> usize {
        self.channels * self.sample_bytes
    }

    /// The mean of the channels in each frame, with full scale at ±1.
    pub fn mono(&self, frames: &[u8]) -> Vec<f32> {
        (self.mix)(frames, self.channels)
    }
}

fn short(sample: i16) -> f32 {
    f32::from(sample) / 32768.0
}

fn full_scale(bytes: [u8; 4]) -> f32 {
    i32::from_le_bytes(bytes) as f32 / -(i32::MIN as f32)
}

fn mix<const N: usize>(bytes: &[u8], channels: usize, value: impl Fn([u8; N]) -> f32) -> Vec<f32> {
    let samples = bytes.as_chunks::<N>().0;
    let mean = |frame: &[[u8; N]]| {
        frame.iter().map(|sample| value(*sample)).sum::<f32>() / frame.len() as f32
    };
    // With a fixed count, the loop vectorises.
    match channels {
        1 => samples.iter().map(|sample| value(*sample)).collect(),
        2 => samples.as_chunks::<2>().0.iter().map(|frame| mean(frame)).collect(),
        _ => samples.chunks_exact(channels).map(mean).collect(),
    }
}

/// A file of one channel and 16 bits, from samples with full scale at ±1.
pub fn write(samples: impl Iterator<Item = f32>, rate: u32) -> Vec<u8> {
    let samples: Vec<_> = samples.map(|sample| ((sample * 32768.0) as i16).to_le_bytes()).collect();
    let bytes = 2 * samples.len() as u32;
    let [riff, rate, byte_rate, bytes] = [36 + bytes, rate, 2 * rate, bytes].map(u32::to_le_bytes);
    let format = [&b"fmt \x10\0\0\0\x01\0\x01\0"[..], &rate, &byte_rate, b"\x02\0\x10\0"].concat();
    [b"RIFF", &riff[..], b"WAVE", &format, b"data", &bytes, samples.as_flattened()].concat()
}
