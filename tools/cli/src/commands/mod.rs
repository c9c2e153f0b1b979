//! One file for each command.
//!
//! To add one, write a file with `pub struct Args` (whose doc comment is the help) and
//! `pub fn run(Args, &mut Output) -> Result<()>`, and name it in both lists below.

mod backup;
mod brain;
mod compact;
mod completions;
mod demo;
mod encode;
mod experiment;
mod export;
mod forget;
mod import;
mod init;
mod list;
mod man;
mod mcp;
mod pin;
mod recall;
mod record;
mod reinforce;
mod remember;
mod robot;
mod run;
mod salvage;
mod show;
mod sleep;
mod stats;
mod sync;
mod unpin;
mod update;
mod verify;
mod view;

macro_rules! commands {
    ($($variant:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        #[allow(clippy::large_enum_variant, reason = "there is only ever one")]
        pub enum Command {
            $($variant($module::Args),)*
        }

        impl Command {
            pub fn run(self, output: &mut crate::terminal::Output) -> anyhow::Result<()> {
                match self {
                    $(Self::$variant(args) => $module::run(args, output),)*
                }
            }
        }
    };
}

// In the order of the help.
commands! {
    Demo => demo,
    Run => run,
    View => view,
    Mcp => mcp,
    Robot => robot,
    Experiment => experiment,
    Init => init,
    Import => import,
    Record => record,
    Encode => encode,
    Remember => remember,
    Recall => recall,
    List => list,
    Show => show,
    Stats => stats,
    Update => update,
    Forget => forget,
    Pin => pin,
    Unpin => unpin,
    Reinforce => reinforce,
    Sleep => sleep,
    Brain => brain,
    Compact => compact,
    Export => export,
    Verify => verify,
    Salvage => salvage,
    Backup => backup,
    Sync => sync,
    Completions => completions,
    Man => man,
}
