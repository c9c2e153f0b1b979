//! The robot that is pulled, and its rows once they have been checked.

use crate::checksum::has_checksum;
use crate::destination::{self, Destination, Head};
use crate::ledger::Known;
use crate::row::Row;
use crate::{Error, Fleet, Progress, Result, names};

pub(super) struct Source<'a> {
    pub head: Head,
    pub known: Known,
    pub destination: Box<dyn Destination>,
    progress: &'a Progress,
}

impl<'a> Source<'a> {
    /// Without a name, there must be just one robot.
    pub fn choose(fleet: &'a Fleet, robot: Option<&str>) -> Result<Self> {
        let destination = destination::connect(&fleet.url)?;
        let absent =
            |robot| Error::Invalid(format!("no {robot} has pushed to {}", destination.address()));
        let robot = match robot {
            Some(robot) => names::check_robot(robot).map(|()| robot.into())?,
            None => match <[String; 1]>::try_from(destination.robots()?) {
                Ok([robot]) => robot,
                Err(robots) if robots.is_empty() => return Err(absent("robot".into())),
                Err(mut robots) => {
                    robots.sort_unstable();
                    return Err(Error::SeveralRobots { robots });
                }
            },
        };
        let head = destination.head(&robot)?.ok_or_else(|| absent(format!("robot {robot:?}")))?;
        let known = Known::unchecked(destination::entries(&*destination, &head)?);
        Ok(Self { head, known, destination, progress: &*fleet.progress })
    }

    /// Leaves out memories that have since been forgotten, and gives the others their newest entry.
    /// `take` also hears whether a memory is in its newest version.
    pub fn read(&self, mut take: impl FnMut(Row, bool) -> Result<()>) -> Result<()> {
        let (entries, mut newest) = (&self.known.entries, 0usize);
        self.destination.read_rows(&self.head, &mut |row| {
            let Row::Memory(sent, memory) = row else { return take(row, false) };
            if !has_checksum(sent.id, &memory, sent.checksum) {
                return Err(Error::Damaged(format!("memory {} fails its checksum", sent.id)));
            }
            let Ok(at) = entries.binary_search_by_key(&sent.id, |it| it.id) else {
                return Ok(());
            };
            let entry = entries[at];
            let is_newest = (sent.revision, sent.checksum) == (entry.revision, entry.checksum);
            newest += usize::from(is_newest);
            if newest.is_multiple_of(1024) {
                (self.progress)("pulling", newest as f32 / entries.len() as f32);
            }
            take(Row::Memory(entry, memory), is_newest)
        })?;
        (newest == entries.len())
            .then_some(())
            .ok_or_else(|| Error::damaged("memories are missing"))
    }
}
