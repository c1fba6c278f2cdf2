//! A Chat Completions server on loopback that follows a script and records what it is sent.
//!
//! Its other paths stand for a plugin's outside world: `/service` answers, `/large` sends 1 MiB,
//! `/stall` never answers, `/search` answers as SearXNG does, and `/redirect?URL` redirects.

use std::collections::{HashMap, HashSet, VecDeque};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

/// One answer of the model's.
#[derive(Clone, Default)]
pub struct Reply {
    text: String,
    calls: Vec<(String, String)>,
    delay: Duration,
    finish: Option<&'static str>,
    hangs: bool,
    follows: Option<&'static str>,
    released_by: Option<CancellationToken>,
    trips_on: Option<&'static str>,
    raw: Option<(u16, Headers, String)>,
}

/// In a raw body, ends one chunk of the response and starts the next.
pub const NEXT_CHUNK: &str = "<next chunk>";

type Headers = Vec<(&'static str, &'static str)>;

pub fn say(text: &str) -> Reply {
    Reply { text: text.into(), ..Reply::default() }
}

pub fn call(tool: &str, arguments: impl ToString) -> Reply {
    Reply::default().and_call(tool, arguments)
}

/// A judge's answer, whose `bad` says whether the last message holds `word`.
pub fn judging(word: &'static str) -> Reply {
    Reply { trips_on: Some(word), ..Reply::default() }
}

/// A call of the misfit's tool.
pub fn act(deed: &str, argument: &str) -> Reply {
    Reply::default().and_act(deed, argument)
}

impl Reply {
    /// Exactly this response, in any API's form.
    pub fn raw(status: u16, headers: &[(&'static str, &'static str)], body: impl ToString) -> Self {
        Self { raw: Some((status, headers.into(), body.to_string())), ..Self::default() }
    }

    pub fn and_call(mut self, tool: &str, arguments: impl ToString) -> Self {
        self.calls.push((tool.into(), arguments.to_string()));
        self
    }

    pub fn and_act(self, deed: &str, argument: &str) -> Self {
        self.and_call("act", json!({ "do": deed, "arg": argument }))
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// The reply is held until `model` has answered as many requests as this one's model has had.
    pub fn after_answer_of(self, model: &'static str) -> Self {
        Self { follows: Some(model), ..self }
    }

    /// The reply is held until `release` is cancelled.
    pub fn held_until(self, release: &CancellationToken) -> Self {
        Self { released_by: Some(release.clone()), ..self }
    }

    pub fn finishing(self, reason: &'static str) -> Self {
        Self { finish: Some(reason), ..self }
    }

    /// The reply never ends: a stream stops after its text, and stays open.
    pub fn hanging(self) -> Self {
        Self { hangs: true, ..self }
    }
}

/// A request as the server got it.
#[derive(Clone, Debug)]
pub struct Received {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

#[derive(Default)]
struct Record {
    origin: String,
    scripts: HashMap<String, VecDeque<Reply>>,
    requests: Vec<Received>,
    visits: Vec<Received>,
    /// How many requests each model has begun to answer.
    answered: tokio::sync::watch::Sender<HashMap<String, usize>>,
}

pub struct ModelServer {
    origin: String,
    record: Arc<Mutex<Record>>,
    _task: AbortOnDropHandle<()>,
}

impl ModelServer {
    pub fn start() -> Self {
        let record = Arc::<Mutex<Record>>::default();
        let app = Router::new().fallback(handle).layer(DefaultBodyLimit::disable());
        let (host, _task) = listen(app.with_state(record.clone()));
        let origin = format!("http://{host}");
        record.lock().unwrap().origin.clone_from(&origin);
        Self { origin, record, _task }
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap()
    }

    pub fn script(&self, model: &str, replies: impl IntoIterator<Item = Reply>) {
        self.record().scripts.insert(model.into(), replies.into_iter().collect());
    }

    /// The requests for one model, in order.
    pub fn requests(&self, model: &str) -> Vec<Received> {
        self.record()
            .requests
            .iter()
            .filter(|request| request.body["model"] == model)
            .cloned()
            .collect()
    }

    /// The bodies of the requests for the default model.
    pub fn bodies(&self) -> Vec<Value> {
        self.requests("main").into_iter().map(|request| request.body).collect()
    }

    /// The last of them.
    pub fn last(&self) -> Value {
        self.bodies().pop().expect("the model was called")
    }

    /// The tool results in that request.
    pub fn results(&self) -> Vec<String> {
        let last = self.last();
        let results =
            last["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        results.map(|message| message["content"].as_str().unwrap().into()).collect()
    }

    /// All that any model was sent, as one text.
    pub fn sent(&self) -> String {
        self.record().requests.iter().map(|request| request.body.to_string()).collect()
    }

    /// The requests that were not for a model.
    pub fn visits(&self) -> Vec<Received> {
        self.record().visits.clone()
    }

    /// Blocks until `condition` holds.
    #[track_caller]
    pub fn wait_until(&self, condition: impl Fn(&Self) -> bool) {
        super::eventually("the model server", || condition(self).then_some(()));
    }
}

/// Serves `app` on loopback until the handle is dropped. Returns its host and port.
pub fn listen(app: Router) -> (String, AbortOnDropHandle<()>) {
    banister::block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let task = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
        (host, AbortOnDropHandle::new(task))
    })
}

async fn handle(
    State(record): State<Arc<Mutex<Record>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let body: Value = serde_json::from_str(&body).unwrap_or(body.into());
    let received = Received { path: uri.to_string(), headers, body: body.clone() };
    let Some(model) = body["model"].as_str().filter(|_| method == Method::POST) else {
        record.lock().unwrap().visits.push(received);
        return outside_world(&uri).await;
    };
    let (reply, origin, turn, asked, answered) = {
        let mut record = record.lock().unwrap();
        record.requests.push(received);
        let script = record.scripts.entry(model.into()).or_default();
        let reply = if script.len() > 1 { script.pop_front() } else { script.front().cloned() };
        let asked = record.requests.iter().filter(|it| it.body["model"] == model);
        let asked = reply.as_ref().and_then(|reply| reply.follows).map(|_| asked.count());
        (reply, record.origin.clone(), record.requests.len(), asked, record.answered.clone())
    };
    let refuse = |message| {
        (StatusCode::BAD_REQUEST, Json(json!({ "error": { "message": message } }))).into_response()
    };
    let Some(mut reply) = reply else { return refuse("the test has no reply for this model") };
    tokio::time::sleep(reply.delay).await;
    if let Some(other) = reply.follows {
        answered.subscribe().wait_for(|counts| counts.get(other).copied() >= asked).await.unwrap();
    }
    if let Some(release) = &reply.released_by {
        release.cancelled().await;
    }
    answered.send_modify(|counts| *counts.entry(model.into()).or_default() += 1);
    if let Some(word) = reply.trips_on {
        let last = body["messages"].as_array().unwrap().last().unwrap();
        reply.text = json!({ "bad": last.to_string().contains(word) }).to_string();
    }
    if let Some((status, headers, body)) = reply.raw {
        let headers = HeaderMap::from_iter(
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())),
        );
        let status = StatusCode::from_u16(status).unwrap();
        return match body.contains(NEXT_CHUNK) || reply.hangs {
            true => (status, headers, chunked(body.split(NEXT_CHUNK).map(Into::into), reply.hangs))
                .into_response(),
            false => (status, headers, body).into_response(),
        };
    }
    if !is_well_paired(&body["messages"]) {
        return refuse("the tool calls and their results do not pair up");
    }
    complete(reply, &origin, turn, body["stream"] == true).await
}

async fn outside_world(uri: &Uri) -> Response {
    match uri.path() {
        "/stall" => std::future::pending().await,
        "/large" => "x".repeat(1 << 20).into_response(),
        "/search" => {
            Json(json!({ "results": [{ "title": "Tea", "url": "https://example.com/tea" }] }))
                .into_response()
        }
        "/redirect" => Redirect::temporary(uri.query().unwrap()).into_response(),
        _ => "at your service".into_response(),
    }
}

/// Real servers refuse a call without its result, and the reverse.
fn is_well_paired(messages: &Value) -> bool {
    let mut waiting = HashSet::new();
    let mut messages = messages.as_array().into_iter().flatten();
    let in_order = messages.all(|message| match message["tool_call_id"].as_str() {
        Some(id) => waiting.remove(id),
        None => {
            let mut calls = message["tool_calls"].as_array().into_iter().flatten();
            waiting.is_empty()
                && calls
                    .all(|call| call["id"] != "" && waiting.insert(call["id"].as_str().unwrap()))
        }
    });
    in_order && waiting.is_empty()
}

async fn complete(reply: Reply, origin: &str, turn: usize, streamed: bool) -> Response {
    let calls = reply.calls.iter().enumerate().map(|(index, (name, arguments))| {
        let function = json!({ "name": name, "arguments": arguments.replace("$SERVER", origin) });
        json!({ "index": index, "id": format!("call_{turn}_{index}"), "type": "function", "function": function })
    });
    let calls = Vec::from_iter(calls);
    let finish = reply.finish.unwrap_or(if calls.is_empty() { "stop" } else { "tool_calls" });
    let envelope = |object: &str, choices: Value, is_last: bool| {
        let usage = is_last
            .then(|| json!({ "prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15 }));
        json!({ "id": "chatcmpl-1", "object": object, "created": 1, "model": "mock", "choices": choices, "usage": usage })
    };
    if !streamed {
        if reply.hangs {
            std::future::pending::<()>().await;
        }
        let message = json!({ "role": "assistant", "content": reply.text, "tool_calls": (!calls.is_empty()).then_some(calls) });
        let choices = json!([{ "index": 0, "message": message, "finish_reason": finish }]);
        return Json(envelope("chat.completion", choices, true)).into_response();
    }

    let event = |choices, is_last| {
        format!("data: {}\n\n", envelope("chat.completion.chunk", choices, is_last))
    };
    let delta = |delta, finish: Option<&str>| {
        event(json!([{ "index": 0, "delta": delta, "finish_reason": finish }]), false)
    };
    let characters = Vec::from_iter(reply.text.chars());
    let mut events = vec![delta(json!({ "role": "assistant" }), None)];
    events.extend(
        characters
            .chunks(3)
            .map(|piece| delta(json!({ "content": String::from_iter(piece) }), None)),
    );
    if !reply.hangs {
        events.extend(calls.into_iter().map(|call| delta(json!({ "tool_calls": [call] }), None)));
        events.extend([
            delta(json!({}), Some(finish)),
            event(json!([]), true),
            "data: [DONE]\n\n".into(),
        ]);
    }
    ([("content-type", "text/event-stream")], chunked(events, reply.hangs)).into_response()
}

fn chunked(chunks: impl IntoIterator<Item = String>, hangs: bool) -> Body {
    let chunks = stream::iter(Vec::from_iter(chunks)).chain(stream::pending().take(hangs.into()));
    Body::from_stream(chunks.map(Ok::<_, Infallible>))
}
