//! Waiting for a change in a folder.

use std::io;
use std::time::Duration;

/// Listens for writes in one folder, from the moment that the watch is made.
pub trait Watch: Send + Sync {
    /// Returns once a file has been written or renamed since the last call, or the time is up. It
    /// may also return sooner.
    ///
    /// # Errors
    /// The operating system's.
    fn wait(&mut self, timeout: Duration) -> io::Result<()>;
}

/// For a disk that raises no events.
pub(super) struct Polling;

impl Watch for Polling {
    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        std::thread::sleep(timeout.min(Duration::from_millis(2)));
        Ok(())
    }
}

#[cfg(target_os = "linux")]
pub(super) use linux::Inotify;

#[cfg(target_os = "linux")]
mod linux {
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    use rustix::io::Errno;

    use super::{Duration, Watch, io};

    /// Writes from another computer raise no event, so no wait is longer than this.
    const WAIT_MAX: Duration = Duration::from_secs(1);

    pub struct Inotify(OwnedFd);

    impl Inotify {
        pub fn new(folder: &Path) -> io::Result<Self> {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
            inotify::add_watch(&events, folder, WatchFlags::MODIFY | WatchFlags::MOVED_TO)?;
            Ok(Self(events))
        }
    }

    impl Watch for Inotify {
        fn wait(&mut self, timeout: Duration) -> io::Result<()> {
            let timeout = timeout.min(WAIT_MAX).try_into().map_err(io::Error::other)?;
            match poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&timeout)) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(cause) => return Err(cause.into()),
            }
            // What the events say does not matter, since the caller looks for itself.
            while rustix::io::read(&self.0, &mut [0; 4096]).is_ok() {}
            Ok(())
        }
    }
}
