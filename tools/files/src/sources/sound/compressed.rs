//! FLAC, MP3 and Ogg Vorbis, through `symphonia`.
//!
//! A first pass goes through the packets without decoding them, since the length in a header may be
//! missing, estimated or too large. The second hands the packets of each window to any core, with a
//! few of those before them, which bring a new decoder into the right state.

use std::fs::File;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use symphonia::core::codecs::audio::well_known::{
    CODEC_ID_FLAC, CODEC_ID_MP3, CODEC_ID_OPUS, CODEC_ID_VORBIS,
};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error as SymphoniaError;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;

use super::samples::{Extent, Samples, Window};
use crate::Result;
use crate::error::{Context, bail, require};
use crate::sources::unsupported;

/// Silence packs so well that a small file could last for years.
const HOURS_MAX: u64 = 24;
/// An encoder fills its last packets with at most this many frames of silence.
const PADDING_FRAMES_MAX: u64 = 4096;
/// An MP3 frame may keep its bits in the 511 bytes before it, which at a low bit rate are this many
/// frames. It also overlaps the frame before it.
const MP3_WARM_UP_PACKETS: usize = 32;
const DAMAGED: &str = "the sound is damaged";

pub struct Compressed {
    packets: Packets,
    extent: Extent,
    /// The file's timestamp of the first frame, in frames.
    start: i64,
    /// The packets that the next window begins with.
    held: Vec<Arc<Packet>>,
}

impl Compressed {
    pub fn open(path: &Path) -> Result<Self> {
        let packets = Packets::open(path)?;
        let (rate, promised) = (packets.rate, packets.promised_frames);
        // Only the last page of an Ogg stream gives its length, so a file with no length lacks that
        // page.
        let lacks_last_page = packets.codec.codec == CODEC_ID_VORBIS && promised.is_none();
        let span = packets.span()?;
        let mut frames = span.end.abs_diff(span.start);
        if let Some(promised) = promised
            && (1..=PADDING_FRAMES_MAX).contains(&frames.saturating_sub(promised))
        {
            frames = promised;
        }
        let is_short = promised.is_some_and(|promised| promised > frames);
        // The reader silently skips a first packet that fails its checksum.
        require!(!is_short || span.start == 0, "{DAMAGED} at its start");
        let extent = Extent { rate, frames, is_cut: is_short || lacks_last_page };
        Ok(Self { packets: Packets::open(path)?, extent, start: span.start, held: Vec::new() })
    }
}

impl Samples for Compressed {
    fn extent(&self) -> Extent {
        self.extent
    }

    fn read(&mut self, frames: Range<u64>) -> Result<Window> {
        let wanted = self.start + frames.start as i64..self.start + frames.end as i64;
        while self.held.last().is_none_or(|packet| end(packet) < wanted.end) {
            let Some(packet) = self.packets.next()? else {
                bail!(Changed, "it changed while it was read")
            };
            self.held.push(packet.into());
        }
        let (packets, codec) = (self.held.clone(), self.packets.codec.clone());
        let warm_up = match codec.codec {
            CODEC_ID_FLAC => 0,
            CODEC_ID_MP3 => MP3_WARM_UP_PACKETS,
            _ => 1,
        };
        // The last packet may reach into the next window.
        self.held.drain(..self.held.len().saturating_sub(warm_up + 1));
        let bytes = (frames.end - frames.start) as usize * size_of::<f32>();
        Ok(Window { bytes, decode: Box::new(move || decode(&codec, &packets, wanted)) })
    }
}

/// The packets of a file's sound, in order.
struct Packets {
    reader: Box<dyn FormatReader>,
    track: u32,
    codec: Arc<AudioCodecParameters>,
    rate: u32,
    promised_frames: Option<u64>,
}

impl Packets {
    fn open(path: &Path) -> Result<Self> {
        let stream = MediaSourceStream::new(Box::new(File::open(path)?), Default::default());
        let probe = symphonia::default::get_probe();
        let reader = probe.probe(&Hint::new(), stream, Default::default(), Default::default());
        let reader = reader.ok().context("it is not FLAC, MP3 or Ogg, or its start is damaged")?;
        let track = reader.default_track(TrackType::Audio).context("it holds no sound")?;
        let codec = track.codec_params.as_ref().and_then(|codec| codec.audio());
        let codec = Arc::new(codec.context("it holds no sound")?.clone());
        require!(codec.codec != CODEC_ID_OPUS, "{}", unsupported::OPUS.refusal());
        // This refuses an unknown codec once, and not for each window.
        decoder(&codec)?;
        let rate = codec.sample_rate.filter(|rate| *rate > 0).context("it has no sample rate")?;
        // Without a tag that gives the padding too, an MP3's length is only an estimate.
        let is_estimate = codec.codec == CODEC_ID_MP3 && track.padding.is_none();
        let promised_frames = track.num_frames.filter(|frames| *frames > 0 && !is_estimate);
        Ok(Self { track: track.id, codec, rate, promised_frames, reader })
    }

    fn next(&mut self) -> Result<Option<Packet>> {
        loop {
            match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track => {}
                Err(SymphoniaError::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                    return Ok(None);
                }
                Err(SymphoniaError::ResetRequired) => bail!(
                    "it holds several streams, one after another; join them with \
                     `ffmpeg -i FILE out.flac`"
                ),
                read => return read.context(DAMAGED),
            }
        }
    }

    /// The timestamps of the frames that are really there, without the encoder's delay.
    fn span(mut self) -> Result<Range<i64>> {
        let first = self.next()?.context("it holds no samples")?;
        let mut span =
            first.pts.get().saturating_add_unsigned(first.trim_start.get()).max(0)..end(&first);
        let rate = i64::from(self.rate);
        while let Some(packet) = self.next()? {
            // The reader skips what fails its checksum, which leaves a hole of over 10 ms.
            let seconds = span.end.saturating_sub(span.start) / rate;
            require!(
                packet.pts.get().saturating_sub(span.end) <= rate / 100,
                "{DAMAGED} after {seconds} s"
            );
            require!(
                seconds < 3600 * HOURS_MAX as i64,
                "it lasts over the limit of {HOURS_MAX} hours"
            );
            span.end = span.end.max(end(&packet));
        }
        require!(!span.is_empty(), "it holds no samples");
        Ok(span)
    }
}

/// The timestamp after a packet's last frame.
fn end(packet: &Packet) -> i64 {
    packet
        .pts
        .get()
        .saturating_add_unsigned(packet.trim_start.get())
        .saturating_add_unsigned(packet.dur.get())
}

fn decoder(codec: &AudioCodecParameters) -> Result<Box<dyn AudioDecoder>> {
    // The delay and the padding are cut off by their timestamps instead.
    let options = AudioDecoderOptions::default().gapless(false);
    let decoder = symphonia::default::get_codecs().make_audio_decoder(codec, &options);
    decoder.context("its sound is not FLAC, MP3 or Vorbis, or is damaged")
}

/// The mean of the channels in the frames that have the `wanted` timestamps.
fn decode(
    codec: &AudioCodecParameters,
    packets: &[Arc<Packet>],
    wanted: Range<i64>,
) -> Result<Vec<f32>> {
    let (mut decoder, mut channels) = (decoder(codec)?, Vec::<Vec<f32>>::new());
    let mut mono = vec![0.0; (wanted.end - wanted.start) as usize];
    for packet in packets {
        let decoded = decoder.decode(packet);
        if end(packet) <= wanted.start {
            continue;
        }
        decoded.context(DAMAGED)?.copy_to_vecs_planar(&mut channels);
        let offset = packet.pts.get().saturating_sub(wanted.start);
        let (skipped, at) = (offset.min(0).unsigned_abs() as usize, offset.max(0) as usize);
        let share = 1.0 / channels.len() as f32;
        for channel in &channels {
            let samples = channel.get(skipped..).unwrap_or_default();
            for (mean, sample) in mono.iter_mut().skip(at).zip(samples) {
                *mean += share * sample;
            }
        }
    }
    Ok(mono)
}
