//! What the server counts, for Prometheus.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use http::StatusCode;
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::encoding::text::encode_registry;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::guard::{Decision, Report};
use crate::trace::Tracer;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

// Labels' values come from the configuration and the routes, so no client can add a series.

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Route {
    route: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    route: String,
    status: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Checker {
    plugin: String,
    stage: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Decided {
    plugin: String,
    stage: &'static str,
    action: &'static str,
}

pub struct Metrics {
    registry: Registry,
    requests: Family<Answered, Counter>,
    request_seconds: Family<Route, Histogram>,
    in_flight: Gauge,
    verdicts: Family<Decided, Counter>,
    failures: Family<Checker, Counter>,
    guardrail_seconds: Family<Checker, Histogram>,
    dropped_spans: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        // The buckets reach from a local check's 25 µs to a model's 100 s.
        let seconds: fn() -> Histogram = || Histogram::new(exponential_buckets(25e-6, 4.0, 12));
        let mut metrics = Self {
            registry: Registry::with_prefix("banister"),
            requests: Family::default(),
            request_seconds: Family::new_with_constructor(seconds),
            in_flight: Gauge::default(),
            verdicts: Family::default(),
            failures: Family::default(),
            guardrail_seconds: Family::new_with_constructor(seconds),
            dropped_spans: Counter::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("requests", "Requests answered", metrics.requests.clone());
        registry.register(
            "request_duration_seconds",
            "Time until a response began",
            metrics.request_seconds.clone(),
        );
        registry.register(
            "requests_in_flight",
            "Requests being worked on",
            metrics.in_flight.clone(),
        );
        registry.register("guardrail_verdicts", "What came of checks", metrics.verdicts.clone());
        registry.register(
            "guardrail_failures",
            "Checks that gave no verdict",
            metrics.failures.clone(),
        );
        registry.register(
            "guardrail_duration_seconds",
            "Time that a guardrail took over one subject",
            metrics.guardrail_seconds.clone(),
        );
        registry.register(
            "trace_spans_dropped",
            "Spans that the store or an exporter gave up on",
            metrics.dropped_spans.clone(),
        );
        metrics
    }
}

impl Metrics {
    pub fn count_request(&self, route: &str, status: StatusCode, elapsed: Duration) {
        let labels = Route { route: route.into() };
        self.request_seconds.get_or_create(&labels).observe(elapsed.as_secs_f64());
        self.requests.get_or_create(&Answered { route: labels.route, status: status.into() }).inc();
    }

    pub fn count_verdict(&self, report: &Report) {
        // The encoder writes a label's value as it is, and a plugin is named by its file.
        let plugin = report.guardrail.replace(['\\', '"', '\n'], "_");
        let checker = Checker { plugin, stage: report.stage.as_str() };
        self.guardrail_seconds.get_or_create(&checker).observe(report.elapsed.as_secs_f64());
        // Adding nothing starts the series, so that the first failure shows as an increase.
        self.failures.get_or_create(&checker).inc_by((report.action == Decision::Failed).into());
        let (Checker { plugin, stage }, action) = (checker, report.action.as_str());
        self.verdicts.get_or_create(&Decided { plugin, stage, action }).inc();
    }

    /// Counts a request as in flight, unless `most` are already.
    pub fn enter(self: &Arc<Self>, most: usize) -> Option<InFlight> {
        let others = self.in_flight.inc();
        let place = InFlight(self.clone());
        usize::try_from(others).is_ok_and(|others| others < most).then_some(place)
    }

    /// Prometheus's own text format. It differs from the encoder's OpenMetrics in that a counter
    /// is declared with its suffix.
    pub fn render(&self, tracer: &Tracer) -> String {
        self.dropped_spans.inner().store(tracer.dropped_spans(), Ordering::Relaxed);
        let mut text = String::new();
        encode_registry(&mut text, &self.registry).expect("a string takes any text");
        let counters =
            text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.strip_suffix(" counter"));
        counters.fold(text.clone(), |text, name| {
            text.replace(&format!(" {name} "), &format!(" {name}_total "))
        })
    }
}

/// One of the places for requests. It is free again when this is dropped.
pub struct InFlight(Arc<Metrics>);

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.in_flight.dec();
    }
}
