//! Errors as OpenAI's clients read them.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use serde_json::{Value, json};

use crate::agent::RequestError;
use crate::guard::{Decision, Place, Stage, Stop};
use crate::model::ModelError;
use crate::trace::Status;
use crate::{Cause, RunError};

const BLOCKED: &str = "guardrail_blocked";

const SYSTEM_PROMPT_ADVICE: &str = "; the cause is in the system prompt or the tool definitions, \
    which under `server.trust_system_prompt = true` only confidential guardrails read";

/// Why a request got no answer. The message quotes no text that a guardrail did not clear.
#[derive(Debug)]
pub struct Failure {
    status: StatusCode,
    kind: &'static str,
    code: String,
    message: String,
    /// The message is a guardrail's, and stands in for the answer.
    is_rejection: bool,
    /// A tool has run, and would run again if the request were repeated.
    took_effect: bool,
    /// The part of the request that a guardrail blocked, and its name in the client's API.
    pub place: Option<Place>,
    pub param: Option<String>,
}

impl Failure {
    pub fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        let kind = match status.as_u16() {
            401 => "authentication_error",
            429 => "rate_limit_error",
            400..500 => "invalid_request_error",
            _ => "server_error",
        };
        let (code, message) = (code.into(), message.into());
        Self {
            status,
            kind,
            code,
            message,
            is_rejection: false,
            took_effect: false,
            place: None,
            param: None,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    /// The request holds or asks for something that no guardrail would see.
    pub fn uncheckable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "cannot_be_checked", message)
    }

    /// What a guardrail wants said in the answer's place.
    pub fn rejection(&self) -> Option<&str> {
        self.is_rejection.then_some(&self.message)
    }

    pub fn to_json(&self) -> Value {
        let Self { kind, code, message, param, .. } = self;
        json!({ "error": { "type": kind, "code": code, "message": message, "param": param } })
    }
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        if let Some(report) = cause.blocked_by() {
            let is_system = report.place.is_some_and(Place::is_system);
            let block = format!("{report}{}", if is_system { SYSTEM_PROMPT_ADVICE } else { "" });
            tracing::info!("{block}");
            let message = cause.rejection().map_or(block, Into::into);
            return Self {
                kind: BLOCKED,
                place: report.place,
                is_rejection: report.action == Decision::Reject
                    && matches!(report.stage, Stage::Input | Stage::Output),
                ..Self::new(StatusCode::BAD_REQUEST, &report.guardrail, message)
            };
        }
        let failure = |status| Self::new(status, cause.kind(), cause.summary());
        let failure = match &cause {
            Cause::GuardrailFailed(report) => Self {
                kind: cause.kind(),
                code: report.guardrail.clone(),
                ..failure(StatusCode::SERVICE_UNAVAILABLE)
            },
            Cause::TooLarge(_) => failure(StatusCode::PAYLOAD_TOO_LARGE),
            Cause::InvalidRequest(_) => failure(StatusCode::BAD_REQUEST),
            Cause::InvalidOutput(_) => failure(StatusCode::BAD_GATEWAY),
            // Other statuses, such as a 401, are about the operator's settings.
            Cause::Model(error) => failure(match error.status {
                Some(400 | 413 | 422) => StatusCode::BAD_REQUEST,
                Some(429) => StatusCode::TOO_MANY_REQUESTS,
                _ => StatusCode::BAD_GATEWAY,
            }),
            Cause::Session(_) => {
                let message = "the session store failed; the server's log says why";
                Self::new(StatusCode::SERVICE_UNAVAILABLE, cause.kind(), message)
            }
            _ => failure(StatusCode::INTERNAL_SERVER_ERROR),
        };
        tracing::warn!("{}", cause.for_log());
        failure
    }
}

impl RequestError for Failure {
    fn status(&self) -> Status {
        if self.kind == BLOCKED { Status::Blocked } else { Status::Failed }
    }
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        Self { took_effect: error.summary.tool_calls > 0, ..error.cause.into() }
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Cause::from(stop).into()
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Cause::from(error).into()
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(self.to_json())).into_response();
        let headers = response.headers_mut();
        if self.took_effect {
            headers.insert("x-should-retry", HeaderValue::from_static("false"));
        } else if self.status == StatusCode::TOO_MANY_REQUESTS {
            headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
        } else if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
