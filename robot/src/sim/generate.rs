//! Makes a flat from a seed.

use std::ops::Range;

use fastrand::Rng;

use super::plan::{BALL, CAT, CHARGER, FLOOR, FURNITURE, Plan, WALL, around};

const DOOR: i32 = 5;
/// The least floor that furniture leaves around it, unless it stands against an outer wall.
const AISLE: i32 = 3;
const FURNITURE_PIECES: usize = 6;
const BALLS: usize = 12;
const CATS: usize = 2;

type Area = [Range<i32>; 2];

impl Plan {
    /// Three rooms of about 40 m² in all, with furniture, a charger, twelve balls and two cats.
    pub fn generate(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let size @ [columns, rows] = [rng.i32(26..34), rng.i32(20..26)];
        let cells = vec![FLOOR; (columns * rows) as usize];
        let mut plan = Self { columns: columns as usize, cells };

        let (x, y) = (rng.i32(11..columns - 11), rng.i32(8..rows - 8));
        let half = if rng.bool() { 0..x } else { x + 1..columns };
        let doors = [rng.i32(0..=rows - DOOR), rng.i32(half.start..=half.end - DOOR)];
        plan.fill([x..x + 1, 0..rows], WALL);
        plan.fill([x..x + 1, doors[0]..doors[0] + DOOR], FLOOR);
        plan.fill([half, y..y + 1], WALL);
        plan.fill([doors[1]..doors[1] + DOOR, y..y + 1], FLOOR);

        let mut pieces = 0;
        for _ in 0..100 {
            let piece = size.map(|side| {
                let length = rng.i32(2..5);
                let start = match rng.i32(0..=side - length) {
                    start if start < AISLE => 0,
                    start if start > side - length - AISLE => side - length,
                    start => start,
                };
                start..start + length
            });
            let room = piece.clone().map(|span| span.start - AISLE..span.end + AISLE);
            let free =
                cells_of(room).all(|cell| plan.index(cell).is_none() || !plan.is_solid(cell));
            if free && pieces < FURNITURE_PIECES {
                plan.fill(piece, FURNITURE);
                pieces += 1;
            }
        }

        for letter in [CHARGER].into_iter().chain([CAT; CATS]).chain([BALL; BALLS]) {
            let mut open: Vec<_> = plan.find(FLOOR).collect();
            open.retain(|&cell| around(cell).all(|near| plan.at(near) == FLOOR));
            let [x, y] = open[rng.usize(..open.len())];
            plan.fill([x..x + 1, y..y + 1], letter);
        }
        plan
    }

    fn fill(&mut self, area: Area, letter: u8) {
        for cell in cells_of(area) {
            let index = self.index(cell).expect("the area is inside");
            self.cells[index] = letter;
        }
    }
}

fn cells_of([xs, ys]: Area) -> impl Iterator<Item = [i32; 2]> {
    xs.flat_map(move |x| ys.clone().map(move |y| [x, y]))
}
