//! People, and a workspace that they share.

use serde_json::{Value, json};

use crate::client::Client;
use crate::deployment::Deployment;

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

pub struct Person {
    pub id: String,
    /// With the full key of their personal workspace.
    pub own: Client,
}

impl Person {
    /// Their address is their name at example.org.
    pub async fn new(shortstop: &Deployment, name: &str) -> Self {
        let body = json!({ "name": name, "email": format!("{name}@example.org") });
        let account = shortstop.admin.post("/api/v1/accounts", body).await.is(201);
        Self { id: text(&account["id"]).into(), own: shortstop.visitor.with_key(text(&account["key"])) }
    }
}

pub struct Team {
    pub id: String,
    pub path: String,
    pub owner: Person,
}

impl Team {
    pub async fn new(shortstop: &Deployment, name: &str, owner: &str) -> Self {
        let owner = Person::new(shortstop, owner).await;
        let id = text(&owner.own.post("/api/v1/workspaces", json!({ "name": name })).await.is(201)["id"])
            .to_owned();
        Self { path: format!("/api/v1/workspaces/{id}"), id, owner }
    }

    pub fn member(&self, account: &str) -> String {
        format!("{}/members/{account}", self.path)
    }

    pub async fn set_role(&self, person: &Person, role: &str) {
        self.owner.own.put(&self.member(&person.id), json!({ "role": role })).await.is(200);
    }

    /// A new member, and a client with their key for this workspace.
    pub async fn add(&self, shortstop: &Deployment, name: &str, role: &str) -> (Person, Client) {
        let person = Person::new(shortstop, name).await;
        self.set_role(&person, role).await;
        let key = self.key(&person, json!({})).await;
        (person, key)
    }

    pub async fn key(&self, maker: &Person, mut terms: Value) -> Client {
        (terms["name"], terms["workspace"]) = (json!("for the team"), json!(self.id));
        maker.own.with_key(text(&maker.own.post("/api/v1/keys", terms).await.is(201)["key"]))
    }

    pub async fn service_key(&self) -> Client {
        self.key(&self.owner, json!({ "service": true })).await
    }
}
