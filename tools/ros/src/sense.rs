//! Sensors' messages into memories.

use std::sync::Arc;

use dormouse::{Memory, Metric, Modality, SENSORY};
use dormouse_encoders::{Catalogue, Outline, PictureReader, Purpose, Recipe, Scan, pictures};
use serde::Serialize;

use crate::{Body, Error, Result, Type};

const IMU_ENCODER: &str = "dormouse-imu-1";
const IMU_WIDTH: usize = 6;
const RANGE_ENCODER: &str = "dormouse-range-1";
/// The media type of the payload that holds a scan's ranges.
pub const SCAN_MEDIA_TYPE: &str = "application/vnd.dormouse.scan+json";
/// A scan is kept to be drawn, for which one beam a degree is enough.
const KEPT_BEAMS_MAX: usize = 360;
/// The encodings in which depth cameras give millimetres and metres.
const DEPTH_ENCODINGS: [&str; 2] = ["16UC1", "32FC1"];

/// What makes the memories of a topic. Its clones are cheap, and work on any thread.
#[derive(Clone)]
pub struct Sense(SenseKind);

#[derive(Clone)]
enum SenseKind {
    Camera(Arc<PictureReader>),
    Other { modality: Arc<str>, keeps_scans: bool, has_old_scans: bool },
}

#[derive(Serialize)]
struct ScanPayload {
    angle_min: f32,
    angle_step: f32,
    ranges: Vec<f32>,
}

impl Sense {
    /// The sense for a type of sensor. It may add a modality to the catalogue, so call it only once
    /// a [usable](Self::why_unusable) message has arrived.
    ///
    /// # Errors
    /// [`Error::NoModality`] if these are queries that fit nothing, and else [`Error::Encoder`].
    pub fn new(kind: Type, catalogue: &mut Catalogue) -> Result<Self> {
        let plain = |name, width, encoder| Modality::new(name, width, Metric::L2).encoder(encoder);
        // A store that holds scans of the older encoder keeps using it, so that new scans match
        // them.
        let scans = catalogue.find_by_encoder(SENSORY, &[Outline::ENCODER, Scan::ENCODER]);
        let has_old_scans = scans.is_some_and(|modality| modality.encoder == Scan::ENCODER);
        let (usual, plural) = match kind {
            Type::LaserScan if has_old_scans => (Scan::modality(SENSORY), "scans"),
            Type::LaserScan => (Outline::modality(SENSORY), "scans"),
            Type::Imu => (plain("imu", IMU_WIDTH, IMU_ENCODER), "motions"),
            Type::Range => (plain("range", 1, RANGE_ENCODER), "ranges"),
            Type::Image | Type::CompressedImage => {
                let reader = catalogue.reader_of_pictures()?;
                let reader = reader
                    .ok_or_else(|| Error::NoModality(catalogue.explain_missing("pictures")))?;
                return Ok(Self(SenseKind::Camera(reader)));
            }
            _ => return Err(Error::Encoder(format!("{kind:?} is not a sensor's type"))),
        };
        let keeps_scans = catalogue.purpose() == Purpose::Import;
        let name = catalogue.modality_for(usual, plural, Recipe::default())?;
        let name = name.ok_or_else(|| Error::NoModality(catalogue.explain_missing(plural)))?;
        Ok(Self(SenseKind::Other { modality: name.into(), keeps_scans, has_old_scans }))
    }

    /// Why a well-formed message makes no memory, or `None` if it makes one.
    pub fn why_unusable(body: &Body<'_>) -> Option<String> {
        Some(match body {
            Body::Scan(scan) if scan.raw_ranges().len() == 0 => "the scan has no beams".into(),
            Body::Imu(values) if !values.iter().all(|value| value.is_finite()) => {
                "the reading is not finite".into()
            }
            Body::Range(None) => "the reading is NaN or below the sensor's limit".into(),
            Body::Image(image) if !image.is_supported() => {
                let encoding = image.encoding;
                format!("the encoding {encoding:?} is not a supported colour or grey format")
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
            SenseKind::Camera(reader) => reader.modality(),
            SenseKind::Other { modality, .. } => modality,
        }
    }

    /// A memory with the message's vector and, unless it is a query, its thumbnail or its scan.
    pub fn encode(&self, body: &Body<'_>) -> Result<Memory> {
        self.encode_sparingly(body, |_| true)
    }

    /// As [`encode`](Self::encode), for a caller that keeps few memories. It shows the vector to
    /// `is_kept`, and makes the thumbnail or the scan only if that returns true.
    pub fn encode_sparingly(
        &self,
        body: &Body<'_>,
        is_kept: impl FnOnce(&[f32]) -> bool,
    ) -> Result<Memory> {
        let memory = |values: &[f32], encoder| {
            Memory::new().vector(self.modality(), values).encoder(encoder)
        };
        match (&self.0, body) {
            (SenseKind::Camera(reader), Body::Image(image)) => {
                Ok(reader.read_sparingly(&image.pixels()?, is_kept)?)
            }
            (SenseKind::Camera(reader), Body::CompressedImage(_, bytes)) => {
                let (pixels, _) = pictures::decode(bytes, reader.side_min())?;
                Ok(reader.read_sparingly(&pixels, is_kept)?)
            }
            (&SenseKind::Other { keeps_scans, has_old_scans, .. }, Body::Scan(scan)) => {
                let memory = if has_old_scans {
                    let ranges: Vec<_> = scan.ranges().collect();
                    let vector = Scan::encode(&ranges, Scan::RANGE_MAX);
                    memory(&vector.map_err(Error::bad_message)?, Scan::ENCODER)
                } else {
                    let ranges: Vec<_> = scan.raw_ranges().collect();
                    let vector = Outline::encode(&ranges, scan.range_min..=scan.range_max);
                    memory(&vector.map_err(Error::bad_message)?, Outline::ENCODER)
                };
                let keeps_scan = is_kept(&memory.vectors[0].values) && keeps_scans;
                Ok(if keeps_scan {
                    memory.payload(SCAN_MEDIA_TYPE, scan_payload(scan)?)
                } else {
                    memory
                })
            }
            (_, Body::Imu(values)) => {
                is_kept(values);
                Ok(memory(values, IMU_ENCODER))
            }
            (_, &Body::Range(Some(range))) => {
                is_kept(&[range]);
                Ok(memory(&[range], RANGE_ENCODER))
            }
            _ => Err(Error::bad_message("the message is unusable, or not of its topic's type")),
        }
    }
}

/// `image_transport` writes a format such as "16UC1; png compressed" or "32FC1; compressedDepth".
fn is_depth(format: &str) -> bool {
    format.contains("Depth") || DEPTH_ENCODINGS.iter().any(|encoding| format.starts_with(encoding))
}

/// The scan as JSON for drawing, with fewer beams and rounded to centimetres.
fn scan_payload(scan: &crate::Scan<'_>) -> Result<Vec<u8>> {
    let stride = scan.ranges().len().div_ceil(KEPT_BEAMS_MAX);
    let (angle_min, angle_step) = (scan.angle_min, scan.angle_step * stride as f32);
    if !(angle_min + angle_step).is_finite() {
        return Err(Error::bad_message("the scan's angles are not finite"));
    }
    let centimetres = scan.ranges().step_by(stride).map(|range| (range * 100.0 + 0.5) as u32);
    let ranges = centimetres.map(|range| range as f32 / 100.0).collect();
    let mut json = Vec::with_capacity(8 * KEPT_BEAMS_MAX);
    serde_json::to_writer(&mut json, &ScanPayload { angle_min, angle_step, ranges })
        .expect("it is plain data");
    Ok(json)
}
