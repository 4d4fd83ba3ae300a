//! What an answer means for the statistics.

use std::sync::Arc;

use shortstop_shared::link::{Link, LinkKey};
use shortstop_shared::routing::Choice;

#[derive(Clone)]
pub enum Visit {
    Click(Clicked),
    /// To a link that has ended.
    Ended,
    /// To a code that does not exist.
    Missing(LinkKey),
}

#[derive(Clone)]
pub struct Clicked {
    pub link: Arc<Link>,
    /// The place of the rule that decided, and the destination that it chose.
    rule: Option<(usize, Box<str>)>,
    /// How much of the end of the path was forwarded.
    forwarded_bytes: usize,
}

impl Clicked {
    pub(crate) fn new(link: Arc<Link>, rule: Option<(usize, Box<str>)>, rest: &str) -> Self {
        Self { link, rule, forwarded_bytes: rest.len() }
    }

    pub fn choice(&self) -> Choice<'_> {
        let own = Choice { rule: None, url: &self.link.url };
        self.rule.as_ref().map_or(own, |(rule, url)| Choice { rule: Some(*rule), url })
    }

    /// Takes the whole path.
    pub fn forwarded<'a>(&self, path: &'a str) -> &'a str {
        path.get(path.len().saturating_sub(self.forwarded_bytes)..).unwrap_or_default()
    }
}
