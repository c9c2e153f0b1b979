//! A program whose output is a sensor: started, read on a thread, and started again if it dies.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::drivers::Fault;

/// How long it may take to start, and how long after a failure it is started again.
const START_TIMEOUT: Duration = Duration::from_secs(5);
/// Older data than this is no longer what the robot faces.
const STALE: Duration = Duration::from_secs(1);

pub(super) struct Pipe {
    command: Vec<String>,
    chunk_bytes: usize,
    chunks_kept: usize,
    run: Option<Run>,
    /// It is kept until data comes again.
    fault: Option<Fault>,
}

struct Run {
    /// None if it could not be started.
    child: Option<Child>,
    started: Instant,
    received: Arc<Mutex<Received>>,
}

#[derive(Default)]
struct Received {
    bytes: Vec<u8>,
    when: Option<Instant>,
    last_error: String,
}

impl Pipe {
    pub fn new(command: &[String], chunk_bytes: usize, chunks_kept: usize) -> Self {
        Self { command: command.into(), chunk_bytes, chunks_kept, run: None, fault: None }
    }

    pub fn switch(&mut self, on: bool) {
        if !on {
            self.run = None;
        } else if self.run.is_none() {
            let received = Arc::default();
            let failed = |cause: &io::Error| Fault::Io(format!("{:?}: {cause}", self.command[0]));
            let child =
                self.start(&received).map_err(|cause| self.fault = Some(failed(&cause))).ok();
            self.run = Some(Run { child, started: Instant::now(), received });
        }
    }

    /// The newest whole chunks: none while it is off or starting.
    pub fn latest(&mut self, bytes: &mut Vec<u8>) -> Result<(), Fault> {
        bytes.clear();
        let Some(Run { child, started, received }) = &mut self.run else { return Ok(()) };
        let received = received.lock();
        if received.when.is_some_and(|when| when.elapsed() < STALE) {
            bytes.extend_from_slice(&received.bytes);
            self.fault = None;
            return Ok(());
        }
        let overdue = started.elapsed() > START_TIMEOUT;
        if let Some(child) = child {
            let (program, last_error) = (&self.command[0], &received.last_error);
            if let Ok(Some(status)) = child.try_wait() {
                self.fault = Some(Fault::Io(format!("{program:?} ended ({status}) {last_error}")));
            } else if overdue || received.when.is_some() {
                self.fault = Some(Fault::Io(format!("{program:?} gives no data {last_error}")));
            }
        }
        drop(received);
        if overdue {
            self.run = None;
        }
        self.fault.clone().map_or(Ok(()), Err)
    }

    fn start(&self, received: &Arc<Mutex<Received>>) -> io::Result<Child> {
        let mut command = Command::new(&self.command[0]);
        // A group of its own keeps Ctrl-C from it, and lets a whole shell pipeline be ended.
        command.args(&self.command[1..]).process_group(0).env_remove("NOTIFY_SOCKET");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let (mut stdout, mut stderr) = stdout.zip(stderr).expect("both are piped");

        let (shared, mut chunk) = (Arc::clone(received), vec![0; self.chunk_bytes]);
        let bytes_kept = self.chunk_bytes * (self.chunks_kept - 1);
        thread::Builder::new().name("robot-pipe".into()).spawn(move || {
            while stdout.read_exact(&mut chunk).is_ok() {
                let Received { bytes, when, .. } = &mut *shared.lock();
                bytes.drain(..bytes.len().saturating_sub(bytes_kept));
                bytes.extend_from_slice(&chunk);
                *when = Some(Instant::now());
            }
        })?;
        let (shared, mut text) = (Arc::clone(received), [0; 1024]);
        thread::Builder::new().name("robot-pipe".into()).spawn(move || {
            while let Ok(length @ 1..) = stderr.read(&mut text) {
                if let Some(line) = String::from_utf8_lossy(&text[..length]).trim().lines().last() {
                    shared.lock().last_error = format!("and said: {line}");
                }
            }
        })?;
        Ok(child)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let Some(mut child) = self.child.take() else { return };
        // Once it has been waited for, its process id may belong to another process.
        if let Ok(None) = child.try_wait() {
            _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            // A camera can be slow to let go, and the control loop must not wait for that.
            _ = thread::Builder::new().spawn(move || child.wait());
        }
    }
}
