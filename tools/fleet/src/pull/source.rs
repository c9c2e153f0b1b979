//! The robot that is pulled, and its rows once they have been checked.

use crate::checksum::has_checksum;
use crate::destination::{self, Destination, Head};
use crate::ledger::RemoteEntries;
use crate::progress::Progress;
use crate::row::Row;
use crate::{Error, Result, names};

/// How many memories are read between two reports of progress.
const MEMORIES_PER_REPORT: usize = 1024;

pub(crate) struct Source<'a> {
    pub head: Head,
    pub remote: RemoteEntries,
    pub destination: Box<dyn Destination>,
    progress: &'a Progress,
}

impl<'a> Source<'a> {
    /// Reads a robot's head and its entries. Without a name, there must be just one robot.
    pub fn open(
        destination: Box<dyn Destination>,
        robot: Option<&str>,
        progress: &'a Progress,
    ) -> Result<Self> {
        let absent =
            |robot| Error::Invalid(format!("no {robot} has pushed to {}", destination.address()));
        let robot = if let Some(robot) = robot {
            names::check_robot(robot)?;
            robot.into()
        } else {
            let mut robots = destination.robots()?;
            if robots.len() > 1 {
                robots.sort_unstable();
                return Err(Error::SeveralRobots { robots });
            }
            robots.pop().ok_or_else(|| absent("robot".into()))?
        };
        let head = destination.head(&robot)?.ok_or_else(|| absent(format!("robot {robot:?}")))?;
        let remote = RemoteEntries::unchecked(destination::entries(&*destination, &head)?);
        Ok(Self { head, remote, destination, progress })
    }

    /// Gives `take` each row, and whether it is the newest version of a memory. Memories that were
    /// forgotten later are skipped, and the others come with their newest entry.
    pub fn read(&self, mut take: impl FnMut(Row, bool) -> Result<()>) -> Result<()> {
        let (entries, mut newest) = (&self.remote.entries, 0usize);
        self.destination.read_rows(&self.head, &mut |row| {
            let Row::Memory(sent, memory) = row else { return take(row, false) };
            if !has_checksum(sent.id, &memory, sent.checksum) {
                return Err(Error::Damaged(format!("memory {} fails its checksum", sent.id)));
            }
            let Ok(at) = entries.binary_search_by_key(&sent.id, |entry| entry.id) else {
                return Ok(());
            };
            let entry = entries[at];
            let is_newest = (sent.revision, sent.checksum) == (entry.revision, entry.checksum);
            newest += usize::from(is_newest);
            if newest.is_multiple_of(MEMORIES_PER_REPORT) {
                (self.progress)("pulling", newest as f32 / entries.len() as f32);
            }
            take(Row::Memory(entry, memory), is_newest)
        })?;
        if newest != entries.len() {
            return Err(Error::damaged("memories are missing"));
        }
        Ok(())
    }
}
