//! The process that cuts the motors once the robot's heartbeats stop. See [`super::failsafe`].
//!
//! It is forked and runs no other program, so it works inside any program that uses this crate.
//! But a fork copies only one thread, and the locks that others held stay locked for ever. So the
//! forked side makes only system calls: it must not allocate, lock, log or panic.
//!
//! Whatever ends the robot must miss the watchdog. So it has a session of its own (against Ctrl-Z,
//! or a kill of the process group), is not the robot's child (against a kill of the process tree),
//! has another name (against `pkill dormouse`), and blocks every signal that can be blocked.
#![allow(unsafe_code, reason = "the standard library cannot fork")]

use std::ffi::CStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, setsid, waitpid};

/// What `ps` calls it.
const NAME: &CStr = c"motor-watchdog";
/// How long either side may be silent.
const SILENCE_MAX: Duration = Duration::from_millis(300);
/// A new watchdog may take this long to answer, as on a busy computer.
const START_TIME_MAX: Duration = Duration::from_secs(5);

/// What stops the motors.
pub(super) trait Cutoff {
    /// The files that [`cut`](Self::cut) uses. The watchdog closes all others.
    fn descriptors(&self) -> Vec<RawFd>;
    /// It runs in the forked process, so it may only make system calls.
    fn cut(&self);
}

/// The robot's side. Dropping it has the watchdog cut the motors and exit.
pub(super) struct Watchdog {
    socket: UnixStream,
    pid: Pid,
}

impl Watchdog {
    pub fn start(cutoff: &impl Cutoff) -> io::Result<Self> {
        let (mut ours, theirs) = UnixStream::pair()?;
        theirs.set_read_timeout(Some(SILENCE_MAX))?;
        let mut kept = cutoff.descriptors();
        kept.push(theirs.as_raw_fd());
        kept.sort_unstable();
        let command_line = CommandLine::find()?;

        // The child only forks the watchdog, which is then an orphan.
        let child = fork(|| {
            if block_signals().is_ok() && setsid().is_ok() {
                _ = fork(|| {
                    command_line.rename();
                    if close_all_but(&kept).is_ok() {
                        watch(&theirs, cutoff, &kept);
                    }
                });
            }
        })?;
        drop(theirs);
        // This only reaps it. The watchdog's greeting tells whether all went well.
        _ = rustix::io::retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()));

        let mut greeting = [0; size_of::<i32>()];
        ours.set_read_timeout(Some(START_TIME_MAX))?;
        let pid = ours.read_exact(&mut greeting).ok();
        let pid = pid.and_then(|()| Pid::from_raw(i32::from_ne_bytes(greeting)));
        let pid =
            pid.ok_or_else(|| io::Error::other("the motors' watchdog process did not start"))?;
        ours.set_read_timeout(Some(SILENCE_MAX))?;
        Ok(Self { socket: ours, pid })
    }

    /// Fails if the watchdog is dead, or does not answer in time.
    pub fn heartbeat(&mut self) -> io::Result<()> {
        self.socket.write_all(&[0])?;
        self.socket.read_exact(&mut [0])
    }

    /// Ends one that does not answer, since it would keep the pins.
    pub fn kill(mut self) {
        // A dead watchdog's process id may have been reused. If its socket is open, it still lives.
        if self.socket.write_all(&[0]).is_ok() {
            _ = kill_process(self.pid, Signal::KILL);
        }
    }

    #[cfg(test)]
    pub fn pid(&self) -> Pid {
        self.pid
    }
}

impl Drop for Watchdog {
    /// Waits until it has let go of the pins.
    fn drop(&mut self) {
        _ = self.socket.shutdown(Shutdown::Write);
        _ = io::copy(&mut self.socket, &mut io::sink());
    }
}

/// The watchdog's whole life. `kept` are the files that it has open.
fn watch(mut socket: &UnixStream, cutoff: &impl Cutoff, kept: &[RawFd]) {
    let mut answered = socket.write_all(&rustix::process::getpid().as_raw_pid().to_ne_bytes());
    while answered.is_ok() {
        match socket.read_exact(&mut [0]) {
            Ok(()) => answered = socket.write_all(&[0]),
            Err(silence) if silence.kind() == ErrorKind::WouldBlock => cutoff.cut(),
            Err(_) => break,
        }
    }
    cutoff.cut();
    // The robot takes the end of the socket to mean that the pins are free, so they go first.
    for &descriptor in kept.iter().filter(|&&descriptor| descriptor != socket.as_raw_fd()) {
        _ = close_range(descriptor as u32, descriptor as u32);
    }
}

/// Runs `child` in a new process, which then exits. It may only make system calls.
fn fork(child: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: both callers' closures make only system calls, so they need no lock that a thread
    // which was not copied could hold.
    let pid = check(unsafe { libc::fork() })?;
    Pid::from_raw(pid).ok_or_else(|| {
        child();
        // SAFETY: it has no preconditions, and runs none of the parent's destructors or exit hooks.
        unsafe { libc::_exit(0) }
    })
}

fn block_signals() -> io::Result<()> {
    let mut all = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initialises the set before `sigprocmask` reads it.
    check(unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, all.as_ptr(), std::ptr::null_mut())
    })
    .map(drop)
}

/// Without this, the watchdog would keep the robot's end of the socket, its other pins and its
/// store's lock. `kept` is in rising order.
fn close_all_but(kept: &[RawFd]) -> io::Result<()> {
    let mut first = 0;
    for descriptor in kept.iter().map(|&descriptor| descriptor as u32) {
        if first < descriptor {
            close_range(first, descriptor - 1)?;
        }
        first = descriptor + 1;
    }
    close_range(first, u32::MAX)
}

/// Linux has it from 5.9 on, and the GPIO interface needs 5.10.
fn close_range(first: u32, last: u32) -> io::Result<()> {
    // SAFETY: only the watchdog calls it, and that neither uses nor drops the owners of the files
    // that it has closed.
    check(unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } as i32).map(drop)
}

fn check(outcome: i32) -> io::Result<i32> {
    if outcome < 0 { Err(io::Error::last_os_error()) } else { Ok(outcome) }
}

/// The part of the process's memory that the kernel shows as its command line.
struct CommandLine {
    address: u64,
    /// [`NAME`], cut or filled with zeros to the command line's length.
    replacement: Vec<u8>,
}

impl CommandLine {
    fn find() -> io::Result<Self> {
        // In proc_pid_stat(5), field 3 follows the name's bracket. 48 is arg_start and 49 arg_end.
        const FIELDS_BEFORE: usize = 48 - 3;
        let stat = fs::read("/proc/self/stat")?;
        let stat = String::from_utf8_lossy(&stat);
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let mut addresses = fields.skip(FIELDS_BEFORE).map(|field| field.parse::<u64>().ok());
        let (Some(Some(start)), Some(Some(end))) = (addresses.next(), addresses.next()) else {
            return Err(io::Error::other("/proc/self/stat does not locate the command line"));
        };
        let mut replacement = NAME.to_bytes().to_vec();
        replacement.resize(end.saturating_sub(start) as usize, 0);
        if let Some(last) = replacement.last_mut() {
            *last = 0;
        }
        Ok(Self { address: start, replacement })
    }

    /// A watchdog that keeps the robot's name still works, so failures are ignored.
    fn rename(&self) {
        _ = rustix::thread::set_name(NAME);
        if let Ok(memory) = File::options().write(true).open("/proc/self/mem") {
            _ = memory.write_all_at(&self.replacement, self.address);
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::time::Instant;

    use rustix::process::getpid;

    use super::*;

    /// Stands in for the motors, and reports which process has cut them.
    pub struct Witness {
        socket: UnixStream,
        starts: AtomicUsize,
    }

    pub struct Reports(UnixStream);

    impl Witness {
        pub fn new() -> (Self, Reports) {
            let (socket, reports) = UnixStream::pair().unwrap();
            reports.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
            (Self { socket, starts: AtomicUsize::new(0) }, Reports(reports))
        }

        pub fn watchdogs_started(&self) -> usize {
            self.starts.load(SeqCst)
        }
    }

    impl Cutoff for Witness {
        fn descriptors(&self) -> Vec<RawFd> {
            self.starts.fetch_add(1, SeqCst);
            vec![self.socket.as_raw_fd()]
        }

        fn cut(&self) {
            _ = (&self.socket).write_all(&getpid().as_raw_pid().to_ne_bytes());
        }
    }

    impl Reports {
        pub fn next_cut(&mut self) -> Pid {
            let mut pid = [0; 4];
            self.0.read_exact(&mut pid).unwrap();
            Pid::from_raw(i32::from_ne_bytes(pid)).unwrap()
        }
    }

    pub fn is_running(pid: Pid) -> bool {
        // A process that waits to be reaped has no command line.
        fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| !line.is_empty())
    }

    #[test]
    fn silence_cuts_the_motors_again_and_again_and_the_watchdog_stays() {
        let (witness, mut reports) = Witness::new();
        let started = Instant::now();
        let mut watchdog = Watchdog::start(&witness).unwrap();
        assert_eq!([reports.next_cut(), reports.next_cut()], [watchdog.pid; 2]);
        assert!(started.elapsed() > SILENCE_MAX);
        watchdog.socket.set_read_timeout(Some(START_TIME_MAX)).unwrap();
        watchdog.heartbeat().unwrap();
    }

    #[test]
    fn the_watchdog_shares_neither_name_nor_session_nor_files_with_the_robot() {
        let (witness, _reports) = Witness::new();
        let mut watchdog = Watchdog::start(&witness).unwrap();
        let pid = watchdog.pid;
        let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
        assert_eq!(read("comm"), "motor-watchdog\n");
        assert_eq!(read("cmdline").trim_end_matches('\0'), "motor-watchdog");
        assert!(!read("status").contains(&format!("PPid:\t{}\n", getpid())));
        // In a container the robot's session can be 0, which `getsid` cannot return.
        let session = |status: String| {
            status.lines().find(|line| line.starts_with("NSsid:")).unwrap().to_owned()
        };
        let own_status = fs::read_to_string("/proc/self/status").unwrap();
        assert_ne!(session(read("status")), session(own_status));
        assert_eq!(fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(), 2);

        kill_process(pid, Signal::TERM).unwrap();
        watchdog.socket.set_read_timeout(Some(START_TIME_MAX)).unwrap();
        watchdog.heartbeat().unwrap();
    }
}
