use std::path::PathBuf;

/// Push a store to a fleet's folder, bucket or database, or pull it back
///
/// The URL is file:///FOLDER, s3://BUCKET/PREFIX or postgres://USER@HOST/DATABASE. Credentials come
/// from the usual AWS_ and PG environment variables. It needs a build with the Cargo feature
/// `fleet`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dormouse sync push robot.mem s3://acme/fleet --robot rover
  dormouse sync pull robot.mem s3://acme/fleet --robot rover
  dormouse sync pull robot.mem postgres://me@db/fleet --robot scout --merge")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Send what has changed since the last push, even while the robot runs
    Push {
        #[command(flatten)]
        endpoints: Endpoints,
        /// The name to push the robot under [default: the name that it has in the fleet, or else
        /// one made from the store's]
        #[arg(long, value_name = "NAME")]
        robot: Option<String>,
        /// Send everything, and replace the robot's earlier pushes, even those from another copy of
        /// the store. This removes forgotten memories from the fleet
        #[arg(long)]
        whole: bool,
        /// Keep the Parquet files of all earlier pushes
        #[arg(long)]
        keep_history: bool,
        /// The folder for the ledger, which is a cache of what has been pushed [default:
        /// ~/.cache/dormouse/ledger]
        #[arg(long, value_name = "FOLDER")]
        ledger: Option<PathBuf>,
    },
    /// Restore a robot into a new store, as it was at its last push
    Pull {
        #[command(flatten)]
        endpoints: Endpoints,
        /// The robot to pull [default: the only one in the fleet]
        #[arg(long, value_name = "NAME")]
        robot: Option<String>,
        /// Add the robot's memories to a store that exists, with the tag robot:NAME
        #[arg(long)]
        merge: bool,
    },
    /// List the robots that have pushed
    Robots {
        /// The fleet's URL, which begins with file://, s3:// or postgres://
        url: String,
    },
}

#[derive(clap::Args)]
struct Endpoints {
    /// The store's folder
    store: PathBuf,
    /// The fleet's URL, which begins with file://, s3:// or postgres://
    url: String,
}

pub use linked::{run, write_parquet};

#[cfg(not(feature = "fleet"))]
mod linked {
    use anyhow::{Result, bail};

    pub fn run(_: super::Args, _: &mut crate::terminal::Output) -> Result<()> {
        missing("sync")
    }

    pub fn write_parquet(
        _: &dormouse::Snapshot,
        _: &dormouse::Filter,
        _: impl std::io::Write,
    ) -> Result<()> {
        missing("Parquet")
    }

    fn missing(what: &str) -> Result<()> {
        bail!("{what} is not in this build; build Dormouse with --features fleet")
    }
}

#[cfg(feature = "fleet")]
mod linked {
    use std::path::PathBuf;

    use anyhow::{Result, anyhow, ensure};
    use dormouse_fleet::{Error, Fleet, Merged, Pulled, Push, Pushed};
    use serde_json::json;

    use super::{Action, Args, Endpoints};
    use crate::open;
    use crate::terminal::{Output, count, escaped, note, progress, size};

    /// How many robots an error lists.
    const LISTED_MAX: usize = 30;

    pub fn run(args: Args, output: &mut Output) -> Result<()> {
        match args.action {
            Action::Push { endpoints, robot, whole, keep_history, ledger } => {
                let ((store, fleet), mut options) = (endpoints.check()?, Push::default());
                (options.robot, options.whole, options.keep_history) = (robot, whole, keep_history);
                options.ledger = ledger.or(options.ledger);
                let store = open::reader(&store)?;
                let pushed = fleet.push(&store, &options).map_err(with_remedy)?;
                if pushed.ledger_rebuilt {
                    note("the ledger was rebuilt from the destination");
                }
                if pushed.damaged > 0 {
                    log::warn!(
                        "the push left out {}; any earlier copies in the fleet are kept",
                        count(pushed.damaged, "damaged record")
                    );
                }
                output.report(&pushed, escaped(&describe_push(&pushed)))
            }
            Action::Pull { endpoints, robot, merge: false } => {
                let (store, fleet) = endpoints.check()?;
                let pulled = fleet.pull(store, robot.as_deref()).map_err(with_remedy)?;
                output.report(&pulled, escaped(&describe_pull(&pulled)))
            }
            Action::Pull { endpoints, robot, merge: true } => {
                let (store, fleet) = endpoints.check()?;
                let merged = open::writing(&store, |store| {
                    let merged = fleet.merge(store, robot.as_deref()).map_err(with_remedy)?;
                    open::reindex(store);
                    Ok(merged)
                })?;
                let Merged { robot, added, updated, .. } = &merged;
                let text =
                    format!("Added {} of {robot}, and updated {updated}.", count(*added, "memory"));
                output.report(&merged, escaped(&text))
            }
            Action::Robots { url } => (Fleet::at(url).robots()?.iter())
                .try_for_each(|robot| output.report(&json!({ "robot": robot }), escaped(robot))),
        }
    }

    pub fn write_parquet(
        snapshot: &dormouse::Snapshot,
        filter: &dormouse::Filter,
        file: impl std::io::Write,
    ) -> Result<()> {
        match dormouse_fleet::export_filtered(snapshot, filter, file, |share| {
            progress::show("exporting", share)
        }) {
            // Unwrapped, so that the caller can tell damage and start again without it.
            Err(Error::Store(error)) => Err(error.into()),
            written => Ok(written?),
        }
    }

    impl Endpoints {
        fn check(self) -> Result<(PathBuf, Fleet)> {
            // An error about the store would repeat the URL's password.
            ensure!(
                !self.store.to_string_lossy().contains("://"),
                "give the store first and the URL second"
            );
            Ok((self.store, Fleet::at(self.url).progress(progress::show)))
        }
    }

    fn with_remedy(error: Error) -> anyhow::Error {
        match &error {
            Error::Diverged { .. } => anyhow!("{error}; push it under a new name with --robot"),
            Error::OtherCopy { .. } => anyhow!(
                "{error}; push it under a new name with --robot. If this store was moved or \
                 restored and should replace the other copy, push once with --whole"
            ),
            Error::Occupied { .. } => anyhow!("{error}; pull into a new folder, or add --merge"),
            Error::Damaged(_) => anyhow!(
                "{error}; if the robot's store is sound, remove the damaged files and push with \
                 --whole"
            ),
            Error::SeveralRobots { robots } => {
                let mut listed = robots[..robots.len().min(LISTED_MAX)].join(", ");
                if robots.len() > LISTED_MAX {
                    listed += " and more, which `sync robots` lists";
                }
                anyhow!("{error}; choose one with --robot: {listed}")
            }
            _ => error.into(),
        }
    }

    fn describe_push(pushed: &Pushed) -> String {
        let Pushed { robot, push, bytes, .. } = pushed;
        if *bytes == 0 {
            return format!("Nothing has changed since push {push} of {robot}.");
        }
        format!(
            "Push {push} of {robot}: {}, {}, {}, {} forgotten, {} and {} ({}).",
            count(pushed.memories, "memory"),
            count(pushed.dreams, "dream"),
            count(pushed.scores, "score"),
            pushed.forgotten,
            count(pushed.steps, "step"),
            count(pushed.states, "state version"),
            size(*bytes),
        )
    }

    fn describe_pull(pulled: &Pulled) -> String {
        format!(
            "{} push {} of {}: {}, {}, {} and {}.",
            if pulled.unchanged { "The store already holds" } else { "Restored" },
            pulled.push,
            pulled.robot,
            count(pulled.memories, "memory"),
            count(pulled.dreams, "dream"),
            count(pulled.steps, "step"),
            count(pulled.states, "state"),
        )
    }
}
