//! The topic `/dormouse/memories`, on which RViz sees where memories are.

use dormouse::{Filter, Listing, Snapshot};
use rustdds::no_key::DataWriterCdr;
use rustdds::{GUID, RTPSEntity};
use serde::Serialize;

use super::node::{Delivery, Node};
use crate::Result;
use crate::run_frames::RunFrames;

const TOPIC: &str = "rt/dormouse/memories";
/// The newest memories of each frame that are shown, which make a message of 80 kB.
const POINTS_MAX: usize = 2000;
const DIAMETER_METRES: f64 = 0.1;
/// One colour for each modality, in turn.
const PALETTE: [[f32; 4]; 4] =
    [[0.9, 0.6, 0.0, 1.0], [0.35, 0.7, 0.9, 1.0], [0.0, 0.6, 0.5, 1.0], [0.8, 0.5, 0.65, 1.0]];

const SPHERE_LIST: i32 = 7;
const DELETE_ALL: i32 = 3;

/// `visualization_msgs/msg/Marker`, which is the same in Humble and Jazzy.
#[derive(Default, Serialize)]
struct Marker {
    /// A stamp of zero makes RViz use the latest transform.
    header: Header,
    namespace: String,
    id: i32,
    shape: i32,
    action: i32,
    position: [f64; 3],
    orientation: [f64; 4],
    scale: [f64; 3],
    colour: [f32; 4],
    lifetime: (i32, u32),
    frame_locked: bool,
    points: Vec<[f64; 3]>,
    colours: Vec<[f32; 4]>,
    texture_resource: String,
    texture: (Header, String, Vec<u8>),
    uv_coordinates: Vec<[f32; 2]>,
    text: String,
    mesh_resource: String,
    mesh_file: (String, Vec<u8>),
    mesh_use_embedded_materials: bool,
}

#[derive(Default, Serialize)]
struct Header {
    stamp: (i32, u32),
    frame_id: String,
}

pub struct Markers {
    writer: DataWriterCdr<Vec<Marker>>,
}

impl Markers {
    pub fn new(node: &Node) -> Result<Self> {
        let type_name = "visualization_msgs/msg/MarkerArray";
        Ok(Self { writer: node.writer(TOPIC, type_name, Delivery::Latched, 1)? })
    }

    pub fn writer(&self) -> GUID {
        self.writer.guid()
    }

    pub fn are_watched(&self, node: &Node) -> bool {
        !node.readers_of(TOPIC).is_empty()
    }

    /// Shows the memories in `map` and in the frames that this run has used.
    pub fn publish(&self, store: &Snapshot, run_frames: &RunFrames) -> Result<()> {
        let mut frames = run_frames.all();
        frames.insert("map".into(), "map".into());
        let mut markers = vec![Marker { action: DELETE_ALL, ..Marker::default() }];
        for (in_graph, in_store) in frames {
            if store.frames().any(|frame| frame == in_store) {
                markers.extend(marker(store, &in_store, in_graph)?);
            }
        }
        // It fails only if a viewer is far behind, and then the next message serves as well.
        let _ = self.writer.write(markers, None);
        Ok(())
    }
}

fn marker(store: &Snapshot, frame: &str, frame_id: String) -> Result<Option<Marker>> {
    let mut marker = Marker {
        header: Header { frame_id, ..Header::default() },
        namespace: frame.into(),
        shape: SPHERE_LIST,
        orientation: [0.0, 0.0, 0.0, 1.0],
        scale: [DIAMETER_METRES; 3],
        colour: PALETTE[0],
        frame_locked: true,
        ..Marker::default()
    };
    let newest = Listing::from(Filter::new().frame(frame)).order("time").descending();
    for id in store.ids(&newest.limit(POINTS_MAX))? {
        let memory = store.summary(id)?;
        let Some(place) = memory.place else { continue };
        let modality = (0..store.modalities().len()).find(|at| memory.has_modality(*at));
        marker.points.push([place.x, place.y, place.z.unwrap_or(0.0)]);
        marker.colours.push(PALETTE[modality.unwrap_or(0) % PALETTE.len()]);
    }
    Ok((!marker.points.is_empty()).then_some(marker))
}
