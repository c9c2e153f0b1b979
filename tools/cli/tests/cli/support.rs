//! A folder to run the binary in.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

pub struct Shell(tempfile::TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Shell {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The arguments are separated by spaces. One that holds spaces stands between backticks.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dormouse"));
        for (position, part) in arguments.split('`').enumerate() {
            if position % 2 == 1 {
                command.arg(part);
            } else {
                command.args(part.split_whitespace());
            }
        }
        command.current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a command with `input` on its standard input.
    pub fn feed(&self, arguments: &str, input: &str) -> Run {
        let mut child = self.command(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // It may stop reading at a bad line.
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.feed(arguments, "")
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Run {
        self.feed_ok(arguments, "")
    }

    #[track_caller]
    pub fn feed_ok(&self, arguments: &str, input: &str) -> Run {
        let run = self.feed(arguments, input);
        assert_eq!(run.code, Some(0), "{arguments}: {}", run.err);
        run
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Vec<Value> {
        let out = self.ok(&format!("{arguments} --json")).out;
        out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One field of each line.
    #[track_caller]
    pub fn column(&self, arguments: &str, field: &str) -> Value {
        self.json(arguments).iter().map(|line| line[field].clone()).collect()
    }

    /// The memories and dreams of a store, with their vectors.
    #[track_caller]
    pub fn whole(&self, store: &str) -> Vec<Value> {
        self.ok(&format!("export {store} whole.jsonl"));
        let text = String::from_utf8(self.read("whole.jsonl")).unwrap();
        let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.filter(|line| line["id"].is_u64()).collect()
    }

    /// The id and the distance of each query's first hit.
    #[track_caller]
    pub fn nearest(&self, arguments: &str) -> Vec<(u64, f64)> {
        let answers = self.json(&format!("recall {arguments}"));
        let hits = answers.iter().map(|answer| &answer["hits"][0]);
        hits.map(|hit| (hit["id"].as_u64().unwrap(), hit["distance"].as_f64().unwrap())).collect()
    }

    #[track_caller]
    pub fn fails(&self, arguments: &str, cause: &str) {
        self.run(arguments).failed_with(cause);
    }
}

impl Run {
    #[track_caller]
    pub fn failed_with(&self, cause: &str) {
        assert!(self.code == Some(1) && self.err.contains(cause), "wanted {cause:?}: {self:?}");
    }
}

/// The folder of real data sets that `DORMOUSE_DATA` names. Without it, a test is skipped.
pub fn real_data() -> Option<PathBuf> {
    let folder = std::env::var_os("DORMOUSE_DATA");
    if folder.is_none() {
        eprintln!("skipped: DORMOUSE_DATA is not set");
    }
    folder.map(PathBuf::from)
}

/// The ids of the hits in one answer of `recall --json`.
pub fn hit_ids(answer: &Value) -> Value {
    answer["hits"].as_array().unwrap().iter().map(|hit| hit["id"].clone()).collect()
}

/// A `.npy` file with any header. The texts go into it as they are.
pub fn npy_with(descr: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), data].concat()
}

pub fn npy(width: usize, values: &[f32]) -> Vec<u8> {
    let shape = format!("{}, {width}", values.len() / width);
    npy_with("'<f4'", "False", &shape, bytemuck::cast_slice(values))
}

pub fn random(count: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.f32() - 0.5).collect()
}

/// The store `s` with a standardised table in `sensory`. The row of `query.csv` finds memory 2 only
/// if its columns are put in the same order and scale.
pub fn scaled_table() -> Shell {
    let shell = Shell::new();
    shell.write("a.csv", "load,speed\n100,1\n300,5\n800,2\n");
    shell.write("query.csv", "speed,load\n5,300\n");
    shell.ok("import s a.csv --standardize");
    shell
}
