//! `postgres://`: tables of what each robot holds now. A push is one transaction.

mod columns;
mod connection;
mod host_name;
mod options;
mod read;
mod tables;
mod tls;
mod write;

use connection::{Connection, Values};
use xxhash_rust::xxh3::xxh3_64;

use crate::destination::{Destination, Head};
use crate::manifest::Manifest;
use crate::outgoing::Outgoing;
use crate::row::{EntryChange, Row};
use crate::{Error, Result};

pub(crate) struct Postgres(Connection);

impl Postgres {
    /// From what follows `postgres://`.
    pub fn connect(url: &str) -> Result<Self> {
        Connection::open(url).map(Self)
    }

    /// The names that a query of the robots gives, or none if nobody has pushed yet.
    fn names(&self, query: &str, values: &Values<'_>) -> Result<Vec<String>> {
        let mut names = Vec::new();
        if tables::exists(&self.0, "dormouse.robots")? {
            self.0.query(query, values, |mut row| row.take().map(|name| names.push(name)))?;
        }
        Ok(names)
    }
}

impl Destination for Postgres {
    fn address(&self) -> &str {
        &self.0.address
    }

    fn robots(&self) -> Result<Vec<String>> {
        self.names("SELECT robot FROM dormouse.robots", &[])
    }

    fn robot_of(&self, identity: u64) -> Result<Option<String>> {
        let query =
            "SELECT robot FROM dormouse.robots WHERE store = $1 ORDER BY first_pushed LIMIT 1";
        Ok(self.names(query, &[&(identity as i64)])?.pop())
    }

    fn head(&self, robot: &str) -> Result<Option<Head>> {
        self.0.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?;
        let mut head = None;
        if tables::exists(&self.0, "dormouse.robots")? {
            let query = "SELECT manifest, checksum FROM dormouse.robots WHERE robot = $1";
            self.0.query(query, &[&robot], |mut row| {
                let json: &str = row.take()?;
                if row.take::<i64>()? != xxh3_64(json.as_bytes()) as i64 {
                    return Err(Error::Damaged(format!("robot {robot:?} fails its checksum")));
                }
                let manifest = Manifest::from_json(json)?;
                head = Some(Head { robot: robot.into(), manifest, files: Vec::new() });
                Ok(())
            })?;
        }
        Ok(head)
    }

    fn read_changes(
        &self,
        head: &Head,
        take: &mut dyn FnMut(EntryChange) -> Result<()>,
    ) -> Result<()> {
        read::entries(&self.0, &head.robot, |entry| take(EntryChange::Memory(entry)))
    }

    fn read_rows(&self, head: &Head, take: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
        read::memories(&self.0, head, take)?;
        read::steps(&self.0, &head.robot, take)?;
        read::state_chunks(&self.0, &head.robot, take)
    }

    fn write(&self, robot: &str, push: &mut Outgoing<'_>) -> Result<Option<u64>> {
        // Ends the reading that `head` began.
        self.0.script("COMMIT")?;
        write::push(&self.0, robot, push)
    }
}
