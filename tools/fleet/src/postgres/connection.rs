//! A connection that gives up on a server that is gone.

use std::pin::pin;
use std::time::Duration;

use futures_util::TryStreamExt;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::config::ChannelBinding;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row};

use super::options::Options;
use super::tls;
use crate::client::runtime;
use crate::error::with_causes;
use crate::{Error, Result};

const CONNECT_SECONDS: u16 = 10;
/// A dead link is noticed after this, however long the statement may take.
const SILENCE: Duration = Duration::from_secs(30);
/// Long enough for a batch to enter a large index.
const STATEMENT_TIME: Duration = Duration::from_secs(600);

pub(super) type Values<'a> = [&'a (dyn ToSql + Sync)];

pub(super) struct Connection {
    pub address: String,
    client: Client,
    /// Comes after the client, so that it is dropped after it.
    driver: Driver,
}

/// The task that does the client's network I/O, and its runtime.
struct Driver {
    runtime: Runtime,
    task: JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Drop for Driver {
    /// Waits for the connection to close cleanly. Otherwise the server would log a broken one.
    fn drop(&mut self) {
        let (task, timeout) = (&mut self.task, Duration::from_secs(1));
        let _ = self.runtime.block_on(async { tokio::time::timeout(timeout, task).await });
    }
}

impl Connection {
    pub fn open(url: &str) -> Result<Self> {
        let (options, mut config) = (Options::parse(url)?, Config::new());
        let (host, port) = (options.host(), options.number("port")?);
        let (port, database) = (port.unwrap_or(5432), options.get("dbname"));
        let address = format!("postgres://{host}:{port}/{}", database.unwrap_or_default());
        config.host(host).port(port).application_name("dormouse").tcp_user_timeout(SILENCE);
        config.keepalives_idle(SILENCE / 3).keepalives_interval(SILENCE / 3).keepalives_retries(2);
        if let Some(database) = database {
            config.dbname(database);
        }
        if let Some(user) = options.get("user") {
            config.user(user);
        }
        if let Some(password) = options.get("password") {
            config.password(password);
        }
        if let Some(server_options) = options.get("options") {
            config.options(server_options);
        }
        let bindings = [
            ("prefer", ChannelBinding::Prefer),
            ("disable", ChannelBinding::Disable),
            ("require", ChannelBinding::Require),
        ];
        config.channel_binding(options.choice("channel_binding", &bindings)?);
        let seconds = options.number("connect_timeout")?.filter(|seconds| *seconds > 0);
        let timeout = Duration::from_secs(seconds.unwrap_or(CONNECT_SECONDS).into());

        let (ways, tls) = tls::configure(&options, host)?;
        let (runtime, mut refusals) = (runtime()?, Vec::new());
        for way in ways {
            match wait(&runtime, timeout, config.ssl_mode(*way).connect(tls.clone())) {
                Ok((client, connection)) => {
                    // Whatever ends it also fails the client's next call.
                    let task = runtime.spawn(connection);
                    return Ok(Self { address, client, driver: Driver { runtime, task } });
                }
                Err(why) if why.contains("password missing") => {
                    refusals
                        .push("no credentials: it asks for a password, so set PGPASSWORD".into());
                }
                Err(why) => refusals.push(why),
            }
        }
        refusals.dedup();
        Err(Error::Destination(format!("{address}: {}", refusals.join("; then "))))
    }

    /// Runs statements that hold no text of a user's.
    pub fn script(&self, statements: &str) -> Result<()> {
        self.wait(self.client.batch_execute(statements))
    }

    /// As [`script`](Self::script), for work that grows with a table, and so has no time limit.
    pub fn long_script(&self, statements: &str) -> Result<()> {
        self.wait_for(Duration::MAX, self.client.batch_execute(statements))
    }

    /// Returns the number of rows that it changed.
    pub fn execute(&self, statement: &str, values: &Values<'_>) -> Result<u64> {
        self.wait(self.client.execute(statement, values))
    }

    /// Hands over the rows as they arrive.
    pub fn query(
        &self,
        statement: &str,
        values: &Values<'_>,
        mut take: impl FnMut(RowCursor<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut rows = pin!(self.wait(self.client.query_raw(statement, values.iter().copied()))?);
        while let Some(row) = self.wait(rows.try_next())? {
            take(RowCursor { row: &row, next: 0 })?;
        }
        Ok(())
    }

    /// Adds rows to a table, such as `dormouse.steps (robot, number)`. `values` turns each item
    /// into its cells, and passes those to the function that it is given.
    pub fn copy<T>(
        &self,
        table: &str,
        types: &[Type],
        rows: impl Iterator<Item = T>,
        values: impl Fn(T, &mut dyn FnMut(&Values<'_>) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let mut rows = rows.peekable();
        if rows.peek().is_none() {
            return Ok(());
        }
        let sink =
            self.wait(self.client.copy_in(&format!("COPY {table} FROM STDIN (FORMAT binary)")))?;
        let mut writer = pin!(BinaryCopyInWriter::new(sink, types));
        for row in rows {
            values(row, &mut |values| self.wait(writer.as_mut().write(values)))?;
        }
        self.wait(writer.finish()).map(drop)
    }

    fn wait<T>(&self, call: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        self.wait_for(STATEMENT_TIME, call)
    }

    fn wait_for<T>(
        &self,
        timeout: Duration,
        call: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        let outcome = wait(&self.driver.runtime, timeout, call);
        outcome.map_err(|why| Error::Destination(format!("{}: {why}", self.address)))
    }
}

fn wait<T>(
    runtime: &Runtime,
    timeout: Duration,
    call: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, String> {
    let outcome = runtime.block_on(async { tokio::time::timeout(timeout, call).await });
    let outcome = outcome.map_err(|_| format!("no answer in {} s", timeout.as_secs()))?;
    outcome.map_err(|error| {
        error.as_db_error().map_or_else(|| with_causes(&error), |refusal| refusal.message().into())
    })
}

/// The cells of a row, from left to right.
pub(super) struct RowCursor<'a> {
    row: &'a Row,
    next: usize,
}

impl<'a> RowCursor<'a> {
    pub fn take<T: tokio_postgres::types::FromSql<'a>>(&mut self) -> Result<T> {
        self.next += 1;
        self.row.try_get(self.next - 1).map_err(|error| Error::Damaged(with_causes(&error)))
    }
}
