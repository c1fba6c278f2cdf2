//! `banister serve` on a port that the system chose, and a client for it.

use std::io::{BufRead, BufReader};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use banister::block_on;
use reqwest::RequestBuilder;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::{Project, Running, eventually};

pub const CHAT: &str = "/v1/chat/completions";
pub const RESPONSES: &str = "/v1/responses";

/// A running server. Dropping it kills it.
pub struct Serving {
    child: Running,
    /// Such as `127.0.0.1:41234`.
    pub address: String,
    log: Arc<Mutex<String>>,
    log_reader: Option<JoinHandle<usize>>,
    client: reqwest::Client,
}

impl Project {
    pub fn serve(&self) -> Serving {
        self.serve_with(&[])
    }

    /// Starts the server with more arguments, and waits until it listens.
    pub fn serve_with(&self, args: &[&str]) -> Serving {
        let mut child =
            Running::start(self.command(&["serve", "--listen", "127.0.0.1:0"]).args(args));
        let log = Arc::new(Mutex::new(String::new()));
        let (stderr, written) = (BufReader::new(child.stderr.take().unwrap()), log.clone());
        let mut lines = stderr.lines().map_while(Result::ok).inspect(move |line| {
            written.lock().unwrap().push_str(&format!("{line}\n"));
        });
        let address = lines.find_map(|line| {
            Some(line.split_once("listening on http://")?.1.split('"').next()?.to_owned())
        });
        let log_reader = Some(std::thread::spawn(move || lines.count()));
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let serving =
            Serving { child, address: address.unwrap_or_default(), log, log_reader, client };
        assert!(!serving.address.is_empty(), "the server did not start:\n{}", serving.log());
        serving
    }
}

impl Serving {
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// All that it has logged so far.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// Stops it, and returns all that it logged. Only this can show that a log lacks something.
    pub fn whole_log(&mut self) -> String {
        self.signal("TERM");
        assert_eq!(self.exit_code(), Some(0));
        self.log_reader.take().expect("it is stopped once").join().unwrap();
        self.log()
    }

    /// Sends it a signal, such as `TERM`.
    pub fn signal(&self, name: &str) {
        self.child.signal(name);
    }

    /// Waits for it to end.
    pub fn exit_code(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }

    /// A field of its `/proc` status in KiB, such as `VmRSS`.
    pub fn memory(&self, field: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    /// Blocks until `condition` holds.
    #[track_caller]
    pub fn wait_until(&self, condition: impl Fn(&Self) -> bool) {
        eventually("the server", || condition(self).then_some(()));
    }

    pub fn client(&self) -> &reqwest::Client {
        &self.client
    }

    pub fn get(&self, path: &str) -> Response {
        Response::to(self.client.get(self.url(path)))
    }

    /// A POST that is yet to be sent, with [`Response::to`].
    pub fn request(&self, path: &str, body: &Value) -> RequestBuilder {
        self.client.post(self.url(path)).json(body)
    }

    pub fn post(&self, path: &str, body: Value) -> Response {
        Response::to(self.request(path, &body))
    }

    /// Sends one message of the user's to an agent or a model.
    pub fn chat(&self, model: &str, text: &str) -> Response {
        self.chat_with(model, text, &[])
    }

    pub fn chat_with(&self, model: &str, text: &str, headers: &[(&str, &str)]) -> Response {
        let body = json!({ "model": model, "messages": [{ "role": "user", "content": text }] });
        let request = self.request(CHAT, &body);
        Response::to(
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)),
        )
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", self.log());
        }
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Response {
    pub fn to(request: RequestBuilder) -> Self {
        block_on(async {
            let response = request.send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Self { status, headers, body: response.text().await.unwrap() }
        })
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The JSON events of a stream.
    pub fn events(&self) -> Vec<Value> {
        let data = self.body.lines().filter_map(|line| line.strip_prefix("data: "));
        data.filter(|data| *data != "[DONE]")
            .map(|data| serde_json::from_str(data).unwrap())
            .collect()
    }

    /// What stands at a JSON pointer in each event, joined.
    pub fn streamed(&self, pointer: &str) -> String {
        self.events().iter().filter_map(|event| event.pointer(pointer)?.as_str()).collect()
    }

    /// The first choice's text in a chat completion.
    #[track_caller]
    pub fn text(&self) -> String {
        let text = self.json()["choices"][0]["message"]["content"].as_str().map(String::from);
        text.unwrap_or_else(|| panic!("there is no answer in {self:?}"))
    }
}

impl AsRef<str> for Response {
    fn as_ref(&self) -> &str {
        &self.body
    }
}
