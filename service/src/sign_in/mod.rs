//! How people get into the dashboard: passwords, second factors, single sign-on, and the sign-ins that they begin.

mod configuration;
mod open_id;
mod passwords;
mod policy;
mod second_factor;
mod sessions;
mod single_sign_on;
mod tokens;

pub use configuration::{GroupRole, ProviderRequest, ProviderView, SettingsPatch, SettingsView};
pub use open_id::{Attempt, OpenId, Profile};
pub use passwords::{Admission, SHORTEST_PASSWORD};
pub(crate) use policy::carry_over;
pub use policy::{Policy, Provider};
pub use second_factor::{Enrolment, EnrolmentRequest, RecoveryCodes};
pub use sessions::{Entrant, SESSION_LENGTH, SignInView};
use shortstop_shared::store::AnyKind;
pub use single_sign_on::{SignOn, SignOnHealth};
pub use tokens::Method;
pub(crate) use tokens::TokenRecord;

pub(crate) const KINDS: &[AnyKind] = &[AnyKind::of::<TokenRecord>(), AnyKind::of::<Policy>()];
