//! A date, in the API or in a file's cell, is refused or becomes a time that can be read again.

#![no_main]

use jiff::tz::TimeZone;
use shortstop_link_files::{Options, Reader, Setting};
use shortstop_service::expiry::{DateMeans, parse_time};

fn read_again(time: &str) {
    parse_time(time, DateMeans::Start, &TimeZone::UTC).unwrap();
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let pick = |choices: [&'static str; 3]| choices[text.len() % 3];
    let zone = pick(["UTC", "Pacific/Kiritimati", "America/Sao_Paulo"]);
    if let Ok(time) = parse_time(text, DateMeans::End, &TimeZone::get(zone).unwrap()) {
        read_again(&time.to_string());
    }
    let mut options = Options::for_job("dates");
    options.set(Setting::Timezone, zone).unwrap();
    options.set(Setting::DateOrder, pick(["", "day-first", "month-first"])).unwrap();
    let file = format!("url,created_at\nhttps://example.com/,\"{}\"\n", text.replace('"', "\"\""));
    let rows = Reader::open(std::io::Cursor::new(file), &options).into_iter().flatten().flatten();
    rows.flat_map(|row| row.links)
        .flatten()
        .filter_map(|link| link.imported.created_at)
        .for_each(|time| read_again(&time));
});
