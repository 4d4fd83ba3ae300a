//! Whether the server can reach the provider of single sign-on.

use shortstop_service::sign_in::SignOnHealth;

use super::patient::Patient;
use super::report::{Outcome, failed, left_out};

pub fn provider_answers(patient: &Patient) -> Outcome {
    match &patient.state.single_sign_on {
        None => Err(left_out("Single sign-on is not set up.")),
        Some(SignOnHealth { problem: Some(problem), .. }) => Err(failed(
            problem,
            "No one can sign in through it. The server must reach the issuer, which must be written exactly as the \
            provider writes it. If passwords are off, `shortstop settings edit --passwords true` lets people in.",
        )),
        Some(SignOnHealth { issuer, redirect_uri, .. }) => {
            Ok(format!("The server read the keys of {issuer}, which must allow {redirect_uri}."))
        }
    }
}
