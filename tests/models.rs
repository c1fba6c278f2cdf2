//! The three HTTP APIs, through the real command and real HTTP.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::wire::{APIS, Api, JSON, Piece, events};
use crate::support::{Project, Reply, TextChecks, api_key, guests};

const WITH_SCHEMA: &str = r#"output_schema = { type = "object", required = ["stars"], properties.stars = { type = "integer", minimum = 1 } }"#;
const AT_ONCE: &[(&str, &str)] = &[("retry-after", "0")];

/// One agent on `api`, with more lines for its table and for its model's.
fn project(api: Api, agent: &str, model: &str) -> Project {
    let table = format!("api = '{}'\nbase_url = '$SERVER/v1'\nname = 'main'", api.name());
    Project::empty()
        .file("banister.toml", &format!("[agents.a]\n{agent}\n[models.default]\n{table}\n{model}"))
        .bytes("plugins/misfit.wasm", guests::wasm("misfit"))
}

fn says(api: Api, text: &'static str) -> Reply {
    api.whole(&[Piece::Text(text)])
}

fn refusal(status: u16, headers: &[(&'static str, &'static str)], message: &str) -> Reply {
    Reply::raw(status, headers, json!({ "error": { "message": message } }))
}

fn bodies(project: &Project) -> Vec<Value> {
    project.server.requests("main").into_iter().map(|request| request.body).collect()
}

#[test]
fn a_tool_round_trip_sends_back_the_reasoning_the_call_and_its_result() {
    let calling = [Piece::Thought("pondering"), Piece::Text("稍等。"), Piece::Reverse("desserts")];
    let answer = [Piece::Text("It is stressed.")];
    for api in APIS {
        let agent = "instructions = 'Be brief.'\ntools = ['misfit']";
        let whole = project(api, agent, "").replies([api.whole(&calling), api.whole(&answer)]);
        let outcome = whole.ask("hello").exits(0);
        assert_eq!(outcome.json()["output"], "It is stressed.");
        assert_eq!(
            outcome.json()["usage"],
            json!({"requests": 2, "input_tokens": 20, "output_tokens": 10})
        );
        (outcome.shown() + &whole.stored()).lacks("pondering");

        let streams = [api.stream(&calling), api.stream(&answer)].map(events);
        let streamed = project(api, agent, "").replies(streams);
        assert_eq!(streamed.run(&["run", "hello"]).exits(0).stdout, "稍等。\nIt is stressed.\n");

        let (path, field, expected) = match api {
            Api::Chat => (
                "/v1/chat/completions",
                "messages",
                json!([
                    {"role": "system", "content": "Be brief."},
                    {"role": "user", "content": "hello"},
                    api.message(&calling),
                    {"role": "tool", "content": "stressed", "tool_call_id": "c1"},
                ]),
            ),
            Api::Responses => (
                "/v1/responses",
                "input",
                json!([
                    {"role": "user", "content": "hello"},
                    api.part(calling[0]), api.part(calling[1]), api.part(calling[2]),
                    {"type": "function_call_output", "call_id": "c1", "output": "stressed"},
                ]),
            ),
            Api::Anthropic => (
                "/v1/messages",
                "messages",
                json!([
                    {"role": "user", "content": [{"type": "text", "text": "hello"}]},
                    api.message(&calling),
                    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "stressed"}]},
                ]),
            ),
        };
        for (project, stream) in [(whole, Value::Null), (streamed, true.into())] {
            let request = project.server.requests("main").remove(1);
            assert_eq!((&*request.path, &request.body["stream"]), (path, &stream));
            assert_eq!(request.body[field], expected);
            request.body.to_string().has("Be brief.").has("Does a deed.");
        }
    }
}

#[test]
fn redacted_text_does_not_go_back_beside_the_reasoning() {
    let calling =
        [Piece::Thought("pondering"), Piece::Text("Ask ada@example.com"), Piece::Reverse("x")];
    for api in APIS {
        let project = project(api, "tools = ['misfit']\nguardrails.output = ['pii']", "")
            .replies([api.whole(&calling), says(api, "Done.")]);
        project.ask("hello").exits(0);
        project.server.sent().has("pondering").has("Ask [EMAIL]").lacks("ada@");
    }
}

#[test]
fn reasoning_that_the_server_refuses_is_left_out() {
    for api in [Api::Responses, Api::Anthropic] {
        let project = project(api, "tools = ['misfit']", "").replies([
            api.whole(&[Piece::Thought("pondering"), Piece::Reverse("desserts")]),
            refusal(400, JSON, "Invalid `signature` in `thinking` block"),
            says(api, "Done."),
        ]);
        project.ask("hello").exits(0);
        bodies(&project)[2].to_string().has("stressed").lacks("pondering").lacks("fc_1");
    }
}

#[test]
fn reasoning_that_a_server_demands_of_stored_calls_is_stood_in_for() {
    let calling = Api::Chat.whole(&[Piece::Thought("pondering"), Piece::Reverse("x")]);
    for (objection, place, expected) in [
        ("The `reasoning_content` must be passed back", "/reasoning_content", ""),
        (
            "Function call is missing a thought_signature",
            "/tool_calls/0/extra_content/google/thought_signature",
            "skip_thought_signature_validator",
        ),
    ] {
        let (done, refused) = (says(Api::Chat, "Done."), refusal(400, JSON, objection));
        let replies = [&calling, &done, &calling, &refused, &done, &refused].map(Reply::clone);
        let project = project(Api::Chat, "tools = ['misfit']", "").replies(replies);
        let ask = || project.run(&["run", "--session", "s", "hello"]);
        ask().exits(0);
        ask().exits(0);
        let messages = &project.server.last()["messages"];
        assert_eq!(messages[1].pointer(place).unwrap(), expected);
        assert_eq!(messages[5]["reasoning_content"], "pondering");

        ask().exits(1).stderr.has(objection);
        assert_eq!(bodies(&project).len(), 7);
    }
}

#[test]
fn an_error_inside_a_200_or_a_broken_stream_is_no_answer() {
    let error = json!({ "type": "error", "error": { "message": "too busy" } });
    for api in APIS {
        let mut half = api.stream(&[Piece::Text("Half")]);
        half.truncate(3);
        for (reply, expected) in [
            (Reply::raw(200, JSON, &error), "reported an error: too busy"),
            (
                events([&half[..], std::slice::from_ref(&error)].concat()),
                "reported an error: too busy",
            ),
            (events(half), "broke off"),
            (Reply::raw(200, &[], "<html>"), "check `api` and `base_url`"),
            (Reply::raw(200, JSON, "{}"), "check `api` and `base_url`"),
        ] {
            let project = project(api, "", "").replies([reply]);
            project.run(&["run", "hello"]).exits(1).stderr.has(expected);
            assert_eq!(bodies(&project).len(), 1);
        }
    }
}

#[test]
fn a_busy_server_is_tried_again_when_it_says() {
    for api in APIS {
        let replies = [
            refusal(429, &[("retry-after", "0.02")], "slow down"),
            refusal(529, AT_ONCE, "overloaded"),
            says(api, "Hi."),
        ];
        let patient = project(api, "", "").replies(replies.clone());
        patient.run(&["run", "-v", "hello"]).exits(0).stderr.has("again in 20.0ms");

        let hasty = project(api, "", "retries = 1").replies(replies);
        let result = hasty.ask("hello").exits(1);
        result.stderr.has("529").has("overloaded");
        assert_eq!(result.json()["error"]["kind"], "model");
        assert_eq!(bodies(&hasty).len(), 2);
    }
}

#[test]
fn a_refused_key_is_neither_tried_again_nor_shown() {
    let key = api_key();
    for api in APIS {
        let project = project(api, "", "api_key_env = 'MY_KEY'")
            .env("MY_KEY", &key)
            .replies([refusal(401, AT_ONCE, &format!("Wrong key {key}"))]);
        project.ask("hello").exits(1).shown().has("check the API key").lacks(&key);

        let [request] = &project.server.requests("main")[..] else { panic!("it was tried again") };
        if let Api::Anthropic = api {
            assert_eq!(request.headers["x-api-key"], key);
            assert_eq!(request.headers["anthropic-version"], "2023-06-01");
        } else {
            assert_eq!(request.headers["authorization"], format!("Bearer {key}"));
        }
    }
}

#[test]
fn a_key_in_the_query_is_not_shown() {
    let key = api_key();
    let model = format!("api = 'openai-chat', name = 'main', base_url = '$SERVER/v1?key={key}'");
    let in_query = Project::empty()
        .file("banister.toml", &format!("agents.a = {{}}\nmodels.default = {{ {model} }}"))
        .replies([refusal(404, JSON, &format!("Cannot POST /v1/chat/completions?key={key}"))]);
    in_query.ask("hello").exits(1).shown().has("completions?[QUERY]").lacks(&key);
}

#[test]
fn a_makers_key_goes_to_no_other_server() {
    for api in APIS {
        let project = project(api, "", "")
            .env("OPENAI_API_KEY", api_key())
            .env("ANTHROPIC_API_KEY", api_key())
            .replies([refusal(307, &[("location", "/elsewhere")], "")]);
        project.ask("hello").exits(1).stderr.has("307");
        let [request] = &project.server.requests("main")[..] else { panic!("it was redirected") };
        assert!(
            ["authorization", "x-api-key"].iter().all(|name| !request.headers.contains_key(*name))
        );
    }
}

#[test]
fn a_missing_key_is_named_before_anything_is_sent() {
    for (api, implied) in
        APIS.into_iter().zip(["OPENAI_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"])
    {
        let named = project(api, "", "api_key_env = 'UNSET_KEY'");
        named.run(&["run", "hello"]).exits(2).stderr.has("UNSET_KEY is not set");
        assert!(bodies(&named).is_empty());

        let config =
            format!("agents.a = {{}}\nmodels.default = {{ api = '{}', name = 'm' }}", api.name());
        let at_home = named.file("banister.toml", &config);
        at_home.run(&["validate"]).exits(2).stderr.has(&format!("{implied} is not set"));
    }
}

#[test]
fn an_unreachable_server_gives_one_line() {
    // Bound and not listening: it refuses, and no other test can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let origin = format!("http://{}", closed.local_addr().unwrap());
    for api in APIS {
        let model =
            format!("api = '{}', base_url = '{origin}/v1', name = 'm', retries = 0", api.name());
        let project = Project::empty()
            .file("banister.toml", &format!("agents.a = {{}}\nmodels.default = {{ {model} }}"));
        let stderr = project.run(&["run", "hello"]).exits(1).stderr;
        assert_eq!(stderr.has(&origin).has("check that it is running").lines().count(), 1);
    }
}

#[test]
fn a_silent_server_is_given_up() {
    let impatient = "timeout = '300ms'\nretries = 0";
    let late = APIS.map(|api| (api, says(api, "Late.").after(Duration::from_secs(3600))));
    for (api, reply) in late.into_iter().chain([(Api::Chat, crate::support::say("Half").hanging())])
    {
        let project = project(api, "", impatient).replies([reply]);
        project.run(&["run", "hello"]).exits(1).stderr.has("silent for 300ms");
    }
}

#[test]
fn a_refused_schema_is_asked_for_in_words_and_checked_here() {
    let places = [
        "/response_format/json_schema/schema",
        "/text/format/schema",
        "/output_config/format/schema",
    ];
    for (api, place) in APIS.into_iter().zip(places) {
        let refused = refusal(400, JSON, "This response_format type is unavailable");
        let project =
            project(api, WITH_SCHEMA, "").replies([refused, says(api, r#"{"stars": 4}"#)]);
        assert_eq!(project.ask("hello").exits(0).json()["output"], json!({ "stars": 4 }));

        let [first, second] = &bodies(&project)[..] else { panic!("not two requests") };
        assert_eq!(first.pointer(place).unwrap()["additionalProperties"], false);
        assert_eq!(first.to_string().contains("fits this schema"), api != Api::Chat);
        assert_eq!(second.pointer(place), None);
        second.to_string().has("fits this schema").has("minimum");

        let project = project.replies([says(api, r#"{"stars": 0}"#)]);
        assert_eq!(project.ask("hello").exits(1).json()["error"]["kind"], "invalid_output");
    }
}

#[test]
fn a_run_overrides_the_agents_settings() {
    let agent =
        "temperature = 0.5\ntop_p = 0.9\nmax_tokens = 50\nextra_body = { seed = 1, user = 'u' }";
    for (api, cap) in APIS.into_iter().zip(["max_tokens", "max_output_tokens", "max_tokens"]) {
        let project = project(api, agent, "").replies([says(api, "Hi.")]);
        let sent = || {
            Value::from_iter(
                ["temperature", "top_p", cap, "seed", "user"]
                    .map(|name| project.server.last()[name].take()),
            )
        };
        project.ask("hello").exits(0);
        assert_eq!(sent(), json!([0.5, 0.9, 50, 1, "u"]));
        project
            .run(&[
                "run",
                "--temperature=0",
                "--max-tokens=70",
                r#"--extra-body={"seed":2}"#,
                "hello",
            ])
            .exits(0);
        assert_eq!(sent(), json!([0.0, 0.9, 70, 2, "u"]));
    }
}

#[test]
fn only_what_is_set_is_sent() {
    let fields = [
        json!(["model", "messages"]),
        json!(["model", "input", "store"]),
        json!(["model", "messages", "max_tokens"]),
    ];
    for (api, expected) in APIS.into_iter().zip(fields) {
        let project = project(api, "", "").replies([says(api, "Hi.")]);
        project.ask("hello").exits(0);
        assert_eq!(
            Value::from_iter(project.server.last().as_object().unwrap().keys().cloned()),
            expected
        );
    }
}

#[test]
fn an_extra_table_joins_the_one_that_holds_the_schema() {
    let project =
        project(Api::Responses, &format!("{WITH_SCHEMA}\nextra_body.text.verbosity = 'low'"), "")
            .replies([says(Api::Responses, r#"{"stars": 4}"#)]);
    project.ask("hello").exits(0);
    project.server.last()["text"].to_string().has("json_schema").has("verbosity");
}

#[test]
fn a_forced_tool_choice_holds_until_a_call_is_made() {
    let forms = [
        (json!({"type": "function", "function": {"name": "act"}}), json!("required")),
        (json!({"type": "function", "name": "act"}), json!("required")),
        (json!({"type": "tool", "name": "act"}), json!({"type": "any"})),
    ];
    for (api, (named, any)) in APIS.into_iter().zip(forms) {
        let project = project(api, "tools = ['misfit']\ntool_choice = 'act'", "")
            .replies([api.whole(&[Piece::Reverse("x")]), says(api, "Prose.")]);
        project.ask("hello").exits(0);
        project
            .run(&["run", "--tool-choice=required", "hello"])
            .exits(1)
            .stderr
            .has("called no tool");
        let choices = bodies(&project).into_iter().map(|mut body| body["tool_choice"].take());
        assert_eq!(Vec::from_iter(choices), [named, Value::Null, any]);
    }
}
