//! Random clicks and changes in three workspaces, during any of which the process may die.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use futures_util::future::{join, join_all};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::json;
use shortstop_access_logs::LogFile;
use shortstop_service::Service;
use shortstop_service::accounts::Caller;
use shortstop_service::clicks::BatchBuilder;
use shortstop_service::links::LinkName;
use shortstop_service::settings::{Period, Settings};
use shortstop_shared::clock::days;
use shortstop_shared::link::Claim;
use shortstop_shared::store::Store;
use shortstop_shared::{Result, Timestamp};
use shortstop_tests::deployment::Host;
use shortstop_tests::gateway::LOG_FIELDS;
use shortstop_tests::in_process::{World, from};

use super::TINY;
use super::plain_count::{DAY, HOSTS, Link, Model};
use super::traffic::{Cities, Request};
use crate::counting::fold_all;

pub const TAGS: [&str; 3] = ["spring", "print", "mail"];
const RETENTION_DAYS: i64 = 30;
/// Before the clocks change in America and Europe. An erasure waits for the end of its second.
const START: &str = "2090-03-08T09:00:00.999Z";

/// A batch or an access log, which may be announced again.
#[derive(Clone)]
struct Source {
    name: String,
    requests: Vec<Request>,
    is_log: bool,
}

#[derive(Clone)]
enum Action {
    Count(Source),
    Fold,
    Import(usize, Vec<Link>),
    Move(Link, usize),
    Erase(Link),
    Tag(Link),
    PassDays(i64),
}

pub struct History {
    pub world: World,
    pub service: Service,
    /// The admin, in each workspace.
    pub callers: Vec<Caller>,
    pub model: Model,
    pub rng: StdRng,
    sources: Vec<Source>,
}

fn instance(world: &World) -> Service {
    let retention = Period(Some(days(RETENTION_DAYS)));
    world
        .instance(Settings { retention, default_expiry: Period(None), ..Settings::default() })
        .with_click_limits(TINY)
}

fn name(link: &Link) -> LinkName<'_> {
    LinkName { code: &link.code, domain: Some(link.host()) }
}

async fn count(service: &Service, Source { name, requests, is_log }: &Source) -> Result<()> {
    if !is_log {
        let mut batch = BatchBuilder::new(Some(Arc::new(Cities)));
        requests.iter().for_each(|request| batch.add(request.click()));
        return service.count_once(name, Timestamp::MAX, &batch.take()).await;
    }
    let mut log = LogFile::new(name.clone(), Some(Arc::new(Cities)));
    log.read(LOG_FIELDS.as_bytes()).unwrap();
    requests.iter().for_each(|request| log.read(request.line().as_bytes()).unwrap());
    match log.count(service).await {
        Err(shortstop_access_logs::Error::Counting(error)) => Err(error),
        outcome => {
            assert_eq!(outcome.unwrap().damaged_lines, 0);
            Ok(())
        }
    }
}

impl History {
    pub async fn begin(host: Host, rng: StdRng) -> Self {
        let world = World::new(host).await;
        let start: Timestamp = START.parse().unwrap();
        world.clock.advance_ms(start.as_millisecond() - world.service.now().as_millisecond());
        let (service, admin) = (instance(&world), &world.admin);
        service.add_host(admin, &from(json!({ "host": HOSTS[1], "kind": "new" }))).await.unwrap();
        let mut callers = vec![admin.clone()];
        for name in ["Sales", "Press"] {
            service.create_workspace(admin, &from(json!({ "name": name }))).await.unwrap();
            callers.push(service.enter(admin, name).await.unwrap());
        }
        let mut history = Self { world, service, callers, model: Model::default(), rng, sources: Vec::new() };
        // The first has more links than its top links have places.
        for (workspace, links) in [(0, 26), (1, 4), (2, 2)] {
            let import = history.plan_import(workspace, links);
            history.act(&import).await.unwrap();
        }
        history.pass_days(1).await.unwrap();
        history
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items.choose(&mut self.rng).unwrap().clone()
    }

    pub fn now(&self) -> i64 {
        self.service.now().as_second()
    }

    pub fn some_tags(&mut self) -> Vec<&'static str> {
        TAGS.into_iter().filter(|_| self.rng.random_bool(0.4)).collect()
    }

    /// A few links get most of what happens.
    pub fn some_link(&mut self) -> usize {
        match self.rng.random_bool(0.5) {
            true => self.pick(&[0, 1, 2, 26, 30]),
            false => self.rng.random_range(0..self.model.links.len()),
        }
    }

    pub async fn settle(&self) -> Result<()> {
        fold_all(&self.service).await?;
        self.service.run_jobs(Timestamp::MAX).await?;
        self.service.update_catalogs(Timestamp::MAX).await.map(drop)
    }

    /// Whole days, so that upkeep is due whenever the retention's start has moved.
    pub async fn pass_days(&mut self, count: i64) -> Result<()> {
        fold_all(&self.service).await?;
        self.world.clock.advance(count * DAY + 1);
        self.model.expire((self.now() / DAY - RETENTION_DAYS) * DAY);
        self.settle().await
    }

    fn plan_import(&mut self, owner: usize, count: usize) -> Action {
        let (first, home) = (self.model.links.len(), self.callers[owner].workspace.id.clone());
        for number in first..first + count {
            // The same code comes on both domains.
            let (code, domain) = (format!("c{}", number / 2), number % 2);
            let (tags, total) = (self.some_tags(), self.pick(&[0, 1, 2, 40]));
            self.model.links.push(Link {
                code,
                domain,
                home: home.clone(),
                owner,
                tags,
                total,
                erased_at: 0,
            });
        }
        Action::Import(owner, self.model.links[first..].to_vec())
    }

    fn plan_clicks(&mut self) -> Action {
        let (mut requests, reach) = (Vec::new(), self.pick(&[2, 2_000, 2 * DAY, 25 * DAY]));
        for _ in 0..self.pick(&[1, 10, 40, 70]) {
            let (link, mut second) = (self.some_link(), self.now() - self.rng.random_range(0..reach));
            if self.rng.random_bool(0.1) {
                second -= second % self.pick(&[900, DAY]) + self.pick(&[0, 1]);
            }
            let request = Request::random(&mut self.rng, (link, &self.model.links[link]), second);
            // A double click makes rows that nothing tells apart.
            let times = self.pick(&[1, 1, 1, 1, 1, 3]);
            requests.extend(vec![request; times]);
        }
        requests.iter().for_each(|request| self.model.add(request.expected.clone()));
        let name = format!("source {}", self.sources.len());
        let source = Source { name, requests, is_log: self.rng.random_bool(0.5) };
        self.sources.push(source.clone());
        Action::Count(source)
    }

    /// Has the model follow it at once.
    fn plan(&mut self) -> (&'static str, Action) {
        let (link, workspace, now) = (self.some_link(), self.rng.random_range(0..3), self.now());
        let before = self.model.links[link].clone();
        match if self.sources.len() < 2 { 0 } else { self.rng.random_range(0..20) } {
            0..7 => ("clicks", self.plan_clicks()),
            7 => ("a replay", Action::Count(self.sources.choose(&mut self.rng).unwrap().clone())),
            8..10 => ("a fold", Action::Fold),
            10 => ("an import", self.plan_import(workspace, 2)),
            11..15 => {
                self.model.links[link].owner = workspace;
                ("a move", Action::Move(before, workspace))
            }
            15..17 => {
                self.model.erase(link, now);
                ("an erasure", Action::Erase(before))
            }
            17 => {
                self.model.links[link].tags = self.some_tags();
                ("new tags", Action::Tag(self.model.links[link].clone()))
            }
            _ => ("some days", Action::PassDays(self.pick(&[1, 4, 13]))),
        }
    }

    async fn act(&self, action: &Action) -> Result<()> {
        let (service, callers) = (&self.service, &self.callers);
        match action {
            Action::Count(source) => {
                let twice = join(count(service, source), count(service, source)).await;
                twice.0.and(twice.1)
            }
            Action::Fold => fold_all(service).await,
            Action::Import(owner, links) => {
                let row = |link: &Link| {
                    Ok(from(json!({
                        "alias": link.code, "domain": link.host(), "url": "https://example.com", "tags": link.tags,
                        "forward_path": true, "clicks": link.total,
                    })))
                };
                service.import(&callers[*owner], links.iter().map(row).collect(), None).await.map(drop)
            }
            Action::Move(link, to) => {
                let request = from(json!({ "workspace": callers[*to].workspace.id }));
                service.move_link(&callers[link.owner], name(link), &request).await.map(drop)
            }
            Action::Erase(link) => service.erase_clicks(&callers[link.owner], name(link)).await,
            Action::Tag(link) => {
                let patch = from(json!({ "tags": link.tags }));
                service.edit_link(&callers[link.owner], name(link), patch).await.map(drop)
            }
            Action::PassDays(_) => self.settle().await,
        }
    }

    /// One action, while rivals may fold and the store may go down. Returns what it was.
    pub async fn step(&mut self) -> String {
        let pause = self.pick(&[1, 1, 7, 200]);
        self.world.clock.advance(pause);
        let ((what, mut action), store) = (self.plan(), self.world.store.clone());
        if let Action::PassDays(count) = action {
            fold_all(&self.service).await.unwrap();
            self.world.clock.advance(count * DAY);
            self.model.expire((self.now() / DAY - RETENTION_DAYS) * DAY);
        }
        let rivals = Vec::from_iter((0..self.pick(&[0, 0, 2])).map(|_| instance(&self.world)));
        let (dies_at, dies) = (self.rng.random_range(1..9), self.rng.random_bool(0.35));
        store.commits_until_down.store(if dies { dies_at } else { 0 }, SeqCst);
        let (outcome, folds) = join(self.act(&action), join_all(rivals.iter().map(fold_all))).await;
        store.commits_until_down.store(0, SeqCst);
        let has_died = store.is_down.swap(false, SeqCst);
        if has_died {
            self.service = instance(&self.world);
            self.world.clock.advance(1);
            match &mut action {
                Action::Move(link, _) => link.owner = self.owner_of(link).await,
                Action::Erase(link) => {
                    let place = self.model.links.iter().position(|known| known.key() == link.key());
                    self.model.erase(place.unwrap(), self.now());
                }
                _ => {}
            }
            // Whoever asked tries again.
            self.act(&action).await.unwrap();
        } else {
            folds.into_iter().chain([outcome]).for_each(Result::unwrap);
        }
        format!("{what}, rivals: {}, died: {has_died}", rivals.len())
    }

    async fn owner_of(&self, link: &Link) -> usize {
        let store: &dyn Store = &*self.world.store;
        let claim = store.get::<Claim>(link.key().of::<Claim>()).await;
        let owner = claim.unwrap().unwrap().value.owner;
        self.callers.iter().position(|caller| caller.workspace.id == owner).unwrap()
    }
}
