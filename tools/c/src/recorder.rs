//! Writing from a control loop.

use std::mem::MaybeUninit;

use dormouse::{Recorder, Store};

use crate::input::required;
use crate::model::dormouse_memory;
use crate::output::{handle, output};
use crate::status::{dormouse_status, free, guard};
use crate::store::dormouse_store;
use crate::transaction::dormouse_transaction;

/// Checks and queues writes, and returns at once, however slow the disk is. They are committed about
/// once a second. Any number of threads may use it at once.
pub struct dormouse_recorder {
    store: Store,
    queue: Recorder,
}

/// Makes a recorder. It hears only of its own refused writes, so keep it while you write.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_recorder_new(
    store: Option<&dormouse_store>,
    recorder: Option<&mut MaybeUninit<*mut dormouse_recorder>>,
) -> dormouse_status {
    guard(|| {
        let recorder = output(recorder, "recorder")?;
        let store = required(store, "store")?.0.clone();
        *recorder = handle(dormouse_recorder { queue: store.recorder(), store });
        Ok(())
    })
}

/// Frees a recorder. What it has queued is still committed.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_recorder_free(recorder: Option<Box<dormouse_recorder>>) {
    free(recorder);
}

/// Queues a memory. It gets its id when it is committed, so give it a key to find it by.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_recorder_remember(
    recorder: Option<&dormouse_recorder>,
    memory: Option<&dormouse_memory>,
) -> dormouse_status {
    guard(|| {
        let recorder = required(recorder, "recorder")?;
        let memory = required(memory, "memory")?.read(&recorder.store.snapshot())?;
        recorder.queue.remember(memory)
    })
}

/// Queues a transaction's writes, which are still all or nothing. Whether or not that succeeds, the
/// transaction is then empty and can be used again.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_recorder_submit(
    recorder: Option<&dormouse_recorder>,
    transaction: Option<&mut dormouse_transaction>,
) -> dormouse_status {
    guard(|| {
        let writes = required(transaction, "transaction")?.take()?;
        required(recorder, "recorder")?.queue.submit(writes)
    })
}

/// Waits until all that is queued is durable. It fails if a write of this recorder has been refused
/// since its last flush, as by the budget.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_recorder_flush(recorder: Option<&dormouse_recorder>) -> dormouse_status {
    guard(|| required(recorder, "recorder")?.queue.flush())
}

/// How many of its writes were refused when their turn came. It never waits.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_recorder_refused(
    recorder: Option<&dormouse_recorder>,
    count: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let count = output(count, "count")?;
        *count = required(recorder, "recorder")?.queue.refused();
        Ok(())
    })
}

/// Roughly how many bytes wait to be committed, from all recorders of the store.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_recorder_backlog(
    recorder: Option<&dormouse_recorder>,
    bytes: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let bytes = output(bytes, "bytes")?;
        *bytes = required(recorder, "recorder")?.queue.backlog_bytes();
        Ok(())
    })
}
