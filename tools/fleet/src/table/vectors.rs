//! Pages of lists of floats, which are most of a file.
//!
//! The Parquet crate takes two levels for every float, only to count them into runs again. Here the
//! runs come from the lists' lengths, and the floats are copied as they lie.

use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::SerializedPageWriter;
use parquet::schema::types::ColumnDescPtr;

pub(super) struct VectorWriter<'a> {
    column: ColumnDescPtr,
    pages: SerializedPageWriter<'a, Vec<u8>>,
    levels: usize,
    bytes: u64,
}

impl<'a> VectorWriter<'a> {
    pub fn new(column: ColumnDescPtr, pages: SerializedPageWriter<'a, Vec<u8>>) -> Self {
        Self { column, pages, levels: 0, bytes: 0 }
    }

    /// Writes one page.
    pub fn write(&mut self, cells: &[Option<&[f32]>]) -> Result<()> {
        let lengths = || cells.iter().map(|cell| cell.map_or(0, <[_]>::len).max(1));
        let definitions = cells.iter().map(|cell| match cell {
            None => 0,
            Some([]) => 1,
            Some(_) => 2,
        });
        let value_bytes: usize = cells.iter().flatten().map(|vector| size_of_val(*vector)).sum();
        let mut page = Vec::with_capacity(value_bytes + 8 * cells.len());
        add_levels(&mut page, lengths().flat_map(|length| [(0, 1), (1, length - 1)]));
        add_levels(&mut page, definitions.zip(lengths()));
        for vector in cells.iter().flatten() {
            page.extend_from_slice(bytemuck::cast_slice(vector));
        }

        let (levels, bytes) = (lengths().sum::<usize>(), page.len());
        let page = Page::DataPage {
            buf: page.into(),
            num_values: levels as u32,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        self.levels += levels;
        self.bytes += self.pages.write_page(CompressedPage::new(page, bytes))?.bytes_written;
        Ok(())
    }

    pub fn close(self) -> Result<ColumnChunkMetaData> {
        ColumnChunkMetaData::builder(self.column)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
            .set_num_values(self.levels as i64)
            .set_total_compressed_size(self.bytes as i64)
            .set_total_uncompressed_size(self.bytes as i64)
            .build()
    }
}

/// Appends levels in Parquet's run-length encoding, given each level and how often it repeats.
///
/// That is 4 bytes for the length of what follows, and then for each run its count times two as a
/// varint, and its level as a byte.
fn add_levels(page: &mut Vec<u8>, runs: impl Iterator<Item = (u8, usize)>) {
    let (start, mut runs) = (page.len(), runs.filter(|run| run.1 > 0).peekable());
    page.extend([0; 4]);
    while let Some((level, mut count)) = runs.next() {
        while let Some((_, more)) = runs.next_if(|run| run.0 == level) {
            count += more;
        }
        let mut header = 2 * count;
        while header >= 0x80 {
            page.push(header as u8 | 0x80);
            header >>= 7;
        }
        page.extend([header as u8, level]);
    }
    let length = (page.len() - start - 4) as u32;
    page[start..start + 4].copy_from_slice(&length.to_le_bytes());
}
