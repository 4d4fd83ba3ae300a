//! What someone should know before a link is printed.

use jiff::Timestamp;
use shortstop_shared::link::Status;
use url::{Host, Url};

use super::LinkView;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrintRisk {
    /// It does not redirect, and will not by itself.
    Inactive(Status),
    ClicksLeft(u64),
    /// It ends then, or did.
    Expires(Timestamp),
    /// The short URL leads to whichever device opens it.
    Loopback,
}

impl LinkView {
    pub fn print_risks(&self) -> Vec<PrintRisk> {
        let is_loopback = Url::parse(&self.short_url).is_ok_and(|url| match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
            Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
            Some(Host::Domain(name)) => name.trim_suffix('.').rsplit('.').next() == Some("localhost"),
            None => false,
        });
        let risks = [
            (!self.status.is_live() && self.status != Status::Expired)
                .then_some(PrintRisk::Inactive(self.status)),
            self.clicks_left.filter(|left| *left > 0).map(PrintRisk::ClicksLeft),
            self.expires_at.map(PrintRisk::Expires),
            is_loopback.then_some(PrintRisk::Loopback),
        ];
        risks.into_iter().flatten().collect()
    }
}
