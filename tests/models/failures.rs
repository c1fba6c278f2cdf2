//! A model's server that fails, refuses or is silent, and where a key may go.

use std::time::Duration;

use serde_json::json;

use crate::support::wire::{APIS, Api, JSON, Piece, events, refusal};
use crate::support::{Project, Reply, TextChecks, api_key, say};

const AT_ONCE: &[(&str, &str)] = &[("retry-after", "0")];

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
            let project = api.project("", "").replies([reply]);
            project.run(&["run", "hello"]).exits(1).stderr.has(expected);
            assert_eq!(project.server.bodies().len(), 1);
        }
    }
}

#[test]
fn a_busy_server_is_tried_again_when_it_says() {
    for api in APIS {
        let replies = [
            refusal(429, &[("retry-after", "0.02")], "slow down"),
            refusal(529, AT_ONCE, "overloaded"),
            api.says("Hi."),
        ];
        let patient = api.project("", "").replies(replies.clone());
        patient.run(&["run", "-v", "hello"]).exits(0).stderr.has("again in 20.0ms");

        let hasty = api.project("", "retries = 1").replies(replies);
        let result = hasty.ask("hello").exits(1);
        result.stderr.has("529").has("overloaded");
        assert_eq!(result.json()["error"]["kind"], "model");
        assert_eq!(hasty.server.bodies().len(), 2);
    }
}

#[test]
fn a_refused_key_is_neither_tried_again_nor_shown() {
    let key = api_key();
    for api in APIS {
        let project = api
            .project("", "api_key_env = 'MY_KEY'")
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
        let project = api
            .project("", "")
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
        let named = api.project("", "api_key_env = 'UNSET_KEY'");
        named.run(&["run", "hello"]).exits(2).stderr.has("UNSET_KEY is not set");
        assert!(named.server.bodies().is_empty());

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
    let late = APIS.map(|api| (api, api.says("Late.").after(Duration::from_secs(3600))));
    for (api, reply) in late.into_iter().chain([(Api::Chat, say("Half").hanging())]) {
        let project = api.project("", impatient).replies([reply]);
        project.run(&["run", "hello"]).exits(1).stderr.has("silent for 300ms");
    }
}
