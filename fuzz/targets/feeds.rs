//! A blocklist's line gives entries that name a host, and a URL's entry covers that URL.

#![no_main]

use shortstop_service::abuse::{Pattern, read_feed_line};
use shortstop_service::destination::Destination;

libfuzzer_sys::fuzz_target!(|line: &str| {
    let entries = read_feed_line(line).unwrap_or_default();
    for entry in &entries {
        let shown = entry.to_string();
        assert!(!shown.starts_with('/') && !shown.is_empty(), "{line:?} gave {entry:?}");
    }
    let is_one_url = line.starts_with("https://") && !line.contains(char::is_whitespace);
    if let (true, [entry], Ok(url)) = (is_one_url, entries.as_slice(), Destination::parse(line)) {
        assert!(Pattern::prefixes_covering(&url).contains(entry), "{line:?} gave {entry:?}");
    }
});
