//! Several writes as one.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use dormouse::{Error, MemoryId, Operation, Result, Store, Transaction, limits};

use crate::input::{Text, array, required};
use crate::model::{dormouse_memory, read_change};
use crate::output::{copy_ids, handle, output};
use crate::status::{dormouse_status, free, guard};
use crate::step::dormouse_step;
use crate::store::dormouse_store;

/// Writes that happen whole or not at all. It holds no lock, and is for one thread at a time. If
/// adding a write has failed, the commit fails too.
pub struct dormouse_transaction {
    store: Store,
    writes: Transaction,
    /// Why a write could not be added. C makes it easy to miss that, and to commit only the rest.
    refusal: Option<String>,
}

/// What a transaction has done.
#[repr(C)]
#[derive(Default)]
pub struct dormouse_committed {
    /// The id of each memory that was remembered, in order. Pass it to `dormouse_free`.
    ids: *mut u64,
    id_count: usize,
    /// How many memories its updates were for.
    updated: usize,
    /// How many of the memories that were to be remembered unless known were known.
    known: usize,
}

impl dormouse_transaction {
    fn new(store: Store) -> Self {
        Self { writes: store.transaction(), store, refusal: None }
    }

    /// Takes the writes out, and starts afresh.
    pub(crate) fn take(&mut self) -> Result<Transaction> {
        let taken = std::mem::replace(self, Self::new(self.store.clone()));
        match taken.refusal {
            None => Ok(taken.writes),
            Some(cause) => {
                Err(Error::Invalid(format!("a write of this transaction was refused: {cause}")))
            }
        }
    }
}

/// Adds writes to a transaction. If `add` fails, the next commit fails too.
pub(crate) fn add_writes(
    transaction: Option<&mut dormouse_transaction>,
    add: impl FnOnce(&Store, &mut Transaction) -> Result<()>,
) -> dormouse_status {
    guard(|| {
        let dormouse_transaction { store, writes, refusal } = required(transaction, "transaction")?;
        add(store, writes).inspect_err(|error| {
            refusal.get_or_insert_with(|| error.to_string());
        })
    })
}

fn push(
    transaction: Option<&mut dormouse_transaction>,
    read: impl FnOnce(&Store) -> Result<Operation>,
) -> dormouse_status {
    add_writes(transaction, |store, writes| {
        writes.push(read(store)?);
        Ok(())
    })
}

/// Starts a transaction.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_new(
    store: Option<&dormouse_store>,
    transaction: Option<&mut MaybeUninit<*mut dormouse_transaction>>,
) -> dormouse_status {
    guard(|| {
        let transaction = output(transaction, "transaction")?;
        *transaction = handle(dormouse_transaction::new(required(store, "store")?.0.clone()));
        Ok(())
    })
}

/// Frees a transaction, and abandons the writes that are not committed.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_free(transaction: Option<Box<dormouse_transaction>>) {
    free(transaction);
}

/// Adds a memory, or updates the one that has its key.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_remember(
    transaction: Option<&mut dormouse_transaction>,
    memory: Option<&dormouse_memory>,
) -> dormouse_status {
    push(transaction, |store| {
        let memory = required(memory, "memory")?.read(&store.snapshot())?;
        Ok(Operation::Remember(memory.into()))
    })
}

/// Adds a memory, unless the setting "merge_within" takes another for the same thing. Then that one
/// is reinforced, and its id stands for this memory.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_remember_unless_known(
    transaction: Option<&mut dormouse_transaction>,
    memory: Option<&dormouse_memory>,
) -> dormouse_status {
    push(transaction, |store| {
        let memory = required(memory, "memory")?.read(&store.snapshot())?;
        Ok(Operation::RememberUnlessKnown(memory.into()))
    })
}

/// Changes memories, with the arguments of `dormouse_update`.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_update(
    transaction: Option<&mut dormouse_transaction>,
    target: Text,
    change: Text,
    parts: Option<&dormouse_memory>,
) -> dormouse_status {
    push(transaction, |store| {
        let change = read_change(&change, parts, &store.snapshot())?.into();
        Ok(Operation::Update { target: target.json("target")?, change })
    })
}

/// Removes a memory, and the dreams that were made from it.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_forget(
    transaction: Option<&mut dormouse_transaction>,
    id: u64,
) -> dormouse_status {
    push(transaction, |_| Ok(Operation::Forget(MemoryId(id))))
}

/// Raises a memory's score, because it was of use.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_reinforce(
    transaction: Option<&mut dormouse_transaction>,
    id: u64,
) -> dormouse_status {
    push(transaction, |_| Ok(Operation::Reinforce(MemoryId(id))))
}

/// Keeps a memory from fading, and from giving way to a budget.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_pin(
    transaction: Option<&mut dormouse_transaction>,
    id: u64,
) -> dormouse_status {
    push(transaction, |_| Ok(Operation::Pin(MemoryId(id))))
}

/// Lets a memory fade again.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_unpin(
    transaction: Option<&mut dormouse_transaction>,
    id: u64,
) -> dormouse_status {
    push(transaction, |_| Ok(Operation::Unpin(MemoryId(id))))
}

/// Stores a new version of a named blob. The version before it is kept too.
///
/// # Safety
/// `bytes` must be `size` long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dormouse_transaction_put_state(
    transaction: Option<&mut dormouse_transaction>,
    name: Text,
    bytes: *const c_void,
    size: usize,
) -> dormouse_status {
    add_writes(transaction, |_, writes| {
        // SAFETY: the caller promises the length.
        let bytes =
            unsafe { array(bytes.cast::<u8>(), size, limits::STATE_BYTES_MAX, "the state") }?;
        writes.put_state_copy(name.required("name")?, bytes);
        Ok(())
    })
}

/// Adds a step to the replay log, unless it does not fit the layout that the first step gave that.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_push_step(
    transaction: Option<&mut dormouse_transaction>,
    step: Option<&dormouse_step>,
) -> dormouse_status {
    add_writes(transaction, |_, writes| {
        writes.try_push_step(required(step, "step")?.read()?).map(drop)
    })
}

/// Adds any operation, given as JSON, such as {"configure":{"patch":{"decay":0.02}}}.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_apply(
    transaction: Option<&mut dormouse_transaction>,
    operation: Text,
) -> dormouse_status {
    push(transaction, |_| operation.json("operation"))
}

/// Has the next commit leave out the writes to memories that are gone, instead of failing. Another
/// program may have removed them since they were read.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_skip_missing(
    transaction: Option<&mut dormouse_transaction>,
) -> dormouse_status {
    guard(|| {
        required(transaction, "transaction")?.writes.skip_missing();
        Ok(())
    })
}

/// Returns once the writes would survive a power cut. Whether or not that succeeds, the transaction
/// is then empty and can be used again. `committed` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_transaction_commit(
    transaction: Option<&mut dormouse_transaction>,
    committed: Option<&mut MaybeUninit<dormouse_committed>>,
) -> dormouse_status {
    guard(|| {
        let committed = output(committed, "committed").ok();
        let done = required(transaction, "transaction")?.take()?.commit_and_count()?;
        if let Some(committed) = committed {
            let (ids, id_count) = copy_ids(&done.remembered);
            *committed =
                dormouse_committed { ids, id_count, updated: done.updated, known: done.known };
        }
        Ok(())
    })
}
