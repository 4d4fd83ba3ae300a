//! Commands for whoever holds the store itself: its data folder, or AWS credentials.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use shortstop_service::Service;
use shortstop_service::deployment::{AdminAccess, migrate, parse_base_url};
use shortstop_service::secret::Secret;
use shortstop_service::settings::Settings;
use shortstop_sqlite::SqliteStore;
use url::Url;

use crate::store::{DataFolder, Location, StoreOptions};

/// Where `serve` listens unless told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";

#[derive(clap::Args)]
pub struct AdminKey {
    /// Use this admin key (32 characters or more) in place of a generated one
    #[arg(long, env = "SHORTSTOP_ADMIN_KEY", value_name = "KEY", hide_env_values = true)]
    admin_key: Option<String>,
}

impl AdminKey {
    pub fn supplied(&self) -> Option<Secret> {
        self.admin_key.as_deref().map(str::trim).filter(|key| !key.is_empty()).map(Secret::from)
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create the admin account and store the base URL; run it again to change the URL
    Init {
        #[command(flatten)]
        store: StoreOptions,
        /// Where short links begin, such as https://go.example.org
        #[arg(long, env = "SHORTSTOP_BASE_URL", value_name = "URL", value_parser = parse_base_url)]
        base_url: Url,
        #[command(flatten)]
        key: AdminKey,
    },
    /// Replace a lost admin key, and print a link that sets the admin's password and removes their second factor
    ResetAdmin {
        #[command(flatten)]
        store: StoreOptions,
    },
    /// Copy the SQLite database to a file, even while it is being served
    Backup {
        #[command(flatten)]
        folder: DataFolder,
        file: PathBuf,
    },
    /// Check a backup, and make it the database of an empty data folder
    Restore {
        #[command(flatten)]
        folder: DataFolder,
        file: PathBuf,
    },
    /// After a restore, bring new links, accounts, domains, revocations and takedowns from the old store
    CarryOver {
        /// The store that was in use: data:DIR or table:NAME. Stop everything that writes to it first
        #[arg(long, env = "SHORTSTOP_FROM", value_name = "STORE")]
        from: Location,
        /// The restored store: data:DIR or table:NAME
        #[arg(long, env = "SHORTSTOP_TO", value_name = "STORE")]
        to: Location,
    },
    /// Rewrite the records that an older release stored. First stop every instance of that release
    Upgrade {
        #[command(flatten)]
        store: StoreOptions,
    },
    /// Copy every record from one store into an empty other; run it again to resume
    Migrate {
        /// data:DIR or table:NAME. Stop everything that writes to it first
        #[arg(long, env = "SHORTSTOP_FROM", value_name = "STORE")]
        from: Location,
        /// data:DIR or table:NAME
        #[arg(long, env = "SHORTSTOP_TO", value_name = "STORE")]
        to: Location,
    },
}

pub fn print_access(access: &AdminAccess) {
    if let Some(key) = &access.key {
        println!("Admin key, shown only this once:\n\n  {}\n", key.expose());
    }
    println!(
        "Set the admin's dashboard password (works once, within 7 days):\n\n  {}\n",
        access.password_link.expose()
    );
}

fn show_count(progress: &ProgressBar, records: u64) {
    progress.set_message(format!("{records} records"));
    progress.tick();
}

/// For a store whose server may never have been given a base URL.
async fn existing_service(location: &Location) -> Result<Service> {
    let opened = location.require_existing()?.open().await?;
    Ok(opened.service(Settings::default(), 0, Some(format!("http://{DEFAULT_ADDRESS}"))))
}

async fn carry_over(from: &Location, to: &Location) -> Result<()> {
    ensure!(from.to_string() != to.to_string(), "--from and --to name the same store");
    let (old, restored) = (from.require_existing()?.open().await?, existing_service(to).await?);
    let progress = ProgressBar::new_spinner();
    let carried = restored.carry_over(&old.store, |count| show_count(&progress, count)).await?;
    progress.finish_and_clear();
    println!("Links carried over: {}. Other changes: {}.", carried.links, carried.other_changes);
    for short_url in &carried.clashes {
        eprintln!(
            "{short_url} was issued again after the restore, perhaps in other capitals. The new link keeps that spelling."
        );
    }
    for name in &carried.damaged {
        eprintln!("The record of {name:?} is damaged, and was not merged.");
    }
    ensure!(
        carried.clashes.is_empty() && carried.damaged.is_empty(),
        "these need your attention; the rest was carried over"
    );
    Ok(())
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Init { store, base_url, key } => {
                let service = store.location().open().await?.service(Settings::default(), 0, None);
                match service.set_up(Some(&base_url), key.supplied()).await? {
                    Some(access) => print_access(&access),
                    None => println!("Already set up. For a lost key, run `shortstop reset-admin`."),
                }
                println!("Short links begin with {base_url}");
            }
            Self::ResetAdmin { store } => {
                print_access(&existing_service(&store.location()).await?.reset_admin().await?);
                println!("The old key stops working within 60 seconds.");
            }
            Self::Backup { folder, file } => {
                Location::Folder(folder.data.clone()).require_existing()?;
                SqliteStore::back_up(&folder.data, &file)
                    .with_context(|| format!("cannot write {}", file.display()))?;
                println!("Backed up to {}", file.display());
            }
            Self::Restore { folder, file } => {
                shortstop_sqlite::restore(&file, &folder.data)
                    .with_context(|| format!("cannot restore {}", file.display()))?;
                println!("Restored into {}", folder.data.display());
                println!(
                    "Codes issued since the backup are free again, and revoked keys work. If the old folder can \
                     be read, run this before serving:\n\n  shortstop carry-over --from data:OLD --to data:{}",
                    folder.data.display()
                );
            }
            Self::CarryOver { from, to } => carry_over(&from, &to).await?,
            Self::Upgrade { store } => {
                shortstop_log::start(tracing::Level::WARN)?;
                let service = existing_service(&store.location()).await?;
                let progress = ProgressBar::new_spinner();
                let examined = service.upgrade_records(|count| show_count(&progress, count)).await?;
                progress.finish_and_clear();
                println!("Done. Records examined: {examined}");
            }
            Self::Migrate { from, to } => {
                let (source, target) = (from.require_existing()?.open().await?, to.open().await?);
                let progress = ProgressBar::new_spinner();
                let show = |count| show_count(&progress, count);
                let copied = migrate(
                    (&*source.store, source.buckets.as_deref()),
                    &from.to_string(),
                    &*target.store,
                    show,
                )
                .await?;
                progress.finish_and_clear();
                println!("Copied {copied} records to {to}");
                if let Location::Table(table) = to {
                    println!("Now run: shortstop init --table {table} --base-url URL");
                }
            }
        }
        Ok(())
    }
}
