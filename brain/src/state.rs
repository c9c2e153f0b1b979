//! Keeping a value as a named state of the store: one byte of format, then its `rkyv` archive.

use dormouse::{Snapshot, Transaction};
use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;

use crate::{Error, Result};

const FORMAT: u8 = 1;

/// Any type that derives `rkyv`'s three traits.
pub trait Plain: Sized {
    /// Its bytes.
    fn encode(&self) -> Vec<u8>;

    /// # Errors
    /// Why the bytes are no such value.
    fn decode(bytes: &[u8]) -> Result<Self, String>;
}

impl<T> Plain for T
where
    T: for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, rancor::Error>>,
    T::Archived: for<'a> CheckBytes<HighValidator<'a, rancor::Error>>
        + rkyv::Deserialize<T, HighDeserializer<rancor::Error>>,
{
    fn encode(&self) -> Vec<u8> {
        let archive = rkyv::to_bytes::<rancor::Error>(self).expect("plain data can be archived");
        [&[FORMAT], &archive[..]].concat()
    }

    fn decode(bytes: &[u8]) -> Result<Self, String> {
        let Some((&FORMAT, archive)) = bytes.split_first() else {
            return Err("another program or release wrote it".into());
        };
        let mut aligned = AlignedVec::<16>::new();
        aligned.extend_from_slice(archive);
        rkyv::from_bytes::<T, rancor::Error>(&aligned).map_err(|cause| cause.to_string())
    }
}

/// Adds a new version to the transaction.
pub fn put(transaction: &mut Transaction, name: &str, value: &impl Plain) {
    transaction.put_state(name, value.encode());
}

/// The newest version, or the one before if that is damaged. A state that has no sound version
/// counts as never saved, so that the robot lives on.
///
/// # Errors
/// [`Error::State`] if it holds something else, or the store's.
pub fn get<T: Plain>(snapshot: &Snapshot, name: &str) -> Result<Option<T>> {
    let bytes = snapshot.state_unless_lost(name)?;
    let value = bytes.map(|bytes| T::decode(&bytes)).transpose();
    value.map_err(|cause| Error::State { name: name.into(), cause })
}
