//! The list of accounts, and inviting someone new.

use askama::Template;
use shortstop_service::accounts::{AccountView, CreatedAccount, NewAccount};
use shortstop_service::paging::Paged;
use shortstop_service::secret::Secret;
use shortstop_shared::Result;
use shortstop_shared::error::ErrorCode;
use shortstop_shared::link::AccountId;

use crate::answer::Answer;
use crate::form::Form;
use crate::session::{Posted, Session};

/// A new account, and the link that sets its password, unless passwords are off.
type Invited = (CreatedAccount, Option<Secret>);

#[derive(Template)]
#[template(path = "admin/accounts.html")]
struct AccountsPage<'a> {
    session: &'a Session,
    form: &'a Form,
    accounts: Paged<AccountView>,
    invited: Option<Invited>,
}

async fn render(session: &Session, form: &Form, invited: Option<Invited>) -> Answer {
    let accounts = session.service.list_accounts(&session.caller, &session.page_of(50)).await?;
    form.on_page(&AccountsPage { session, form, accounts, invited })
}

pub async fn show(session: Session) -> Answer {
    render(&session, &Form::default(), None).await
}

async fn create(Session { service, caller, .. }: &Session, form: &Form) -> Result<Invited> {
    let (name, email) = (form.get("name").into(), Some(form.get("email").into()));
    let request = NewAccount { name, email, admin: form.has("admin"), links_per_hour: None };
    let created = service.create_account(caller, &request).await?;
    match service.invite(caller, &AccountId(created.account.id.as_str().into())).await {
        Err(error) if error.code == ErrorCode::PasswordsOff => Ok((created, None)),
        link => Ok((created, Some(link?))),
    }
}

pub async fn invite(Posted(session, form): Posted) -> Answer {
    match create(&session, &form).await {
        Ok(invited) => render(&session, &Form::default(), Some(invited)).await,
        Err(error) => render(&session, &form.refused(error), None).await,
    }
}
