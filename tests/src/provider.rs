//! An OpenID Connect provider that says whatever a test wants, on loopback.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Form, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use rcgen::{KeyPair, PKCS_ED25519, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Mock;

pub const CLIENT_SECRET: &str = "a-client-secret";

#[derive(Default)]
struct Issued {
    /// By code: its PKCE challenge, and its token.
    codes: HashMap<String, (String, String)>,
    user_info: Value,
}

pub struct Provider {
    pub issuer: String,
    key: KeyPair,
    issued: Arc<Mutex<Issued>>,
    _server: Mock,
}

fn encoded(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub fn new_key() -> KeyPair {
    KeyPair::generate_for(&PKCS_ED25519).unwrap()
}

async fn description(headers: HeaderMap) -> Json<Value> {
    let issuer = format!("http://{}", headers["host"].to_str().unwrap());
    Json(json!({
        "authorization_endpoint": format!("{issuer}/authorize"),
        "token_endpoint": format!("{issuer}/token"),
        "userinfo_endpoint": format!("{issuer}/userinfo"),
        "jwks_uri": format!("{issuer}/keys"),
        "response_types_supported": ["code"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["EdDSA"],
        "issuer": issuer,
    }))
}

async fn exchange(
    State(issued): State<Arc<Mutex<Issued>>>,
    headers: HeaderMap,
    Form(form): Form<HashMap<String, String>>,
) -> (StatusCode, Json<Value>) {
    let is_client = headers["authorization"]
        == format!("Basic {}", BASE64_STANDARD.encode(format!("shortstop:{CLIENT_SECRET}")));
    match issued.lock().codes.remove(&form["code"]) {
        Some((challenge, token))
            if is_client && challenge == encoded(Sha256::digest(&form["code_verifier"])) =>
        {
            (StatusCode::OK, Json(json!({ "access_token": "a", "token_type": "Bearer", "id_token": token })))
        }
        _ => (StatusCode::BAD_REQUEST, Json(json!({ "error": "invalid_grant" }))),
    }
}

impl Provider {
    pub async fn start() -> Self {
        let (key, issued) = (new_key(), Arc::<Mutex<Issued>>::default());
        let keys =
            json!({ "keys": [{ "kty": "OKP", "crv": "Ed25519", "x": encoded(key.public_key_raw()) }] });
        let user_info =
            async |State(issued): State<Arc<Mutex<Issued>>>| Json(issued.lock().user_info.clone());
        let router = Router::new()
            .route("/.well-known/openid-configuration", get(description))
            .route("/keys", get(Json(keys)))
            .route("/token", post(exchange))
            .route("/userinfo", get(user_info));
        let server = Mock::start(router.with_state(issued.clone())).await;
        Self { issuer: server.url.clone(), key, issued, _server: server }
    }

    /// The body of `PATCH /settings` that sets it up, with `more` of its fields.
    pub fn settings(&self, mut more: Value) -> Value {
        (more["issuer"], more["client_id"]) = (json!(self.issuer), json!("shortstop"));
        more["client_secret"] = json!(CLIENT_SECRET);
        json!({ "single_sign_on": more })
    }

    /// Answers the browser that was sent to `address`: returns the query of its way back. `claims` replace the
    /// right ones, and their `userinfo` is what that endpoint adds.
    pub fn approve(&self, address: &str, claims: &Value, signer: Option<&KeyPair>) -> String {
        let query = address.strip_prefix(&format!("{}/authorize?", self.issuer)).unwrap();
        let asked: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
        assert_eq!([&asked["response_type"], &asked["code_challenge_method"]], ["code", "S256"]);
        let now = jiff::Timestamp::now().as_second();
        let mut all = json!({ "iss": self.issuer, "aud": "shortstop", "nonce": asked["nonce"], "iat": now, "exp": now + 300 });
        all.as_object_mut().unwrap().extend(claims.as_object().unwrap().clone());
        let mut user_info = all.as_object_mut().unwrap().remove("userinfo").unwrap_or(json!({}));
        user_info["sub"] = all["sub"].clone();

        let signed = format!("{}.{}", encoded(r#"{"alg":"EdDSA"}"#), encoded(all.to_string()));
        let signature = encoded(signer.unwrap_or(&self.key).sign(signed.as_bytes()).unwrap());
        let (code, mut issued) = (rand::random::<u64>().to_string(), self.issued.lock());
        issued
            .codes
            .insert(code.clone(), (asked["code_challenge"].to_string(), format!("{signed}.{signature}")));
        issued.user_info = user_info;
        format!("code={code}&state={}", asked["state"])
    }
}
