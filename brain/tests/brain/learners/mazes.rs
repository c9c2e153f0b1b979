//! Reading mazes, and finding the shortest way through hard ones.

use std::collections::HashSet;

use dormouse_brain::experiments::maze::{Actor, Maze};

/// The fewest actions to a reward, by a breadth-first search that shares no code with `Maze`.
fn shortest(text: &str) -> usize {
    let grid: Vec<Vec<char>> =
        text.lines().map(|line| line.chars().filter(|&letter| letter != ' ').collect()).collect();
    let at =
        |x: i32, y: i32| *grid.get(y as usize).and_then(|row| row.get(x as usize)).unwrap_or(&'w');
    let y = grid.iter().position(|row| row.contains(&'a')).unwrap();
    let x = grid[y].iter().position(|&letter| letter == 'a').unwrap();
    let (mut front, mut seen) = (vec![(x as i32, y as i32, 0)], HashSet::new());
    for steps in 0.. {
        if front.iter().any(|&(x, y, _)| at(x, y) == 'r') {
            return steps;
        }
        let next = front.iter().flat_map(|&(x, y, facing): &(i32, i32, usize)| {
            let (dx, dy) = [(0, 1), (1, 0), (0, -1), (-1, 0)][facing];
            [(x, y, (facing + 1) % 4), (x, y, (facing + 3) % 4), (x + dx, y + dy, facing)]
        });
        front =
            next.filter(|&stance| at(stance.0, stance.1) != 'w' && seen.insert(stance)).collect();
        assert!(!front.is_empty());
    }
    unreachable!()
}

fn runs(maze: &Maze, has_context: bool, seed: u64, count: usize) -> Vec<Option<usize>> {
    let mut actor = Actor::new("maze", has_context, seed);
    (0..count).map(|_| actor.run(maze)).collect()
}

#[track_caller]
fn assert_learned(text: &str, seed: u64) {
    let (maze, shortest): (Maze, _) = (text.parse().unwrap(), shortest(text));
    let runs = runs(&maze, true, seed, 20);
    assert_eq!(maze.shortest(), shortest);
    assert!(runs[10..] == [Some(shortest); 10], "seed {seed}: {runs:?}, not {shortest}\n{text}");
}

#[test]
fn the_small_maze_takes_eleven_actions_on_every_seed() {
    let text = Maze::default().to_string();
    assert_eq!(shortest(&text), 11);
    (0..200).for_each(|seed| assert_learned(&text, seed));
    assert!(runs(&Maze::default(), true, 0, 1)[0] > Some(11), "it is born knowing nothing");
}

#[test]
fn loops_rooms_and_long_corridors_that_look_alike_are_no_obstacle() {
    let room =
        format!("a{0}p\n{1}p{0}r", "p".repeat(12), format!("{}\n", "p".repeat(14)).repeat(12));
    // Twenty side passages that all look the same, of which the seventeenth leads on.
    let comb = format!(
        "a{}\n{1}w\n{1}w\n{2}r{3}",
        "p".repeat(40),
        "wp".repeat(20),
        "w".repeat(33),
        "w".repeat(7)
    );
    // The way with fewer cells has more turns, and is the longer.
    let stairs = "appppp\npwwwwp\nppwwwp\nwppwwp\nwwppwp\nwwwprp";
    let two_rewards = "rpppppappr";
    for seed in 0..20 {
        [&room, &comb, stairs, two_rewards].iter().for_each(|text| assert_learned(text, seed));
    }
    for seed in 0..100 {
        assert_learned(&Maze::generate(5 + seed as usize % 22, seed).unwrap().to_string(), seed);
    }
}

#[test]
fn without_dead_reckoning_the_actor_misses_the_shortest_way_in_most_mazes() {
    let found = (0..10).filter(|&seed| {
        let maze = Maze::generate(11, seed).unwrap();
        runs(&maze, false, seed, 20)[19] == Some(maze.shortest())
    });
    assert!(found.count() < 5);
}

#[test]
fn a_maze_reads_the_same_however_it_was_saved() {
    let clean = Maze::default().to_string();
    for text in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{}", clean.to_uppercase()),
        clean.replace(' ', "\t"),
        clean.replace(' ', ",").replace('\n', ",,\n,,,\n"),
        clean.replace(' ', ";").replace('w', "\"w\""),
        clean.replace(' ', ""),
        format!("\n\n {}", clean.replace('\n', "  \n\n ")),
        clean.trim_end().into(),
    ] {
        assert_eq!(text.parse::<Maze>().unwrap(), Maze::default(), "{text:?}");
    }
}

#[test]
fn each_fault_of_a_maze_is_named_with_its_line() {
    for (text, message) in [
        ("a p p\n\np p\nr p p", "line 3: ragged grid: this row has 2 cells, and others have 3"),
        ("a p\np p p\nr p p", "line 1: ragged"),
        ("a p\r\np x\r\nr p", "line 2, cell 2: unknown letter 'x'"),
        ("a \u{1b} r", "unknown letter '\\u{1b}'"),
        ("p p r", "missing actor"),
        ("a p\nr a", "line 2, cell 2: a second actor"),
        ("a p p", "missing reward"),
        ("a p\nw w\np r", "line 3, cell 2: unreachable reward"),
        (" \n", "empty"),
        (&format!("a{}", "r".repeat(17)), "line 1, cell 18: more than 16 rewards"),
        (&"p".repeat(201), "line 1: too large"),
        (&"p\n".repeat(201), "line 201: too large"),
        (&" ".repeat(Maze::BYTES_MAX + 1), "too large"),
    ] {
        let error = text.parse::<Maze>().unwrap_err().to_string();
        assert!(error.contains(message), "{error}, not {message}");
    }
}
