//! One exchange with a model, through the command line, the server or the library.

use std::slice;

use banister::config::Config;
use banister::deployment::Deployment;
use banister::sandbox::Sandbox;
use banister::{Event, Message, Role, block_on};
use futures::StreamExt;
use serde_json::json;

use crate::measure::{Cost, Meter, Table};
use crate::mock::{MOCK, Reply};
use crate::support::wire::Api;
use crate::support::{Project, Response};
use crate::texts::{Texts, assert_cleared};

const SESSION: &str = "long";

#[derive(Clone, Copy)]
pub enum Interface {
    Run,
    AgentRoute,
    PassThrough(Api),
    Library,
}

pub const AGENTS: &[Interface] = &[Interface::Run, Interface::AgentRoute, Interface::Library];
pub const ALL: &[Interface] = &[
    Interface::Run,
    Interface::AgentRoute,
    Interface::PassThrough(Api::Chat),
    Interface::PassThrough(Api::Responses),
    Interface::Library,
];

/// What is configured, sent and answered.
pub struct Exchange {
    /// The start of `banister.toml`. Runs start with the agent `a0`.
    pub config: String,
    /// Run-wide, at every stage.
    pub guardrails: Vec<String>,
    /// Stored in a session beforehand.
    pub history: Vec<Message>,
    pub messages: Vec<Message>,
    /// The model's replies before its answer.
    pub calls: Vec<Reply>,
    /// What those calls read, as `notes/0.txt` and so on.
    pub notes: Vec<String>,
    pub answer: String,
    pub is_streamed: bool,
    pub is_paced: bool,
}

impl Exchange {
    /// 1 KB each way, under `secrets` and `pii`.
    pub fn new(texts: &mut Texts) -> Self {
        Self {
            config: String::new(),
            guardrails: vec!["secrets".into(), "pii".into()],
            history: Vec::new(),
            messages: vec![Message::user(texts.text(1000))],
            calls: Vec::new(),
            notes: Vec::new(),
            answer: texts.text(1000),
            is_streamed: false,
            is_paced: false,
        }
    }

    /// Writes the project, and tells the mock what to say.
    pub fn prepare(&self, api: Api) -> Project {
        let (config, origin, all) = (&self.config, &MOCK.origin, json!(self.guardrails));
        let project = crate::project(&format!(
            r#"{config}
            default_agent = "a0"
            agents.a0.instructions = "You help the shop's customers."
            guardrails = {{ input = {all}, output = {all}, tool_input = {all}, tool_output = {all} }}
            models.default = {{ api = "{}", base_url = "{origin}/v1", name = "mock" }}
            server.expose = ["a0", "default"]
            sessions.url = "sqlite:sessions.db"
            "#,
            api.name(),
        ));
        let answer = Reply::Text(self.answer.clone());
        MOCK.script(api, &[&self.calls, slice::from_ref(&answer)].concat(), self.is_paced);
        if self.has_session() {
            let sessions = config_of(&project).sessions().unwrap();
            // The second is the owner of a server's sessions, where it has no keys.
            for owner in ["", "server:"] {
                block_on(sessions.session(owner, SESSION).append(&self.history)).unwrap();
            }
        }
        let project = project.bytes("messages.json", json!(self.messages).to_string());
        let notes = self.notes.iter().enumerate();
        notes.fold(project, |project, (n, note)| project.bytes(&format!("notes/{n}.txt"), note))
    }

    fn has_session(&self) -> bool {
        !self.history.is_empty()
    }

    /// The answer is whole and cleared, and so is all that the model was last sent.
    pub fn check(&self, answer: String) {
        assert_cleared(&self.answer, &answer);
        let heard = MOCK.heard();
        let from = |role: &str| {
            let messages = heard.iter().filter(|message| message["role"] == role);
            Vec::from_iter(messages.map(|message| message["content"].as_str().unwrap()))
        };
        let sent = Vec::from_iter(self.messages.iter().filter(|sent| sent.role == Role::User));
        let (users, results) = (from("user"), from("tool"));
        assert_eq!(users.len(), self.history.len() / 2 + sent.len());
        for (sent, heard) in sent.iter().rev().zip(users.iter().rev()) {
            assert_cleared(&sent.content, heard);
        }
        assert!(results.len() >= self.notes.len().max(self.calls.len()));
        self.notes.iter().zip(results).for_each(|(note, result)| assert_cleared(note, result));
    }

    pub fn run_command(&self, project: &Project) -> String {
        let session: &[_] = if self.has_session() { &["--session", SESSION] } else { &[] };
        project.run(&[&["run", "--messages", "messages.json"], session].concat()).exits(0).stdout
    }

    fn time_command(&self) -> Cost {
        let project = self.prepare(Api::Chat);
        Meter::Commands.time(|| self.run_command(&project), |answer| self.check(answer))
    }

    fn time_server(&self, model: &str, api: Api) -> Cost {
        let project = self.prepare(api);
        let server = project.serve();
        let (path, key) = match api {
            Api::Chat => ("/v1/chat/completions", "messages"),
            _ => ("/v1/responses", "input"),
        };
        let body = json!({ "model": model, key: self.messages, "stream": self.is_streamed });
        let mut request = server.request(path, &body);
        if self.has_session() {
            request = request.header("x-banister-session", SESSION);
        }
        let answer = |response: Response| match (api, self.is_streamed) {
            (Api::Chat, true) => response.streamed("/choices/0/delta/content"),
            (Api::Chat, false) => response.text(),
            (_, true) => response.streamed("/delta"),
            (_, false) => {
                response.json()["output"][0]["content"][0]["text"].as_str().unwrap().into()
            }
        };
        Meter::Process(server.pid()).time(
            || Response::to(request.try_clone().unwrap()),
            |response| self.check(answer(response.is(200))),
        )
    }

    fn time_library(&self) -> Cost {
        let project = self.prepare(Api::Chat);
        let config = config_of(&project);
        let deployment = block_on(Deployment::load(&config, &Sandbox::new().unwrap())).unwrap();
        let sessions = config.sessions().unwrap();
        let work = || {
            let mut run = deployment.runner().run(self.messages.clone());
            if self.has_session() {
                run = run.session(sessions.session("", SESSION));
            }
            if !self.is_streamed {
                return run.wait().unwrap().output;
            }
            let text = async |event| if let Event::Text(text) = event { Some(text) } else { None };
            block_on(run.stream().filter_map(text).collect())
        };
        MOCK.meter().time(work, |answer| self.check(answer))
    }
}

fn config_of(project: &Project) -> Config {
    Config::read(project.path("banister.toml")).unwrap()
}

impl Table {
    /// A row for each interface. `shape` turns the usual exchange into one of a given size.
    pub fn exchanges(
        &self,
        feature: &str,
        interfaces: &[Interface],
        size: (usize, &str),
        shape: impl Fn(&mut Exchange, &mut Texts, usize),
    ) {
        let exchange = |size| {
            let mut texts = Texts::new();
            let mut exchange = Exchange::new(&mut texts);
            shape(&mut exchange, &mut texts, size);
            exchange
        };
        let row = |interface: &str, time: &dyn Fn(&Exchange) -> Cost| {
            self.row(feature, interface, size, |size| time(&exchange(size)));
        };
        for interface in interfaces {
            match *interface {
                Interface::Run => row("`run`", &Exchange::time_command),
                Interface::AgentRoute => row("agent route", &|it| it.time_server("a0", Api::Chat)),
                Interface::PassThrough(api) => {
                    row(&format!("pass-through, {api:?}"), &|it| it.time_server("default", api));
                }
                Interface::Library => row("library", &Exchange::time_library),
            }
        }
    }
}
