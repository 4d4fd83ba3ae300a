//! The commands that talk to a deployment's API, and so work the same on either host.

mod accounts;
mod api;
mod audit;
mod blocklist;
mod bodies;
mod bulk;
mod click_flags;
mod clicks;
mod doctor;
mod domains;
mod exit;
mod export;
mod filter_flags;
mod import;
mod input;
mod jobs;
mod keys;
mod link_name;
mod links;
mod list;
mod login;
mod moderation;
mod option_flags;
mod output;
mod output_file;
mod problem;
mod qr;
mod remarks;
mod retry;
mod route;
mod session;
mod settings;
mod sign_ins;
mod stats;
mod tags;
mod workspaces;

use anyhow::Result;

pub use self::exit::{EXIT_CODES, report};
use self::login::Connection;
use self::output::Output;
use self::session::{Group, Session};

/// A command's own arguments, and those that all share.
#[derive(clap::Args)]
pub struct With<T: clap::Args> {
    #[command(flatten)]
    own: T,
    #[command(flatten, next_help_heading = None)]
    connection: Connection,
    /// Print one JSON document, for programs
    #[arg(long, global = true, display_order = 900)]
    json: bool,
}

impl<T: clap::Args> With<T> {
    async fn run(self, command: impl AsyncFnOnce(T, &Session) -> Result<()>) -> Result<()> {
        let session = Session { api: self.connection.open()?, output: Output { json: self.json } };
        command(self.own, &session).await
    }
}

#[derive(clap::Args)]
pub struct Nothing {}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save a server's address and a key for the other commands
    Login(login::Login),
    /// Forget the saved key
    Logout,
    /// Show the account that the key belongs to
    Whoami(With<Nothing>),
    /// Make a link, and print its short URL
    Shorten(With<links::Shorten>),
    /// List, search and sort your links
    List(With<list::List>),
    /// Show a link
    Show(With<links::Named>),
    /// Change, pause or restore a link
    Edit(With<links::Edit>),
    /// Delete a link; its code stays yours
    Delete(With<links::Named>),
    /// Move a link to another workspace, with its history and clicks
    Move(With<links::Move>),
    /// Change many links in one step, which can be undone
    Bulk(Box<With<bulk::Bulk>>),
    /// List your tags, or rename, merge or remove one
    #[command(alias = "tag")]
    Tags(With<tags::Tags>),
    /// List a link's changes, newest first
    History(With<links::Named>),
    /// Show the clicks on a link, or on all of yours
    Stats(Box<With<stats::Stats>>),
    /// Write single clicks as CSV, JSON Lines or Parquet
    Clicks(Box<With<clicks::Clicks>>),
    /// Erase a link's clicks, for good (owners)
    EraseClicks(With<clicks::Erase>),
    /// Show where a link would send a visitor, and by which rule
    Route(With<route::Route>),
    /// Draw a link's QR code
    Qr(With<qr::Qr>),
    /// Make links from a spreadsheet or another shortener's export, or change links with --update
    Import(With<import::Import>),
    /// Write your links as CSV or JSON Lines
    Export(With<export::Export>),
    /// Manage your API keys
    #[command(alias = "keys")]
    Key(With<Group<keys::Command>>),
    /// Manage workspaces and their members
    #[command(alias = "workspaces")]
    Workspace(With<Group<workspaces::Command>>),
    /// List who did what, newest first (owners and admins)
    Audit(With<audit::Audit>),
    /// List or end your sign-ins to the dashboard
    #[command(alias = "sign-ins")]
    SignIn(With<Group<sign_ins::SignIns>>),
    /// Add an authenticator's code to your password, or remove it
    SecondFactor(With<Group<sign_ins::SecondFactor>>),
    /// Show or change how people sign in: passwords, second factors and single sign-on (admin)
    Settings(With<Group<settings::Command>>),
    /// Manage accounts (admin)
    #[command(alias = "accounts")]
    Account(With<Group<accounts::Command>>),
    /// List short domains, or manage them (admin)
    #[command(alias = "domains")]
    Domain(With<Group<domains::Command>>),
    /// Manage blocked destinations (admin)
    Blocklist(With<Group<blocklist::Command>>),
    /// Review visitors' reports (admin)
    #[command(alias = "reports")]
    Report(With<Group<moderation::Reports>>),
    /// Take links down, or lift a takedown (admin)
    Takedown(With<Group<moderation::Takedowns>>),
    /// Follow, list or undo bulk changes, or follow an admin's sweep, takedown or removal
    #[command(alias = "jobs")]
    Job(With<jobs::Job>),
    /// Check a running deployment from outside, and say how to mend what is wrong (admin)
    Doctor(With<doctor::Options>),
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Login(login) => login.run().await,
            Self::Logout => login::log_out(),
            Self::Whoami(with) => with.run(async |_, session| accounts::who_am_i(session).await).await,
            Self::Shorten(with) => with.run(links::shorten).await,
            Self::List(with) => with.run(list::run).await,
            Self::Show(with) => with.run(links::show).await,
            Self::Edit(with) => with.run(links::edit).await,
            Self::Delete(with) => with.run(links::delete).await,
            Self::Move(with) => with.run(links::move_to).await,
            Self::Bulk(with) => with.run(bulk::run).await,
            Self::Tags(with) => with.run(tags::run).await,
            Self::History(with) => with.run(links::history).await,
            Self::Stats(with) => with.run(stats::run).await,
            Self::Clicks(with) => with.run(clicks::run).await,
            Self::EraseClicks(with) => with.run(clicks::erase).await,
            Self::Route(with) => with.run(route::run).await,
            Self::Qr(with) => with.run(qr::run).await,
            Self::Import(with) => import::run(with.own, &with.connection, with.json).await,
            Self::Export(with) => with.run(export::run).await,
            Self::Key(with) => with.run(keys::run).await,
            Self::Workspace(with) => with.run(workspaces::run).await,
            Self::Audit(with) => with.run(audit::run).await,
            Self::SignIn(with) => with.run(sign_ins::sign_ins).await,
            Self::SecondFactor(with) => with.run(sign_ins::second_factor).await,
            Self::Settings(with) => with.run(settings::run).await,
            Self::Account(with) => with.run(accounts::run).await,
            Self::Domain(with) => with.run(domains::run).await,
            Self::Blocklist(with) => with.run(blocklist::run).await,
            Self::Report(with) => with.run(moderation::reports).await,
            Self::Takedown(with) => with.run(moderation::takedowns).await,
            Self::Job(with) => with.run(jobs::run).await,
            Self::Doctor(with) => with.run(doctor::run).await,
        }
    }
}
