//! What each of the three HTTP APIs is sent, through the real command and real HTTP.

use serde_json::{Value, json};

use crate::support::wire::{APIS, Api, JSON, Piece, events, refusal};
use crate::support::{Reply, TextChecks};

const WITH_SCHEMA: &str = r#"output_schema = { type = "object", required = ["stars"], properties.stars = { type = "integer", minimum = 1 } }"#;

#[test]
fn a_tool_round_trip_sends_back_the_reasoning_the_call_and_its_result() {
    let calling = [Piece::Thought("pondering"), Piece::Text("稍等。"), Piece::Reverse("desserts")];
    let answer = [Piece::Text("It is stressed.")];
    for api in APIS {
        let agent = "instructions = 'Be brief.'\ntools = ['misfit']";
        let whole = api.project(agent, "").replies([api.whole(&calling), api.whole(&answer)]);
        let outcome = whole.ask("hello").exits(0);
        assert_eq!(outcome.json()["output"], "It is stressed.");
        assert_eq!(
            outcome.json()["usage"],
            json!({"requests": 2, "input_tokens": 20, "output_tokens": 10})
        );
        (outcome.shown() + &whole.stored()).lacks("pondering");

        let streams = [api.stream(&calling), api.stream(&answer)].map(events);
        let streamed = api.project(agent, "").replies(streams);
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
        let project = api
            .project("tools = ['misfit']\nguardrails.output = ['pii']", "")
            .replies([api.whole(&calling), api.says("Done.")]);
        project.ask("hello").exits(0);
        project.server.sent().has("pondering").has("Ask [EMAIL]").lacks("ada@");
    }
}

#[test]
fn reasoning_that_the_server_refuses_is_left_out() {
    for api in [Api::Responses, Api::Anthropic] {
        let project = api.project("tools = ['misfit']", "").replies([
            api.whole(&[Piece::Thought("pondering"), Piece::Reverse("desserts")]),
            refusal(400, JSON, "Invalid `signature` in `thinking` block"),
            api.says("Done."),
        ]);
        project.ask("hello").exits(0);
        project.server.bodies()[2].to_string().has("stressed").lacks("pondering").lacks("fc_1");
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
        let (done, refused) = (Api::Chat.says("Done."), refusal(400, JSON, objection));
        let replies = [&calling, &done, &calling, &refused, &done, &refused].map(Reply::clone);
        let project = Api::Chat.project("tools = ['misfit']", "").replies(replies);
        let ask = || project.run(&["run", "--session", "s", "hello"]);
        ask().exits(0);
        ask().exits(0);
        let messages = &project.server.last()["messages"];
        assert_eq!(messages[1].pointer(place).unwrap(), expected);
        assert_eq!(messages[5]["reasoning_content"], "pondering");

        ask().exits(1).stderr.has(objection);
        assert_eq!(project.server.bodies().len(), 7);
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
        let project = api.project(WITH_SCHEMA, "").replies([refused, api.says(r#"{"stars": 4}"#)]);
        assert_eq!(project.ask("hello").exits(0).json()["output"], json!({ "stars": 4 }));

        let [first, second] = &project.server.bodies()[..] else { panic!("not two requests") };
        assert_eq!(first.pointer(place).unwrap()["additionalProperties"], false);
        assert_eq!(first.to_string().contains("fits this schema"), api != Api::Chat);
        assert_eq!(second.pointer(place), None);
        second.to_string().has("fits this schema").has("minimum");

        let project = project.replies([api.says(r#"{"stars": 0}"#)]);
        assert_eq!(project.ask("hello").exits(1).json()["error"]["kind"], "invalid_output");
    }
}

#[test]
fn a_run_overrides_the_agents_settings() {
    let agent =
        "temperature = 0.5\ntop_p = 0.9\nmax_tokens = 50\nextra_body = { seed = 1, user = 'u' }";
    for (api, cap) in APIS.into_iter().zip(["max_tokens", "max_output_tokens", "max_tokens"]) {
        let project = api.project(agent, "").replies([api.says("Hi.")]);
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
        let project = api.project("", "").replies([api.says("Hi.")]);
        project.ask("hello").exits(0);
        assert_eq!(
            Value::from_iter(project.server.last().as_object().unwrap().keys().cloned()),
            expected
        );
    }
}

#[test]
fn an_extra_table_joins_the_one_that_holds_the_schema() {
    let project = Api::Responses
        .project(&format!("{WITH_SCHEMA}\nextra_body.text.verbosity = 'low'"), "")
        .replies([Api::Responses.says(r#"{"stars": 4}"#)]);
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
        let project = api
            .project("tools = ['misfit']\ntool_choice = 'act'", "")
            .replies([api.whole(&[Piece::Reverse("x")]), api.says("Prose.")]);
        project.ask("hello").exits(0);
        project
            .run(&["run", "--tool-choice=required", "hello"])
            .exits(1)
            .stderr
            .has("called no tool");
        let choices =
            project.server.bodies().into_iter().map(|mut body| body["tool_choice"].take());
        assert_eq!(Vec::from_iter(choices), [named, Value::Null, any]);
    }
}
