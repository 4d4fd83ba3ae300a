//! A column of labels as Parquet's two pages: its entries, and each row's number among them.
//!
//! The library's column reader and writer would hash or copy every row's text. Here the numbers pass as they
//! are. They are whole bytes, which Zstandard then packs tighter than bits would be.

use bytes::{Buf, BufMut, Bytes};
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageReader, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::column::Texts;
use super::entries::Entries;

const LEVEL: i32 = 1;

/// The bytes of a number, and the header of a single run of them, which is a varint.
fn run_header(width: usize, rows: u32) -> Vec<u8> {
    let (mut header, mut rest) = (vec![8 * width as u8], (rows.div_ceil(8) << 1) | 1);
    while rest >= 0x80 {
        header.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    header.push(rest as u8);
    header
}

fn width_for(entry_count: u32) -> usize {
    match entry_count {
        0..=0x100 => 1,
        0x101..=0x1_0000 => 2,
        _ => 4,
    }
}

fn numbers_page(texts: &Texts, rows: u32) -> Vec<u8> {
    let width = width_for(texts.entry_count());
    let mut page = run_header(width, rows);
    let length = page.len() + width * rows.next_multiple_of(8) as usize;
    match texts.entries() {
        Entries::Same => {}
        Entries::OneByte(entries) => page.extend(entries),
        Entries::TwoBytes(entries) => page.extend(entries.iter().flat_map(|entry| entry.to_le_bytes())),
        entries => (0..rows).for_each(|row| page.put_uint_le(entries.get(row).into(), width)),
    }
    page.resize(length, 0);
    page
}

/// The column's bytes, and what the footer says of them.
pub fn write(texts: &Texts, rows: u32, column: ColumnDescPtr) -> Result<(Bytes, ColumnCloseResult)> {
    let labels = || (0..texts.entry_count()).map(|entry| texts.entry(entry));
    let mut dictionary = Vec::with_capacity(texts.bytes());
    for label in labels() {
        dictionary.put_u32_le(label.len() as u32);
        dictionary.put_slice(label.as_bytes());
    }
    let (numbers, mut sink) = (numbers_page(texts, rows), TrackedWrite::new(Vec::new()));
    let packed = |page: &[u8]| zstd::bulk::compress(page, LEVEL).map(Bytes::from);
    let mut pages = SerializedPageWriter::new(&mut sink);
    let first = Page::DictionaryPage {
        buf: packed(&dictionary)?,
        num_values: texts.entry_count(),
        encoding: Encoding::PLAIN,
        is_sorted: false,
    };
    let first = pages.write_page(CompressedPage::new(first, dictionary.len()))?;
    let second = Page::DataPage {
        buf: packed(&numbers)?,
        num_values: rows,
        encoding: Encoding::RLE_DICTIONARY,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    let second = pages.write_page(CompressedPage::new(second, numbers.len()))?;
    let [least, greatest] = [labels().min(), labels().max()].map(|label| label.map(Into::into));
    let metadata = ColumnChunkMetaData::builder(column)
        .set_compression(Compression::ZSTD(Default::default()))
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
        .set_num_values(rows.into())
        .set_total_compressed_size((first.compressed_size + second.compressed_size) as i64)
        .set_total_uncompressed_size((first.uncompressed_size + second.uncompressed_size) as i64)
        .set_dictionary_page_offset(Some(0))
        .set_data_page_offset(second.offset as i64)
        .set_statistics(Statistics::byte_array(least, greatest, None, Some(0), false))
        .build()?;
    Ok((sink.into_inner()?.into(), copied(metadata)))
}

/// For a column that is added to a file as it stands.
pub fn copied(metadata: ColumnChunkMetaData) -> ColumnCloseResult {
    ColumnCloseResult {
        bytes_written: metadata.compressed_size() as u64,
        rows_written: metadata.num_values() as u64,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    }
}

/// Reads only what [`write`] wrote.
pub fn read(pages: &mut impl PageReader, rows: u32) -> Result<Texts> {
    let foreign = || ParquetError::General("a column of labels is not laid out as expected".into());
    let (Some(Page::DictionaryPage { buf: mut dictionary, .. }), Some(Page::DataPage { buf: numbers, .. })) =
        (pages.get_next_page()?, pages.get_next_page()?)
    else {
        return Err(foreign());
    };
    let mut texts = Texts::default();
    while let Ok(length) = dictionary.try_get_u32_le() {
        texts.push(str::from_utf8(dictionary.get(..length as usize).ok_or_else(foreign)?)?);
        dictionary.advance(length as usize);
    }
    let width = width_for(texts.entry_count());
    let numbers = numbers.strip_prefix(run_header(width, rows).as_slice());
    let numbers = numbers.and_then(|numbers| numbers.get(..width * rows as usize)).ok_or_else(foreign)?;
    let entries: Vec<u32> = match width {
        1 => numbers.iter().map(|entry| (*entry).into()).collect(),
        2 => numbers.as_chunks().0.iter().map(|bytes| u16::from_le_bytes(*bytes).into()).collect(),
        _ => numbers.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect(),
    };
    let is_whole = entries.iter().copied().max().is_none_or(|highest| highest < texts.entry_count());
    is_whole.then(|| texts.with_rows(entries)).ok_or_else(foreign)
}
