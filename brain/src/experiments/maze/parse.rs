//! Reading a maze as people and spreadsheets save it.

use std::str::FromStr;

use super::{ACTOR, Maze, PATH, REWARD, Stance, WALL};
use crate::error::require;
use crate::{Error, Result};

/// What may stand between cells, beside white space. The last is a byte order mark.
const SEPARATORS: &str = ",;|\"\u{feff}";

/// Letter case, empty lines and separators are ignored.
impl FromStr for Maze {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (bytes_max, side_max) = (Self::BYTES_MAX, Self::SIDE_MAX);
        require!(text.len() <= bytes_max, "too large: a maze has at most {bytes_max} bytes");
        let (mut rows, mut lines) = (Vec::<Vec<u8>>::new(), Vec::new());
        for (line, text) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let row = cells(line, text)?;
            if row.is_empty() {
                continue;
            }
            require!(
                row.len() <= side_max && rows.len() < side_max,
                "line {line}: too large: a maze has at most {side_max} rows of {side_max} cells"
            );
            rows.push(row);
            lines.push(line);
        }
        require!(!rows.is_empty(), "the maze is empty");
        check_widths(&rows, &lines)?;

        let find = |letter: u8| {
            let cells = (0..rows.len()).flat_map(|y| (0..rows[0].len()).map(move |x| [x, y]));
            cells.filter(|&[x, y]| rows[y][x] == letter).collect::<Vec<_>>()
        };
        let place = |[x, y]: [usize; 2]| format!("line {}, cell {}", lines[y], x + 1);
        let (actors, rewards, most) = (find(ACTOR), find(REWARD), Self::REWARDS_MAX);
        require!(!actors.is_empty(), "missing actor: no cell is `a`");
        require!(actors.len() == 1, "{}: a second actor, where one is allowed", place(actors[1]));
        require!(!rewards.is_empty(), "missing reward: no cell is `r`");
        require!(rewards.len() <= most, "{}: more than {most} rewards", place(rewards[most]));
        let maze = Self { start: Stance::facing_south(actors[0].map(|at| at as i16)), rows };
        require!(
            maze.search().is_some(),
            "{}: unreachable reward: no path leads to it from the actor at {}",
            place(rewards[0]),
            place(actors[0])
        );
        Ok(maze)
    }
}

fn cells(line: usize, text: &str) -> Result<Vec<u8>> {
    let letters =
        text.chars().filter(|&letter| !letter.is_whitespace() && !SEPARATORS.contains(letter));
    let cell = |(at, letter): (usize, char)| match u8::try_from(letter.to_ascii_lowercase()) {
        Ok(cell @ (WALL | PATH | ACTOR | REWARD)) => Ok(cell),
        _ => Err(Error::Invalid(format!(
            "line {line}, cell {at}: unknown letter {letter:?}; \
             a maze has w (wall), p (path), a (actor) and r (reward)"
        ))),
    };
    (1..).zip(letters).map(cell).collect()
}

/// Names the first row whose width differs from that of most rows. It may be the maze's first row.
fn check_widths(rows: &[Vec<u8>], lines: &[usize]) -> Result<()> {
    let count = |width: &usize| rows.iter().filter(|row| row.len() == *width).count();
    let usual = rows.iter().rev().map(Vec::len).max_by_key(count).unwrap_or(0);
    for (width, line) in rows.iter().map(Vec::len).zip(lines) {
        require!(
            width == usual,
            "line {line}: ragged grid: this row has {width} cells, and others have {usual}"
        );
    }
    Ok(())
}
