//! A copy-on-write map from ids or other rising numbers. Its clones share all that has not changed,
//! so every commit can publish a snapshot.
//!
//! It is a radix tree: 64 numbers to a page and 64 pages to a branch, each holding only what is
//! present. So id 4,161 is in slot 1 of page 1 of branch 1. A write copies one page and one branch.
//! Each page also carries a *zone*, a summary of its values that lets a scan skip it.

use std::mem;
use std::sync::Arc;

use crate::bits::Ones;

pub(crate) const PAGE_IDS: u64 = 64;
pub(crate) const BRANCH_IDS: u64 = 64 * PAGE_IDS;

/// Up to 64 values, packed in the order of their slots.
#[derive(Clone)]
struct Sparse<T> {
    present: u64,
    values: Vec<T>,
}

impl<T> Sparse<T> {
    const EMPTY: Self = Self { present: 0, values: Vec::new() };

    /// The position of a slot's value, or else where it would go. Only the low six bits of `slot`
    /// count.
    fn find(&self, slot: u64) -> Result<usize, usize> {
        let bit = 1 << (slot % 64);
        let at = (self.present & (bit - 1)).count_ones() as usize;
        if self.present & bit == 0 { Err(at) } else { Ok(at) }
    }

    fn get(&self, slot: u64) -> Option<&T> {
        Some(&self.values[self.find(slot).ok()?])
    }

    fn insert_at(&mut self, at: usize, slot: u64, value: T) {
        if self.values.len() == self.values.capacity() {
            // Plain doubling would overshoot 64 after a clone.
            self.values.reserve_exact(self.values.len().max(4).min(64 - self.values.len()));
        }
        self.present |= 1 << (slot % 64);
        self.values.insert(at, value);
    }

    fn remove_at(&mut self, at: usize, slot: u64) -> T {
        self.present &= !(1 << (slot % 64));
        let value = self.values.remove(at);
        if 2 * self.values.len() < self.values.capacity() {
            self.values.shrink_to_fit();
        }
        value
    }

    fn iter(&self) -> impl DoubleEndedIterator<Item = (u64, &T)> {
        Ones(self.present).zip(&self.values)
    }
}

#[derive(Clone)]
pub(crate) struct Page<T, Zone> {
    /// The lowest number that it can hold.
    pub first: u64,
    entries: Sparse<T>,
    pub zone: Zone,
}

impl<T, Zone> Page<T, Zone> {
    /// A bit for each of its numbers that has a value.
    pub fn present(&self) -> u64 {
        self.entries.present
    }

    /// The value of a number that belongs in this page.
    pub fn get(&self, id: u64) -> Option<&T> {
        self.entries.get(id)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (u64, &T)> {
        self.entries.iter().map(|(slot, value)| (self.first | slot, value))
    }
}

type Branch<T, Zone> = Sparse<Arc<Page<T, Zone>>>;

#[derive(Clone)]
pub(crate) struct IdMap<T, Zone = ()> {
    branches: Vec<(u64, Arc<Branch<T, Zone>>)>,
    len: usize,
}

impl<T, Zone> Default for IdMap<T, Zone> {
    fn default() -> Self {
        Self { branches: Vec::new(), len: 0 }
    }
}

impl<T: Clone, Zone: Clone + Default> IdMap<T, Zone> {
    pub fn len(&self) -> usize {
        self.len
    }

    fn find_branch(&self, id: u64) -> Result<usize, usize> {
        // Numbers are usually dense, and then the position needs no search.
        let first = self.branches.first().map_or(0, |(key, _)| *key);
        let guess = (id / BRANCH_IDS).wrapping_sub(first) as usize;
        match self.branches.get(guess) {
            Some((key, _)) if *key == id / BRANCH_IDS => Ok(guess),
            _ => self.branches.binary_search_by_key(&(id / BRANCH_IDS), |(key, _)| *key),
        }
    }

    pub fn get(&self, id: u64) -> Option<&T> {
        self.page(id)?.get(id)
    }

    /// The page that a number belongs in.
    pub fn page(&self, id: u64) -> Option<&Page<T, Zone>> {
        self.branches[self.find_branch(id).ok()?].1.get(id / PAGE_IDS).map(Arc::as_ref)
    }

    /// The numbers of the branches that hold anything, rising.
    pub fn branches(&self) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator {
        self.branches.iter().map(|(number, _)| *number)
    }

    /// Where a number's branch is among [`branches`](Self::branches).
    pub fn branch_position(&self, id: u64) -> Option<usize> {
        self.find_branch(id).ok()
    }

    fn page_mut(&mut self, id: u64) -> &mut Page<T, Zone> {
        let at = self.find_branch(id).unwrap_or_else(|at| {
            self.branches.insert(at, (id / BRANCH_IDS, Arc::new(Sparse::EMPTY)));
            at
        });
        let branch = Arc::make_mut(&mut self.branches[at].1);
        let at = branch.find(id / PAGE_IDS).unwrap_or_else(|at| {
            let page = Page {
                first: id / PAGE_IDS * PAGE_IDS,
                entries: Sparse::EMPTY,
                zone: Zone::default(),
            };
            branch.insert_at(at, id / PAGE_IDS, Arc::new(page));
            at
        });
        Arc::make_mut(&mut branch.values[at])
    }

    pub fn get_mut(&mut self, id: u64) -> Option<(&mut T, &mut Zone)> {
        self.get(id)?;
        let Page { entries, zone, .. } = self.page_mut(id);
        let at = entries.find(id).ok()?;
        Some((&mut entries.values[at], zone))
    }

    /// Returns the value that was replaced.
    pub fn insert(&mut self, id: u64, value: T) -> Option<T> {
        let entries = &mut self.page_mut(id).entries;
        match entries.find(id) {
            Ok(at) => return Some(mem::replace(&mut entries.values[at], value)),
            Err(at) => entries.insert_at(at, id, value),
        }
        self.len += 1;
        None
    }

    /// Inserts items whose ids all belong in one page, and returns the values that were replaced.
    /// `make` turns an item into a value, and widens the zone to cover it.
    pub fn insert_into_page<Item>(
        &mut self,
        items: &[Item],
        id_of: impl Fn(&Item) -> u64,
        mut make: impl FnMut(&Item, &mut Zone) -> T,
    ) -> Vec<(u64, T)> {
        let mut replaced = Vec::new();
        let Some(first) = items.first() else { return replaced };
        let Page { entries, zone, .. } = self.page_mut(id_of(first));
        if entries.present == 0 && items.is_sorted_by(|a, b| id_of(a) < id_of(b)) {
            // A checkpoint fills every page in this way.
            entries.present =
                items.iter().fold(0, |bits, item| bits | 1 << (id_of(item) % PAGE_IDS));
            entries.values = items.iter().map(|item| make(item, zone)).collect();
        } else {
            for item in items {
                let (id, value) = (id_of(item), make(item, zone));
                match entries.find(id) {
                    Ok(at) => replaced.push((id, mem::replace(&mut entries.values[at], value))),
                    Err(at) => entries.insert_at(at, id, value),
                }
            }
        }
        self.len += items.len() - replaced.len();
        replaced
    }

    pub fn remove(&mut self, id: u64) -> Option<T> {
        self.get(id)?;
        let branch_at = self.find_branch(id).ok()?;
        let branch = Arc::make_mut(&mut self.branches[branch_at].1);
        let page_at = branch.find(id / PAGE_IDS).ok()?;
        let at = branch.values[page_at].entries.find(id).ok()?;
        let entries = &mut Arc::make_mut(&mut branch.values[page_at]).entries;
        let value = entries.remove_at(at, id);
        if entries.present == 0 {
            branch.remove_at(page_at, id / PAGE_IDS);
        }
        if branch.present == 0 {
            self.branches.remove(branch_at);
        }
        self.len -= 1;
        Some(value)
    }

    /// By rising number.
    pub fn pages(&self) -> impl DoubleEndedIterator<Item = &Page<T, Zone>> {
        self.branches.iter().flat_map(|(_, branch)| &branch.values).map(Arc::as_ref)
    }

    /// The pages of one branch, whose numbers start at `branch` times [`BRANCH_IDS`].
    pub fn pages_of(&self, branch: u64) -> impl DoubleEndedIterator<Item = &Page<T, Zone>> {
        let at = self.find_branch(branch * BRANCH_IDS);
        at.into_iter().flat_map(|at| &self.branches[at].1.values).map(Arc::as_ref)
    }

    /// The numbers that may differ between two maps, rising: all that either has in the pages that
    /// the two do not share.
    pub fn unshared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u64> + 'a {
        let branch = |map: &'a Self, number: u64| {
            map.find_branch(number * BRANCH_IDS).ok().map(|at| Arc::as_ptr(&map.branches[at].1))
        };
        let mut branches: Vec<_> = self.branches().chain(other.branches()).collect();
        branches.retain(|&number| branch(self, number) != branch(other, number));
        branches.sort_unstable();
        branches.dedup();
        let firsts = |number: u64| (0..64).map(move |page| number * BRANCH_IDS + page * PAGE_IDS);
        branches.into_iter().flat_map(firsts).flat_map(move |first| {
            let present = match (self.page(first), other.page(first)) {
                (Some(ours), Some(theirs)) if std::ptr::eq(ours, theirs) => 0,
                (ours, theirs) => ours.map_or(0, Page::present) | theirs.map_or(0, Page::present),
            };
            Ones(present).map(move |slot| first | slot)
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.pages().flat_map(Page::iter)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn behaves_as_a_sorted_map_and_leaves_its_clones_alone() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut map, mut model) = (IdMap::<u32>::default(), BTreeMap::new());
        let mut clones = Vec::new();
        for turn in 0..30_000 {
            let id = rng.u64(..150) + [0, 4000, 20_000, u64::MAX - 150][rng.usize(..4)];
            if rng.u32(..10) < [9, 1][turn as usize / 5000 % 2] {
                assert_eq!(map.insert(id, turn), model.insert(id, turn));
            } else {
                assert_eq!(map.remove(id), model.remove(&id));
            }
            assert_eq!(map.get(id ^ 1), model.get(&(id ^ 1)));
            if turn % 500 == 0 {
                clones.push((map.clone(), model.clone()));
            }
        }
        for (map, model) in clones {
            assert_eq!(map.len(), model.len());
            assert!(map.iter().eq(model.iter().map(|(id, value)| (*id, value))));
        }
    }
}
