//! What a guardrail redacted, blocked or failed to check is in no trace and no log.

use serde_json::json;

use crate::support::{Project, Reply, TextChecks, act, api_key, call, say};

const SECRET: &str = "marigold";
const TOOL: &str = r#"agents.a = { instructions = "x", tools = ["misfit"] }"#;
const JUDGE: &str = r#"
    plugins.judge = { config = { agent = "j", trip_when = "bad" }, allow.agents = ["j"] }
    agents.j = { instructions = "Judge.", model = "small", output_schema = { type = "object" } }
"#;

/// The misfit as the guardrail `g`, which quotes its subject in `info`.
fn guard(stage: &str, verdict: &str, more: &str) -> String {
    format!(
        r#"guardrails.{stage} = ["g"]
        plugins.g = {{ source = "misfit", config = {{ on = "{SECRET}", verdict = "{verdict}", echo = true }}, {more} }}
        {TOOL}"#
    )
}

/// A call whose result is the secret, though its arguments are not.
fn fetch_secret() -> Reply {
    act("reverse", &String::from_iter(SECRET.chars().rev()))
}

struct Case<'a> {
    config: &'a str,
    prompt: &'a str,
    replies: &'a [Reply],
    judge: &'a [Reply],
    exit: i32,
}

const PLAIN: Case = Case { config: TOOL, prompt: "hello", replies: &[], judge: &[], exit: 0 };

impl Case<'_> {
    /// Runs with text off and then on, streamed and not, and returns the last trace.
    #[track_caller]
    fn hides(&self, secret: &str) -> String {
        let mut shown = String::new();
        for (text, mode) in [(false, "--json"), (true, "--json"), (true, "--agent=a")] {
            let config = format!(
                "default_agent = 'a'\ntracing.include_sensitive_data = {text}\n{}",
                self.config
            );
            let replies = self.replies.iter().cloned().chain([say("saffron")]);
            let project = Project::new(&config).replies(replies).small_replies(self.judge.to_vec());
            let outcome = project.run(&["run", "--verbose", mode, self.prompt]).exits(self.exit);
            outcome.stderr.lacks(secret);
            project.stored().lacks(secret);
            shown = project.run(&["trace", "show", "last", "--json"]).exits(0).stdout;
            if !text {
                shown.lacks("hello").lacks("saffron").lacks("\"by\"");
            }
        }
        shown
    }
}

#[test]
fn cleared_text_is_recorded_only_on_request() {
    let config = guard("input", "trip", "");
    let shown =
        Case { config: &config, replies: &[act("reverse", "desserts")], ..PLAIN }.hides(SECRET);
    shown.has("hello").has("desserts").has("stressed").has("saffron").has(r#""by":"misfit""#);
}

#[test]
fn an_input_that_does_not_pass_is_left_out() {
    for (verdict, more, exit, recorded) in [
        ("trip", "", 3, "tripwire"),
        ("trip", "parallel = true", 3, "tripwire"),
        ("reject", "", 3, "reject"),
        ("redact", "", 0, "redact"),
        ("redact", "parallel = true", 3, "tripwire"),
        ("quote", "", 1, "failed"),
        ("quote", "parallel = true", 1, "failed"),
        ("quote", "on_error = 'allow'", 0, "failed"),
        ("quote", "action = 'monitor'", 0, "failed"),
    ] {
        let config = guard("input", verdict, more);
        let shown = Case { config: &config, prompt: "a marigold", exit, ..PLAIN }.hides(SECRET);
        shown.has(&format!(r#""verdict":"{recorded}""#));
    }
}

#[test]
fn an_answer_that_does_not_pass_is_left_out() {
    for (verdict, exit) in [("trip", 3), ("reject", 3), ("redact", 0), ("quote", 1)] {
        let config = guard("output", verdict, "");
        Case { config: &config, replies: &[say("a marigold")], exit, ..PLAIN }
            .hides(SECRET)
            .has("hello");
    }
}

#[test]
fn arguments_and_results_that_do_not_pass_are_left_out() {
    for (stage, reply) in [("tool_input", act("echo", SECRET)), ("tool_output", fetch_secret())] {
        for (verdict, more, exit) in [
            ("trip", "", 3),
            ("reject", "", 0),
            ("redact", "", 0),
            ("quote", "", 1),
            ("quote", "on_error = 'allow'", 0),
        ] {
            let (config, replies) = (guard(stage, verdict, more), [reply.clone()]);
            Case { config: &config, replies: &replies, exit, ..PLAIN }.hides(SECRET).has(stage);
        }
    }
}

#[test]
fn arguments_that_no_guardrail_saw_are_left_out() {
    let replies = [
        call("act", json!({ "do": [SECRET], "arg": "" })),
        call("act", json!({ "do": "", "arg": "", SECRET: 1 })),
        call("act", SECRET),
        call("nothing", SECRET),
    ];
    Case { replies: &replies, ..PLAIN }.hides(SECRET).has("the arguments are not valid");
}

#[test]
fn a_rejections_message_is_left_out_if_it_quotes_the_subject() {
    for (message, is_kept) in [("No marigold here.", false), ("Try later.", true)] {
        let config = format!(
            r#"guardrails.tool_output = ["judge"]
            {TOOL}{}"#,
            JUDGE.replace("trip_when", &format!("message = '{message}', trip_when"))
        );
        let (replies, judge) = ([fetch_secret()], [say(r#"{"bad": true}"#)]);
        let shown =
            Case { config: &config, replies: &replies, judge: &judge, ..PLAIN }.hides(SECRET);
        assert_eq!(shown.contains(message), is_kept);
    }
}

#[test]
fn a_value_that_is_found_late_is_taken_out_of_earlier_spans() {
    let config = guard("output", "redact", "");
    let case = Case { config: &config, prompt: "hello marigold", replies: &[say(SECRET)], ..PLAIN };
    case.hides(SECRET).has("hello [withheld]").has("[WORD]");
}

#[test]
fn a_judges_own_spans_keep_text_only_if_it_passed() {
    let config = format!("guardrails.input = ['judge']\n{TOOL}{JUDGE}");
    let answer = |bad| say(&json!({ "bad": bad, "why": "off topic", "saw": SECRET }).to_string());
    let judge = [answer(true).after_answer_of("main")];
    let case = Case { config: &config, prompt: "a marigold", judge: &judge, exit: 3, ..PLAIN };
    case.hides(SECRET).has(r#""model":"small""#).has("off topic").lacks("saffron");

    let (config, prompt) =
        (config.replace("['judge']", "['judge', 'secrets']"), format!("Use {}", api_key()));
    let case = Case { config: &config, prompt: &prompt, judge: &[answer(false)], ..PLAIN };
    case.hides(&api_key())
        .has(r#""content":"Judge."},{"role":"user","content":"Use [OPENAI_API_KEY]""#);
}

#[test]
fn a_judge_that_is_cancelled_is_in_the_trace_without_its_text() {
    let config = format!(
        r#"guardrails.input = ["judge", "g"]
        plugins.g = {{ source = "misfit", parallel = true, config = {{ verdict = "trip", at_check = ["sleep", "200"] }} }}
        {TOOL}{JUDGE}"#
    );
    let case =
        Case { config: &config, prompt: SECRET, judge: &[say("").hanging()], exit: 3, ..PLAIN };
    case.hides(SECRET).has(r#""verdict":"cancelled""#).has(r#""status":"blocked""#);
}

#[test]
fn what_a_later_agents_guardrail_blocks_is_taken_from_the_earlier_agents_spans() {
    for (link, verdict, reply, exit) in [
        ("agent_tools", "trip", call("b", json!({ "input": SECRET })), 3),
        ("agent_tools", "reject", call("b", json!({ "input": SECRET })), 0),
        ("handoffs", "trip", call("transfer_to_b", "{}"), 3),
    ] {
        let config = format!(
            r#"agents.a = {{ {link} = ["b"] }}
            agents.b.guardrails.input = ["g"]
            plugins.g = {{ source = "misfit", config = {{ on = "{SECRET}", verdict = "{verdict}", confidential = true }} }}"#
        );
        Case { config: &config, prompt: SECRET, replies: &[reply], exit, ..PLAIN }.hides(SECRET);
    }
}

#[test]
fn a_revealed_value_stays_with_its_tool() {
    let config =
        format!("guardrails.input = ['pii']\nplugins.misfit.allow.reveal = ['EMAIL']\n{TOOL}");
    let deeds = ["echo", "fail", "panic", "print", "get-context"];
    let reply =
        deeds.iter().fold(act("span", "[EMAIL]"), |reply, deed| reply.and_act(deed, "[EMAIL]"));
    let case = Case { config: &config, prompt: "I am ada@example.com", replies: &[reply], ..PLAIN };
    case.hides("ada@example.com").has("I am [EMAIL]").has(r#""note":"[withheld]""#);
}

#[test]
fn a_denial_does_not_log_what_a_guardrail_was_checking() {
    let config = format!(
        r#"guardrails.input = ["g"]
        plugins.g = {{ source = "misfit", config.at_check = ["get-context", "{SECRET}"] }}
        {TOOL}"#
    );
    Case { config: &config, prompt: "a marigold", exit: 1, ..PLAIN }
        .hides(SECRET)
        .has("allow.context");
}

#[test]
fn by_default_a_plugin_chooses_no_word_of_a_trace() {
    let project = Project::new(TOOL)
        .replies([act("span", SECRET).and_act("get-context", SECRET), say("Done.")]);
    project.run(&["run", "--context", r#"{"user": "juniper"}"#, "hello"]).exits(0);
    project.stored().lacks(SECRET).lacks("step").lacks("juniper");
    let shown = project.run(&["trace", "show"]).exits(0).stdout;
    shown.has("custom misfit").has("denial misfit denied allow.context");

    let case = Case { replies: &[act("span", "x")], ..PLAIN };
    case.hides(SECRET).has(r#""type":"custom","name":"step","data":{"note":"x"}"#);
}

#[test]
fn what_an_input_guardrail_blocks_in_a_result_is_left_out() {
    let config =
        guard("input", "trip", "").replace("echo = true", "echo = true, confidential = true");
    Case { config: &config, replies: &[fetch_secret()], exit: 3, ..PLAIN }
        .hides(SECRET)
        .has("hello");
}
