//! The `[tracing]` table, and the tracer that it describes.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::{Config, ConfigError, http_url};
use crate::trace::{
    self, BatchProcessor, Destination, Format, HttpExporter, Retention, Store, Tracer,
};
use crate::units;

/// A write takes microseconds. This only ends the wait for a disk or a lock that is stuck.
const STORE_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TracingTable {
    /// Whether runs are traced. They are, unless this is false.
    enabled: Option<bool>,
    /// Whether spans hold the texts that guardrails cleared.
    include_sensitive_data: bool,
    /// The local store, which `banister trace` reads.
    store: StoreTable,
    /// Servers to send traces to.
    exporters: Vec<ExporterTable>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct StoreTable {
    /// Whether traces are stored.
    enabled: bool,
    /// The size above which the oldest traces are removed.
    #[serde(deserialize_with = "units::size")]
    #[schemars(schema_with = "units::size_schema")]
    max_size: u64,
    /// How long a trace is kept.
    #[serde(deserialize_with = "units::duration")]
    #[schemars(schema_with = "units::duration_schema")]
    max_age: Option<Duration>,
}

impl Default for StoreTable {
    fn default() -> Self {
        Self { enabled: true, max_size: Retention::default().max_size, max_age: None }
    }
}

/// A server that takes traces.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExporterTable {
    /// The protocol that it speaks.
    api: ExportApi,
    /// Its whole address. Unless set, that of the `OTEL_*` variables, or OpenAI's.
    #[serde(default, deserialize_with = "http_url::read")]
    #[schemars(schema_with = "http_url::schema")]
    url: Option<Url>,
    /// The variable that holds its key. None is implied.
    api_key_env: Option<String>,
    /// The header that carries the key. Unless set, `Authorization`.
    header: Option<String>,
    /// What stands before the key. Unless this or `header` is set, `Bearer `.
    prefix: Option<String>,
    /// More headers, with their values.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    headers: IndexMap<String, String>,
    /// How long an exit waits for the server.
    #[serde(default, deserialize_with = "units::duration")]
    #[schemars(schema_with = "units::duration_schema")]
    flush_timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ExportApi {
    Otlp,
    OpenAi,
}

/// All that makes one processor differ from another.
#[derive(Clone, PartialEq)]
enum Sink {
    Store(Store),
    Server(Box<Destination>, Option<Duration>),
}

impl Config {
    /// The tracer of `[tracing]`. Its exporters' keys are read from the environment now.
    ///
    /// While a tracer lives, another with the same settings shares its queues and threads, so a
    /// configuration may be loaded again and again.
    pub fn tracer(&self) -> Result<Tracer, ConfigError> {
        let (table, mut tracer) = (&self.tracing, Tracer::default());
        if table.enabled == Some(false) || trace::disabled_by_environment() {
            return Ok(tracer);
        }
        let mut sinks = Vec::from_iter(table.store.store().map(Sink::Store));
        for (index, exporter) in table.exporters.iter().enumerate() {
            if exporter.api != ExportApi::Otlp || !Destination::otlp_is_disabled() {
                let destination = self.destination(&index.to_string(), exporter)?;
                sinks.push(Sink::Server(destination.into(), exporter.flush_timeout));
            }
        }
        if !table.exporters.iter().any(|exporter| exporter.api == ExportApi::Otlp) {
            sinks.extend(ambient_collector());
        }
        tracer.set_processors(sinks.into_iter().map(|sink| sink.processor() as _));
        tracer.include_sensitive_data(table.include_sensitive_data);
        Ok(tracer)
    }

    fn destination(&self, index: &str, table: &ExporterTable) -> Result<Destination, ConfigError> {
        let at = |key| ["tracing", "exporters", index, key];
        let error = |key, fault: &str| self.source.error(&at(key), fault);
        let destination = match (table.api, table.url.clone()) {
            // The environment's headers hold the key of the environment's collector alone.
            (ExportApi::Otlp, Some(url)) => Format::otlp().map(|otlp| Destination::new(otlp, url)),
            (ExportApi::Otlp, None) => Destination::otlp_from_environment(),
            (ExportApi::OpenAi, Some(url)) => Ok(Destination::new(Format::OpenAi, url)),
            (ExportApi::OpenAi, None) if table.api_key_env.is_some() => Ok(Destination::openai()),
            (ExportApi::OpenAi, None) => {
                Err("missing key `api_key_env`: no variable is implied for traces".into())
            }
        };
        let mut destination = destination.map_err(|fault| error("api", &fault))?;
        for (name, value) in &table.headers {
            destination =
                destination.header(name, value).map_err(|fault| error("headers", fault))?;
        }
        let Some(variable) = &table.api_key_env else {
            let fault = "missing key `api_key_env`: this only says how its value is sent";
            return match (&table.header, &table.prefix) {
                (Some(_), _) => Err(error("header", fault)),
                (_, Some(_)) => Err(error("prefix", fault)),
                _ => Ok(destination),
            };
        };
        let key = self.secret(&at("api_key_env"), variable)?;
        let (header, prefix) =
            table.header.as_deref().map_or(("Authorization", "Bearer "), |own| (own, ""));
        let value = format!("{}{key}", table.prefix.as_deref().unwrap_or(prefix));
        destination.header(header, &value).map_err(|fault| error("api_key_env", fault))
    }
}

impl StoreTable {
    fn store(&self) -> Option<Store> {
        let max_age = self.max_age.unwrap_or(Retention::default().max_age);
        let store = self.enabled.then(Store::local)?;
        if store.is_none() {
            ::tracing::warn!("no traces are kept, since there is no home; set BANISTER_DATA");
        }
        Some(store?.retention(Retention { max_size: self.max_size, max_age }))
    }
}

/// The variables may be meant for another program, so a fault in them stops nothing.
fn ambient_collector() -> Option<Sink> {
    if !Destination::otlp_is_named() || Destination::otlp_is_disabled() {
        return None;
    }
    let destination = Destination::otlp_from_environment()
        .inspect_err(|fault| ::tracing::warn!("traces are not exported: {fault}"));
    Some(Sink::Server(destination.ok()?.into(), None))
}

impl Sink {
    fn processor(self) -> Arc<BatchProcessor> {
        static LIVING: Mutex<Vec<(Sink, Weak<BatchProcessor>)>> = Mutex::new(Vec::new());
        let mut living = LIVING.lock();
        living.retain(|(_, processor)| processor.strong_count() > 0);
        let same = living.iter().find(|(sink, _)| *sink == self);
        same.and_then(|(_, processor)| processor.upgrade()).unwrap_or_else(|| {
            let processor = Arc::new(match self.clone() {
                Self::Store(store) => BatchProcessor::new(store).flush_timeout(STORE_PATIENCE),
                Self::Server(destination, patience) => {
                    BatchProcessor::new(HttpExporter::new(*destination)).flush_timeout(patience)
                }
            });
            living.push((self, Arc::downgrade(&processor)));
            processor
        })
    }
}
