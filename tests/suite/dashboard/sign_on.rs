//! Single sign-on, against a provider that can be made to lie. `tests/browser` has a real one.

use serde_json::{Value, json};
use shortstop_tests::client::{Client, Reply};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::provider::{CLIENT_SECRET, Provider, new_key};
use shortstop_tests::team::{Person, Team, text};
use shortstop_tests::{binaries, emulator};

use super::{EMAIL, PASSWORD, User, between, encoded, goes_to, shows, welcome_path, with_cookie_of};
use crate::shell::Shell;
use crate::workspaces::each;

struct Firm {
    shortstop: Deployment,
    provider: Provider,
}

fn verified(subject: &str, email: &str) -> Value {
    json!({ "sub": subject, "email": email, "email_verified": true })
}

impl Firm {
    async fn start(host: Host, settings: Value) -> Self {
        let (shortstop, provider) = (Deployment::start(host).await, Provider::start().await);
        shortstop.admin.patch("/api/v1/settings", provider.settings(settings)).await.is(200);
        Self { shortstop, provider }
    }

    /// A browser on its way to the provider, and where it was sent.
    async fn set_out(&self) -> (Client, String) {
        let reply = self.shortstop.visitor.get("/app/sso?next=%2Fapp%2Fkeys").await;
        (with_cookie_of(&self.shortstop.visitor, &reply), reply.header("location").to_owned())
    }

    async fn sign_on(&self, claims: Value) -> Reply {
        let (browser, address) = self.set_out().await;
        browser.get(&format!("/app/sso/callback?{}", self.provider.approve(&address, &claims, None))).await
    }

    async fn opens(&self, claims: Value, name: &str) -> User {
        let reply = self.sign_on(claims).await;
        goes_to(&reply, "/app/keys");
        let user = User::from_cookie_of(&self.shortstop, &reply).await;
        shows(
            &user.get("/app").await,
            200,
            &format!("<bdi>{name}</bdi></span>\n    <button class=\"quiet\">Sign out"),
        );
        user
    }

    async fn join(&self, user: &User, claims: Value) -> Reply {
        let out = user.get(&format!("/app/sso?join={}", user.form_token)).await;
        let trip = out.header("set-cookie").split(';').next().unwrap();
        let back = self.provider.approve(out.header("location"), &claims, None);
        user.browser
            .with("cookie", &format!("{}; {trip}", user.cookie))
            .get(&format!("/app/sso/callback?{back}"))
            .await
    }
}

#[track_caller]
fn is_refused(reply: &Reply, words: &str) {
    shows(reply, 403, words);
    assert!(!format!("{:?}", reply.headers).contains("shortstop_session"));
}

async fn nothing_that_is_wrong_gets_in(host: Host) {
    let firm = Firm::start(host, json!({})).await;
    Person::new(&firm.shortstop, "ann").await;
    let ann = || verified("1", "ann@example.org");
    for (claim, wrong, words) in [
        ("nonce", json!("another"), "nonce"),
        ("aud", json!("another"), "audience"),
        ("aud", json!(["shortstop", "another"]), "audience"),
        ("iss", json!("https://another.example"), "issuer"),
        ("exp", json!(1_000), "xpired"),
        ("email_verified", json!(false), "does not vouch"),
        ("email_verified", json!(null), "does not vouch"),
        ("email", json!("eve@example.org"), "no account here"),
    ] {
        let mut claims = ann();
        claims[claim] = wrong;
        is_refused(&firm.sign_on(claims).await, words);
    }
    let ((browser, address), (other_browser, other_address)) = (firm.set_out().await, firm.set_out().await);
    let back = async |browser: &Client, query: &str| browser.get(&format!("/app/sso/callback?{query}")).await;
    is_refused(&back(&browser, &firm.provider.approve(&address, &ann(), Some(&new_key()))).await, "ignature");
    let right = firm.provider.approve(&address, &ann(), None);
    is_refused(&back(&browser, &format!("{right}x")).await, "another browser");
    is_refused(&back(&other_browser, &right).await, "another browser");
    is_refused(&back(&firm.shortstop.visitor, &right).await, "another browser");
    is_refused(&back(&browser, "error=Call+this+number").await, "(an error)");
    // A stolen code, with the thief's own state, fails PKCE.
    let (stolen, own) =
        (firm.provider.approve(&address, &ann(), None), firm.provider.approve(&other_address, &ann(), None));
    let mixed = format!("{}&{}", stolen.split_once('&').unwrap().0, own.split_once('&').unwrap().1);
    is_refused(&back(&other_browser, &mixed).await, "invalid_grant");

    goes_to(&back(&browser, &right).await, "/app/keys");
    is_refused(&back(&browser, &right).await, "invalid_grant");
}

async fn an_identity_is_joined_only_by_a_believed_address_or_a_sign_in(host: Host) {
    let firm = Firm::start(host, json!({ "allowed_domains": ["example.org"] })).await;
    let (shortstop, admin) = (&firm.shortstop, User::admin(&firm.shortstop).await);
    let ann = Person::new(shortstop, "ann").await;
    firm.opens(
        json!({ "sub": "1", "userinfo": { "email": "Ann@example.org", "email_verified": "true" } }),
        "ann",
    )
    .await;
    firm.opens(json!({ "sub": "1" }), "ann").await;
    is_refused(&firm.sign_on(verified("2", "ann@example.org")).await, "another identity");

    // Someone who was invited without an address types their manager's.
    let (squatter, account) = shortstop.account("Eve").await;
    let path = format!("/api/v1/accounts/{}", text(&account["id"]));
    let link = shortstop.admin.post(&format!("{path}/invitation"), json!({})).await.is(201);
    let form = encoded(&[("email", "boss@example.org"), ("password", PASSWORD)]);
    goes_to(&shortstop.visitor.submit(&welcome_path(text(&link["url"])), &form).await, "/app");
    let team = Team::new(shortstop, "Team", "owner").await;
    let add = async || team.owner.own.put(&team.member("boss@example.org"), json!({ "role": "owner" })).await;
    add().await.is(404);
    is_refused(&firm.sign_on(verified("3", "boss@example.org")).await, "no admin has confirmed");
    assert_eq!(squatter.get("/api/v1/me").await.is(200)["email_confirmed"], false);
    shortstop.admin.patch(&path, json!({ "email_confirmed": true })).await.is(200);
    add().await.is(200);
    firm.opens(verified("3", "boss@example.org"), "Eve").await;

    let first = format!("/api/v1/accounts/{}", text(&shortstop.admin.get("/api/v1/me").await.is(200)["id"]));
    shortstop.admin.patch(&first, json!({ "email_confirmed": true })).await.is(200);
    is_refused(&firm.sign_on(verified("4", EMAIL)).await, "first admin");
    shows(&admin.get("/app/sso?join=forged").await, 403, "another sign-in");
    is_refused(&firm.join(&admin, json!({ "sub": "1" })).await, "joined to another account");
    goes_to(&firm.join(&admin, json!({ "sub": "4" })).await, "/app");
    let admin = firm.opens(json!({ "sub": "4" }), "Admin").await;
    is_refused(&firm.join(&admin, json!({ "sub": "5" })).await, "joined to another identity");

    shortstop
        .admin
        .patch(&format!("/api/v1/accounts/{}", ann.id), json!({ "suspended": true }))
        .await
        .is(200);
    is_refused(&firm.sign_on(json!({ "sub": "1" })).await, "suspended");
}

async fn allowed_domains_give_accounts_and_groups_give_memberships(host: Host) {
    let firm = Firm::start(host, json!({ "allowed_domains": ["@Example.org"] })).await;
    let shortstop = &firm.shortstop;
    let (team, other) =
        (Team::new(shortstop, "Team", "ann").await, Team::new(shortstop, "Other", "bob").await);
    let admin = User::admin(shortstop).await;
    let lines = format!(
        "staff => viewer in {0}\nmarketing => Editor in {0}\nstaff => viewer in {1}",
        team.id, other.id
    );
    goes_to(
        &admin.fill("/app/settings", &[("action", "save"), ("groups", &lines)]).await,
        "/app/settings?done=saved",
    );
    for email in ["cy@notexample.org", "cy@example.org.evil.example", "cy@example.org@evil.example"] {
        is_refused(&firm.sign_on(verified("1", email)).await, "no account here");
    }
    let with_groups = async |groups: Value| {
        let mut claims = verified("1", "cy@example.org");
        (claims["name"], claims["groups"]) = (json!("Cy"), groups);
        firm.opens(claims, "Cy").await;
        let roles = async |team: &Team| {
            each(&shortstop.admin.get(&team.path).await.is(200)["members"], "role")[1].take()
        };
        json!([roles(&team).await, roles(&other).await])
    };
    assert_eq!(with_groups(json!(["staff", "marketing"])).await, json!(["editor", "viewer"]));
    other.owner.own.put(&other.member("cy@example.org"), json!({ "role": "editor" })).await.is(200);
    assert_eq!(with_groups(json!("staff")).await, json!(["viewer", "editor"]));
    let mut claims = verified("1", "cy@example.org");
    claims["_claim_names"] = json!({ "groups": "src1" });
    firm.opens(claims, "Cy").await;
    let count = async |team: &Team| {
        shortstop.admin.get(&team.path).await.is(200)["members"].as_array().unwrap().len()
    };
    assert_eq!([count(&team).await, count(&other).await], [2, 2]);
    firm.opens(verified("1", "cy@example.org"), "Cy").await;
    assert_eq!([count(&team).await, count(&other).await], [1, 2]);
    with_groups(json!(["staff"])).await;
    shortstop.admin.patch("/api/v1/settings", json!({ "single_sign_on": { "groups": [] } })).await.is(200);
    assert_eq!([count(&team).await, count(&other).await], [1, 2]);
}

async fn with_passwords_off_the_operator_still_gets_in(host: Host) {
    let (shortstop, provider) = (Deployment::start(host).await, Provider::start().await);
    let (_, shell) = (User::admin(&shortstop).await, Shell::admin(&shortstop.url));
    let password = &encoded(&[("email", EMAIL), ("password", PASSWORD)]);
    let admin =
        User::from_cookie_of(&shortstop, &shortstop.visitor.submit("/app/sign-in", password).await).await;
    shell.run("settings edit --passwords false").await.says("no one could sign in");
    let set_up = async |issuer: &str| {
        shell.pipe(CLIENT_SECRET, &["settings", "sso", "--issuer", issuer, "--client-id", "shortstop"]).await
    };
    set_up("http://id.example").await.says("https");
    set_up(&format!("{}/", provider.issuer)).await.says("unexpected issuer");
    set_up(&format!("{}/.well-known/openid-configuration", provider.issuer)).await.exits(0);
    let elsewhere = Provider::start().await;
    shell.run(&format!("settings sso --issuer {}", elsewhere.issuer)).await.says("client_secret");
    let (ann, firm) = (Person::new(&shortstop, "ann").await, Firm { shortstop, provider });
    let shortstop = &firm.shortstop;
    let link =
        shortstop.admin.post(&format!("/api/v1/accounts/{}/invitation", ann.id), json!({})).await.is(201);

    shows(&admin.fill("/app/settings", &[("action", "save"), ("passwords", "")]).await, 409, "lock you out");
    shell.print("settings edit --passwords false").await;
    goes_to(&admin.get("/app").await, "/app/sign-in");
    let page = shortstop.visitor.get("/app/sign-in").await.text();
    assert!(!page.contains("type=\"password\"") && between(&page, "/app/sso", "</a>").is_some(), "{page}");
    is_refused(&shortstop.visitor.submit("/app/sign-in", password).await, "turned off");
    is_refused(
        &shortstop
            .visitor
            .submit(&welcome_path(text(&link["url"])), &encoded(&[("password", PASSWORD)]))
            .await,
        "turned off",
    );
    firm.opens(verified("1", "ann@example.org"), "ann").await;
    shell.print("settings edit --passwords true").await;
    goes_to(&admin.get("/app").await, "/app/sign-in");
    shell.print("settings edit --passwords false").await;
    for path in ["/api/v1/settings", "/api/v1/audit", "/api/v1/diagnostics"] {
        assert!(!shortstop.admin.get(path).await.text().contains(CLIENT_SECRET));
    }
    let (kind, name) = shortstop.location.split_once(':').unwrap();
    let printed = binaries::shortstop(emulator::url(), &["reset-admin", &format!("--{kind}"), name]).await;
    let operator = User::invited_by(shortstop, &printed).await;
    shows(
        &operator.post("/app/accounts", &[("name", "Bo"), ("email", "bo@example.org")]).await,
        200,
        "can now sign in",
    );
    assert_eq!(operator.fill("/app/settings", &[("action", "save"), ("passwords", "on")]).await.status, 303);
}

on_both_hosts!(
    nothing_that_is_wrong_gets_in,
    an_identity_is_joined_only_by_a_believed_address_or_a_sign_in,
    allowed_domains_give_accounts_and_groups_give_memberships,
    with_passwords_off_the_operator_still_gets_in,
);
