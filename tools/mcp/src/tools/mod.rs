//! One file for each tool, with its description, its arguments and its work.

mod describe;
mod forget;
mod list;
mod note;
mod pin;
mod recall;
mod show;

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail, ensure};
use dormouse::MemoryId;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::schema::{schema, usage};
use crate::{Answer, Session};

/// Every tool, with those that write last.
pub const TOOLS: &[Tool] =
    &[recall::TOOL, list::TOOL, show::TOOL, describe::TOOL, note::TOOL, pin::TOOL, forget::TOOL];

/// The most memories that one call may change.
const IDS_MAX: usize = 20;

/// What a tool does to the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It changes nothing, not even a score.
    Reads,
    /// It adds or marks memories.
    Writes,
    /// It removes memories for good.
    Removes,
}

/// Something that an agent can call.
pub struct Tool {
    /// The name that it is called by.
    pub name: &'static str,
    /// Tells a model when and how to use it.
    pub description: &'static str,
    /// What it does to the store.
    pub effect: Effect,
    schema: fn() -> Map<String, Value>,
    run: fn(&Session, Value) -> Result<Answer>,
}

/// A tool's arguments, which know how to run it.
trait Call: DeserializeOwned + JsonSchema {
    fn run(self, session: &Session) -> Result<Answer>;
}

impl Tool {
    const fn new<C: Call>(name: &'static str, effect: Effect, description: &'static str) -> Self {
        Self { name, description, effect, schema: schema::<C>, run: run::<C> }
    }

    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> Map<String, Value> {
        (self.schema)()
    }

    pub(crate) fn call(
        &self,
        session: &Session,
        mut arguments: Map<String, Value>,
    ) -> Result<Answer> {
        arguments.retain(|_, value| !value.is_null());
        (self.run)(session, arguments.into())
    }
}

fn run<C: Call>(session: &Session, arguments: Value) -> Result<Answer> {
    let schema = schema::<C>();
    let known = &schema["properties"];
    // A misspelt filter that was ignored would give a wrong answer. Serde cannot refuse unknown names
    // in a struct that flattens another.
    let mut given = arguments.as_object().into_iter().flat_map(Map::keys);
    if let Some(name) = given.find(|name| known.get(name).is_none()) {
        bail!("there is no argument {name:?}. {}", usage(known));
    }
    C::deserialize(arguments).map_err(|error| anyhow!("{error}. {}", usage(known)))?.run(session)
}

/// The memories that a call is to change, each once.
fn distinct_ids(ids: Vec<MemoryId>) -> Result<BTreeSet<MemoryId>> {
    ensure!(
        (1..=IDS_MAX).contains(&ids.len()),
        "`ids` must name from 1 to {IDS_MAX} memories; the user can change more on the command line"
    );
    Ok(ids.into_iter().collect())
}
