//! The dashboard over HTTP. `tests/browser` runs it in Chromium.

mod access;
mod admin;
mod bulk;
mod go;
mod links;
mod metadata;
mod permissions;
mod second_factor;
mod sign_on;
mod transfer;
mod updating;
mod workspaces;

use serde_json::json;
use shortstop_tests::client::{Client, Reply};
use shortstop_tests::deployment::Deployment;
use shortstop_tests::team::{Person, text};

const EMAIL: &str = "admin@example.org";
const PASSWORD: &str = "a long enough password";

type Fields<'a> = [(&'a str, &'a str)];

fn encoded(fields: &Fields<'_>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    let value = between(tag, &format!(" {name}=\""), "\"")?;
    Some(value.replace("&#34;", "\"").replace("&#39;", "'").replace("&#38;", "&"))
}

/// The same browser, with the first cookie that `reply` sets.
fn with_cookie_of(browser: &Client, reply: &Reply) -> Client {
    browser.with("cookie", reply.header("set-cookie").split(';').next().unwrap())
}

/// The path of the one-time link in a greeting or a page.
fn welcome_path(text: &str) -> String {
    let token = text.split_once("/app/welcome?token=").unwrap().1;
    format!("/app/welcome?token={}", token.split(['<', '\n']).next().unwrap())
}

#[track_caller]
fn shows(reply: &Reply, status: u16, words: &str) {
    assert!(reply.status == status && reply.text().contains(words), "{} {}", reply.status, reply.text());
}

#[track_caller]
fn goes_to(reply: &Reply, location: &str) {
    assert_eq!((reply.status, reply.header("location")), (303, location), "{}", reply.text());
}

/// What a browser would send from a page's first form.
#[derive(Clone)]
struct PageForm(Vec<(String, String)>);

impl PageForm {
    fn of(page: &Reply) -> Self {
        let (html, mut fields, mut menu) = (page.text(), Vec::new(), None);
        let form = between(html.split_once("<main").unwrap().1, "<form", "</form>").unwrap();
        for tag in form.split('<').map(|rest| rest.split('>').next().unwrap()) {
            let (name, value) = (attribute(tag, "name"), attribute(tag, "value"));
            match tag.split(' ').next().unwrap() {
                "select" => menu = name,
                "option" if tag.ends_with(" selected") => fields.extend(menu.clone().zip(value)),
                "input" if tag.contains("type=\"checkbox\"") && !tag.ends_with(" checked") => {}
                "input" if tag.ends_with(" checked") => fields.extend(name.zip(value.or(Some("on".into())))),
                "input" => fields.extend(name.zip(Some(value.unwrap_or_default()))),
                _ => {}
            }
        }
        Self(fields)
    }

    fn get(&self, name: &str) -> &str {
        &self.0.iter().find(|(field, _)| field == name).unwrap().1
    }

    fn with(&self, typed: &Fields<'_>) -> String {
        let untouched = self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let untouched = untouched.filter(|(name, _)| typed.iter().all(|(other, _)| other != name));
        encoded(&untouched.chain(typed.iter().copied()).collect::<Vec<_>>())
    }
}

/// Someone who is signed in.
struct User {
    browser: Client,
    cookie: String,
    form_token: String,
}

impl User {
    async fn from_cookie_of(shortstop: &Deployment, reply: &Reply) -> Self {
        assert_eq!(reply.status, 303, "{}", reply.text());
        let cookie = reply.header("set-cookie").split(';').next().unwrap().to_owned();
        let browser = shortstop.visitor.with("cookie", &format!("other=1; {cookie}"));
        let form_token = PageForm::of(&browser.get("/app").await).get("form_token").to_owned();
        Self { browser, cookie, form_token }
    }

    /// Sets a password through the one-time link in `text`.
    async fn invited_by(shortstop: &Deployment, text: &str) -> Self {
        let form = encoded(&[("email", EMAIL), ("password", PASSWORD)]);
        Self::from_cookie_of(shortstop, &shortstop.visitor.submit(&welcome_path(text), &form).await).await
    }

    async fn admin(shortstop: &Deployment) -> Self {
        Self::invited_by(shortstop, &shortstop.greeting).await
    }

    async fn invite(&self, shortstop: &Deployment, email: &str) -> Self {
        let page = self.post("/app/accounts", &[("name", "Member"), ("email", email)]).await;
        Self::invited_by(shortstop, &page.text()).await
    }

    /// Gives an account that exists a password, and signs it in.
    async fn of(shortstop: &Deployment, person: &Person) -> Self {
        let invitation =
            shortstop.admin.post(&format!("/api/v1/accounts/{}/invitation", person.id), json!({})).await;
        Self::invited_by(shortstop, text(&invitation.is(201)["url"])).await
    }

    async fn get(&self, path: &str) -> Reply {
        self.browser.get(path).await
    }

    /// Sends only these fields, and the token.
    async fn post(&self, path: &str, fields: &Fields<'_>) -> Reply {
        self.browser.submit(path, &encoded(&[&[("form_token", &*self.form_token)], fields].concat())).await
    }

    /// Opens the page, types into its form, and sends it.
    async fn fill(&self, path: &str, typed: &Fields<'_>) -> Reply {
        self.browser.submit(path, &PageForm::of(&self.get(path).await).with(typed)).await
    }
}
