//! Many steps as columns, which is how a learner takes them.

use super::records::{ReadAhead, Records};
use crate::error::require;
use crate::format::StepEntry;
use crate::format::step::{self, Content};
use crate::{Array, ArrayLayout, Dtype, End, Result, Snapshot, StepLayout};

/// Steps as columns, with a row for each number. The first axis of each array is the row.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Steps {
    /// A row whose number is [`PADDING`](Self::PADDING) holds zeros.
    pub numbers: Vec<u64>,
    /// One array for each of an observation's, in the order of their names.
    pub observations: Vec<Array>,
    /// Integer actions are an array of `i64`.
    pub actions: Array,
    /// What each action earned.
    pub rewards: Vec<f32>,
    /// How each step ends its episode, if it does.
    pub ends: Vec<Option<End>>,
    /// The stream of each step.
    pub streams: Vec<u32>,
}

impl Steps {
    /// The number that stands for no step.
    pub const PADDING: u64 = u64::MAX;

    /// Resizes the columns to one row for each number. Returns the numbers, and the rows to fill.
    pub(super) fn rows(&mut self, layout: &StepLayout) -> Result<(&[u64], StepRows<'_>)> {
        let integer = ArrayLayout { name: String::new(), dtype: Dtype::I64, shape: Vec::new() };
        let action = std::slice::from_ref(layout.action.as_ref().unwrap_or(&integer));
        let count = self.numbers.len();
        self.rewards.resize(count, 0.0);
        self.observations.resize_with(layout.observation.len(), Array::default);
        let rows = StepRows {
            observations: ArrayRows::new(&mut self.observations, &layout.observation, count)?,
            actions: ArrayRows::new(std::slice::from_mut(&mut self.actions), action, count)?,
            rewards: &mut self.rewards,
        };
        Ok((&self.numbers, rows))
    }
}

/// Some rows of some arrays, to be filled in. Each array comes with the size of its rows.
pub(super) struct ArrayRows<'a>(Vec<(&'a mut [u8], usize)>);

impl<'a> ArrayRows<'a> {
    /// Shapes each column as `count` rows of its layout. Old bytes are not cleared.
    pub fn new(columns: &'a mut [Array], layouts: &[ArrayLayout], count: usize) -> Result<Self> {
        let mut arrays = Vec::new();
        for (Array { layout, bytes }, row) in columns.iter_mut().zip(layouts) {
            layout.clone_from(row);
            layout.shape.insert(0, count);
            let reserved = bytes.try_reserve_exact(layout.bytes().saturating_sub(bytes.len()));
            require!(reserved.is_ok(), "an array {layout} does not fit in RAM");
            bytes.resize(layout.bytes(), 0);
            arrays.push((&mut bytes[..], row.bytes()));
        }
        Ok(Self(arrays))
    }

    /// Splits off the first `count` rows.
    pub fn split_off(&mut self, count: usize) -> Self {
        Self(self.0.iter_mut().map(|(bytes, row)| (split_off(bytes, count * *row), *row)).collect())
    }

    /// Copies `values` into this row of each array in turn. If they run out, the rest is zeros.
    #[inline]
    pub fn set(&mut self, row: usize, mut values: &[u8]) {
        for (bytes, row_bytes) in &mut self.0 {
            let given;
            (given, values) = values.split_at(values.len().min(*row_bytes));
            let (start, rest) = bytes[row * *row_bytes..][..*row_bytes].split_at_mut(given.len());
            start.copy_from_slice(given);
            if !rest.is_empty() {
                rest.fill(0);
            }
        }
    }
}

/// Some rows of the columns that come from the steps' records.
pub(super) struct StepRows<'a> {
    observations: ArrayRows<'a>,
    actions: ArrayRows<'a>,
    rewards: &'a mut [f32],
}

impl StepRows<'_> {
    /// Splits off the first `count` rows.
    pub fn split_off(&mut self, count: usize) -> Self {
        Self {
            observations: self.observations.split_off(count),
            actions: self.actions.split_off(count),
            rewards: split_off(&mut self.rewards, count),
        }
    }

    /// The default content makes the row padding.
    #[inline]
    pub fn set(&mut self, row: usize, content: &Content<'_>) {
        self.observations.set(row, content.observations);
        // The zeros that follow it make a little-endian `u32` an `i64`.
        self.actions.set(row, content.action);
        self.rewards[row] = content.reward;
    }
}

pub(super) fn split_off<'a, T>(values: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    values.split_off_mut(..count).expect("a job takes no more rows than are left")
}

/// Splits values that [`Records`] or the cache has given.
#[inline]
pub(super) fn split(content: &[u8], action_bytes: usize) -> Content<'_> {
    Content::split(content, action_bytes).expect("its length has been checked")
}

impl Snapshot {
    /// Reads the steps with these numbers as columns.
    ///
    /// # Errors
    /// If a step is not kept or is damaged, or if the steps have several widths.
    pub fn steps(&self, numbers: &[u64]) -> Result<Steps> {
        let catalog = self.catalog();
        let layout =
            match (&catalog.schema.step_layout, numbers.iter().find(|n| **n != Steps::PADDING)) {
                (None, Some(first)) => StepLayout::plain(step::plain_width(catalog.step(*first)?)),
                _ => self.step_layout().unwrap_or(StepLayout::plain(0)),
            };
        let (mut records, mut steps) = (Records::new(self, &layout), Steps::default());
        let (mut ends, mut streams) = (Vec::new(), Vec::new());
        steps.numbers = numbers.into();
        let (_, mut rows) = steps.rows(&layout)?;
        for run in numbers.chunk_by(|number, next| number.checked_add(1) == Some(*next)) {
            for &number in run {
                let mut entry = &StepEntry::default();
                if number != Steps::PADDING {
                    entry = catalog.step(number)?;
                    check_width(entry, &layout)?;
                    let last = run[run.len() - 1];
                    let ahead = ReadAhead { last, count: (last - number) as usize };
                    let content = records.get(number, ahead)?;
                    rows.set(ends.len(), &split(content, layout.action_bytes()));
                }
                ends.push(entry.end);
                streams.push(entry.stream);
            }
        }
        Ok(Steps { ends, streams, ..steps })
    }
}

fn check_width(entry: &StepEntry, layout: &StepLayout) -> Result<()> {
    if layout.is_plain() {
        let (width, found) = (layout.observation[0].shape[0], step::plain_width(entry));
        require!(
            width == found,
            "observations of widths {width} and {found} do not make one array"
        );
    }
    Ok(())
}
