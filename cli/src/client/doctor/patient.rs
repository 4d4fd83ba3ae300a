//! The deployment under examination, once it has accepted the key.

use http::HeaderValue;
use serde::Deserialize;
use serde_json::Value;
use shortstop_redirect::{DOCTOR_HEADER, Echo};
use shortstop_service::deployment::Diagnostics;
use shortstop_service::settings::Hosting;
use shortstop_shared::error::ErrorCode;
use shortstop_shared::link::AccountId;

use super::report::{NotPassed, Outcome, READ_THE_LOG, failed};
use super::site::Site;
use crate::client::api::{Api, Request};
use crate::client::exit::{Exit, Failure};

#[derive(Deserialize)]
pub struct Diagnosis {
    pub deployment: Diagnostics,
    pub request: Echo,
}

pub struct Patient {
    admin: Api,
    /// Acts as the account that owns the doctor's links.
    pub api: Api,
    /// The address that the command was given.
    pub server: Site,
    /// Where short links begin.
    pub base: Site,
    /// As it was at the start.
    pub state: Diagnostics,
}

fn explain_refusal(error: anyhow::Error) -> NotPassed {
    let advice = match error.downcast_ref::<Failure>() {
        Some(Failure { code: Some(ErrorCode::MissingKey), .. }) => {
            "The key was sent, so a proxy or CDN drops the Authorization header. Forward every header for /api/*."
        }
        Some(Failure { code: Some(ErrorCode::NoRoute), .. }) => {
            "The server is older than this command. Upgrade it."
        }
        Some(Failure { exit: Exit::NotAllowed, .. }) => {
            "Use an admin's full key. `shortstop reset-admin` replaces a lost one."
        }
        _ => READ_THE_LOG,
    };
    failed(format_args!("{error:#}"), advice)
}

impl Patient {
    pub async fn admit(admin: &Api, server: Site) -> Outcome<(String, Self)> {
        let state =
            admin.get(&["diagnostics"]).json::<Diagnosis>().await.map_err(explain_refusal)?.deployment;
        let api = admin.with_header(DOCTOR_HEADER, HeaderValue::from_static("1"));
        let account: Value = api.get(&["me"]).json().await.map_err(explain_refusal)?;
        if account["id"] != AccountId::DOCTOR.0.as_str() {
            let advice = "A proxy or CDN drops headers that it does not know, as it would Idempotency-Key. \
                Forward every header for /api/*.";
            return Err(failed(
                format_args!("The key arrives, but the header {DOCTOR_HEADER} does not."),
                advice,
            ));
        }
        let base = Site::new(state.base_url.parse().map_err(anyhow::Error::from)?)?;
        let saw = "The API gets the Authorization header, and the key is an admin's.".into();
        Ok((saw, Self { admin: admin.clone(), api, server, base, state }))
    }

    pub fn diagnostics(&self) -> Request {
        self.admin.get(&["diagnostics"])
    }

    pub fn is_on_aws(&self) -> bool {
        matches!(self.state.hosting, Hosting::Lambda { .. })
    }

    /// The title of a run's first link, if this stack's access logs should hold that run.
    pub fn logged_run(&self) -> Option<String> {
        match &self.state.hosting {
            Hosting::Lambda { table, access_logs: true } => Some(format!("logged:{table}:")),
            _ => None,
        }
    }

    /// The advice for this kind of deployment.
    pub fn advice(&self, on_serve: &'static str, on_aws: &'static str) -> &'static str {
        if self.is_on_aws() { on_aws } else { on_serve }
    }
}
