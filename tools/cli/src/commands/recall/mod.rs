mod answers;
mod args;
mod explain;
mod hit;
mod words;

use answers::Answers;
use anyhow::{Context, Result};
pub use args::Args;
use dormouse::{Memory, MemoryId};

use crate::open;
use crate::terminal::Output;

pub fn run(mut args: Args, output: &mut Output) -> Result<()> {
    let filter = args.filters.filter(args.dreams())?;
    let builder = open::builder().indexes(true).read_only(!args.reinforce);
    open::closing(open::until_exit(builder, &args.store)?, |store| {
        let snapshot = store.snapshot();
        if let Some(name) = &args.modality {
            snapshot.modality(name)?;
        }
        if args.text.is_some() {
            args.recall.get_or_insert(dormouse_ask::words_recall(&snapshot));
        }
        let mut answers = Answers::new(&args, filter, &snapshot, output);
        if let Some(text) = &args.text {
            answers.ask(words::cue(text, &args, &snapshot)?)?;
        } else if let Some(values) = &args.vector {
            let name = args.modality_of_bare(values, &snapshot)?;
            answers.ask(Memory::new().vector(name, values))?;
        } else if let Some(id) = args.like {
            answers.ask(snapshot.memory(MemoryId(id))?).context(format!("memory {id}"))?;
        } else if let Some(path) = &args.file {
            answers.ask_each_in(path)?;
        }
        let mut transaction = store.transaction();
        for id in answers.finish()? {
            transaction.skip_missing().reinforce(id);
        }
        if !transaction.is_empty() {
            transaction.commit()?;
        }
        Ok(())
    })
}
