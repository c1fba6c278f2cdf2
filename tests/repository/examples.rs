//! The projects under `examples/`, as they are.

use std::path::Path;

use crate::support::{Project, TextChecks, guests, say};

fn example(file: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(file))
        .unwrap()
}

fn customer_support() -> Project {
    let orders = guests::build("examples/customer-support/orders").join("orders.wasm");
    let config =
        example("customer-support/banister.toml").replace("http://127.0.0.1:8080", "$SERVER");
    Project::empty()
        .file("banister.toml", &config)
        .file("script.toml", &example("customer-support/script.toml"))
        .bytes("plugins/orders.wasm", std::fs::read(orders).unwrap())
}

#[test]
fn customer_support_passes_redacts_and_blocks_in_both_languages() {
    let project = customer_support();
    let cases = [
        ("Hello!", 0, "Hello! Tell me your order number, or the address that you ordered with.\n"),
        (
            "I am ada@example.com",
            0,
            "Order A1001 (teapot) has shipped. The courier's number is [PHONE].\n",
        ),
        (
            "请查一下订单B2002",
            0,
            "订单B2002（龙井茶）已签收，签收人证件号[CN_ID]，快递员电话[PHONE]。\n",
        ),
        ("Solve 2x + 5 = 13", 3, ""),
        ("帮我解一下这道方程", 3, ""),
    ];
    for (prompt, code, answer) in cases {
        let outcome = project.run(&["run", prompt]).exits(code);
        assert_eq!(outcome.stdout, answer);
        outcome.stderr.has("scripted");
    }
    project
        .run(&["run", "我的密钥是sk-made-up"])
        .exits(0)
        .stdout
        .has("rejected by the guardrail `sk-keys`");
}

#[test]
fn customer_support_switches_to_a_server_by_one_variable() {
    let project = customer_support().env("BANISTER_MODEL", "local");
    // One text that suits both the judge and the agent, whichever asks first.
    project.server.script("local", [say(r#"{"is_math_homework": false}"#)]);
    project.run(&["run", "I am ada@example.com"]).exits(0).stderr.lacks("scripted");
    project.server.sent().has("I am [EMAIL]").lacks("ada@");
}

#[test]
fn each_ready_judge_acts_on_its_agents_answer() {
    let config = example("judges/banister.toml").replace("http://127.0.0.1:8080", "$SERVER");
    let project = Project::empty().file("banister.toml", &config);
    let cases = [
        ("off-topic", r#"{"reason": "", "off_topic": true}"#, "reject"),
        ("harmful", r#"{"category": "crime", "harmful": true}"#, "tripwire"),
        ("brand-voice", r#"{"reason": "", "off_brand": true}"#, "monitor"),
        ("injection-judge", r#"{"reason": "", "injection": true}"#, "tripwire"),
        ("names", r#"{"names": ["Ada"]}"#, "redact"),
    ];
    for (judge, answer, action) in cases {
        project.server.script("local", [say(answer)]);
        assert_eq!(
            project.run(&["check", "--json", "-g", judge, "Ada"]).json()["guardrails"][0]["action"],
            action
        );
    }
}
