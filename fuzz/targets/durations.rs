//! A duration is refused, or is positive and means the same in seconds.

#![no_main]

use shortstop_service::expiry::parse_duration;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(duration) = parse_duration(text) else { return };
    assert!(duration.is_positive());
    assert_eq!(parse_duration(&format!("{}s", duration.as_secs())).ok(), Some(duration));
});
