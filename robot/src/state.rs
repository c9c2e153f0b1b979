//! Keeping a value as a named state of the store: one byte of format, then its `rkyv` archive.

use dormouse::{Snapshot, Transaction};
use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;

use crate::{Error, Result};

const FORMAT: u8 = 1;

pub(crate) fn put<T>(transaction: &mut Transaction, name: &str, value: &T)
where
    T: for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, rancor::Error>>,
{
    let archive = rkyv::to_bytes::<rancor::Error>(value).expect("plain data can be archived");
    transaction.put_state(name, [&[FORMAT], &archive[..]].concat());
}

/// The newest version, or the one before if that is damaged.
pub(crate) fn get<T>(snapshot: &Snapshot, name: &str) -> Result<Option<T>>
where
    T: rkyv::Archive,
    T::Archived: for<'a> CheckBytes<HighValidator<'a, rancor::Error>>
        + rkyv::Deserialize<T, HighDeserializer<rancor::Error>>,
{
    let bytes = match snapshot.state(name) {
        Err(damage @ dormouse::Error::Damaged { .. }) => {
            log::warn!("going back to the previous {name:?} state: {damage}");
            Some(snapshot.previous_state(name)?.ok_or(damage)?)
        }
        bytes => bytes?,
    };
    let Some(bytes) = bytes else { return Ok(None) };
    let Some((&FORMAT, archive)) = bytes.split_first() else {
        return Err(Error::State {
            name: name.into(),
            cause: "another program or release wrote it".into(),
        });
    };
    let mut aligned = AlignedVec::<16>::new();
    aligned.extend_from_slice(archive);
    let value = rkyv::from_bytes::<T, rancor::Error>(&aligned);
    value.map(Some).map_err(|cause| Error::State { name: name.into(), cause: cause.to_string() })
}
