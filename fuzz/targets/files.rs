//! A file's format, header and cells. One that opens gives every row that it promised.

#![no_main]

use shortstop_link_files::{Options, Reader};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut options = Options::for_job("file");
    options.max_loaded_bytes = 8 << 20;
    let Ok(reader) = Reader::open(std::io::Cursor::new(file), &options) else { return };
    let promised = reader.summary().rows;
    assert_eq!(reader.map(|row| assert!(!row.unwrap().links.is_empty())).count() as u64, promised);
});
