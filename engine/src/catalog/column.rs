//! The index of one attribute in one block of 4,096 ids.
//!
//! The block's rows are sorted by their values, so any comparison passes one run of them, which two
//! binary searches find. A condition needs that run as a bitmap. Setting a bit for each row would
//! cost most where the run is longest, so the column also keeps the bitmap of its first 256 rows,
//! of its first 512, and so on. A run is then the XOR of two such prefixes:
//!
//! ```text
//! rows 300..2000  =  prefix(256) ^ rows 256..300  ^  prefix(2048) ^ rows 2000..2048
//! ```
//!
//! That flips at most 256 single bits, however many rows pass.

use std::ops::Range;

use crate::model::Scalar;

/// A bit for each id of a block, and so a word for each page.
pub(crate) type Bitmap = [u64; 64];

const PREFIX_STEP: usize = 256;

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

pub(crate) struct Column {
    /// The distinct values, rising.
    keys: Vec<Key>,
    texts: String,
    /// Where each key's rows start in `rows`, and where the last one's end.
    starts: Vec<u32>,
    /// How far each is from the block's first id. Some may have been forgotten.
    rows: Vec<u16>,
    /// The XOR of the first 0, 256, 512… rows.
    prefixes: Vec<Bitmap>,
}

fn flip(bitmap: &mut Bitmap, rows: &[u16]) {
    for &row in rows {
        bitmap[usize::from(row) / 64 % 64] ^= 1 << (row % 64);
    }
}

impl Column {
    /// From each value with its row.
    pub fn new(mut cells: Vec<(Scalar<'_>, u16)>) -> Self {
        cells.sort_unstable_by(|a, b| a.0.compare(b.0).then(a.1.cmp(&b.1)));
        // A list may hold an item twice, and the two flips would cancel out.
        cells.dedup_by(|a, b| a.1 == b.1 && a.0.compare(b.0).is_eq());
        let (mut keys, mut starts, mut texts) = (Vec::new(), vec![0], String::new());
        for equals in cells.chunk_by(|a, b| a.0.compare(b.0).is_eq()) {
            let start = texts.len() as u32;
            let mut keep = |text| {
                texts.push_str(text);
                texts.len() as u32
            };
            keys.push(match equals[0].0 {
                Scalar::Boolean(value) => Key::Boolean(value),
                Scalar::Integer(value) => Key::Integer(value),
                Scalar::Float(value) => Key::Float(value),
                Scalar::List => Key::List,
                Scalar::Text(text) => Key::Text(start, keep(text)),
                Scalar::Item(text) => Key::Item(start, keep(text)),
            });
            starts.push(starts[starts.len() - 1] + equals.len() as u32);
        }
        let rows: Vec<_> = cells.iter().map(|(_, row)| *row).collect();
        let mut prefixes = Vec::with_capacity(rows.len() / PREFIX_STEP + 1);
        let mut prefix = [0; 64];
        prefixes.push(prefix);
        for step in rows.chunks_exact(PREFIX_STEP) {
            flip(&mut prefix, step);
            prefixes.push(prefix);
        }
        keys.shrink_to_fit();
        starts.shrink_to_fit();
        Self { keys, texts, starts, rows, prefixes }
    }

    pub fn key(&self, position: usize) -> Option<Scalar<'_>> {
        self.keys.get(position).map(|key| self.scalar(*key))
    }

    /// How many keys, from the first, `is_before` holds for.
    pub fn count_keys(&self, is_before: impl Fn(Scalar<'_>) -> bool) -> usize {
        // Most often it is all or none, as for the bounds of a class or a value out of range.
        match (self.keys.first(), self.keys.last()) {
            (Some(first), _) if !is_before(self.scalar(*first)) => 0,
            (_, Some(last)) if is_before(self.scalar(*last)) => self.keys.len(),
            _ => self.keys.partition_point(|key| is_before(self.scalar(*key))),
        }
    }

    /// Flips the bit of each row that has one of these keys.
    pub fn flip_keys(&self, keys: Range<usize>, bitmap: &mut Bitmap) {
        let (start, end) = (self.starts[keys.start] as usize, self.starts[keys.end] as usize);
        if end - start <= PREFIX_STEP {
            return flip(bitmap, &self.rows[start..end]);
        }
        for length in [start, end] {
            let nearest = ((length + PREFIX_STEP / 2) / PREFIX_STEP).min(self.prefixes.len() - 1);
            for (word, prefix) in bitmap.iter_mut().zip(&self.prefixes[nearest]) {
                *word ^= prefix;
            }
            let covered = nearest * PREFIX_STEP;
            flip(bitmap, &self.rows[covered.min(length)..covered.max(length)]);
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
