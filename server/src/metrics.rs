//! Prometheus metrics, at `/api/metrics` for an admin's key.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use shortstop_redirect::PURPOSE_DECLINED;
use shortstop_service::Service;
use shortstop_service::accounts::Permission;
use shortstop_service::clicks::Recorder;
use shortstop_service::health::CertificateHealth;
use shortstop_web::{Authenticated, Problem};

const BOUNDS_MICROSECONDS: [u64; 8] = [100, 1_000, 5_000, 20_000, 50_000, 250_000, 1_000_000, 5_000_000];

#[derive(Clone, Copy)]
pub enum Traffic {
    Visit,
    Api,
}

#[derive(Default)]
struct Requests {
    /// 1xx to 5xx.
    by_class: [AtomicU64; 5],
    /// One for each bound, and one for the slower.
    by_duration: [AtomicU64; BOUNDS_MICROSECONDS.len() + 1],
    nanoseconds: AtomicU64,
}

pub struct Metrics {
    requests: [Requests; 2],
    prefetches_declined: AtomicU64,
    recorder: Arc<Recorder>,
}

impl Metrics {
    pub fn new(recorder: Arc<Recorder>) -> Self {
        Self { requests: Default::default(), prefetches_declined: AtomicU64::new(0), recorder }
    }

    pub fn observe(&self, traffic: Traffic, status: StatusCode, took: Duration) {
        // Apart from the 4xx answers, since nothing went wrong.
        if status == PURPOSE_DECLINED {
            self.prefetches_declined.fetch_add(1, Relaxed);
            return;
        }
        let requests = &self.requests[traffic as usize];
        let nanoseconds = u64::try_from(took.as_nanos()).unwrap_or(u64::MAX);
        requests.by_class[usize::from(status.as_u16() / 100).min(5) - 1].fetch_add(1, Relaxed);
        requests.by_duration[BOUNDS_MICROSECONDS.partition_point(|bound| bound * 1_000 < nanoseconds)]
            .fetch_add(1, Relaxed);
        requests.nanoseconds.fetch_add(nanoseconds, Relaxed);
    }

    pub fn router(self: Arc<Self>, service: Arc<Service>) -> Router {
        let scrape = async move |State(service): State<Arc<Service>>,
                                 Authenticated(caller): Authenticated| {
            caller.require(Permission::Oversee)?;
            let text = self.render(&service).map_err(shortstop_shared::Error::internal)?;
            Ok::<_, Problem>((
                [(CONTENT_TYPE, "text/plain; version=0.0.4"), (CACHE_CONTROL, "no-store")],
                text,
            ))
        };
        Router::new().route("/api/metrics", get(scrape)).with_state(service)
    }

    fn render(&self, service: &Service) -> Result<String, std::fmt::Error> {
        let mut text = String::from("# TYPE shortstop_requests_total counter\n");
        let kinds = || ["visit", "api"].into_iter().zip(&self.requests);
        for (kind, requests) in kinds() {
            for (class, count) in (1..).zip(&requests.by_class).skip(1) {
                writeln!(
                    text,
                    "shortstop_requests_total{{kind=\"{kind}\",status=\"{class}xx\"}} {}",
                    count.load(Relaxed)
                )?;
            }
        }
        let name = "shortstop_request_duration_seconds";
        writeln!(text, "# TYPE {name} histogram")?;
        for (kind, requests) in kinds() {
            let bounds = BOUNDS_MICROSECONDS
                .iter()
                .map(|bound| Duration::from_micros(*bound).as_secs_f64().to_string());
            let mut so_far = 0;
            for (bound, count) in bounds.chain(["+Inf".into()]).zip(&requests.by_duration) {
                so_far += count.load(Relaxed);
                writeln!(text, "{name}_bucket{{kind=\"{kind}\",le=\"{bound}\"}} {so_far}")?;
            }
            let seconds = Duration::from_nanos(requests.nanoseconds.load(Relaxed)).as_secs_f64();
            writeln!(
                text,
                "{name}_sum{{kind=\"{kind}\"}} {seconds}\n{name}_count{{kind=\"{kind}\"}} {so_far}"
            )?;
        }
        writeln!(text, "# TYPE shortstop_background_panics_total counter")?;
        for (name, count) in service.background.panic_counts() {
            writeln!(text, "shortstop_background_panics_total{{loop=\"{name}\"}} {count}")?;
        }
        write_certificates(&mut text, &service.certificate_health.lock())?;
        for (name, kind, value) in [
            ("damaged_records_total", "counter", service.damage.count()),
            ("clicks_written_total", "counter", self.recorder.written()),
            ("clicks_dropped_total", "counter", self.recorder.dropped()),
            ("prefetches_declined_total", "counter", self.prefetches_declined.load(Relaxed)),
            ("link_cache_bytes", "gauge", service.visits.links.bytes()),
        ] {
            writeln!(text, "# TYPE shortstop_{name} {kind}\nshortstop_{name} {value}")?;
        }
        Ok(text)
    }
}

fn write_certificates(text: &mut String, certificates: &[CertificateHealth]) -> std::fmt::Result {
    type Gauge = fn(&CertificateHealth) -> i64;
    let gauges: [(_, Gauge); 2] = [
        ("expiry_timestamp_seconds", |certificate| certificate.expires_at.map_or(0, |end| end.as_second())),
        ("renewal_failing", |certificate| certificate.failure.is_some().into()),
    ];
    for (gauge, value) in gauges {
        writeln!(text, "# TYPE shortstop_certificate_{gauge} gauge")?;
        for certificate in certificates {
            let name = certificate.name.replace(['\\', '"', '\n'], "_");
            writeln!(text, "shortstop_certificate_{gauge}{{name=\"{name}\"}} {}", value(certificate))?;
        }
    }
    Ok(())
}
