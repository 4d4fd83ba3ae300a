//! What a provider's claims say of someone. Providers differ in how they vouch for an address.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shortstop_service::sign_in::Profile;

const GOOGLE: &str = "https://accounts.google.com";

/// Every claim that is not a standard one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OtherClaims {
    #[serde(flatten)]
    claims: Map<String, Value>,
}

impl openidconnect::AdditionalClaims for OtherClaims {}

fn is_true(claim: &Value) -> bool {
    *claim == true || *claim == "true" || *claim == "1"
}

/// Whether the claims say, one way or the other, if the address is verified.
pub fn judges_email(claims: &Value) -> bool {
    claims["email"].is_string() && !(claims["email_verified"].is_null() && claims["xms_edov"].is_null())
}

pub fn verified_email(issuer: &str, claims: &Value) -> Option<String> {
    let email = claims["email"].as_str()?;
    // Entra sends the second in place of the first.
    let is_verified = is_true(&claims["email_verified"]) || is_true(&claims["xms_edov"]);
    // Google verifies an address at another host only once, and it may have changed hands since.
    let is_still_theirs =
        issuer != GOOGLE || claims["hd"].is_string() || email.to_lowercase().ends_with("@gmail.com");
    (is_verified && is_still_theirs).then(|| email.to_owned())
}

/// From the token's claims, and those of the UserInfo endpoint where the token has none.
pub fn profile(issuer: &str, groups_claim: &str, token: &Value, more: &Value) -> Profile {
    let either = |name: &str| if token[name].is_null() { &more[name] } else { &token[name] };
    let groups = either(groups_claim);
    let groups = groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice);
    Profile {
        subject: token["sub"].as_str().unwrap_or_default().to_owned(),
        name: either("name").as_str().map(str::to_owned),
        // An address and its verdict must come from the same place.
        verified_email: verified_email(issuer, if judges_email(token) { token } else { more }),
        // Past 200, Entra names another source in their place.
        groups: token["_claim_names"][groups_claim]
            .is_null()
            .then(|| groups.iter().filter_map(Value::as_str).map(str::to_owned).collect()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_address_counts_only_where_its_provider_vouches_for_it() {
        let other = "https://id.example.org";
        for (issuer, claims, counts) in [
            (other, json!({ "email": "a@example.org", "email_verified": true }), true),
            (other, json!({ "email": "a@example.org", "xms_edov": "1" }), true),
            (other, json!({ "email": "a@example.org", "email_verified": false }), false),
            (other, json!({ "email": "a@example.org" }), false),
            (GOOGLE, json!({ "email": "a@example.org", "email_verified": true }), false),
            (GOOGLE, json!({ "email": "a@example.org", "email_verified": true, "hd": "example.org" }), true),
            (GOOGLE, json!({ "email": "a@gmail.com", "email_verified": true }), true),
        ] {
            assert_eq!(verified_email(issuer, &claims).is_some(), counts, "{issuer} {claims}");
        }
        let (token, more) = (json!({ "email": "a@example.org" }), json!({ "email_verified": true }));
        assert_eq!(profile(other, "groups", &token, &more).verified_email, None);
    }
}
