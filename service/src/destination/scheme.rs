//! Which schemes a destination can have.

use shortstop_shared::error::{Error, ErrorCode, Result, quoted};

const WEB: [&str; 2] = ["http", "https"];
const FOR_CONTACT: [&str; 3] = ["mailto", "tel", "sms"];
/// They run code, read files, or open whatever address they wrap.
#[rustfmt::skip]
const NEVER: [&str; 33] = [
    "about", "afp", "blob", "chrome", "cifs", "content", "data", "devtools", "edge", "file", "filesystem", "hcp",
    "help", "intent", "its", "jar", "jnlp", "jnlps", "livescript", "mhtml", "mk", "mocha", "nfs", "php", "res",
    "resource", "search", "search-ms", "shell", "smb", "view-source", "wyciwyg", "x-help-script",
];
/// Windows' own handlers, browsers' extensions, and `javascript`, `vbscript`, `applescript` and the like.
const NEVER_STARTING: [&str; 2] = ["ms-", "chrome-"];
const NEVER_ENDING: [&str; 2] = ["script", "-extension"];

/// A serialised URL's, which is in lower case, as the functions below expect.
pub fn of(url: &str) -> &str {
    url.split(':').next().unwrap_or_default()
}

pub fn is_web(scheme: &str) -> bool {
    WEB.contains(&scheme)
}

pub fn is_for_everyone(scheme: &str) -> bool {
    is_web(scheme) || FOR_CONTACT.contains(&scheme)
}

/// One letter is a drive.
pub(super) fn is_dangerous(scheme: &str) -> bool {
    scheme.len() == 1
        || NEVER.contains(&scheme)
        || NEVER_STARTING.iter().any(|start| scheme.starts_with(start))
        || NEVER_ENDING.iter().any(|end| scheme.ends_with(end))
}

pub(super) fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

pub(super) fn never_allowed(scheme: &str) -> String {
    format!("The scheme {} can run code or read files, so it is never allowed.", quoted(scheme))
}

pub fn not_allowed(scheme: &str) -> Error {
    let detail = format!(
        "A link can lead to http, https, mailto, tel or sms. An admin can allow an app's scheme for a domain, but has not allowed {}.",
        quoted(scheme)
    );
    Error::new(ErrorCode::InvalidUrl, detail).in_field("url")
}

/// An app's scheme as an admin types it, such as `zoommtg` or `ZoomMTG://`.
pub fn parse_app_scheme(text: &str) -> Result<String> {
    let scheme = text.trim().trim_suffix("//").trim_suffix(':').to_ascii_lowercase();
    let detail = match &scheme {
        name if name.len() > 100 || !is_name(name) => {
            format!("{} is not a scheme, such as zoommtg.", quoted(text))
        }
        name if is_dangerous(name) => never_allowed(name),
        _ => return Ok(scheme),
    };
    Err(Error::new(ErrorCode::InvalidField, detail).in_field("schemes"))
}
