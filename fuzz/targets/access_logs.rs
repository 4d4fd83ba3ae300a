//! An access log's lines, however they are cut into pieces.

#![no_main]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use shortstop_access_logs::LogFile;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(text).unwrap();
    let file = gzip.finish().unwrap();
    let is_readable = |piece_bytes| {
        let mut log = LogFile::new("log".into(), None);
        // A second, empty member makes the decoder hand over all of the first.
        let end = GzEncoder::new(Vec::new(), Compression::none()).finish().unwrap();
        file.chunks(piece_bytes).chain([&end[..]]).try_for_each(|piece| log.read(piece)).is_ok()
    };
    assert_eq!(is_readable(file.len()), is_readable(61));
});
