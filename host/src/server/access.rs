//! Who may call, and what a caller may say of itself.

use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, StatusCode};
use serde_json::{Map, Value};

use super::failure::Failure;
use crate::Context;
use crate::config::{ApiKey, Audience, ServerConfig};
use crate::deployment::Deployment;
use crate::trace::TraceOptions;

/// Room for any id, and little of a trace or a database's index.
const MAX_NAME_BYTES: usize = 200;

/// Keeps out web pages: those of other sites, and those whose name was pointed at this machine.
pub fn refuse_foreign(
    headers: &HeaderMap,
    audience: Audience,
    server: &ServerConfig,
) -> Result<(), Failure> {
    let forbidden = |code, message| Err(Failure::new(StatusCode::FORBIDDEN, code, message));
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let is_ours = |authority: Authority| {
        let name = authority.host();
        let address = name.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        let mut known = server.hosts.iter().map(String::as_str).chain(["localhost"]);
        address.is_ok_and(|address| address.to_canonical().is_loopback())
            || known.any(|known| known.eq_ignore_ascii_case(name))
    };
    if audience == Audience::Loopback && !host.parse().is_ok_and(is_ours) {
        return forbidden(
            "foreign_host",
            "the `Host` header names neither loopback nor one of `server.hosts`",
        );
    }
    let is_same = |origin: &str| origin.split_once("://").is_some_and(|(_, rest)| rest == host);
    if !headers.get_all(ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(is_same)) {
        return forbidden("foreign_origin", "pages of another origin may not call this server");
    }
    Ok(())
}

/// The caller's key, unless the server asks for none.
pub fn authenticate<'a>(
    headers: &HeaderMap,
    deployment: &'a Deployment,
) -> Result<Option<&'a ApiKey>, Failure> {
    let served_targets = deployment.served_targets();
    if served_targets.is_open {
        return Ok(None);
    }
    let credentials =
        headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let bearer = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    bearer.and_then(|(_, secret)| served_targets.key(secret.trim())).map(Some).ok_or_else(|| {
        let message = "send one of the server's API keys as `Authorization: Bearer KEY`";
        Failure::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message)
    })
}

/// What a request's key and headers say.
pub struct Caller {
    /// Whose sessions it reaches: the name of its key's variable, which outlasts a change of key.
    pub owner: String,
    pub session: Option<String>,
    pub context: Context,
    pub trace: TraceOptions,
}

impl Caller {
    pub fn identify(headers: &HeaderMap, deployment: &Deployment) -> Result<Self, Failure> {
        let key = authenticate(headers, deployment)?;
        let mut context = match headers.get("x-banister-context") {
            Some(json) => serde_json::from_slice::<Map<String, Value>>(json.as_bytes())
                .map_err(|_| Failure::invalid("`X-Banister-Context` must be a JSON object"))?,
            None => Map::new(),
        };
        let allowed = &deployment.config().server.client_context;
        if !context.keys().all(|name| allowed.contains(name)) {
            return Err(Failure::invalid(format!(
                "`X-Banister-Context` may set only the keys in `server.client_context`: {allowed:?}"
            )));
        }
        context.extend(key.iter().flat_map(|key| key.context.clone()));
        Ok(Self {
            owner: format!("server:{}", key.map_or("", |key| &key.env)),
            session: name(headers, "X-Banister-Session")?,
            context: context.into(),
            trace: TraceOptions {
                group_id: name(headers, "X-Banister-Group")?,
                ..TraceOptions::default()
            },
        })
    }
}

fn name(headers: &HeaderMap, header: &str) -> Result<Option<String>, Failure> {
    let Some(value) = headers.get(header) else { return Ok(None) };
    match str::from_utf8(value.as_bytes()) {
        Ok(name) if (1..=MAX_NAME_BYTES).contains(&name.len()) => Ok(Some(name.into())),
        _ => {
            Err(Failure::invalid(format!("`{header}` takes 1 to {MAX_NAME_BYTES} bytes of UTF-8")))
        }
    }
}
