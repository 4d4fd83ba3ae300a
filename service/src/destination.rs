//! Where a link may lead.

use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use url::{Host, Url};

pub const MAX_BYTES: usize = 8_192;

/// An `http` or `https` URL that is safe to send in `Location`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination(Url);

fn refuse(detail: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidUrl, detail).in_field("url")
}

impl Destination {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}');
        if text.is_empty() {
            return Err(refuse("The URL is empty."));
        }
        check_length(text)?;
        // The parser would drop tabs and line breaks without a word.
        if let Some(control) = text.chars().find(|c| c.is_control()) {
            return Err(refuse(format!("The URL holds the control character {control:?}.")));
        }
        let url = match scheme(text) {
            Some(scheme) if ["http", "https"].contains(&&*scheme.to_ascii_lowercase()) => Url::parse(text)
                .map_err(|error| refuse(format!("{} is not a URL: {error}.", quoted(text))))?,
            Some(scheme) => {
                let scheme = quoted(scheme);
                return Err(refuse(format!("Only http and https URLs can be shortened, not {scheme}.")));
            }
            None => with_https(text)?,
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refuse(
                "The URL has a user name or password before its host, which hides where it leads.",
            ));
        }
        check_length(url.as_str())?;
        Ok(Self(url))
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    /// Lower-case ASCII, without a trailing dot.
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default().trim_end_matches('.')
    }
}

impl From<Destination> for String {
    fn from(destination: Destination) -> Self {
        destination.0.into()
    }
}

fn check_length(text: &str) -> Result<()> {
    match text.len() {
        length if length > MAX_BYTES => {
            Err(refuse(format!("The URL has {length} bytes, and the limit is {MAX_BYTES}.")))
        }
        _ => Ok(()),
    }
}

/// The scheme, unless what looks like one is a host before its port.
fn scheme(text: &str) -> Option<&str> {
    let (name, rest) = text.split_once(':')?;
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    let port = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let is_host = name.contains('.') && !port.is_empty() && port.bytes().all(|b| b.is_ascii_digit());
    (is_name && !is_host).then_some(name)
}

fn with_https(text: &str) -> Result<Url> {
    let is_public = |url: &Url| match url.host() {
        Some(Host::Domain(host)) => {
            let host = host.trim_end_matches('.');
            host.contains('.') && psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.is_known())
        }
        _ => false,
    };
    let address = text.trim_prefix("//");
    // A leading slash makes a path, and a leading dot a hidden file.
    Some(address)
        .filter(|address| !address.starts_with(['/', '\\', '.']))
        .and_then(|address| Url::parse(&format!("https://{address}")).ok())
        .filter(is_public)
        .ok_or_else(|| refuse(format!("{} is not a URL. Begin it with https://.", quoted(text))))
}

/// A host name as people type it, in the lower-case ASCII form that requests carry.
pub fn parse_host(text: &str) -> Result<String> {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
    };
    match Host::parse(text.trim().trim_end_matches('.')) {
        Ok(Host::Domain(name)) if name.len() > 253 || !name.split('.').all(is_label) => None,
        host => host.ok().map(|host| host.to_string()),
    }
    .ok_or_else(|| {
        let detail = format!("{} is not a host name, such as go.example.org.", quoted(text));
        Error::new(ErrorCode::InvalidHost, detail).in_field("host")
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn what_only_resembles_an_address_is_refused() {
        for text in
            ["/example.com/a", "./a.sh", "me@example.com", "localhost:8080", "com", "C:\\a.zip", "tel:123"]
        {
            assert!(Destination::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_limit_applies_to_what_is_sent() {
        let fits = format!("https://example.com/{}", "a".repeat(MAX_BYTES - 20));
        assert!(Destination::parse(&fits).is_ok());
        assert!(Destination::parse(&format!("{fits}a")).is_err());
        assert!(Destination::parse(&format!("https://example.com/{}", "ü".repeat(2000))).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_destination_is_printable_ascii_and_parses_to_itself(rest in "(\\PC|[/?#%@: .]){0,12}") {
            if let Ok(destination) = Destination::parse(&format!("https://example.com{rest}")) {
                let sent = String::from(destination.clone());
                prop_assert!(sent.bytes().all(|byte| byte.is_ascii_graphic()));
                prop_assert_eq!(Destination::parse(&sent).unwrap(), destination);
            }
        }
    }
}
