//! The page of `trace view`, and the JSON that it reads.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{IpAddr, SocketAddr};

use anyhow::Context;
use axum::extract::{Path, Query, Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use banister::trace::{Filter, Store, TraceId, TraceSummary};
use serde_json::{Value, json};

use crate::cli::exit::{Exit, Usage};
use crate::cli::output::Output;

/// More rows than anyone scrolls through. The counts cover every trace.
const MAX_LISTED: usize = 200;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 5] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("/page.js", SCRIPT, include_str!("page/page.js")),
    ("/parts.js", SCRIPT, include_str!("page/parts.js")),
    ("/waterfall.js", SCRIPT, include_str!("page/waterfall.js")),
];

/// Trusted Types makes the browser refuse any string that would be parsed as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

pub async fn serve(store: Store, address: SocketAddr) -> anyhow::Result<Exit> {
    if !address.ip().is_loopback() {
        let fault = "the page has no login, so `--listen` takes only a loopback address";
        return Err(Usage(fault.into()).into());
    }
    let mut app = Router::new()
        .route("/api/traces", get(list))
        .route("/api/traces/{id}", get(show))
        .route("/favicon.ico", get(StatusCode::NO_CONTENT));
    for (path, kind, content) in FILES {
        app = app.route(path, get(([(header::CONTENT_TYPE, kind)], content)));
    }
    let app = app.layer(middleware::from_fn(protect)).with_state(store);

    let listener = tokio::net::TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
    Output::new().line(&format!("http://{}/", listener.local_addr()?))?;
    tracing::info!("open that address in a browser; Ctrl-C stops the server");
    tokio::select! {
        served = axum::serve(listener, app).into_future() => served?,
        Ok(()) = tokio::signal::ctrl_c() => {}
    }
    Ok(Exit::Done)
}

/// Checks `Host` against DNS rebinding: another site can point its name at loopback, but its
/// requests still carry that name.
async fn protect(request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST);
    let is_local =
        host.and_then(|host| Authority::try_from(host.as_bytes()).ok()).is_some_and(|host| {
            let address = host.host().trim_matches(['[', ']']).parse::<IpAddr>();
            host.host() == "localhost" || address.is_ok_and(|address| address.is_loopback())
        });
    if !is_local {
        return (StatusCode::FORBIDDEN, "this page is served to localhost only\n").into_response();
    }
    let headers = [
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "no-referrer"),
        ("cache-control", "no-store"),
    ];
    (headers, next.run(request).await).into_response()
}

async fn list(State(store): State<Store>, Query(filter): Query<Filter>) -> Response {
    read(move || Ok(Some(overview(&store.list()?, &filter)))).await
}

async fn show(State(store): State<Store>, Path(id): Path<TraceId>) -> Response {
    read(move || Ok(store.get(&id)?.map(|trace| trace.to_json()))).await
}

async fn read(query: impl FnOnce() -> io::Result<Option<Value>> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(query).await.unwrap_or_else(|lost| Err(lost.into())) {
        Ok(Some(value)) => Json(value).into_response(),
        Ok(None) => (StatusCode::NOT_FOUND, "This trace is no longer kept.").into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

fn overview(all: &[TraceSummary], filter: &Filter) -> Value {
    let (mut statuses, mut blocks) = (BTreeMap::<_, u64>::new(), BTreeMap::<_, u64>::new());
    for trace in all {
        *statuses.entry(trace.status.as_str()).or_default() += 1;
        for objection in trace.objections.iter().filter(|objection| objection.triggered) {
            *blocks.entry(&objection.guardrail).or_default() += 1;
        }
    }
    let workflows = BTreeSet::from_iter(all.iter().map(|trace| &trace.workflow_name));
    let matching = Vec::from_iter(all.iter().filter(|trace| filter.matches(trace)));
    json!({
        "total": all.len(),
        "statuses": statuses,
        "blocks": blocks,
        "workflows": Vec::from_iter(workflows.into_iter().take(MAX_LISTED)),
        "matching": matching.len(),
        "traces": Vec::from_iter(matching.iter().take(MAX_LISTED).map(|trace| trace.to_json())),
    })
}
