//! The deployment's short domains.

mod directory;
mod hosts;
mod settings;
mod view;

pub(crate) use directory::carry_over;
pub use directory::named;
pub use hosts::{HostKind, NewHost};
pub use settings::DomainPatch;
pub use view::DomainView;
