//! Sensors' messages into memories.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use dormouse::{Memory, Metric, Modality, SENSORY};
use dormouse_encoders::{Catalogue, Outline, PictureReader, Purpose, Recipe, Scan, pictures};
use serde::Serialize;

use crate::{Body, Type};

const IMU_ENCODER: &str = "dormouse-imu-1";
const IMU_WIDTH: usize = 6;
const RANGE_ENCODER: &str = "dormouse-range-1";
const SCAN_MEDIA_TYPE: &str = "application/vnd.dormouse.scan+json";
/// A scan is kept to be drawn, for which one beam a degree is enough.
const KEPT_BEAMS_MAX: usize = 360;
/// The encodings in which depth cameras give millimetres and metres.
const DEPTH_ENCODINGS: [&str; 2] = ["16UC1", "32FC1"];

/// What makes the memories of a topic. Its clones are cheap, and work on any thread.
#[derive(Clone)]
pub struct Sense(Kind);

#[derive(Clone)]
enum Kind {
    Sight(Arc<PictureReader>),
    Other { modality: Arc<str>, keeps_scans: bool, has_old_scans: bool },
}

#[derive(Serialize)]
struct KeptScan {
    angle_min: f32,
    angle_step: f32,
    ranges: Vec<f32>,
}

impl Sense {
    /// The sense for a type of sensor, which may add a modality to the catalogue. So ask for it only
    /// once a message has come that has no [flaw](Self::flaw). The inner error says why queries of
    /// this kind cannot be asked.
    pub fn new(kind: Type, catalogue: &mut Catalogue) -> Result<Result<Self, String>> {
        let plain = |name, width, encoder| Modality::new(name, width, Metric::L2).encoder(encoder);
        // A modality of the first encoder's scans goes on getting those, so that they still match.
        let scans = catalogue.find_by_encoder(SENSORY, &[Outline::ENCODER, Scan::ENCODER]);
        let has_old_scans = scans.is_some_and(|modality| modality.encoder == Scan::ENCODER);
        let (usual, plural) = match kind {
            Type::LaserScan if has_old_scans => (Scan::modality(SENSORY), "scans"),
            Type::LaserScan => (Outline::modality(SENSORY), "scans"),
            Type::Imu => (plain("imu", IMU_WIDTH, IMU_ENCODER), "motions"),
            Type::Range => (plain("range", 1, RANGE_ENCODER), "ranges"),
            Type::Image | Type::CompressedImage => {
                let sense = catalogue.reader_of_pictures()?.map(|reader| Self(Kind::Sight(reader)));
                return Ok(sense.ok_or_else(|| catalogue.explain_missing("pictures")));
            }
            _ => bail!("{kind:?} is not a sensor's type"),
        };
        let keeps_scans = catalogue.purpose() == Purpose::Import;
        let home = catalogue.modality_for(usual, plural, Recipe::default())?;
        let sense = home
            .map(|name| Self(Kind::Other { modality: name.into(), keeps_scans, has_old_scans }));
        Ok(sense.ok_or_else(|| catalogue.explain_missing(plural)))
    }

    /// Why a message that is well formed makes no memory.
    pub fn flaw(body: &Body<'_>) -> Option<String> {
        Some(match body {
            Body::Scan(scan) if scan.raw_ranges().len() == 0 => "the scan has no beams".into(),
            Body::Imu(values) if !values.iter().all(|value| value.is_finite()) => {
                "the reading is not finite".into()
            }
            Body::Range(None) => "the reading is NaN or below the sensor's limit".into(),
            Body::Image(image) if !image.is_supported() => {
                let encoding = image.encoding;
                format!("the encoding {encoding:?} is not one of colours or greys that is read")
            }
            Body::CompressedImage(format, _) if is_depth(format) => {
                format!("the picture, of format {format:?}, holds depths")
            }
            Body::CompressedImage(format, bytes)
                if !matches!(bytes, [0xff, 0xd8, ..] | [0x89, b'P', ..]) =>
            {
                format!("the picture, of format {format:?}, is neither JPEG nor PNG")
            }
            _ => return None,
        })
    }

    /// The modality that its vectors go to.
    pub fn modality(&self) -> &str {
        match &self.0 {
            Kind::Sight(reader) => reader.modality(),
            Kind::Other { modality, .. } => modality,
        }
    }

    /// A memory with the message's vector and, unless it is a query, its thumbnail or its scan.
    pub fn remember(&self, body: &Body<'_>) -> Result<Memory> {
        self.remember_sparingly(body, |_| true)
    }

    /// As [`remember`](Self::remember), for a caller that keeps few memories. It shows the vector to
    /// `is_kept`, and makes the thumbnail or the scan only if that returns true.
    pub fn remember_sparingly(
        &self,
        body: &Body<'_>,
        is_kept: impl FnOnce(&[f32]) -> bool,
    ) -> Result<Memory> {
        let memory = |values: &[f32], encoder| {
            Memory::new().vector(self.modality(), values).encoder(encoder)
        };
        match (&self.0, body) {
            (Kind::Sight(reader), Body::Image(image)) => {
                Ok(reader.read_sparingly(&image.pixels()?, is_kept)?)
            }
            (Kind::Sight(reader), Body::CompressedImage(_, bytes)) => {
                Ok(reader
                    .read_sparingly(&pictures::decode(bytes, reader.side_min())?.0, is_kept)?)
            }
            (&Kind::Other { keeps_scans, has_old_scans, .. }, Body::Scan(scan)) => {
                let memory = if has_old_scans {
                    let ranges: Vec<_> = scan.ranges().collect();
                    memory(&Scan::encode(&ranges, Scan::RANGE_MAX)?, Scan::ENCODER)
                } else {
                    let ranges: Vec<_> = scan.raw_ranges().collect();
                    let vector = Outline::encode(&ranges, scan.range_min..=scan.range_max)?;
                    memory(&vector, Outline::ENCODER)
                };
                let keeps_scan = is_kept(&memory.vectors[0].values) && keeps_scans;
                Ok(if keeps_scan { memory.payload(SCAN_MEDIA_TYPE, kept(scan)?) } else { memory })
            }
            (_, Body::Imu(values)) => {
                is_kept(values);
                Ok(memory(values, IMU_ENCODER))
            }
            (_, &Body::Range(Some(range))) => {
                is_kept(&[range]);
                Ok(memory(&[range], RANGE_ENCODER))
            }
            _ => bail!("the message is flawed, or not of its topic's type"),
        }
    }
}

/// `image_transport` writes a format such as "16UC1; png compressed" or "32FC1; compressedDepth".
fn is_depth(format: &str) -> bool {
    format.contains("Depth") || DEPTH_ENCODINGS.iter().any(|encoding| format.starts_with(encoding))
}

fn kept(scan: &crate::Scan<'_>) -> Result<Vec<u8>> {
    let stride = scan.ranges().len().div_ceil(KEPT_BEAMS_MAX);
    let (angle_min, angle_step) = (scan.angle_min, scan.angle_step * stride as f32);
    ensure!((angle_min + angle_step).is_finite(), "the scan's angles are not finite");
    let centimetres = scan.ranges().step_by(stride).map(|range| (range * 100.0 + 0.5) as u32);
    let ranges = centimetres.map(|range| range as f32 / 100.0).collect();
    let mut json = Vec::with_capacity(8 * KEPT_BEAMS_MAX);
    serde_json::to_writer(&mut json, &KeptScan { angle_min, angle_step, ranges })?;
    Ok(json)
}
