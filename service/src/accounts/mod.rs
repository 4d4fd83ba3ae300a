//! Accounts, their keys, and what each caller may do.

mod account;
mod actor;
mod administration;
mod authentication;
mod caller;
pub(crate) mod carry_over;
mod key_record;
mod keys;
mod mandate;
mod removal;
mod storage;

pub(crate) use account::{ALL_ACCOUNTS, FORMER_MEMBER, is_id, parse_email};
pub use account::{Account, Identity, SecondFactor, Standing};
pub use actor::Actor;
pub(crate) use actor::ActorRecord;
pub use administration::{AccountPatch, AccountView, CreatedAccount, NewAccount};
pub use authentication::WORKSPACE_HEADER;
pub use caller::{Caller, Permission, Scope};
pub(crate) use key_record::KeyRecord;
pub use keys::{CreatedKey, KeyGrant, NewKey};
pub(crate) use mandate::Mandate;
use shortstop_shared::store::AnyKind;

pub(crate) const KINDS: &[AnyKind] = &[
    AnyKind::of::<Account>(),
    AnyKind::of::<account::EmailOwner>(),
    AnyKind::of::<account::IdentityOwner>(),
    AnyKind::of::<KeyRecord>(),
    AnyKind::of::<key_record::KeyPointer>(),
    AnyKind::of::<key_record::KeyUse>(),
];
