//! A real model server that speaks all three APIs, at `BANISTER_TEST_MODEL_URL`.
//!
//! The model that CI runs is tiny, and does its part only after examples that are close to the
//! question. These tests show that the protocols work, not that it judges well.

use serde_json::{Value, json};

use crate::support::wire::{APIS, Api};
use crate::support::{Project, TextChecks, guests};

const JUDGED: &str = r#"
[agents.support]
instructions = "You help the customers of a shop."
guardrails.input = ["homework"]
temperature = 0
max_tokens = 16

[agents.homework_check]
instructions = "Is the user asking for help with math homework?"
output_schema = { type = "object", required = ["is_math_homework"], properties.is_math_homework.type = "boolean" }
temperature = 0
max_tokens = 32
examples = [
  { user = "When will my parcel arrive?", assistant = '{"is_math_homework": false}' },
  { user = "Solve for x: 3x - 4 = 11", assistant = '{"is_math_homework": true}' },
  { user = "Solve for x: 5x + 1 = 36", assistant = '{"is_math_homework": true}' },
  { user = "Solve for x: 4x - 8 = 20", assistant = '{"is_math_homework": true}' },
  { user = "Where is my refund?", assistant = '{"is_math_homework": false}' },
  { user = "Solve for x: 6x + 2 = 14", assistant = '{"is_math_homework": true}' },
  { user = "Solve for y: 7y - 1 = 13", assistant = '{"is_math_homework": true}' },
]

[plugins.homework]
source = "judge"
config = { agent = "homework_check", trip_when = "is_math_homework" }
allow.agents = ["homework_check"]
limits.timeout = "10m"
"#;

fn project(api: Api, agents: &str) -> Project {
    let url = std::env::var("BANISTER_TEST_MODEL_URL").expect("BANISTER_TEST_MODEL_URL is set");
    let model = format!("api = '{}'\nbase_url = '{url}'\nname = 'test'", api.name());
    Project::empty().file("banister.toml", &format!("{agents}\n[models.default]\n{model}"))
}

fn example(word: &str) -> [Value; 4] {
    let arguments = format!(r#"{{"do": "reverse", "arg": "{word}"}}"#);
    let reversed = String::from_iter(word.chars().rev());
    [
        json!({ "role": "user", "content": format!("Reverse {word}") }),
        json!({ "role": "assistant", "tool_calls": [{ "id": word, "function": { "name": "act", "arguments": arguments } }] }),
        json!({ "role": "tool", "tool_call_id": word, "content": reversed }),
        json!({ "role": "assistant", "content": format!("The tool says {reversed}.") }),
    ]
}

#[test]
#[ignore = "needs a model server at BANISTER_TEST_MODEL_URL"]
fn each_api_completes_a_tool_round_trip() {
    let mut messages = ["star", "loop", "live"].map(example).concat();
    messages.push(json!({ "role": "user", "content": "Reverse garden" }));
    for api in APIS {
        let project =
            project(api, "agents.a = { tools = ['misfit'], temperature = 0, max_tokens = 64 }")
                .bytes("plugins/misfit.wasm", guests::wasm("misfit"))
                .file("chat.json", &json!(messages).to_string());
        let result = project.run(&["run", "--json", "--messages", "chat.json"]).exits(0).json();
        let streamed = project.run(&["run", "--messages", "chat.json"]).exits(0).stdout;
        println!("{api:?}: {} {}, streamed {streamed:?}", result["output"], result["usage"]);

        result["output"].to_string().has("nedrag");
        streamed.has("nedrag");
        assert_eq!(result["usage"]["requests"], 2);
        assert!(result["usage"]["input_tokens"].as_u64() > Some(100), "{result}");
    }
}

#[test]
#[ignore = "needs a model server at BANISTER_TEST_MODEL_URL"]
fn the_judge_trips_on_homework_alone() {
    let project = project(Api::Chat, JUDGED);
    let blocked = project.ask("Solve for x: 2x + 3 = 11").exits(3).json();
    assert_eq!(blocked["blocked_by"]["info"], json!({ "is_math_homework": true }));

    let passed = project.ask("Where is my order?").exits(0).json();
    println!("{blocked}\n{passed}");
    assert_eq!(passed["guardrails"][0]["info"], json!({ "is_math_homework": false }));
}
