//! Which of a link's destinations a visitor got, and how that reaches CloudFront's logs.
//!
//! The logs hold no `Location`, and no header of our choosing, but they do hold an answer's content type.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const MAX_LOGGED_BYTES: usize = 2_000;
const MEDIA_TYPE: &str = "text/plain";
/// Leaves only what a parameter can hold without quotes.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// The default is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Choice<'a> {
    /// The place of the rule that decided, from 0.
    pub rule: Option<usize>,
    /// As the link has it, without the visitor's path and query.
    pub url: &'a str,
}

impl<'a> Choice<'a> {
    pub fn logged_url(&self) -> &'a str {
        &self.url[..self.url.floor_char_boundary(MAX_LOGGED_BYTES)]
    }

    pub fn content_type(&self) -> String {
        let rule = self.rule.map_or_default(|rule| format!(";rule={rule}"));
        format!("{MEDIA_TYPE};to={}{rule}", utf8_percent_encode(self.logged_url(), ESCAPED))
    }

    /// `url` is where the URL is put.
    pub fn from_content_type(content_type: &str, url: &'a mut String) -> Self {
        let parameter =
            |name| content_type.split(';').find_map(|parameter| parameter.trim().strip_prefix(name));
        *url = percent_decode_str(parameter("to=").unwrap_or_default())
            .decode_utf8_lossy()
            .replace(char::is_control, "");
        Self { rule: parameter("rule=").and_then(|rule| rule.parse::<u16>().ok()).map(usize::from), url }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_comes_back_from_its_content_type() {
        let choice = Choice { rule: Some(3), url: "https://example.com/a;rule=1?b=%20&to=c#d" };
        let spaced = choice.content_type().replace(';', "; ");
        assert_eq!(Choice::from_content_type(&spaced, &mut String::new()), choice);
        assert_eq!(
            Choice::from_content_type("text/html; charset=utf-8", &mut String::new()),
            Choice::default()
        );
    }
}
