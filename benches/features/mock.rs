//! A model on loopback. Unlike the tests' one it can pace a stream, and it has a thread to itself,
//! so that its CPU time can be left out of the library's.

use std::convert::Infallible;
use std::os::unix::thread::JoinHandleExt;
use std::sync::LazyLock;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::measure::Meter;
use crate::support::wire::Api;

const TOKEN_BYTES: usize = 4;
/// Far quicker than a model, but long enough that each chunk is read by itself.
const PACE: Duration = Duration::from_micros(400);

pub static MOCK: LazyLock<Mock> = LazyLock::new(Mock::start);

pub struct Mock {
    pub origin: String,
    thread: JoinHandle<()>,
    script: Mutex<Script>,
}

#[derive(Clone)]
pub enum Reply {
    Text(String),
    /// Each tool's name and arguments. Only in Chat Completions.
    Calls(Vec<(String, Value)>),
}

#[derive(Default)]
struct Script {
    /// Each reply whole, and as events. They are written beforehand, so that nobody waits for that.
    replies: Vec<(Bytes, Vec<Bytes>)>,
    is_paced: bool,
    turn: usize,
    last_request: Bytes,
}

impl Mock {
    fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
        let app = axum::Router::new().fallback(answer).layer(DefaultBodyLimit::disable());
        let serve = async { axum::serve(listener, app).await.unwrap() };
        let thread = thread::spawn(move || runtime.block_on(serve));
        Self { origin, thread, script: Mutex::default() }
    }

    /// Gives these replies in turn, over and over.
    pub fn script(&self, api: Api, replies: &[Reply], is_paced: bool) {
        let write = |(turn, reply): (usize, &Reply)| {
            let (whole, events) = match (api, reply) {
                (Api::Responses, Reply::Text(text)) => responses(text),
                _ => chat(turn, reply),
            };
            let end = (api == Api::Chat).then(|| "[DONE]".into());
            let events = events.iter().map(Value::to_string).chain(end);
            (
                whole.to_string().into(),
                events.map(|data| format!("data: {data}\n\n").into()).collect(),
            )
        };
        let replies = replies.iter().enumerate().map(write).collect();
        *self.script.lock() = Script { replies, is_paced, ..Script::default() };
    }

    /// The messages of the last request.
    pub fn heard(&self) -> Vec<Value> {
        let request: Value = serde_json::from_slice(&self.script.lock().last_request).unwrap();
        request.get("messages").unwrap_or(&request["input"]).as_array().unwrap().clone()
    }

    /// For work in this process.
    pub fn meter(&self) -> Meter {
        Meter::AllBut(self.thread.as_pthread_t())
    }
}

async fn answer(request: Bytes) -> Response {
    let is_streamed = memchr::memmem::find(&request, br#""stream":true"#).is_some();
    let mut script = MOCK.script.lock();
    let (whole, events) = script.replies[script.turn % script.replies.len()].clone();
    (script.turn, script.last_request) = (script.turn + 1, request);
    let paced = async |event| {
        // The last event is sent while this yields. Tokio's timer is too coarse for the pause.
        tokio::task::yield_now().await;
        thread::sleep(PACE);
        Ok::<_, Infallible>(event)
    };
    let (kind, body) = match (is_streamed, script.is_paced) {
        (false, _) => ("application/json", whole.into()),
        (true, false) => ("text/event-stream", events.concat().into()),
        (true, true) => ("text/event-stream", Body::from_stream(stream::iter(events).then(paced))),
    };
    ([("content-type", kind)], body).into_response()
}

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let token;
        (token, text) = text.split_at(text.floor_char_boundary(TOKEN_BYTES));
        Some(token).filter(|token| !token.is_empty())
    })
}

fn chat(turn: usize, reply: &Reply) -> (Value, Vec<Value>) {
    let (message, deltas, finish): (_, Vec<_>, _) = match reply {
        Reply::Text(text) => {
            let deltas = tokens(text).map(|token| json!({ "content": token }));
            (json!({ "role": "assistant", "content": text }), deltas.collect(), "stop")
        }
        Reply::Calls(calls) => {
            let calls = Vec::from_iter(calls.iter().enumerate().map(|(index, (name, arguments))| {
                json!({ "index": index, "id": format!("call_{turn}_{index}"), "type": "function",
                    "function": { "name": name, "arguments": arguments.to_string() } })
            }));
            let deltas = calls.iter().map(|call| json!({ "tool_calls": [call] })).collect();
            (json!({ "role": "assistant", "tool_calls": calls }), deltas, "tool_calls")
        }
    };
    let envelope = |object: &str, key: &str, value: Value, finish: Option<&str>| {
        json!({ "id": "chatcmpl-B9MHDbslfkBeAs8l4bebGdFOJ6PeG", "object": object,
            "created": 1_800_000_000, "model": "mock", "system_fingerprint": "fp_44709d6fcb",
            "choices": [{ "index": 0, key: value, "logprobs": null, "finish_reason": finish }] })
    };
    let chunk = |delta, finish| envelope("chat.completion.chunk", "delta", delta, finish);
    let deltas = [json!({ "role": "assistant" })].into_iter().chain(deltas);
    let events = deltas.map(|delta| chunk(delta, None)).chain([chunk(json!({}), Some(finish))]);
    (envelope("chat.completion", "message", message, Some(finish)), events.collect())
}

fn responses(text: &str) -> (Value, Vec<Value>) {
    let part = |text| json!({ "type": "output_text", "text": text, "annotations": [] });
    let item = |content| json!({ "id": "msg_1", "type": "message", "role": "assistant", "content": content });
    let response = |status, output| json!({ "id": "resp_1", "object": "response", "status": status, "model": "mock", "output": output });
    let of_response =
        |kind, response| json!({ "type": format!("response.{kind}"), "response": response });
    let of_item = |kind, item| json!({ "type": format!("response.output_item.{kind}"), "output_index": 0, "item": item });
    let of_part = |kind, key: &str, value| {
        json!({ "type": format!("response.{kind}"), "item_id": "msg_1", "output_index": 0,
            "content_index": 0, key: value })
    };
    let message = item(json!([part(text)]));
    let whole = response("completed", json!([message]));
    let mut events = vec![
        of_response("created", response("in_progress", json!([]))),
        of_item("added", item(json!([]))),
        of_part("content_part.added", "part", part("")),
    ];
    events.extend(tokens(text).map(|token| of_part("output_text.delta", "delta", token.into())));
    events.extend([
        of_part("output_text.done", "text", text.into()),
        of_part("content_part.done", "part", part(text)),
        of_item("done", message),
        of_response("completed", whole.clone()),
    ]);
    (whole, events)
}
