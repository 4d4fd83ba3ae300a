//! What a change to a link works on.

use shortstop_shared::link::{Claim, Link, Takedown};
use shortstop_shared::store::Write;

/// What stands under a code, as a change sees and leaves it.
#[derive(Clone)]
pub(crate) struct LinkState {
    pub claim: Claim,
    pub link: Option<Link>,
    pub spent: u64,
    /// Written with the change.
    pub also: Vec<Write>,
}

impl LinkState {
    pub fn with_takedown(mut self, takedown: Option<Takedown>) -> Self {
        if let Some(link) = &mut self.link {
            link.takedown.clone_from(&takedown);
        }
        self.claim.takedown = takedown;
        self
    }
}
