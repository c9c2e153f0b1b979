//! One agent's access to the tools.

use dormouse::Store;
use serde_json::{Map, Value};

use crate::backend::{Backend, modalities_for_words};
use crate::{Answer, Effect, Error, Result, TOOLS, Tool, advice};

/// What an agent may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It gets only the tools that change nothing.
    Read,
    /// It can also note, pin and forget.
    Write,
}

/// Answers an agent's calls. Threads can share it.
pub struct Session {
    backend: Backend,
    access: Access,
}

impl Session {
    /// Loads nothing until it is needed.
    pub fn new(store: Store, access: Access) -> Self {
        Self { backend: Backend::new(store), access }
    }

    /// The tools that this agent may call.
    pub fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        TOOLS.iter().filter(|tool| self.access == Access::Write || tool.effect == Effect::Reads)
    }

    /// Runs a tool on the store's latest commit.
    pub fn call(&self, name: &str, arguments: Map<String, Value>) -> Result<Answer> {
        let tool = self.tools().find(|tool| tool.name == name);
        let tool = tool.ok_or_else(|| self.missing_tool(name))?;
        self.backend.store.refresh()?;
        tool.call(&self.backend, arguments)
    }

    /// The message to show the model for a failed call. It says how to ask again.
    pub fn advise(&self, error: &Error) -> String {
        advice::explain(error, &self.backend.store.snapshot())
    }

    fn missing_tool(&self, name: &str) -> Error {
        Error::BadCall(if TOOLS.iter().any(|tool| tool.name == name) {
            format!("this server is read-only; the user must start it with --write for {name}")
        } else {
            let names: Vec<_> = self.tools().map(|tool| tool.name).collect();
            format!("there is no tool {name:?}; the tools are {}", names.join(", "))
        })
    }

    /// Loads the text encoder, if the store has just one, so that the first question need not wait.
    pub fn load_text_encoder(&self) -> Result<()> {
        let snapshot = self.backend.store.snapshot();
        if let [modality] = modalities_for_words(&snapshot)[..] {
            self.backend.reader(&snapshot, modality)?;
        }
        Ok(())
    }

    /// Takes in the other programs' commits. Until then, what they removed keeps its space on disk.
    pub fn refresh(&self) -> Result<()> {
        self.backend.refresh()
    }
}
