//! Taking a request in, within the caps on concurrency, size and time.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde_json::{Map, Value};
use tokio::time::timeout;

use super::ServerState;
use super::access::Caller;
use super::failure::Failure;
use super::metrics::InFlight;
use crate::agent::RequestOptions;
use crate::config::ServerConfig;
use crate::deployment::Deployment;
use crate::guard::{LeftOut, Report};
use crate::trace::{TraceOptions, Tracing};

/// Many times what a model's context holds. Parsed, a value of two bytes takes about a hundred.
const MAX_JSON_VALUES: usize = 250_000;

/// A request that may be worked on.
pub struct AdmittedRequest {
    pub body: Map<String, Value>,
    pub job: Job,
}

/// What a request keeps from its start to its end.
pub struct Job {
    /// A reload does not change it.
    pub deployment: Arc<Deployment>,
    pub caller: Caller,
    pub left_out: LeftOut,
    state: Arc<ServerState>,
    _place: InFlight,
}

impl Job {
    /// Sets a request up so that its verdicts are counted, and its monitors do not delay its answer.
    pub fn options(&self, workflow: Option<&str>) -> RequestOptions {
        let (metrics, workflow_name) = (self.state.metrics.clone(), workflow.map(Into::into));
        RequestOptions {
            context: self.caller.context.clone(),
            tracing: Tracing::On(TraceOptions { workflow_name, ..self.caller.trace.clone() }),
            guardrails: None,
            on_verdict: Some(Arc::new(move |report: &Report| metrics.count_verdict(report))),
            left_out: self.left_out.clone(),
            background: Some(self.state.background.clone()),
        }
    }
}

impl FromRequest<Arc<ServerState>> for AdmittedRequest {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &Arc<ServerState>) -> Result<Self, Failure> {
        let deployment = state.live.current();
        let server = &deployment.config().server;
        let (head, mut body) = request.into_parts();
        let admitting = async {
            let caller = Caller::identify(&head.headers, &deployment)?;
            let place = state.metrics.enter(server.max_concurrent).ok_or_else(|| {
                let message = "the server is at its limit of `max_concurrent` requests";
                Failure::new(StatusCode::TOO_MANY_REQUESTS, "too_many_requests", message)
            })?;
            Ok((caller, place, read(&mut body, server).await?))
        };
        match admitting.await {
            Ok((caller, _place, body)) => {
                let (left_out, state) = (LeftOut::default(), state.clone());
                Ok(Self { body, job: Job { deployment, caller, left_out, state, _place } })
            }
            Err(failure) => {
                // A client that is still sending would get a reset in place of the answer.
                let discarding = async move { while let Some(Ok(_)) = body.frame().await {} };
                tokio::spawn(timeout(server.client_timeout, discarding));
                Err(failure)
            }
        }
    }
}

async fn read(body: &mut Body, server: &ServerConfig) -> Result<Map<String, Value>, Failure> {
    let limit = server.max_body;
    let too_large = || {
        let message = format!("the body is over the server's `max_body` of {limit} bytes");
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let bytes = match timeout(server.client_timeout, Limited::new(body, limit).collect()).await {
        Ok(Ok(collected)) => collected.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(too_large()),
        Ok(Err(_)) => return Err(Failure::invalid("the body broke off")),
        Err(_) => {
            let message = "the body did not arrive within the server's `client_timeout`";
            return Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "timeout", message));
        }
    };
    if bytes.len() > MAX_JSON_VALUES && count_values(&bytes) > MAX_JSON_VALUES {
        let message = format!("the body has over {MAX_JSON_VALUES} JSON values");
        return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message));
    }
    // The parser stops at a depth of 128. Only its errors about types quote the text.
    match serde_json::from_slice(&bytes) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(_) => Err(Failure::invalid("the body must be a JSON object")),
        Err(error) => Err(Failure::invalid(format!("the body is not valid JSON: {error}"))),
    }
}

/// About how many values `json` has, without building any: each follows a bracket or a comma.
fn count_values(json: &[u8]) -> usize {
    let (mut bytes, mut in_string, mut values) = (json.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'[' | b'{' | b',' if !in_string => values += 1,
            _ => {}
        }
    }
    values
}
