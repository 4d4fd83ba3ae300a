//! Second factors, and the list of sign-ins.

use serde_json::json;
use shortstop_tests::binaries;
use shortstop_tests::client::{Client, Reply};
use shortstop_tests::deployment::{Deployment, Host};
use shortstop_tests::emulator;
use shortstop_tests::team::{Person, text};

use super::{
    EMAIL, PASSWORD, PageForm, User, between, encoded, goes_to, shows, welcome_path, with_cookie_of,
};
use crate::shell::Shell;

const CHALLENGE: &str = "/app/sign-in/code?next=%2Fapp";

/// The code of this period, or of one that is `ahead`.
fn code(secret: &str, ahead: u64) -> String {
    let totp = totp_rs::Builder::new()
        .with_secret(totp_rs::Secret::try_from_base32(secret).unwrap())
        .build()
        .unwrap();
    totp.generate(jiff::Timestamp::now().as_second().unsigned_abs() + ahead * 30).to_string()
}

async fn give_password(shortstop: &Deployment, email: &str) -> Reply {
    shortstop.visitor.submit("/app/sign-in", &encoded(&[("email", email), ("password", PASSWORD)])).await
}

/// A browser that has given the password, and is asked for more.
async fn challenged(shortstop: &Deployment, email: &str) -> Client {
    let reply = give_password(shortstop, email).await;
    goes_to(&reply, CHALLENGE);
    with_cookie_of(&shortstop.visitor, &reply)
}

async fn give_code(shortstop: &Deployment, email: &str, code: &str) -> Reply {
    challenged(shortstop, email).await.submit(CHALLENGE, &encoded(&[("code", code)])).await
}

/// Returns the secret, and a recovery code.
async fn enrol(user: &User) -> (String, String) {
    let path = "/app/security/second-factor";
    let form = PageForm::of(&user.get(path).await);
    let (secret, right) = (form.get("secret"), code(form.get("secret"), 0));
    let send = async |code, password| {
        user.browser.submit(path, &form.with(&[("code", code), ("password", password)])).await
    };
    shows(&send(&right, "not the password").await, 403, "password is wrong");
    shows(&send("12345", PASSWORD).await, 403, secret);
    let codes = send(&right, PASSWORD).await.text();
    (secret.to_owned(), between(&codes, "<li><code>", "<").unwrap().to_owned())
}

async fn a_password_is_not_enough_and_each_code_works_once(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let admin = User::admin(shortstop).await;
    let elsewhere = User::from_cookie_of(shortstop, &give_password(shortstop, EMAIL).await).await;
    let (secret, recovery) = enrol(&admin).await;
    shows(&admin.get("/app/security").await, 200, "Unused recovery codes: 10");
    goes_to(&elsewhere.get("/app").await, "/app/sign-in");

    let halfway = give_password(shortstop, EMAIL).await;
    let token = between(halfway.header("set-cookie"), "=", ";").unwrap();
    goes_to(
        &shortstop.visitor.with("cookie", &format!("shortstop_session={token}")).get("/app").await,
        "/app/sign-in",
    );
    for right in [code(&secret, 1), recovery.to_uppercase()] {
        let both = tokio::join!(give_code(shortstop, EMAIL, &right), give_code(shortstop, EMAIL, &right));
        assert_eq!(both.0.status + both.1.status, 303 + 403);
    }
    // The count starts again each quarter of an hour, which can happen once in this test.
    let (browser, mut wrong) = (challenged(shortstop, EMAIL).await, 2);
    while browser.submit(CHALLENGE, "code=000000").await.status == 403 && wrong < 20 {
        wrong += 1;
    }
    assert!((5..=10).contains(&wrong), "{wrong}");
}

async fn only_an_admin_or_the_operator_gets_round_a_lost_one(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, bob) = (User::admin(shortstop).await, Person::new(shortstop, "bob").await);
    enrol(&User::of(shortstop, &bob).await).await;
    let account = format!("/api/v1/accounts/{}", bob.id);
    let link = shortstop.admin.post(&format!("{account}/invitation"), json!({})).await.is(201);
    let reset = shortstop
        .visitor
        .submit(&welcome_path(text(&link["url"])), &encoded(&[("password", PASSWORD)]))
        .await;
    goes_to(&reset, CHALLENGE);
    assert_eq!(
        shortstop.admin.patch(&account, json!({ "second_factor": false })).await.is(200)["second_factor"],
        false
    );
    goes_to(&give_password(shortstop, "bob@example.org").await, "/app");

    enrol(&admin).await;
    let first = shortstop.admin.get("/api/v1/me").await.is(200);
    shortstop.admin.patch(&account, json!({ "admin": true })).await.is(200);
    let refusal = bob
        .own
        .patch(&format!("/api/v1/accounts/{}", text(&first["id"])), json!({ "second_factor": false }))
        .await;
    refusal.is_problem(409, "admin_protected");
    let own = format!("/api/v1/accounts/{}", text(&first["id"]));
    shortstop.admin.patch(&own, json!({ "second_factor": false })).await.is_problem(409, "admin_protected");
    let (kind, name) = shortstop.location.split_once(':').unwrap();
    let printed = binaries::shortstop(emulator::url(), &["reset-admin", &format!("--{kind}"), name]).await;
    challenged(shortstop, EMAIL).await;
    User::invited_by(shortstop, &printed).await;
}

async fn where_one_is_required_it_is_set_up_at_the_door(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (admin, shell) = (User::admin(shortstop).await, Shell::admin(&shortstop.url));
    shell.print("settings edit --require-second-factor true").await;
    goes_to(&admin.get("/app").await, "/app/sign-in");
    let browser = challenged(shortstop, EMAIL).await;
    let form = PageForm::of(&browser.get(CHALLENGE).await);
    let done = browser.submit(CHALLENGE, &form.with(&[("code", &code(form.get("secret"), 0))])).await;
    let signed_in = with_cookie_of(&browser, &done);
    shows(&signed_in.get("/app").await, 200, "No links yet");
    goes_to(&browser.get(CHALLENGE).await, "/app/sign-in");

    shell.pipe("wrong\n", &["second-factor", "remove"]).await.says("That code is wrong");
    shell
        .pipe(between(&done.text(), "<li><code>", "<").unwrap(), &["second-factor", "remove"])
        .await
        .exits(0);
    goes_to(&signed_in.get("/app").await, "/app/sign-in");
    let secret =
        shortstop.admin.post("/api/v1/second-factor/secret", json!({})).await.is(200)["secret"].take();
    let body = json!({ "password": PASSWORD, "code": code(text(&secret), 0), "secret": secret });
    let codes = shortstop.admin.post("/api/v1/second-factor", body).await.is(201);
    goes_to(&give_code(shortstop, EMAIL, text(&codes["recovery_codes"][9])).await, "/app");
}

async fn people_see_and_end_their_sign_ins(host: Host) {
    let shortstop = &Deployment::start(host).await;
    let (first, shell) = (User::admin(shortstop).await, Shell::admin(&shortstop.url));
    let another = async || User::from_cookie_of(shortstop, &give_password(shortstop, EMAIL).await).await;
    let (second, third, bob) = (another().await, another().await, Person::new(shortstop, "bob").await);
    shows(&first.get("/app/security").await, 200, "Chrome on Windows");
    let listed = shell.json("sign-in list").await;
    assert_eq!(listed.as_array().unwrap().len(), 3);
    bob.own.delete(&format!("/api/v1/sign-ins/{}", text(&listed[0]["id"]))).await.is(404);
    first.post("/app/security", &[("action", "end"), ("id", text(&listed[0]["id"]))]).await;
    assert_eq!([third.get("/app").await.status, second.get("/app").await.status], [303, 200]);
    first.post("/app/security", &[("action", "end-others")]).await;
    assert_eq!([second.get("/app").await.status, first.get("/app").await.status], [303, 200]);
    shell.print("sign-in end --all").await;
    assert_eq!((first.get("/app").await.status, shell.json("sign-in list").await), (303, json!([])));
    assert_eq!(shell.json("audit --action account.signed_in").await.as_array().unwrap().len(), 3);
}

on_both_hosts!(
    a_password_is_not_enough_and_each_code_works_once,
    only_an_admin_or_the_operator_gets_round_a_lost_one,
    where_one_is_required_it_is_set_up_at_the_door,
    people_see_and_end_their_sign_ins,
);
