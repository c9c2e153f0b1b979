//! Applying a search's filter to one table.
//!
//! The filter is asked about each row that looks near. That is quickest while most rows pass. If
//! it has few members, or turns out to refuse many rows, its members are marked once instead, and
//! whole cells and blocks can then be skipped.

use crate::bits::ones;
use crate::index::Subset;
use crate::index::bits::Bits;
use crate::index::part::Part;

/// Asking about a row costs about as much as marking this many members.
const ASKING_COST: usize = 3;

/// For each hit, a search asks about roughly this many rows that pass.
const ASKED_PER_HIT: usize = 20;

/// The members are not marked before the filter has refused this many rows, plus one for every
/// [`ROWS_PER_REFUSAL`] rows of the table.
const REFUSALS_MIN: usize = 256;
const ROWS_PER_REFUSAL: usize = 64;

pub struct TableFilter<'a> {
    subset: Option<&'a dyn Subset>,
    /// The live slots that pass, if they are listed.
    members: &'a mut Bits,
    is_listed: bool,
    /// The rows of the table, and the answers so far about them.
    rows: usize,
    passes: usize,
    refusals: usize,
}

impl<'a> TableFilter<'a> {
    /// `members` is scratch space.
    pub fn new(subset: Option<&'a dyn Subset>, members: &'a mut Bits) -> Self {
        Self { subset, members, is_listed: false, rows: 0, passes: 0, refusals: 0 }
    }

    /// Starts on a table, in which `limit` hits are wanted.
    pub fn start(&mut self, part: &Part, limit: usize) {
        let rows = part.table.len();
        self.is_listed = false;
        self.rows = rows;
        self.passes = 0;
        self.refusals = 0;
        if let Some(few) = self.subset.and_then(Subset::members_if_few) {
            let members = part.table.ids.among(few).len();
            let asked = (ASKED_PER_HIT * limit).saturating_mul(rows) / members.max(1);
            if members <= ASKING_COST * asked.min(rows) {
                self.list(part);
            }
        }
    }

    /// Whether the refusals have by now cost as much as marking the members would. The number of
    /// members is estimated from the share of rows that passed.
    #[inline(always)]
    pub fn wants_listing(&self) -> bool {
        let Self { rows, passes, refusals, .. } = *self;
        refusals >= REFUSALS_MIN + rows / ROWS_PER_REFUSAL
            && (ASKING_COST * refusals) as u64
                >= rows as u64 * passes as u64 / (passes + refusals) as u64
    }

    /// Marks the filter's members among the slots of a table.
    pub fn list(&mut self, part: &Part) {
        (self.passes, self.refusals) = (0, 0);
        let Some(members) = self.subset.and_then(Subset::members) else { return };
        part.mark(members, self.members);
        self.is_listed = true;
    }

    /// The live slots that pass, if they are listed.
    #[inline(always)]
    pub fn members(&self) -> Option<&Bits> {
        self.is_listed.then_some(self.members)
    }

    /// The `lanes` that pass, which are bits for the slots from `first`. They must be live, and if
    /// the members are listed they must be members already.
    #[inline(always)]
    pub fn passing(&mut self, part: &Part, first: u32, mut lanes: u16) -> u16 {
        if let Some(subset) = self.subset.filter(|_| !self.is_listed) {
            for lane in ones(lanes.into()) {
                let is_refused = !subset.contains(part.table.id(first + lane as u32));
                lanes ^= u16::from(is_refused) << lane;
                self.passes += usize::from(!is_refused);
                self.refusals += usize::from(is_refused);
            }
        }
        lanes
    }
}
