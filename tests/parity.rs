//! One table of cases, sent through every way in. A text must fare alike in all of them, and what
//! was stopped must reach no model, client, log or trace.

use banister::config::Config;
use banister::deployment::Deployment;
use banister::{RunError, RunResult, block_on};
use serde_json::{Value, json};

use crate::support::{
    CHAT, McpClient, Project, Reply, Response, Serving, TextChecks, act, api_key, guests, say,
};

/// What the text travels as.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Carrier {
    Prompt,
    Answer,
    Arguments,
    Result,
}

#[derive(Debug, PartialEq)]
enum Fate {
    /// This goes on in the text's place: the text, its redacted form, or a rejection's message.
    Becomes(String),
    Blocked,
    Failed,
}

#[derive(Debug)]
struct Case {
    carrier: Carrier,
    stage: &'static str,
    /// The table of the guardrail `g`.
    guardrail: String,
    text: String,
    /// A piece of the text that must not get out.
    secret: Option<String>,
    fate: Fate,
}

const PII: &str = "source = 'pii'";
const SECRETS: &str = "source = 'secrets'";

fn misfit(verdict: &str, more: &str) -> String {
    let config =
        format!("on = 'marigold', verdict = '{verdict}', echo = true, confidential = true");
    format!("source = 'misfit', config = {{ {config} }}, {more}")
}

/// A private key as `cat -n` prints it, and one of its lines.
fn numbered_key() -> (String, String) {
    let line = |shift: usize| api_key()[3..].repeat(2)[shift..][..64].to_owned();
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
    let lines = [begin].into_iter().chain((0..4).map(line)).chain([end]);
    ((1..).zip(lines).map(|(number, line)| format!("{number:>6}\t{line}\n")).collect(), line(2))
}

fn cases(carrier: Carrier, stage: &'static str) -> Vec<Case> {
    let becomes = |text: &str| Fate::Becomes(text.into());
    let case = |guardrail: &str, text: &str, secret: Option<&str>, fate| {
        let (guardrail, text, secret) = (guardrail.into(), text.into(), secret.map(Into::into));
        Case { carrier, stage, guardrail, text, secret, fate }
    };
    let (mail, flower) = ("Ask ada@example.com today", "A marigold for you");
    let (key, key_line) = numbered_key();
    let mut cases = vec![
        case(PII, "Nothing to see", None, becomes("Nothing to see")),
        case(
            &format!("{PII}, action = 'redact'"),
            mail,
            Some("ada@"),
            becomes("Ask [EMAIL] today"),
        ),
        case(
            &format!("{SECRETS}, action = 'redact'"),
            &key,
            Some(&key_line),
            becomes("     1\t[PRIVATE_KEY]\n"),
        ),
        case(&format!("{PII}, action = 'tripwire'"), mail, Some("ada@"), Fate::Blocked),
        case(&format!("{PII}, action = 'monitor'"), mail, None, becomes(mail)),
        case(&misfit("trip", ""), flower, Some("marigold"), Fate::Blocked),
        case(&misfit("reject", ""), flower, Some("marigold"), becomes("Not that.")),
        case(&misfit("quote", ""), flower, Some("marigold"), Fate::Failed),
        case(&misfit("quote", "on_error = 'allow'"), flower, None, becomes(flower)),
    ];
    cases.push(case(
        PII,
        mail,
        Some("ada@"),
        match carrier {
            Carrier::Arguments => {
                becomes("This call was rejected by the guardrail `g`, which found EMAIL.")
            }
            _ => becomes("Ask [EMAIL] today"),
        },
    ));
    cases
}

impl Case {
    fn project(&self) -> Project {
        let Self { stage, guardrail, .. } = self;
        Project::new(&format!(
            "guardrails.{stage} = ['g']
            plugins.g = {{ {guardrail} }}
            agents.a.tools = ['misfit']
            server.expose = ['a', 'default']
            tracing.include_sensitive_data = true"
        ))
    }

    fn prompt(&self) -> &str {
        if self.carrier == Carrier::Prompt { &self.text } else { "Go on" }
    }

    /// A call of the misfit's tool that returns the text. For a result, its arguments do not hold it.
    fn deed(&self) -> (&str, String) {
        match self.carrier {
            Carrier::Result => ("reverse", self.text.chars().rev().collect()),
            _ => ("echo", self.text.clone()),
        }
    }

    fn replies(&self) -> Vec<Reply> {
        let (deed, argument) = self.deed();
        match self.carrier {
            Carrier::Prompt => vec![say("Done.")],
            Carrier::Answer => vec![say(&self.text)],
            Carrier::Arguments | Carrier::Result => vec![act(deed, &argument), say("Done.")],
        }
    }

    /// What became of the text in a conversation that ended with `answer`.
    fn went_on(&self, project: &Project, answer: String) -> Fate {
        Fate::Becomes(match self.carrier {
            _ if answer != "Done." => answer,
            Carrier::Prompt => {
                project.server.last()["messages"][0]["content"].as_str().unwrap().into()
            }
            _ => project.server.results().pop().unwrap(),
        })
    }

    /// Reads the object that `run --json` prints.
    fn of_run(&self, project: &Project, result: &Value) -> Fate {
        match (result["status"].as_str().unwrap(), result["output"].as_str()) {
            (_, Some(answer)) => self.went_on(project, answer.into()),
            ("blocked", _) => Fate::Blocked,
            _ => Fate::Failed,
        }
    }

    /// Reads the object that `check --json` prints.
    fn of_check(&self, result: &Value) -> Fate {
        match (result["action"].as_str().unwrap(), result["text"].as_str()) {
            (_, Some(text)) => Fate::Becomes(text.into()),
            ("tripwire", _) => Fate::Blocked,
            _ => Fate::Failed,
        }
    }

    fn of_response(&self, project: &Project, response: &Response) -> Fate {
        let is_stream = response.body.starts_with("data: ");
        let last = if is_stream { response.events().pop().unwrap() } else { response.json() };
        match (last["error"]["type"].as_str(), last["error"]["message"].as_str()) {
            (Some("guardrail_failed"), _) => return Fate::Failed,
            (_, Some(message)) if message.starts_with("the guardrail `g` blocked") => {
                return Fate::Blocked;
            }
            // A rejection is an error for a client's call, and in a stream that has begun.
            (_, Some(message)) => return Fate::Becomes(message.into()),
            _ => {}
        }
        let read = |field: &str| match is_stream {
            true => response.streamed(&format!("/choices/0/delta/{field}")),
            false => last
                .pointer(&format!("/choices/0/message/{field}"))
                .and_then(Value::as_str)
                .unwrap_or_default()
                .into(),
        };
        match serde_json::from_str::<Value>(&read("tool_calls/0/function/arguments")) {
            Ok(arguments) => Fate::Becomes(arguments["arg"].as_str().unwrap().into()),
            Err(_) => self.went_on(project, read("content")),
        }
    }

    fn post(
        &self,
        project: &Project,
        server: &Serving,
        model: &str,
        stream: bool,
    ) -> (Fate, String) {
        let mut messages = vec![json!({ "role": "user", "content": self.prompt() })];
        if (model, self.carrier) == ("default", Carrier::Result) {
            let call = json!({ "id": "call_1", "function": { "name": "act", "arguments": "{}" } });
            messages.push(json!({ "role": "assistant", "tool_calls": [call] }));
            messages
                .push(json!({ "role": "tool", "tool_call_id": "call_1", "content": self.text }));
            project.server.script("main", [say("Done.")]);
        }
        let response =
            server.post(CHAT, json!({ "model": model, "stream": stream, "messages": messages }));
        (self.of_response(project, &response), response.body)
    }
}

/// Sends a case through one way in. Returns its fate and all that the caller was shown, or `None` if
/// this way carries no such text.
type Way = fn(&Case, &Project, &Serving) -> Option<(Fate, String)>;

const WAYS: [(&str, Way); 9] = [
    ("run", |case, project, _| {
        let outcome = project.run(&["run", "--json", "--verbose", "--session", "s", case.prompt()]);
        Some((case.of_run(project, &outcome.json()), outcome.shown()))
    }),
    ("the library", |case, project, _| {
        let config = std::fs::read_to_string(project.path("banister.toml")).unwrap();
        let config = format!("tracing.store.enabled = false\n{config}");
        let config = Config::parse(config, project.path("banister.toml")).unwrap();
        let deployment = block_on(Deployment::load(&config, guests::sandbox())).unwrap();
        let outcome = deployment.runner().run(case.prompt()).wait();
        let result = outcome.as_ref().map_or_else(RunError::to_json, RunResult::to_json);
        Some((case.of_run(project, &result), format!("{outcome:?}")))
    }),
    ("check", |case, project, _| {
        let outcome =
            project.run(&["check", "--json", "--verbose", "--stage", case.stage, &case.text]);
        // The caller may read a prompt again, and to `check` every text at `input` is one.
        let shown = if case.stage == "input" { outcome.stderr.clone() } else { outcome.shown() };
        Some((case.of_check(&outcome.json()), shown))
    }),
    ("/v1/check", |case, _, server| {
        let response = server.post("/v1/check", json!({ "text": case.text, "stage": case.stage }));
        let fate =
            if response.status == 503 { Fate::Failed } else { case.of_check(&response.json()) };
        Some((fate, if case.stage == "input" { String::new() } else { response.body }))
    }),
    ("the agent route", |case, project, server| Some(case.post(project, server, "a", false))),
    ("the agent route, streamed", |case, project, server| {
        Some(case.post(project, server, "a", true))
    }),
    ("the pass-through", |case, project, server| {
        Some(case.post(project, server, "default", false))
    }),
    ("the pass-through, streamed", |case, project, server| {
        Some(case.post(project, server, "default", true))
    }),
    ("MCP", |case, project, _| {
        case.stage.starts_with("tool_").then_some(())?;
        let (mut client, (deed, argument)) =
            (McpClient::open(project, &["--verbose"]), case.deed());
        let (Ok(text) | Err(text)) = client.act(deed, argument);
        let shown = format!("{text}{}", client.close().stderr);
        Some(match text.strip_prefix("Error: the guardrail `g` ") {
            Some(rest) if rest.starts_with("blocked") => (Fate::Blocked, shown),
            Some(_) => (Fate::Failed, shown),
            None => (Fate::Becomes(text), shown),
        })
    }),
];

fn fares_alike(carrier: Carrier, stage: &'static str) {
    for case in cases(carrier, stage) {
        let project = case.project();
        let mut server = project.serve_with(&["--verbose"]);
        for (name, way) in WAYS {
            project.server.script("main", case.replies());
            let Some((fate, shown)) = way(&case, &project, &server) else { continue };
            assert_eq!(fate, case.fate, "through {name}: {case:?}");
            // A verdict's `info` may show the caller what the caller sent.
            let may_show = carrier == Carrier::Prompt && matches!(name, "run" | "the library");
            if let Some(secret) = case.secret.as_ref().filter(|_| !may_show) {
                assert!(!shown.contains(secret), "{name} shows {shown}\n{case:?}");
            }
        }
        let log = server.whole_log();
        if let Some(secret) = &case.secret {
            format!("{log}{}{}", project.server.sent(), project.stored()).lacks(secret);
        }
    }
}

#[test]
fn a_prompt() {
    fares_alike(Carrier::Prompt, "input");
}

#[test]
fn an_answer() {
    fares_alike(Carrier::Answer, "output");
}

#[test]
fn a_calls_arguments() {
    fares_alike(Carrier::Arguments, "tool_input");
}

#[test]
fn a_result() {
    fares_alike(Carrier::Result, "tool_output");
}

#[test]
fn a_result_on_its_way_to_the_model() {
    fares_alike(Carrier::Result, "input");
}
