//! Each entry in a blocklist's line, as the list shows it, names that entry again. Otherwise it could not be removed.

#![no_main]

use shortstop_service::abuse::read_feed_line;

libfuzzer_sys::fuzz_target!(|line: &str| {
    for entry in read_feed_line(line).into_iter().flatten() {
        let again = read_feed_line(&entry.to_string()).ok();
        assert_eq!(again.as_deref(), Some(std::slice::from_ref(&entry)), "{line:?}");
    }
});
