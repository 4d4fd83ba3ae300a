//! Certificates for the deployment's hosts. They are kept in the store, so that all instances share one order.

mod authority;
mod records;
mod renewal;

pub use authority::{Authority, AuthorityError, Certificate, Order};
pub use records::HostCertificate;
pub(crate) use records::carry_over;
pub use renewal::can_be_certified;
use shortstop_shared::store::AnyKind;

pub(crate) const KINDS: &[AnyKind] =
    &[AnyKind::of::<HostCertificate>(), AnyKind::of::<records::AcmeAccount>()];
