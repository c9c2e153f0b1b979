//! What every tool has: a name, a description, an effect and a schema for its arguments.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::backend::Backend;
use crate::schema::{schema, usage};
use crate::{Answer, Error, Result};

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
    run: fn(&Backend, Value) -> Result<Answer>,
}

/// A tool's arguments, which know how to run it.
pub trait Call: DeserializeOwned + JsonSchema {
    fn run(self, backend: &Backend) -> Result<Answer>;
}

impl Tool {
    pub(crate) const fn new<C: Call>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
    ) -> Self {
        Self { name, description, effect, schema: schema::<C>, run: run::<C> }
    }

    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> Map<String, Value> {
        (self.schema)()
    }

    pub(crate) fn call(
        &self,
        backend: &Backend,
        mut arguments: Map<String, Value>,
    ) -> Result<Answer> {
        arguments.retain(|_, value| !value.is_null());
        (self.run)(backend, arguments.into())
    }
}

fn run<C: Call>(backend: &Backend, arguments: Value) -> Result<Answer> {
    let schema = schema::<C>();
    let known = &schema["properties"];
    // A misspelt filter that was ignored would give a wrong answer. Serde cannot refuse unknown
    // names in a struct that flattens another.
    let mut given = arguments.as_object().into_iter().flat_map(Map::keys);
    if let Some(name) = given.find(|name| known.get(name).is_none()) {
        return Err(Error::BadCall(format!("there is no argument {name:?}. {}", usage(known))));
    }
    let call = C::deserialize(arguments);
    call.map_err(|error| Error::BadCall(format!("{error}. {}", usage(known))))?.run(backend)
}
