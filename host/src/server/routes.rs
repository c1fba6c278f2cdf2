//! The routes, and which work a request is for.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{self, MatchedPath, Path, Request};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use serde_json::{Map, Value, json};

use super::access::{authenticate, refuse_foreign};
use super::failure::Failure;
use super::places::Places;
use super::protocol::{Protocol, refuse_what_is_held_elsewhere};
use super::reply_encoder::ReplyEncoder;
use super::request_limits::{AdmittedRequest, Job};
use super::sse_writer::{self, SseWriter};
use super::{ServerState, agent, check, gateway, metrics};
use crate::deployment::Target;

type Shared = extract::State<Arc<ServerState>>;

pub fn router(state: Arc<ServerState>) -> Router {
    let add = |router: Router<_>, protocol: Protocol| {
        router.route(protocol.route(), post(move |admitted| converse(protocol, admitted)))
    };
    let unknown =
        |status, message| move || async move { Failure::new(status, "unknown_url", message) };
    (Protocol::ALL.into_iter().fold(Router::new(), add))
        .route("/v1/check", post(check::check))
        .route("/v1/models", get(models))
        .route("/v1/models/{*name}", get(model))
        // The server listens only from when its first set is loaded until it starts to drain.
        .route("/healthz", get("ok\n"))
        .route("/readyz", get("ok\n"))
        .route("/status", get(status))
        .route("/metrics", get(scrape))
        .fallback(unknown(
            StatusCode::NOT_FOUND,
            "there is no such route; a client's base URL ends in /v1",
        ))
        .method_not_allowed_fallback(unknown(
            StatusCode::METHOD_NOT_ALLOWED,
            "this route takes another method",
        ))
        .layer(middleware::from_fn_with_state(state.clone(), check_origin_and_count))
        .with_state(state)
}

async fn check_origin_and_count(state: Shared, request: Request, next: Next) -> Response {
    let started = Instant::now();
    // The label is the route, since the path is the client's text.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    let welcome =
        refuse_foreign(request.headers(), state.audience, &state.live.current().config().server);
    let response = match welcome {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };
    let (status, elapsed) = (response.status(), started.elapsed());
    state.metrics.count_request(route, status, elapsed);
    tracing::debug!(route, status = status.as_u16(), seconds = elapsed.as_secs_f64(), "request");
    response
}

async fn converse(protocol: Protocol, AdmittedRequest { body, job }: AdmittedRequest) -> Response {
    let (places, left_out) = (Places::of(protocol, &body), job.left_out.clone());
    let answering = answer(protocol, body, job, places).await;
    let mut response = answering.map_err(|failure| places.locate(failure)).into_response();
    places.add_header(&mut response, &left_out);
    response
}

async fn answer(
    protocol: Protocol,
    body: Map<String, Value>,
    job: Job,
    places: Places,
) -> Result<Response, Failure> {
    let name = body.get("model").and_then(Value::as_str);
    let name =
        name.ok_or_else(|| Failure::invalid("`model` must name an agent or a model"))?.to_owned();
    let target =
        job.deployment.served_targets().targets.get(&name).ok_or_else(not_exposed)?.clone();
    refuse_what_is_held_elsewhere(&body)?;
    let streams = match body.get("stream") {
        None | Some(Value::Null) => false,
        Some(Value::Bool(streams)) => *streams,
        Some(_) => return Err(Failure::invalid("`stream` must be true or false")),
    };
    let answer = ReplyEncoder::new(protocol, &name, &body);

    if !streams {
        let whole = match target {
            Target::Agent => {
                agent::whole(agent::prepare(&job, &name, protocol, body)?, &answer).await
            }
            Target::Model(model) => gateway::whole(&job, &*model, protocol, body, &answer).await,
        };
        return Ok(Json(whole?).into_response());
    }
    let (mut writer, receiver) = SseWriter::new(protocol);
    sse_writer::respond(receiver, async move {
        let outcome = match target {
            Target::Agent => {
                let run = agent::prepare(&job, &name, protocol, body)?;
                agent::stream(run, answer, &mut writer).await
            }
            Target::Model(model) => {
                gateway::stream(&job, &*model, protocol, body, answer, &mut writer).await
            }
        };
        writer.close(outcome.map_err(|failure| places.locate(failure))).await
    })
    .await
}

/// The same for a name that is hidden as for one that is unknown.
fn not_exposed() -> Failure {
    let message = "no such agent or model is exposed; GET /v1/models lists those that are";
    Failure::new(StatusCode::NOT_FOUND, "model_not_found", message)
}

fn listing(name: &String) -> Value {
    json!({ "id": name, "object": "model", "created": 0, "owned_by": "banister" })
}

async fn models(state: Shared, headers: HeaderMap) -> Result<Json<Value>, Failure> {
    let deployment = state.live.current();
    authenticate(&headers, &deployment)?;
    let data = Vec::from_iter(deployment.served_targets().targets.keys().map(listing));
    Ok(Json(json!({ "object": "list", "data": data })))
}

async fn model(
    state: Shared,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Value>, Failure> {
    let deployment = state.live.current();
    authenticate(&headers, &deployment)?;
    deployment
        .served_targets()
        .targets
        .get(&name)
        .map(|_| Json(listing(&name)))
        .ok_or_else(not_exposed)
}

async fn status(state: Shared, headers: HeaderMap) -> Result<Response, Failure> {
    authenticate(&headers, &state.live.current())?;
    Ok(Json(state.live.status()).into_response())
}

async fn scrape(state: Shared, headers: HeaderMap) -> Result<Response, Failure> {
    let deployment = state.live.current();
    authenticate(&headers, &deployment)?;
    let text = state.metrics.render(deployment.runner().tracer());
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], text).into_response())
}
