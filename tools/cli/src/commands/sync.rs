use std::path::PathBuf;

/// Push a store to a fleet's folder, bucket or database, or pull it back
///
/// URL is file:///FOLDER, s3://BUCKET/PREFIX or postgres://USER@HOST/DATABASE. Credentials come
/// from the AWS_ and PG variables. It needs a build with the feature `fleet`.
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
        ends: Ends,
        /// The robot's name [default: the one that it has there, or one made from the store's]
        #[arg(long, value_name = "NAME")]
        robot: Option<String>,
        /// Send everything, in place of the robot's earlier pushes, even those of another copy.
        /// This purges what it has forgotten
        #[arg(long)]
        whole: bool,
        /// Never remove a Parquet file
        #[arg(long)]
        keep_history: bool,
        /// Where to keep the ledger, which is only a cache [default: ~/.cache/dormouse/ledger]
        #[arg(long, value_name = "FOLDER")]
        ledger: Option<PathBuf>,
    },
    /// Restore a robot into a new store, as it was at its last push
    Pull {
        #[command(flatten)]
        ends: Ends,
        /// Which robot [default: the only one]
        #[arg(long, value_name = "NAME")]
        robot: Option<String>,
        /// Add its memories to a store that exists, tagged robot:NAME
        #[arg(long)]
        merge: bool,
    },
    /// List the robots that have pushed
    Robots {
        /// file://, s3:// or postgres://
        url: String,
    },
}

#[derive(clap::Args)]
struct Ends {
    /// The store's folder
    store: PathBuf,
    /// file://, s3:// or postgres://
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
        bail!("{what} needs the Cargo feature `fleet`: build with --features fleet")
    }
}

#[cfg(feature = "fleet")]
mod linked {
    use std::mem::ManuallyDrop;
    use std::path::PathBuf;

    use anyhow::{Result, anyhow, ensure};
    use dormouse_fleet::{Error, Fleet, Merged, Pulled, Push, Pushed};
    use serde_json::json;

    use super::{Action, Args, Ends};
    use crate::open;
    use crate::terminal::{Output, count, note, plain, progress, size};

    /// How many robots an error lists.
    const LISTED_MAX: usize = 30;

    pub fn run(args: Args, output: &mut Output) -> Result<()> {
        match args.action {
            Action::Push { ends, robot, whole, keep_history, ledger } => {
                let ((store, fleet), mut options) = (ends.check()?, Push::default());
                (options.robot, options.whole, options.keep_history) = (robot, whole, keep_history);
                options.ledger = ledger.or(options.ledger);
                // Exiting frees a large catalog sooner than dropping it does.
                let store = ManuallyDrop::new(open::reader(&store)?);
                let pushed = fleet.push(&store, &options).map_err(with_remedy)?;
                if pushed.ledger_rebuilt {
                    note("the ledger was rebuilt from the destination");
                }
                if pushed.damaged > 0 {
                    log::warn!(
                        "the store has {}, left out of the push; the fleet keeps any copy that it has",
                        count(pushed.damaged, "damaged record")
                    );
                }
                output.report(&pushed, plain(&tell_of_push(&pushed)))
            }
            Action::Pull { ends, robot, merge: false } => {
                let (store, fleet) = ends.check()?;
                let pulled = fleet.pull(store, robot.as_deref()).map_err(with_remedy)?;
                output.report(&pulled, plain(&tell_of_pull(&pulled)))
            }
            Action::Pull { ends, robot, merge: true } => {
                let (store, fleet) = ends.check()?;
                let merged = open::writing(&store, |store| {
                    let merged = fleet.merge(store, robot.as_deref()).map_err(with_remedy)?;
                    open::reindex(store);
                    Ok(merged)
                })?;
                let Merged { robot, added, updated, .. } = &merged;
                let text =
                    format!("Added {} of {robot}, and updated {updated}.", count(*added, "memory"));
                output.report(&merged, plain(&text))
            }
            Action::Robots { url } => (Fleet::at(url).robots()?.iter())
                .try_for_each(|robot| output.report(&json!({ "robot": robot }), plain(robot))),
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

    impl Ends {
        fn check(self) -> Result<(PathBuf, Fleet)> {
            // An error about the store would repeat the URL's password.
            ensure!(
                !self.store.to_string_lossy().contains("://"),
                "the store comes before the URL"
            );
            Ok((self.store, Fleet::at(self.url).progress(progress::show)))
        }
    }

    fn with_remedy(error: Error) -> anyhow::Error {
        match &error {
            Error::Diverged { .. } => anyhow!("{error}; push it under a new name with --robot"),
            Error::OtherCopy { .. } => anyhow!(
                "{error}; push it under a new name with --robot or, if it was moved or restored \
                 and is to take the other's place, once with --whole"
            ),
            Error::Occupied { .. } => anyhow!("{error}; pull into a new folder, or add --merge"),
            Error::Damaged(_) => anyhow!(
                "{error}; if the robot's store is sound, remove any such file and push --whole"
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

    fn tell_of_push(pushed: &Pushed) -> String {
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

    fn tell_of_pull(pulled: &Pulled) -> String {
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
