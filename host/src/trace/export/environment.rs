//! OpenTelemetry's standard variables.

use std::time::Duration;

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use url::Url;

use super::{Destination, Format};

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";

impl Format {
    /// OTLP, for the resource that `OTEL_SERVICE_NAME` and `OTEL_RESOURCE_ATTRIBUTES` describe.
    pub fn otlp() -> Result<Self, String> {
        let mut resource = IndexMap::from([("service.name".to_owned(), "banister".to_owned())]);
        resource.extend(pairs(&variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default())?);
        resource
            .extend(variable("OTEL_SERVICE_NAME").map(|(_, name)| ("service.name".into(), name)));
        Ok(Self::Otlp { resource: resource.into_iter().collect() })
    }
}

impl Destination {
    /// The collector that the `OTEL_EXPORTER_OTLP_*` variables describe, or else the local one.
    pub fn otlp_from_environment() -> Result<Self, String> {
        if let Some((name, _)) = setting("PROTOCOL").filter(|(_, protocol)| protocol == "grpc") {
            return Err(format!("{name} asks for gRPC, and only http/protobuf is spoken"));
        }
        let (name, mut endpoint) =
            setting("ENDPOINT").unwrap_or(("".into(), DEFAULT_ENDPOINT.into()));
        if !name.contains("TRACES") {
            endpoint = format!("{}/v1/traces", endpoint.trim_end_matches('/'));
        }
        let url = Url::parse(&endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| format!("{name} is not a URL such as {DEFAULT_ENDPOINT}"))?;

        let mut destination = Self::new(Format::otlp()?, url);
        let headers = setting("HEADERS").unwrap_or_default();
        for (name, value) in pairs(&headers)? {
            let added = destination.header(&name, &value);
            destination = added.map_err(|fault| format!("in {}, {fault}", headers.0))?;
        }
        if let Some((name, millis)) = setting("TIMEOUT") {
            let millis = millis.parse().map_err(|_| format!("{name} is not in milliseconds"))?;
            // Zero stands for no limit.
            let millis = if millis == 0 { u32::MAX.into() } else { millis };
            destination.timeout = Duration::from_millis(millis);
        }
        Ok(destination)
    }

    /// Whether the environment names a collector.
    pub(crate) fn otlp_is_named() -> bool {
        setting("ENDPOINT").is_some()
    }

    /// Whether the environment turns OTLP off.
    pub(crate) fn otlp_is_disabled() -> bool {
        let lacks_otlp = |list: String| !list.split(',').any(|name| name.trim() == "otlp");
        variable("OTEL_SDK_DISABLED").is_some_and(|(_, value)| value.eq_ignore_ascii_case("true"))
            || variable("OTEL_TRACES_EXPORTER").is_some_and(|(_, list)| lacks_otlp(list))
    }
}

/// A variable's name and value. An empty one counts as unset.
fn variable(name: &str) -> Option<(String, String)> {
    let value = std::env::var(name).ok().filter(|value| !value.trim().is_empty())?;
    Some((name.into(), value.trim().into()))
}

/// The variable for traces, or else the one for every signal.
fn setting(key: &str) -> Option<(String, String)> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{key}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{key}")))
}

/// `key=value,key=value`, with the values percent-encoded.
fn pairs((name, list): &(String, String)) -> Result<Vec<(String, String)>, String> {
    let pair = |pair: &str| {
        let (key, value) = pair.split_once('=')?;
        Some((key.trim().into(), percent_decode_str(value.trim()).decode_utf8().ok()?.into()))
    };
    let pairs = list.split(',').filter(|pair| !pair.trim().is_empty()).map(pair);
    pairs.collect::<Option<_>>().ok_or_else(|| format!("{name} is not a list of key=value"))
}
