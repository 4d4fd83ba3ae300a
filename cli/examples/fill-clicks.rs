//! For `bench/questions.py`: counts a year of made-up clicks on the links in a data folder, as access logs would.
//!
//! Usage: `fill-clicks DIR CLICKS`. No server may be using the folder.

use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use shortstop_service::Service;
use shortstop_service::clicks::{BatchBuilder, Click, Folded, GeoLocator, Site};
use shortstop_service::settings::Settings;
use shortstop_shared::Timestamp;
use shortstop_shared::clock::SystemClock;
use shortstop_shared::link::Link;
use shortstop_shared::routing::Visitor;
use shortstop_shared::store::Store;
use shortstop_shared::visit::Visits;
use shortstop_sqlite::SqliteStore;

const YEAR: u64 = 365 * 86_400;
const CLICKS_IN_A_BATCH: u64 = 50_000;
const CITIES: usize = 10_000;

/// From 0 to below `count`, each about as likely as one over its rank.
fn zipf(rng: &mut SmallRng, count: usize) -> usize {
    (((count + 1) as f64).powf(rng.random()) as usize - 1).min(count - 1)
}

/// An address begins with the number of its city.
struct Places(Vec<(String, String)>);

impl Places {
    fn of(&self, address: IpAddr) -> &(String, String) {
        let IpAddr::V4(address) = address else { return &self.0[0] };
        &self.0[address.to_bits() as usize >> 18]
    }
}

impl GeoLocator for Places {
    fn country(&self, address: IpAddr) -> &str {
        &self.of(address).0
    }

    fn city(&self, address: IpAddr) -> &str {
        &self.of(address).1
    }
}

fn agents() -> Vec<String> {
    let systems = [
        "iPhone; CPU iPhone OS 18_2 like Mac OS X",
        "Linux; Android 14; K",
        "Windows NT 10.0; Win64; x64",
        "Macintosh; Intel Mac OS X 10_15_7",
        "iPad; CPU OS 18_2 like Mac OS X",
        "X11; Linux x86_64",
    ];
    let browsers =
        ["Version/V.2 Safari/604.1", "Chrome/V.0 Safari/537.36", "Firefox/V.0", "Instagram V.0", "Edg/V.0"];
    let agent = |n: usize| {
        let (system, browser) =
            (systems[n % 6], browsers[n / 6 % 5].replacen("V.", &format!("{}.", 140 - n / 30), 1));
        let form = if n % 6 < 2 { "Mobile " } else { "" };
        format!("Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) {form}{browser}")
    };
    (0..600).map(agent).collect()
}

#[tokio::main]
async fn main() -> Result<()> {
    let [_, folder, clicks] =
        <[String; 3]>::try_from(Vec::from_iter(std::env::args())).ok().context("DIR CLICKS")?;
    let (store, clicks): (Arc<dyn Store>, u64) =
        (Arc::new(SqliteStore::open(folder.as_ref())?), clicks.parse()?);
    let (mut links, mut position) = (Vec::<Link>::new(), None);
    loop {
        let page = store.scan(position.as_deref(), 10_000).await?;
        links.extend(page.records.iter().filter_map(|record| record.read().ok()));
        position = page.next;
        if position.is_none() {
            break;
        }
    }
    let visits = Visits::new(store.clone(), Arc::new(SystemClock), 0, None);
    let (service, rng) =
        (Service::new(store, Arc::new(visits), Settings::default()), &mut SmallRng::seed_from_u64(1));
    links.sort_by_key(|link| link.created_at);
    let mut place = |n| {
        let country = zipf(rng, 150) as u8;
        (
            format!("{}{}", char::from(b'D' + country / 20), char::from(b'E' + country % 20)),
            format!("City {n}"),
        )
    };
    let places = Places((0..CITIES).map(&mut place).collect());
    let (agents, mut builder) = (agents(), BatchBuilder::new(Some(Arc::new(places))));
    let (start, mut person) = (service.now().as_second() - YEAR as i64, (IpAddr::from([0; 4]), 0));

    for number in 0..clicks {
        // Half go to the year's favourites, and half to the links that are newest at the time.
        let newest = (number * links.len() as u64 / clicks) as usize;
        let link = &links[if rng.random() { zipf(rng, links.len()) } else { newest - zipf(rng, newest + 1) }];
        if rng.random_bool(0.8) {
            let address = ((zipf(rng, CITIES) as u32) << 18) | rng.random_range(0..1 << 18);
            person = (IpAddr::from(address.to_be_bytes()), zipf(rng, agents.len()));
        }
        let query = match rng.random_range(0..10) {
            0 => "_qr".into(),
            1 | 2 => format!("utm_source=source-{}&utm_campaign=campaign-{}", zipf(rng, 20), zipf(rng, 200)),
            _ => String::new(),
        };
        let path = &if link.forward_path {
            format!("recipient-{}", rng.random_range(0..50_000))
        } else {
            String::new()
        };
        let referrer = rng.random_bool(0.5).then(|| format!("https://www.site{}.example/", zipf(rng, 5_000)));
        builder.add(Click {
            site: Site::Link(link.key.clone(), link.home().clone()),
            path,
            query: &query,
            choice: link.route(&Visitor::default(), rng).ok().context("a path was refused")?.choice,
            second: start + (number * YEAR / clicks) as i64,
            user_agent: if rng.random_bool(0.1) { "WhatsApp/2.23.20.0" } else { &agents[person.1] },
            referrer: referrer.as_deref().unwrap_or_default(),
            country: "",
            address: Some(person.0),
            is_locatable: true,
        });
        if (number + 1) % CLICKS_IN_A_BATCH == 0 || number + 1 == clicks {
            service.count_once(&format!("made up {start} {number}"), Timestamp::MAX, &builder.take()).await?;
            while service.fold_journal().await? != Folded::Nothing {}
        }
    }
    Ok(())
}
