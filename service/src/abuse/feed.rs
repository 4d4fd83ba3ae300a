//! The lines of blocklist files: OpenPhish, URLhaus, hosts files and plain lists.

use std::net::IpAddr;

use shortstop_shared::error::{Error, ErrorCode, Result};

use super::pattern::Pattern;

/// The entries on one line. A comment or a blank line has none.
pub fn patterns(line: &str) -> Result<Vec<Pattern>> {
    let line = line.trim_start_matches('\u{feff}').trim();
    if line.is_empty() || line.starts_with('#') {
        return Ok(Vec::new());
    }
    if is_urlhaus_row(line) {
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).buffer_capacity(1024).from_reader(line.as_bytes());
        let row = reader.records().next().and_then(Result::ok);
        let url = row.as_ref().and_then(|row| row.get(2));
        let short = || Error::new(ErrorCode::InvalidUrl, "A URLhaus row has its URL in the third column.");
        return Ok(vec![Pattern::parse(url.ok_or_else(short)?.trim())?]);
    }
    let words: Vec<_> = line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
    match words.as_slice() {
        [address, hosts @ ..] if !hosts.is_empty() && is_address(address) => {
            let hosts = hosts.iter().map(|host| host.split('#').next().unwrap_or_default());
            hosts.filter(|host| !is_hosts_file_preamble(host)).map(Pattern::parse).collect()
        }
        _ => Ok(vec![Pattern::parse(&words.join(" "))?]),
    }
}

/// Its first column is a number, quoted unless a spreadsheet saved the file.
fn is_urlhaus_row(line: &str) -> bool {
    line.split_once(',').is_some_and(|(id, _)| id.trim_matches('"').parse::<u64>().is_ok())
}

fn is_address(word: &str) -> bool {
    word.split('%').next().is_some_and(|address| address.parse::<IpAddr>().is_ok())
}

fn is_hosts_file_preamble(host: &str) -> bool {
    !host.contains('.') || host == "localhost.localdomain" || is_address(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_its_entries() {
        let cases: [(&str, &[&str]); 9] = [
            ("\u{feff}https://a.example/login?x=1,2\r", &["a.example/login?x=1,2"]),
            (r#""31","2027-01-01 10:00:00","http://192.0.2.9:81/a,b","online""#, &["192.0.2.9/a,b"]),
            ("31,2027-01-01,http://b.example/x,online", &["b.example/x"]),
            ("0.0.0.0\ta.example b.example # ads", &["a.example", "b.example"]),
            ("a.example # seen in mail", &["a.example"]),
            ("127.0.0.1 localhost localhost.localdomain", &[]),
            ("fe80::1%lo0 localhost", &[]),
            ("0.0.0.0 0.0.0.0", &[]),
            ("# id,dateadded,url", &[]),
        ];
        for (line, expected) in cases {
            let found: Vec<_> = patterns(line).unwrap().iter().map(Pattern::to_string).collect();
            assert_eq!(found, expected, "{line}");
        }
    }
}
