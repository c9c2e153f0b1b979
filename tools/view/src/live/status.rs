//! A robot at one tick.

use dormouse::MemoryId;
use dormouse_brain::senses::{Cell, Map, Pose};
use dormouse_robot::sim::{Plan, Simulator};
use dormouse_robot::{Board, Frame, Report, Robot, Whereabouts};
use serde::Serialize;

const CAMERA_SIDE_MAX: usize = 80;
/// How far the map of a real robot reaches from it, in cells: to the sides, and up and down.
const MAP_REACH: [i32; 2] = [40, 28];

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    Awake,
    Nrem,
    Rem,
}

#[derive(Serialize)]
pub(super) struct Status {
    pub state: State,
    day: u64,
    action: String,
    /// Its reaction to a dream, during REM.
    pub reaction: Option<f32>,
    world: World,
    pose: [f32; 3],
    radius: f32,
    /// Each with its bearing and range.
    sonars: Vec<(f32, f32)>,
    camera: Camera,
    hormones: [f32; 4],
    battery: f32,
    faults: Vec<String>,
    #[serde(skip)]
    pub recalled: Vec<MemoryId>,
}

/// Rows of letters as in a [`Plan`], with a blank for what is unknown.
#[derive(Serialize)]
struct World {
    rows: Vec<String>,
    cell_metres: f32,
    /// At the bottom left.
    corner: [f32; 2],
    is_simulated: bool,
}

#[derive(Serialize)]
struct Camera {
    width: usize,
    rgb: Vec<u8>,
}

impl Status {
    pub fn new<B: Board>(
        robot: &Robot<B>,
        report: Report<'_>,
        pose: Pose,
        world: Option<&Simulator>,
    ) -> Self {
        let (body, brain) = (robot.body(), robot.brain());
        let (readings, build) = (body.readings(), body.build());
        let (state, reaction) = match report {
            Report::Nrem => (State::Nrem, None),
            Report::Rem { reaction } => (State::Rem, reaction),
            _ => (State::Awake, None),
        };
        let is_awake = matches!(report, Report::Tick { .. });
        Self {
            state,
            // The store counts a night once its NREM is over.
            day: robot.day() - u64::from(matches!(report, Report::Rem { .. })),
            action: format!("{:?}", body.doing()),
            reaction,
            world: world.map_or_else(|| World::mapped(robot.whereabouts()), World::simulated),
            pose: [pose.x, pose.y, pose.heading],
            radius: build.radius,
            sonars: build.sonar_bearings().into_iter().zip(readings.ranges).collect(),
            camera: Camera::new(&readings.frame),
            hormones: brain.hormones().levels(),
            battery: readings.battery,
            faults: body.faults().map(|(part, fault)| format!("{part}: {fault}")).collect(),
            recalled: if is_awake { brain.association().memories.clone() } else { Vec::new() },
        }
    }
}

impl World {
    fn simulated(world: &Simulator) -> Self {
        let rows = world.draw().lines().map(String::from).collect();
        Self { rows, cell_metres: Plan::CELL_METRES, corner: [0.0; 2], is_simulated: true }
    }

    /// What the robot believes is around it.
    fn mapped(Whereabouts { pose, map, charger, .. }: &Whereabouts) -> Self {
        let cell_of =
            |spot: [f32; 2]| spot.map(|metres| (metres / Map::CELL_METRES).floor() as i32);
        let ([x, y], [across, up]) = (cell_of([pose.x, pose.y]), MAP_REACH);
        let charger = charger.map(cell_of);
        let letter =
            |cell: [i32; 2]| match map.cell(cell.map(|at| (at as f32 + 0.5) * Map::CELL_METRES)) {
                _ if charger == Some(cell) => 'c',
                Cell::Unknown => ' ',
                Cell::Free => '.',
                Cell::Occupied => '#',
            };
        let row = |y| (x - across..=x + across).map(|x| letter([x, y])).collect();
        Self {
            rows: (y - up..=y + up).rev().map(row).collect(),
            cell_metres: Map::CELL_METRES,
            corner: [x - across, y - up].map(|at| at as f32 * Map::CELL_METRES),
            is_simulated: false,
        }
    }
}

impl Camera {
    fn new(Frame { width, height, rgb }: &Frame) -> Self {
        let stride = width.max(height).div_ceil(CAMERA_SIDE_MAX).max(1);
        let rows = rgb.chunks_exact((3 * width).max(1)).step_by(stride);
        let pixels = rows.flat_map(|row| row.chunks_exact(3).step_by(stride));
        Self { width: width.div_ceil(stride), rgb: pixels.flatten().copied().collect() }
    }
}
