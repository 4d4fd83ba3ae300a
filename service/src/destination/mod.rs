//! Where a link may lead.

pub mod scheme;

use shortstop_shared::error::{Error, ErrorCode, Result, quoted};
use shortstop_shared::routing::{PLACEHOLDER, has_placeholder_in_host};
use url::{Host, Url};

use crate::secret::random_text;

pub const MAX_BYTES: usize = 8_192;
const MAX_PLACEHOLDERS: usize = 8;

/// A URL that is safe to send in `Location`. An app's scheme still needs its domain's leave.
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
        let url = match split_scheme(text) {
            None => with_https(text)?,
            Some((name, _)) if scheme::is_dangerous(&name) => {
                return Err(refuse(scheme::never_allowed(&name)));
            }
            // Outside the web's schemes the parser can leave a space as it is.
            Some((name, rest)) => match scheme::is_web(&name) {
                true => Url::parse(text),
                false => Url::parse(&format!("{name}:{}", rest.trim_start().replace(' ', "%20"))),
            }
            .map_err(|error| refuse(format!("{} is not a URL: {error}.", quoted(text))))?,
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refuse(
                "The URL has a user name or password before its host, which hides where it leads.",
            ));
        }
        check_length(url.as_str())?;
        Ok(Self(url))
    }

    /// Refuses all but `http` and `https`.
    pub fn parse_web(text: &str) -> Result<Self> {
        match Self::parse(text)? {
            destination if destination.is_web() => Ok(destination),
            _ => Err(refuse(format!("{} is not an http or https URL.", quoted(text.trim())))),
        }
    }

    pub fn is_web(&self) -> bool {
        scheme::is_web(self.0.scheme())
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    /// Without a trailing dot. On the web it is lower-case ASCII.
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default().trim_end_matches('.')
    }
}

impl From<Destination> for String {
    fn from(destination: Destination) -> Self {
        destination.0.into()
    }
}

/// A destination as it is stored. For a link that forwards paths, `{path}` stays as it is.
pub fn serialise(text: &str, forward_path: bool) -> Result<String> {
    let count = if forward_path { text.matches(PLACEHOLDER).count() } else { 0 };
    if count == 0 {
        return Ok(Destination::parse(text)?.into());
    } else if count > MAX_PLACEHOLDERS {
        return Err(refuse(format!("A URL can hold {PLACEHOLDER} up to {MAX_PLACEHOLDERS} times.")));
    }
    // The parser would escape the braces, so a word stands in.
    let word = random_text(16).to_lowercase();
    let restored = |text: &str| text.replace(&word, PLACEHOLDER);
    let url = Destination::parse(&text.replace(PLACEHOLDER, &word))
        .map(|url| restored(url.0.as_str()))
        .map_err(|error| refuse(restored(&error.detail)))?;
    if has_placeholder_in_host(&url) {
        let detail = format!(
            "{PLACEHOLDER} can stand in a URL's path, query or fragment, but not in its host or recipient."
        );
        return Err(refuse(detail));
    }
    Ok(url)
}

fn check_length(text: &str) -> Result<()> {
    match text.len() {
        length if length > MAX_BYTES => {
            Err(refuse(format!("The URL has {length} bytes, and the limit is {MAX_BYTES}.")))
        }
        _ => Ok(()),
    }
}

/// The scheme in lower case and what follows it, unless that is a host before its port, or a word before a remark.
fn split_scheme(text: &str) -> Option<(String, &str)> {
    let (name, rest) =
        text.split_once(':').filter(|(name, rest)| scheme::is_name(name) && !rest.is_empty())?;
    let name = name.to_ascii_lowercase();
    let port = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let is_port = !port.is_empty() && port.bytes().all(|b| b.is_ascii_digit());
    (scheme::is_for_everyone(&name) || !(is_port || rest.starts_with(' '))).then_some((name, rest))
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

/// Whether it names the machine that opens it.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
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
        for text in [
            "/example.com/a",
            "./a.sh",
            "me@example.com",
            "localhost:8080",
            "com",
            "C:\\a.zip",
            "tel:",
            "Note: see above",
        ] {
            assert!(Destination::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn no_scheme_that_runs_code_or_reads_files_is_taken_in_any_spelling() {
        for name in
            ["JavaScript", "vbscript", "data", "file", "blob", "intent", "ms-msdt", "moz-extension", "smb"]
        {
            for rest in ["//example.com/x", "1", " alert(1)", "alert(1)"] {
                assert!(Destination::parse(&format!(" {name}:{rest}")).is_err(), "{name}:{rest}");
            }
            assert!(scheme::parse_app_scheme(&format!("{name}://")).is_err(), "{name}");
        }
    }

    #[test]
    fn a_placeholder_is_kept_only_for_forwarding_and_never_in_the_host() {
        let text = "Example.com/ü/{path}/%7Bpath%7D/{x}?q={path}";
        assert_eq!(
            serialise(text, true).unwrap(),
            "https://example.com/%C3%BC/{path}/%7Bpath%7D/%7Bx%7D?q={path}"
        );
        assert_eq!(serialise(text, false).unwrap(), String::from(Destination::parse(text).unwrap()));
        let refused = "https://{path}.example.com https://example.com{path} https://ü{path}.example/ https:{path} \
            https://e.com:{path}/ https://{path}@e.com/ {path}://e.com/ mailto:{path}@e.com tel:+1{path} app:/{path}";
        for text in refused.split(' ') {
            assert!(serialise(text, true).is_err(), "{text}");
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
