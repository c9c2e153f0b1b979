//! What a transaction can do, as data.

use std::sync::Arc;

use crate::error::require;
use crate::model::NumberedSchema;
use crate::{Change, Memory, MemoryId, Modality, Result, SettingsPatch, Step, Target, limits};

/// One write. The method of [`Transaction`](crate::Transaction) with the same name describes it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case", deny_unknown_fields))]
#[allow(missing_docs, reason = "documented on Transaction")]
#[non_exhaustive]
pub enum Operation {
    Remember(Box<Memory>),
    RememberUnlessKnown(Box<Memory>),
    Update {
        target: Target,
        change: Box<Change>,
    },
    Forget(MemoryId),
    Reinforce(MemoryId),
    Pin(MemoryId),
    Unpin(MemoryId),
    PutState {
        name: String,
        #[cfg_attr(feature = "serde", serde(rename = "base64", with = "super::json::bytes"))]
        bytes: Vec<u8>,
    },
    RemoveState(String),
    PushStep(Box<Step>),
    PushStepOfAnyWidth(Box<Step>),
    EndEpisode,
    EndEpisodeIn(u32),
    ClearSteps,
    Define(Modality),
    RenameModality {
        old: String,
        new: String,
    },
    DropModality(String),
    /// Without `force`, settings that would remove anything at once are refused.
    Configure {
        patch: Box<SettingsPatch>,
        #[cfg_attr(feature = "serde", serde(default))]
        force: bool,
    },
}

impl Operation {
    /// The memory that it would add.
    pub(crate) fn memory(&self) -> Option<&Memory> {
        match self {
            Self::Remember(memory) | Self::RememberUnlessKnown(memory) => Some(memory),
            _ => None,
        }
    }

    /// The step that it would add.
    pub(crate) fn step(&self) -> Option<&Step> {
        match self {
            Self::PushStep(step) | Self::PushStepOfAnyWidth(step) => Some(step),
            _ => None,
        }
    }

    /// Checks all that needs no stored memory, and makes any change to the schema.
    pub(crate) fn check(&self, schema: &mut Arc<NumberedSchema>) -> Result<()> {
        match self {
            Self::Remember(memory) => memory.check(&schema.live),
            Self::RememberUnlessKnown(memory) => {
                memory.check(&schema.live)?;
                let merge_within = &schema.settings().merge_within;
                require!(
                    memory.vectors.iter().any(|vector| merge_within.contains_key(&vector.modality)),
                    "to tell whether a memory is known, merge_within must give a distance for one \
                     of its modalities"
                );
                Ok(())
            }
            Self::Update { target, change } => {
                if let Target::Filter(filter) = target {
                    filter.check()?;
                }
                change.check(&schema.live)
            }
            Self::PutState { name, bytes } => {
                check_state_name(name)?;
                limits::check("a state's size in bytes", bytes.len(), limits::STATE_BYTES_MAX)
            }
            Self::RemoveState(name) => check_state_name(name),
            Self::PushStep(step) | Self::PushStepOfAnyWidth(step) => step.check(),
            Self::Define(modality) => Arc::make_mut(schema).define(modality),
            Self::RenameModality { old, new } => Arc::make_mut(schema).rename(old, new),
            Self::DropModality(name) => Arc::make_mut(schema).drop_modality(name),
            Self::Configure { patch, .. } => Arc::make_mut(schema).configure(patch),
            Self::Forget(_)
            | Self::Reinforce(_)
            | Self::Pin(_)
            | Self::Unpin(_)
            | Self::EndEpisode
            | Self::EndEpisodeIn(_)
            | Self::ClearSteps => Ok(()),
        }
    }
}

fn check_state_name(name: &str) -> Result<()> {
    require!(!name.is_empty(), "a state needs a name");
    limits::check("a state's name length", name.len(), limits::NAME_BYTES_MAX)
}
