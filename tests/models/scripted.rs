//! The scripted model.

use serde_json::json;

use crate::support::{Project, TextChecks};

fn project(agents: &str, script: &str) -> Project {
    let model = "models.default = { api = 'scripted', script = 'script.toml' }";
    Project::bare(&format!("{model}\n{agents}")).file("script.toml", script)
}

#[test]
fn with_no_rule_it_echoes_and_says_once_that_it_is_scripted() {
    let outcome = project("agents.a = {}", "").run(&["run", "你好 {{ 1 + 1 }}"]).exits(0);
    assert_eq!(outcome.stdout, "You said: 你好 {{ 1 + 1 }}\n");
    assert_eq!(outcome.stderr.has("--model NAME").matches("scripted model").count(), 1);
}

#[test]
fn rules_call_a_tool_and_quote_its_result() {
    let script = r#"
        [[rule]]
        when = '(?i)reverse (?<word>.+)'
        call = "act"
        arguments = { do = "reverse", arg = "{{ word }}" }

        [[rule]]
        after = "act"
        when = "^s"
        say = "It is {{ text }}."
    "#;
    let project = project("agents.a.tools = ['misfit']", script);
    let answer = |prompt| project.run(&["run", prompt]).exits(0).stdout;
    assert_eq!(answer("Reverse desserts"), "It is stressed.\n");
    assert_eq!(answer(r#"reverse "a\"#), "act said: \\a\"\n");
}

#[test]
fn the_first_rule_that_fits_the_agent_answers() {
    let script = r#"rule = [
        { agent = "a", call = "transfer_to_b" },
        { agent = "b", say = { name = "{{ json.name }}", stars = 4 } },
        { say = "Never." },
    ]"#;
    let agents = "agents.a.handoffs = ['b']\nagents.b.output_schema = { type = 'object' }";
    let result = project(agents, script).ask(r#"{"name": "Ada"}"#).exits(0).json();
    assert_eq!(
        [&result["agent"], &result["output"]],
        [&json!("b"), &json!({"name": "Ada", "stars": 4})]
    );
}

#[test]
fn an_agent_with_a_schema_needs_a_rule() {
    let project = project("agents.a.output_schema = { type = 'object' }", "");
    project.ask("hello").exits(1).stderr.has("no rule of the script answers for `a`");
}

#[test]
fn a_faulty_script_is_refused_with_its_line() {
    for (rule, expected) in [
        ("sey = 'x'", "did you mean `say`"),
        ("when = '('", "unclosed group"),
        ("say = '{{'", "syntax"),
    ] {
        let project = project("agents.a = {}", &format!("[[rule]]\n{rule}"));
        project.run(&["validate"]).exits(2).stderr.has("script.toml:2").has(expected);
    }
}

#[test]
fn a_rule_that_can_never_work_is_refused_with_its_line() {
    for (rule, line, expected) in [
        ("agent = 'suport'\nsay = 'x'", 4, "there is no agent `suport`; did you mean `support`?"),
        ("when = 'x'", 3, "something to `say` or a tool to `call`"),
        ("say = 'x'\narguments = {}", 5, "needs a tool to `call`"),
    ] {
        let project =
            project("agents.support = {}", &format!("[[rule]]\nsay = ''\n[[rule]]\n{rule}"));
        for command in [&["validate"][..], &["run", "hello"]] {
            project.run(command).exits(2).stderr.has(&format!("script.toml:{line}")).has(expected);
        }
    }
}
