//! Messages into memories.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use dormouse::{Memory, Metric, Modality, SENSORY};
use dormouse_encoders::{Eye, Scan, pictures};
use serde::Serialize;

use crate::ros::{self, Message};
use crate::sources::{Context, Purpose, Recipe};

const IMU_ENCODER: &str = "dormouse-imu-1";
const RANGE_ENCODER: &str = "dormouse-range-1";
const SCAN_MEDIA_TYPE: &str = "application/vnd.dormouse.scan+json";
/// A scan is kept to be drawn, for which one beam a degree is enough.
const KEPT_BEAMS_MAX: usize = 360;

/// What makes the memories of a topic.
#[derive(Clone)]
pub enum Sense {
    Sight(Arc<Eye>),
    Other { modality: Arc<str>, keeps_scans: bool },
}

#[derive(Serialize)]
struct KeptScan {
    angle_min: f32,
    angle_step: f32,
    ranges: Vec<f32>,
}

impl Sense {
    /// `None` if the message is of no use, and then its topic is told why.
    pub fn for_message(
        message: &Message<'_>,
        topic: usize,
        context: &mut Context<'_>,
    ) -> Result<Option<Self>> {
        let found = match (flaw(message), &context.recordings.topics.all[topic].sense) {
            (Some(flaw), _) => Err(flaw),
            (None, Some(found)) => found.clone(),
            (None, None) => {
                let found = Self::find(message, context)?;
                context.recordings.topics.all[topic].sense.insert(found).clone()
            }
        };
        Ok(found.map_err(|reason| context.recordings.topics.all[topic].leave_out(reason)).ok())
    }

    /// The inner error says why queries of this kind cannot be asked.
    fn find(message: &Message<'_>, context: &mut Context<'_>) -> Result<Result<Self, String>> {
        let plain = |name, width, encoder| Modality::new(name, width, Metric::L2).encoder(encoder);
        let (usual, kind) = match message {
            Message::Scan(_) => (Scan::modality(SENSORY), "scans"),
            Message::Imu(values) => (plain("imu", values.len(), IMU_ENCODER), "motions"),
            Message::Range(_) => (plain("range", 1, RANGE_ENCODER), "ranges"),
            _ => {
                return Ok(context
                    .catalogue
                    .eye()?
                    .map(Self::Sight)
                    .ok_or(context.catalogue.no_home("pictures")));
            }
        };
        let keeps_scans = context.catalogue.purpose() == Purpose::Import;
        let home = context.catalogue.home(usual, kind, Recipe::default())?;
        let sense = home.map(|name| Self::Other { modality: name.into(), keeps_scans });
        Ok(sense.ok_or(context.catalogue.no_home(kind)))
    }

    pub fn modality(&self) -> &str {
        match self {
            Self::Sight(eye) => eye.modality(),
            Self::Other { modality, .. } => modality,
        }
    }

    pub fn remember(&self, message: Message<'_>) -> Result<Memory> {
        let memory = |values: &[f32], encoder| {
            Memory::new().vector(self.modality(), values).encoder(encoder)
        };
        match (self, message) {
            (Self::Sight(eye), Message::Image(image)) => eye.see(&image.pixels()?),
            (Self::Sight(eye), Message::CompressedImage(_, bytes)) => {
                eye.see(&pictures::decode(bytes, eye.side_min())?.0)
            }
            (&Self::Other { keeps_scans, .. }, Message::Scan(scan)) => {
                let memory = memory(&Scan::encode(&scan.ranges, Scan::RANGE_MAX)?, Scan::ENCODER);
                Ok(if keeps_scans { memory.payload(SCAN_MEDIA_TYPE, kept(&scan)?) } else { memory })
            }
            (_, Message::Imu(values)) => Ok(memory(&values, IMU_ENCODER)),
            (_, Message::Range(range)) => Ok(memory(&[range], RANGE_ENCODER)),
            _ => bail!("the message is not of its topic's type"),
        }
    }
}

/// Why a message that is well formed makes no memory.
fn flaw(message: &Message<'_>) -> Option<String> {
    Some(match message {
        Message::Scan(scan) if scan.ranges.is_empty() => "the scan has no beams".into(),
        Message::Imu(values) if !values.iter().all(|it| it.is_finite()) => {
            "the reading is not finite".into()
        }
        Message::Image(image) if !image.is_supported() => {
            format!("the encoding {:?} is not one of colours or greys that is read", image.encoding)
        }
        Message::CompressedImage(format, bytes)
            if format.contains("Depth")
                || !matches!(bytes, [0xff, 0xd8, ..] | [0x89, b'P', ..]) =>
        {
            format!("the picture, of format {format:?}, is neither JPEG nor PNG")
        }
        _ => return None,
    })
}

fn kept(scan: &ros::Scan) -> Result<Vec<u8>> {
    let stride = scan.ranges.len().div_ceil(KEPT_BEAMS_MAX);
    let (angle_min, angle_step) = (scan.angle_min, scan.angle_step * stride as f32);
    ensure!((angle_min + angle_step).is_finite(), "the scan's angles are not finite");
    let centimetres = scan.ranges.iter().step_by(stride).map(|range| (range * 100.0 + 0.5) as u32);
    let ranges = centimetres.map(|range| range as f32 / 100.0).collect();
    let mut json = Vec::with_capacity(8 * KEPT_BEAMS_MAX);
    serde_json::to_writer(&mut json, &KeptScan { angle_min, angle_step, ranges })?;
    Ok(json)
}
