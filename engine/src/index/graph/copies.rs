//! Bit-for-bit copies, among the rows and between a row and a query.
//!
//! Of each set of copies only the first, its lead, is linked into the graph, so that they cannot
//! crowd out other edges. And a query that equals a row finds it here, whatever the walk does.

use crate::index::bits::Bits;
use crate::index::kernel::prefetch;

pub struct Copies {
    /// A hash table of the leads with linear probing: 0, or bits of a fingerprint above row + 1.
    pub slots: Vec<u32>,
    /// Each lead with each of its other copies, sorted.
    pub pairs: Vec<[u32; 2]>,
    with_copies: Bits,
    row_mask: u32,
}

impl Copies {
    pub fn slots_needed(rows: usize) -> usize {
        rows + rows / 3 + 1
    }

    /// Also returns the leads, rising.
    pub fn find(prints: &[u64]) -> (Self, Vec<u32>) {
        let mut table = Self::new(prints.len(), vec![0; Self::slots_needed(prints.len())], vec![]);
        let (mut leads, mut pairs) = (Vec::new(), Vec::new());
        for (row, &print) in (0..).zip(prints) {
            let lead = table.lookalikes(print).find(|&lead| prints[lead as usize] == print);
            if let Some(lead) = lead {
                pairs.push([lead, row]);
            } else {
                let free = table.probe(print).find(|&slot| table.slots[slot] == 0);
                let slot = free.expect("more slots than rows");
                table.slots[slot] = print as u32 & !table.row_mask | (row + 1);
                leads.push(row);
            }
        }
        pairs.sort_unstable();
        (Self::new(prints.len(), table.slots, pairs), leads)
    }

    /// The rows in `pairs` are below `rows`.
    pub fn new(rows: usize, slots: Vec<u32>, pairs: Vec<[u32; 2]>) -> Self {
        let mut with_copies = Bits::empty(if pairs.is_empty() { 0 } else { rows });
        pairs.iter().for_each(|&[lead, _]| with_copies.insert(lead));
        Self { slots, pairs, with_copies, row_mask: ((rows + 1).next_power_of_two() - 1) as u32 }
    }

    /// Whether every slot is empty or names one of so many rows.
    pub fn slots_fit(&self, rows: usize) -> bool {
        let fits = |slot: u32| slot == 0 || (1..=rows as u32).contains(&(slot & self.row_mask));
        self.slots.iter().fold(true, |all, &slot| all & fits(slot))
    }

    /// The other copies of a lead, rising.
    #[inline]
    pub fn of(&self, lead: u32) -> impl Iterator<Item = u32> {
        let pairs = match self.with_copies.contains(lead) {
            true => &self.pairs[self.pairs.partition_point(|pair| pair[0] < lead)..],
            false => &[],
        };
        pairs.iter().take_while(move |pair| pair[0] == lead).map(|pair| pair[1])
    }

    /// The lead with this fingerprint, if there is one, and rarely others.
    pub fn lookalikes(&self, print: u64) -> impl Iterator<Item = u32> {
        let slots = self.probe(print).map(|slot| self.slots[slot]).take_while(|&slot| slot != 0);
        let alike = slots.filter(move |slot| (slot ^ print as u32) & !self.row_mask == 0);
        alike.map(|slot| (slot & self.row_mask) - 1)
    }

    pub fn prefetch(&self, print: u64) {
        prefetch(&self.slots, self.home(print));
    }

    fn home(&self, print: u64) -> usize {
        (((print >> 32) * self.slots.len() as u64) >> 32) as usize
    }

    fn probe(&self, print: u64) -> impl Iterator<Item = usize> + use<> {
        let home = self.home(print);
        (home..self.slots.len()).chain(0..home)
    }
}
