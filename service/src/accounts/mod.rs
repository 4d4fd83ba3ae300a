//! Accounts, their keys and sign-ins, and what each may do.

mod account;
mod administration;
mod caller;
pub(crate) mod carry_over;
mod keys;
mod sign_in;
mod storage;

pub use account::Account;
pub(crate) use account::is_id;
pub use administration::{AccountPatch, AccountView, CreatedAccount, NewAccount};
pub use caller::{Caller, Permission, Scope};
pub(crate) use keys::KeyRecord;
pub use keys::{CreatedKey, KeyGrant, NewKey};
use shortstop_shared::store::AnyKind;
pub use sign_in::{SESSION_LENGTH, SHORTEST_PASSWORD};

pub(crate) const KINDS: &[AnyKind] = &[
    AnyKind::of::<Account>(),
    AnyKind::of::<account::EmailOwner>(),
    AnyKind::of::<KeyRecord>(),
    AnyKind::of::<keys::KeyPointer>(),
    AnyKind::of::<sign_in::TokenRecord>(),
];
