//! Drawing batches of steps for a learner.

use std::ffi::{c_char, c_void};
use std::mem::{self, MaybeUninit};
use std::sync::{Arc, Mutex, Weak};

use dormouse::{Array, Batch, Error, Replay, Result, Sampling};

use crate::input::{Text, array, required};
use crate::output::{handle, output, to_json};
use crate::snapshot::dormouse_snapshot;
use crate::status::{dormouse_status, free, guard};
use crate::step::end_code;
use crate::transaction::{add_writes, dormouse_transaction};

/// The most steps that one call takes.
const STEPS_MAX: usize = 1 << 28;

/// The priorities that one learner gives to a store's steps, and its cache of them. It is for one
/// thread at a time.
pub struct dormouse_replay {
    replay: Replay,
    /// The buffers of the batch that was freed last. The next draw reuses them, since new pages
    /// take longer to get than to fill.
    spare: Arc<Mutex<Batch>>,
}

/// Steps as columns. Read it with `dormouse_batch_column`.
pub struct dormouse_batch {
    batch: Batch,
    ends: Vec<u32>,
    /// Where its buffers go when it is freed, if its replay still exists.
    spare: Weak<Mutex<Batch>>,
}

/// What to draw.
#[repr(C)]
pub struct dormouse_sampling {
    /// How many windows to draw. Each has `length` consecutive steps of one episode.
    windows: usize,
    length: usize,
    /// How many steps before each window come with it, as for a burn-in.
    context: usize,
    /// How many rewards a return sums at most. 0 counts as 1.
    return_steps: usize,
    /// From 0 to 1.
    discount: f32,
    /// How far the weights undo the priorities, from 0 to 1.
    correction: f32,
    /// Whether to ignore the priorities.
    uniform: bool,
    /// Whether the learner only bootstraps from a window's last step, which then has weight 0.
    bootstrap: bool,
    seed: u64,
}

impl dormouse_sampling {
    fn read(&self) -> Sampling {
        let mut sampling = Sampling::new(self.windows, self.length)
            .context(self.context)
            .correction(self.correction)
            .returns(self.return_steps.max(1), self.discount);
        if self.uniform {
            sampling = sampling.uniform();
        }
        if self.bootstrap { sampling.bootstrap() } else { sampling }
    }
}

impl dormouse_batch {
    fn new(batch: Batch, spare: Weak<Mutex<Batch>>) -> Self {
        Self { ends: batch.steps.ends.iter().copied().map(end_code).collect(), batch, spare }
    }

    fn column(&self, column: &str, array_name: &str) -> Result<(*const c_void, usize)> {
        fn whole<T>(values: &[T]) -> (*const c_void, usize) {
            (values.as_ptr().cast(), size_of_val(values))
        }
        let named = |arrays: &[Array]| {
            let array = arrays.iter().find(|array| array.layout.name == array_name);
            let missing = || Error::Invalid(format!("{column} has no array {array_name:?}"));
            array.map(|array| whole(&array.bytes)).ok_or_else(missing)
        };
        let (batch, steps) = (&self.batch, &self.batch.steps);
        Ok(match column {
            "numbers" => whole(&steps.numbers),
            "observations" => named(&steps.observations)?,
            "actions" => whole(&steps.actions.bytes),
            "rewards" => whole(&steps.rewards),
            "ends" => whole(&self.ends),
            "streams" => whole(&steps.streams),
            "weights" => whole(&batch.weights),
            "returns" => whole(&batch.returns),
            "next_observations" => named(&batch.next_observations)?,
            "discounts" => whole(&batch.discounts),
            "has_next" => whole(&batch.has_next),
            _ => return Err(Error::Invalid(format!("a batch has no column {column:?}"))),
        })
    }
}

impl Drop for dormouse_batch {
    fn drop(&mut self) {
        if let Some(spare) = self.spare.upgrade()
            && let Ok(mut spare) = spare.lock()
        {
            mem::swap(&mut *spare, &mut self.batch);
        }
    }
}

/// Starts a replay, with the priorities that were saved in the state `name`, if any. It keeps up to
/// `cache_bytes` of steps in RAM.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_replay_new(
    snapshot: Option<&dormouse_snapshot>,
    name: Text,
    cache_bytes: usize,
    replay: Option<&mut MaybeUninit<*mut dormouse_replay>>,
) -> dormouse_status {
    guard(|| {
        let replay = output(replay, "replay")?;
        let loaded = Replay::load(&required(snapshot, "snapshot")?.0, name.required("name")?)?;
        *replay = handle(dormouse_replay {
            replay: loaded.with_cache_bytes(cache_bytes),
            spare: Arc::default(),
        });
        Ok(())
    })
}

/// Frees a replay, with the priorities that were not saved.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_replay_free(replay: Option<Box<dormouse_replay>>) {
    free(replay);
}

/// Draws from the snapshot's steps, and reads them with their returns and next observations. Each
/// window takes `context + length` rows. The batch is empty if there is nothing to draw. Free each
/// batch before the next draw, which then reuses its buffers.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_replay_sample(
    replay: Option<&mut dormouse_replay>,
    snapshot: Option<&dormouse_snapshot>,
    sampling: Option<&dormouse_sampling>,
    batch: Option<&mut MaybeUninit<*mut dormouse_batch>>,
) -> dormouse_status {
    guard(|| {
        let batch = output(batch, "batch")?;
        let (snapshot, sampling) =
            (required(snapshot, "snapshot")?, required(sampling, "sampling")?);
        let dormouse_replay { replay, spare } = required(replay, "replay")?;
        let mut drawn = spare.lock().map(|mut spare| mem::take(&mut *spare)).unwrap_or_default();
        replay.batch(&snapshot.0, &sampling.read(), sampling.seed, &mut drawn)?;
        *batch = handle(dormouse_batch::new(drawn, Arc::downgrade(spare)));
        Ok(())
    })
}

/// Sets the priorities, from 0 to 4000, of the steps with these numbers. Padding is skipped.
///
/// # Safety
/// Both arrays must have `count` items.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dormouse_replay_update(
    replay: Option<&mut dormouse_replay>,
    numbers: *const u64,
    priorities: *const f32,
    count: usize,
) -> dormouse_status {
    guard(|| {
        // SAFETY: the caller promises the length.
        let (numbers, priorities) = unsafe {
            (
                array(numbers, count, STEPS_MAX, "numbers")?,
                array(priorities, count, STEPS_MAX, "priorities")?,
            )
        };
        required(replay, "replay")?.replay.update_each(numbers, priorities)
    })
}

/// Puts the priorities into the state `name`, to be durable with the rest of the transaction.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_replay_save(
    replay: Option<&dormouse_replay>,
    transaction: Option<&mut dormouse_transaction>,
    name: Text,
) -> dormouse_status {
    add_writes(transaction, |_, writes| {
        required(replay, "replay")?.replay.save(writes, name.required("name")?);
        Ok(())
    })
}

/// Reads the steps with these numbers. The batch has the columns up to "streams".
///
/// # Safety
/// `numbers` must have `count` items.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dormouse_snapshot_steps(
    snapshot: Option<&dormouse_snapshot>,
    numbers: *const u64,
    count: usize,
    batch: Option<&mut MaybeUninit<*mut dormouse_batch>>,
) -> dormouse_status {
    guard(|| {
        let (batch, mut read) = (output(batch, "batch")?, Batch::default());
        // SAFETY: the caller promises the length.
        let numbers = unsafe { array(numbers, count, STEPS_MAX, "numbers") }?;
        read.steps = required(snapshot, "snapshot")?.0.steps(numbers)?;
        *batch = handle(dormouse_batch::new(read, Weak::new()));
        Ok(())
    })
}

/// The names, types and shapes of the steps' arrays as JSON, which is `null` if the log takes any.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_snapshot_step_layout(
    snapshot: Option<&dormouse_snapshot>,
    json: Option<&mut MaybeUninit<*mut c_char>>,
) -> dormouse_status {
    guard(|| {
        let json = output(json, "json")?;
        *json = to_json(&required(snapshot, "snapshot")?.0.step_layout())?;
        Ok(())
    })
}

/// Lends a column until the batch is freed. `size` is in bytes. The columns are:
///
/// - "numbers": uint64_t, where UINT64_MAX is padding, whose row is zeros
/// - "observations", "next_observations": the array `array_name`, which is NULL if it has no name
/// - "actions": int64_t, or the action's array
/// - "rewards", "weights", "returns", "discounts": float
/// - "ends", "streams": uint32_t
/// - "has_next": bool
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_batch_column(
    batch: Option<&dormouse_batch>,
    column: Text,
    array_name: Text,
    values: Option<&mut MaybeUninit<*const c_void>>,
    size: Option<&mut MaybeUninit<usize>>,
) -> dormouse_status {
    guard(|| {
        let (values, size) = (output(values, "values")?, output(size, "size")?);
        let array_name = array_name.optional("array_name")?.unwrap_or_default();
        (*values, *size) =
            required(batch, "batch")?.column(column.required("column")?, array_name)?;
        Ok(())
    })
}

/// Frees a batch, and so the columns that it has lent.
#[unsafe(no_mangle)]
pub extern "C" fn dormouse_batch_free(batch: Option<Box<dormouse_batch>>) {
    free(batch);
}
