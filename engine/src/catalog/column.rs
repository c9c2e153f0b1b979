//! The index of one attribute in one block of 4,096 ids.
//!
//! The block's rows are sorted by their values, so any comparison passes one run of them, which two
//! binary searches find. A condition needs that run as a bitmap. Setting a bit for each row would
//! cost most where the run is longest, so about every 128 rows, where the value changes, the column
//! keeps the bitmap of all rows so far. A run is then the XOR of two such prefixes:
//!
//! ```text
//! rows 300..2000  =  prefix(256) ^ rows 256..300  ^  prefix(1920) ^ rows 1920..2000
//! ```
//!
//! That flips fewer than 256 single bits, however many rows pass.

use std::cmp::Ordering;
use std::ops::Range;

use crate::model::Scalar;

/// A bit for each id of a block, and so a word for each page.
pub(crate) type Bitmap = [u64; 64];

/// A prefix is kept about once for this many rows.
const PREFIX_STEP: usize = 128;

const CLASS_BITS: u32 = Scalar::CLASSES.next_power_of_two().ilog2();
const CLASS_SHIFT: u32 = u64::BITS - CLASS_BITS;

/// A [`Scalar`] whose text the column owns.
#[derive(Clone, Copy)]
enum Key {
    Boolean(bool),
    Integer(i64),
    Float(f64),
    List,
    /// Where it starts and ends in the column's `texts`.
    Text(u32, u32),
    Item(u32, u32),
}

/// A value to look for in many columns.
#[derive(Clone, Copy)]
pub(crate) struct SearchKey<'a> {
    pub scalar: Scalar<'a>,
    /// Its class and then its leading bits, which rise with the values. A search compares these,
    /// and the values only where they tie.
    digest: u64,
}

impl<'a> SearchKey<'a> {
    #[inline]
    pub fn new(scalar: Scalar<'a>) -> Self {
        let of_number = |number: f64| {
            // Adding zero turns -0.0 into 0.0.
            let bits = (number + 0.0).to_bits();
            if number < 0.0 { !bits } else { bits | 1 << 63 }
        };
        let leading = match scalar {
            Scalar::Boolean(_) | Scalar::List => 0,
            Scalar::Integer(number) => of_number(number as f64),
            Scalar::Float(number) => of_number(number),
            Scalar::Text(text) | Scalar::Item(text) => {
                let placed = text.bytes().zip((0..8).rev());
                placed.fold(0, |bits, (byte, place)| bits | u64::from(byte) << (8 * place))
            }
        };
        Self { scalar, digest: u64::from(scalar.class()) << CLASS_SHIFT | leading >> CLASS_BITS }
    }

    #[inline]
    fn compare(self, other: Self) -> Ordering {
        self.digest.cmp(&other.digest).then_with(|| self.scalar.compare(other.scalar))
    }
}

pub(crate) struct Column {
    /// The distinct values, rising.
    keys: Vec<Key>,
    digests: Vec<u64>,
    /// The first and the last digest. They rule out most columns without a cache miss in `digests`.
    digest_ends: (u64, u64),
    /// Where the keys of each class start.
    class_starts: [usize; Scalar::CLASSES + 1],
    texts: String,
    /// Where each key's rows start in `rows`, and where the last one's end.
    starts: Vec<u32>,
    /// The rows in the order of their keys, each as its distance from the block's first id. Some
    /// may have been forgotten.
    rows: Vec<u16>,
    /// How many of `rows` each prefix covers.
    prefix_lengths: Vec<usize>,
    prefixes: Vec<Bitmap>,
}

fn flip(bitmap: &mut Bitmap, rows: &[u16]) {
    for &row in rows {
        bitmap[usize::from(row) / 64 % 64] ^= 1 << (row % 64);
    }
}

/// Sorts cells by their values, and keeps equal ones in order.
fn sorted<'a>(cells: &[(SearchKey<'a>, u16)]) -> Vec<(SearchKey<'a>, u16)> {
    // Plain numbers sort faster than cells. So sort one `u64` for each cell: the high bits of its
    // digest, and then its position. Only cells that tie need their values compared.
    let last_bits = cells.len().next_power_of_two() as u64 - 1;
    let leading = |(key, _): &(SearchKey<'_>, u16)| key.digest & !last_bits;
    let mut numbers: Vec<_> = cells.iter().zip(0..).map(|(cell, at)| leading(cell) | at).collect();
    numbers.sort_unstable();
    let mut cells: Vec<_> = numbers.iter().map(|at| cells[(at & last_bits) as usize]).collect();
    for tied in cells.chunk_by_mut(|a, b| leading(a) == leading(b)) {
        tied.sort_by(|a, b| a.0.compare(b.0));
    }
    cells
}

impl Column {
    /// Builds a column from pairs of a value and the row that has it, by rising row.
    pub fn new(cells: &[(SearchKey<'_>, u16)]) -> Self {
        let mut cells = sorted(cells);
        // A list may hold an item twice, and the two flips would cancel out.
        cells.dedup_by(|a, b| a.1 == b.1 && a.0.compare(b.0).is_eq());
        let mut keys = Vec::new();
        let mut starts = vec![0];
        let mut texts = String::new();
        let mut digests = Vec::new();
        for equals in cells.chunk_by(|a, b| a.0.compare(b.0).is_eq()) {
            let start = texts.len() as u32;
            let mut keep = |text| {
                texts.push_str(text);
                texts.len() as u32
            };
            keys.push(match equals[0].0.scalar {
                Scalar::Boolean(value) => Key::Boolean(value),
                Scalar::Integer(value) => Key::Integer(value),
                Scalar::Float(value) => Key::Float(value),
                Scalar::List => Key::List,
                Scalar::Text(text) => Key::Text(start, keep(text)),
                Scalar::Item(text) => Key::Item(start, keep(text)),
            });
            digests.push(equals[0].0.digest);
            starts.push(starts[starts.len() - 1] + equals.len() as u32);
        }
        let rows: Vec<_> = cells.iter().map(|(_, row)| *row).collect();
        let (mut prefix, mut covered) = ([0; 64], 0);
        let mut prefixes = vec![prefix];
        let mut prefix_lengths = vec![covered];
        for length in starts.iter().map(|start| *start as usize) {
            if length - covered >= PREFIX_STEP {
                flip(&mut prefix, &rows[covered..length]);
                prefixes.push(prefix);
                prefix_lengths.push(length);
                covered = length;
            }
        }
        let class_starts = std::array::from_fn(|class| {
            digests.partition_point(|digest| digest >> CLASS_SHIFT < class as u64)
        });
        let digest_ends = (*digests.first().unwrap_or(&u64::MAX), *digests.last().unwrap_or(&0));
        keys.shrink_to_fit();
        digests.shrink_to_fit();
        starts.shrink_to_fit();
        prefixes.shrink_to_fit();
        Self {
            keys,
            digests,
            digest_ends,
            class_starts,
            texts,
            starts,
            rows,
            prefix_lengths,
            prefixes,
        }
    }

    #[inline]
    pub fn key(&self, position: usize) -> Scalar<'_> {
        self.scalar(self.keys[position])
    }

    /// The keys of the same class as `like`.
    #[inline]
    pub fn class(&self, like: Scalar<'_>) -> Range<usize> {
        let class = usize::from(like.class());
        self.class_starts[class]..self.class_starts[class + 1]
    }

    /// The position of the key that equals `value`, as a range. If there is none, the range is
    /// empty and lies where that key would be.
    #[inline]
    pub fn equal(&self, value: SearchKey<'_>) -> Range<usize> {
        let (least, greatest) = self.digest_ends;
        if value.digest < least || value.digest > greatest {
            let end = if value.digest < least { 0 } else { self.keys.len() };
            return end..end;
        }
        let first = self.digests.partition_point(|digest| *digest < value.digest);
        let ties = match self.digests[first..] {
            [only, next, ..] if next != value.digest => usize::from(only == value.digest),
            ref rest => rest.partition_point(|digest| *digest == value.digest),
        };
        let tied = &self.keys[first..first + ties];
        match tied.binary_search_by(|key| self.scalar(*key).compare(value.scalar)) {
            Ok(at) => first + at..first + at + 1,
            Err(at) => first + at..first + at,
        }
    }

    /// Flips the bit of each row that has one of these keys.
    pub fn flip_keys(&self, keys: Range<usize>, bitmap: &mut Bitmap) {
        let start = self.starts[keys.start] as usize;
        let end = self.starts[keys.end] as usize;
        if end - start <= PREFIX_STEP {
            return flip(bitmap, &self.rows[start..end]);
        }
        for length in [start, end] {
            let last = self.prefix_lengths.partition_point(|covered| *covered <= length) - 1;
            for (word, prefix) in bitmap.iter_mut().zip(&self.prefixes[last]) {
                *word ^= prefix;
            }
            flip(bitmap, &self.rows[self.prefix_lengths[last]..length]);
        }
    }

    #[inline]
    fn scalar(&self, key: Key) -> Scalar<'_> {
        let text = |start: u32, end: u32| &self.texts[start as usize..end as usize];
        match key {
            Key::Boolean(value) => Scalar::Boolean(value),
            Key::Integer(value) => Scalar::Integer(value),
            Key::Float(value) => Scalar::Float(value),
            Key::List => Scalar::List,
            Key::Text(start, end) => Scalar::Text(text(start, end)),
            Key::Item(start, end) => Scalar::Item(text(start, end)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_value_also_where_digests_tie() {
        let (big, tiny) = (1 << 60, f64::MIN_POSITIVE);
        let integers = [i64::MIN, -big - 1, -big, -1, 0, 1, big, big + 1, big + 2, i64::MAX];
        let floats = [-1e300, -1.5, -tiny, -0.0, tiny, 1.0, 1f64.next_up(), big as f64, 1e300];
        let texts = ["", "\0", "corridor", "corridor 1", "corridor 10", "corridor 2", "küche"];
        let mut all = vec![Scalar::Boolean(false), Scalar::Boolean(true), Scalar::List];
        all.extend(integers.map(Scalar::Integer).into_iter().chain(floats.map(Scalar::Float)));
        all.extend(texts.map(Scalar::Text).into_iter().chain(texts.map(Scalar::Item)));
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let count = rng.usize(..=all.len());
            let kept = rng.choose_multiple(all.iter().copied(), count);
            let column =
                Column::new(&Vec::from_iter(kept.into_iter().map(SearchKey::new).zip(0..)));
            let count = |holds: &dyn Fn(Scalar<'_>) -> bool| {
                (0..column.keys.len()).filter(|at| holds(column.key(*at))).count()
            };
            for &value in &all {
                let below = count(&|key| key.compare(value).is_lt());
                let through = count(&|key| key.compare(value).is_le());
                assert_eq!(column.equal(SearchKey::new(value)), below..through);
                let before = count(&|key| key.class() < value.class());
                let end = count(&|key| key.class() <= value.class());
                assert_eq!(column.class(value), before..end);
            }
        }
    }
}
