//! The stable names that programs tell errors apart by.

use serde::{Serialize, Serializer};

/// Whose fault it is, and so whether trying again can help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Invalid,
    Unauthenticated,
    Forbidden,
    NotFound,
    WrongMethod,
    Timeout,
    Conflict,
    Gone,
    TooLarge,
    Blocked,
    TooMany { retry_after_seconds: u64 },
    Unavailable,
    Internal,
}

macro_rules! error_codes {
    ($($fault:expr => [$($code:ident = $name:literal),* $(,)?],)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ErrorCode {
            $($($code,)*)*
        }

        impl ErrorCode {
            pub const ALL: &[Self] = &[$($(Self::$code,)*)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $($(Self::$code => $name,)*)*
                }
            }

            pub fn fault(self) -> Fault {
                match self {
                    $($(Self::$code)|* => $fault,)*
                }
            }
        }
    };
}

error_codes! {
    Fault::Invalid => [
        InvalidBody = "invalid_body",
        InvalidQuery = "invalid_query",
        InvalidPath = "invalid_path",
        InvalidField = "invalid_field",
        InvalidUrl = "invalid_url",
        OwnAddress = "own_address",
        InvalidAlias = "invalid_alias",
        ReservedAlias = "reserved_alias",
        InvalidDate = "invalid_date",
        InvalidDuration = "invalid_duration",
        InvalidRule = "invalid_rule",
        InvalidHost = "invalid_host",
        UnknownDomain = "unknown_domain",
        InvalidCursor = "invalid_cursor",
        InvalidIdempotencyKey = "invalid_idempotency_key",
        InvalidRange = "invalid_range",
        InvalidTimezone = "invalid_timezone",
        TooLong = "too_long",
        OverriddenByRules = "overridden_by_rules",
        UnreadableFile = "unreadable_file",
        InvalidRow = "invalid_row",
        UnknownAction = "unknown_action",
    ],
    Fault::Unauthenticated => [MissingKey = "missing_key"],
    Fault::Forbidden => [
        InvalidKey = "invalid_key",
        AccountSuspended = "account_suspended",
        InsufficientScope = "insufficient_scope",
        InsufficientRole = "insufficient_role",
        WorkspaceSuspended = "workspace_suspended",
        DomainKept = "domain_kept",
        AdminOnly = "admin_only",
        NotYours = "not_yours",
        TakenDown = "taken_down",
        WrongPassword = "wrong_password",
        WrongCode = "wrong_code",
        PasswordsOff = "passwords_off",
        SignOnRefused = "sign_on_refused",
        CrossSite = "cross_site",
        StaleForm = "stale_form",
    ],
    Fault::NotFound => [NotFound = "not_found", NoRoute = "no_route"],
    Fault::WrongMethod => [WrongMethod = "wrong_method"],
    Fault::Timeout => [Timeout = "timeout"],
    Fault::Conflict => [
        AliasTaken = "alias_taken",
        IdempotencyConflict = "idempotency_conflict",
        LinkDiffers = "link_differs",
        EmailTaken = "email_taken",
        HostTaken = "host_taken",
        HostInUse = "host_in_use",
        AdminProtected = "admin_protected",
        JobRunning = "job_running",
        ChangedSince = "changed_since",
        NotUndoable = "not_undoable",
        LastOwner = "last_owner",
        PersonalWorkspace = "personal_workspace",
        OutdatedForm = "outdated_form",
        NotEmpty = "not_empty",
        Migrating = "migrating",
        OtherDeployment = "other_deployment",
    ],
    Fault::Gone => [LinkRemoved = "link_removed", InvalidInvitation = "invalid_invitation"],
    Fault::TooLarge => [TooLarge = "too_large"],
    Fault::Blocked => [Blocked = "blocked", DeceptiveHost = "deceptive_host"],
    Fault::TooMany { retry_after_seconds: 1 } => [
        RateLimited = "rate_limited",
        TooManyAttempts = "too_many_attempts",
    ],
    Fault::Unavailable => [
        StoreUnavailable = "store_unavailable",
        StorageFull = "storage_full",
        Contended = "contended",
        Busy = "busy",
        NotAttempted = "not_attempted",
        NotInitialised = "not_initialised",
        CodesExhausted = "codes_exhausted",
        Upgrading = "upgrading",
        Indexing = "indexing",
        ProviderUnavailable = "provider_unavailable",
        BackgroundFailing = "background_failing",
    ],
    Fault::Internal => [Internal = "internal"],
}

impl ErrorCode {
    /// None for a name that this release does not know.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.as_str() == name)
    }
}

impl Serialize for ErrorCode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
