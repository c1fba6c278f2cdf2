//! The Rust library, with closures beside plugins.

use std::sync::{Arc, Mutex};

use banister::guard::{Guard, GuardedTool, Stage, Subject, Verdict};
use banister::model::{Api, Endpoint, HttpModel};
use banister::session::{Budget, MemorySession, Session};
use banister::{Agent, Call, Cause, Context, Event, HookEvent, Role, Runner, block_on, tool};
use futures::{FutureExt, StreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::support::{ModelServer, Reply, TextChecks, call, guests, say, trips_on};

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Order {
    id: u32,
}

fn agent(replies: impl IntoIterator<Item = Reply>) -> (Agent, ModelServer) {
    let server = ModelServer::start();
    server.script("main", replies);
    let endpoint = Endpoint {
        base_url: server.origin().parse().unwrap(),
        ..Endpoint::new(Api::OpenAiChat, "main")
    };
    let refund = tool::function("refund", "Refunds an order.", async |order: Order, call: Call| {
        call.context().set("id", order.id)?;
        Ok(format!("order {} is refunded", order.id))
    });
    (Agent::new("a", Arc::new(HttpModel::new(endpoint).unwrap())).tool(refund), server)
}

fn refunding() -> (Agent, ModelServer) {
    agent([call("refund", json!({ "id": 7 })), say("Refunded 7.")])
}

#[test]
fn context_and_output_are_typed() {
    let (agent, server) = agent([call("refund", json!({ "id": 7 })), say(r#"{"id": 8}"#)]);
    let agent = agent
        .output_type::<Order>()
        .instructions_with(|context| Ok(format!("Order {}.", context.parse::<Order>()?.id)));
    let result = Runner::new(agent)
        .unwrap()
        .run("hello")
        .context(Context::of(Order { id: 1 }).unwrap())
        .wait()
        .unwrap();

    assert_eq!(result.parse::<Order>().unwrap(), Order { id: 8 });
    assert_eq!(result.summary.context.parse::<Order>().unwrap(), Order { id: 7 });
    server.sent().has("Order 1.").has("Order 7.");
}

#[test]
fn each_tripwire_has_its_own_error() {
    let blocked = |stage| {
        let (agent, _server) = refunding();
        Runner::new(agent)
            .unwrap()
            .run("refund 7")
            .guardrail(stage, trips_on("7"))
            .wait()
            .unwrap_err()
    };
    assert!(
        matches!(blocked(Stage::Input).cause, Cause::InputBlocked(report) if report.info == Some(json!(1)))
    );
    assert!(
        matches!(blocked(Stage::ToolInput).cause, Cause::ToolInputBlocked(report) if report.tool.as_deref() == Some("refund"))
    );
    assert!(matches!(blocked(Stage::ToolOutput).cause, Cause::ToolOutputBlocked(_)));

    let error = blocked(Stage::Output);
    format!("{error} {error:?}").lacks("Refunded 7");
    let Cause::OutputBlocked { report, output } = error.cause else { panic!("{error}") };
    assert_eq!((&*report.agent, output.expose()), ("a", "Refunded 7."));
}

#[test]
fn a_call_whose_result_was_blocked_is_still_on_record() {
    let (agent, _server) = refunding();
    let session = Arc::new(MemorySession::new(Budget::default()));
    let run = Runner::new(agent).unwrap().run("hello").session(session.clone());
    let error = run.guardrail(Stage::ToolOutput, trips_on("refunded")).wait().unwrap_err();

    let kept = block_on(session.history()).unwrap();
    assert_eq!(
        Vec::from_iter(kept.iter().map(|message| message.role)),
        [Role::User, Role::Assistant, Role::Tool]
    );
    kept[2].content.has("The tool ran").lacks("refunded");
    assert_eq!(error.summary.messages, kept);
}

#[test]
fn a_stream_tells_each_step_and_ends_with_the_same_result() {
    let (agent, _server) = agent([call("refund", json!({ "id": 7 })), say("To ada@example.com")]);
    let heard = Arc::new(Mutex::new(0));
    let counter = heard.clone();
    let hooks = move |_: HookEvent<'_>, _: &Call| {
        *counter.lock().unwrap() += 1;
        Ok(())
    };
    let pii = guests::load_bundled("pii", json!({})).guard().unwrap();
    let runner = Runner::builder()
        .agent(agent.output_guardrail(pii))
        .hooks(Arc::new(hooks))
        .build()
        .unwrap();

    let describe = |event| async move {
        match event {
            Event::AgentStart(agent) => Some(agent),
            Event::ToolCall { arguments: text, .. }
            | Event::ToolResult { output: text, .. }
            | Event::Text(text) => Some(text),
            Event::Guardrail(report) => Some(report.action.as_str().into()),
            Event::Done(outcome) => Some(format!("done: {}", outcome.unwrap().output)),
            _ => None,
        }
    };
    let steps: Vec<String> = block_on(runner.run("hello").stream().filter_map(describe).collect());
    assert_eq!(
        steps,
        ["a", r#"{"id":7}"#, "order 7 is refunded", "redact", "To [EMAIL]", "done: To [EMAIL]"]
    );
    assert_eq!(*heard.lock().unwrap(), 4);
}

#[test]
fn an_async_guardrail_that_fails_fails_the_run() {
    let (agent, server) = agent([call("ping", "{}"), say("Hi.")]);
    let ping = tool::function("ping", "", async |_: serde_json::Value, _| Ok("pong"));
    let broken = Guard::from_async("broken", async |_, _| anyhow::bail!("no database"));
    let runner = Runner::new(agent.tool(GuardedTool::from(ping).output_guardrail(broken))).unwrap();

    let error = runner.run("hello").wait().unwrap_err();
    assert!(
        matches!(&error.cause, Cause::GuardrailFailed(report) if report.message.as_deref() == Some("no database"))
    );
    server.sent().lacks("pong");
}

#[test]
fn names_that_do_not_resolve_are_refused_when_the_runner_is_built() {
    let (agent, _server) = refunding();
    Runner::new(agent.clone().handoff("b")).err().unwrap().to_string().has("no agent `b`");
    Runner::builder()
        .agent(agent.clone())
        .agent(agent)
        .build()
        .err()
        .unwrap()
        .to_string()
        .has("two agents");
}

#[test]
fn a_run_goes_on_while_its_reader_is_away() {
    let (agent, server) = refunding();
    let pii = guests::load_bundled("pii", json!({})).guard().unwrap();
    let runner = Runner::new(agent.guardrail(Stage::ToolInput, pii)).unwrap();
    let mut events = runner.run("hello").stream();
    assert!(matches!(block_on(events.next()), Some(Event::AgentStart(_))));

    server.wait_until(|server| server.bodies().len() == 2);
    let rest: Vec<Event> = block_on(events.collect());
    assert!(matches!(rest.last(), Some(Event::Done(outcome)) if outcome.is_ok()), "{rest:?}");
}

#[test]
fn a_run_gets_only_so_far_ahead_and_a_full_queue_holds_up_no_guardrail() {
    let calls = (0..100).fold(say(""), |reply, id| reply.and_call("refund", json!({ "id": id })));
    let (agent, server) = agent([calls, say("Done.")]);
    let checks = Arc::new(Mutex::new(0));
    let counter = checks.clone();
    let counting = Guard::new("counting", move |_: &Subject| {
        *counter.lock().unwrap() += 1;
        Verdict::allow()
    });
    let runner = Runner::new(agent.guardrail(Stage::ToolInput, counting)).unwrap();
    // On this thread the run advances only while the test yields, so what it has not done, it cannot.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let mut events = runner.run("hello").stream();
        events.next().await;
        while *checks.lock().unwrap() < 100 {
            tokio::task::yield_now().await;
        }
        for _ in 0..1000 {
            tokio::task::yield_now().await;
        }
        let queued = std::iter::from_fn(|| tokio::task::unconstrained(events.next()).now_or_never()?);
        let (verdicts, others): (Vec<_>, Vec<_>) = queued.partition(|event| matches!(event, Event::Guardrail(_)));
        assert_eq!((verdicts.len(), others.len()), (100, 64));
        assert!(matches!(events.collect::<Vec<_>>().await.last(), Some(Event::Done(outcome)) if outcome.is_ok()));
    });
    assert_eq!(server.results().len(), 100);
}
