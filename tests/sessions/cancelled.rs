//! What a session keeps of a run that is cancelled after a call has finished.

use std::sync::Arc;

use async_trait::async_trait;
use banister::guard::{Guard, Stage};
use banister::model::{Chunks, Model, ModelError, Reply, Request};
use banister::session::{self, Budget, MemorySession, Session};
use banister::{Agent, Call, Message, Runner, ToolCall, block_on, tool};
use serde_json::{Map, Value};
use tokio::sync::Semaphore;

/// Asks for two payments at once.
struct Payer;

#[async_trait]
impl Model for Payer {
    fn name(&self) -> &str {
        "payer"
    }

    async fn respond(&self, _: &Request<'_>, _: Option<Chunks>) -> Result<Reply, ModelError> {
        let call = |id: &str| ToolCall { id: id.into(), name: "pay".into(), ..ToolCall::default() };
        Ok(Message {
            tool_calls: vec![call("first"), call("second")],
            ..Message::assistant("Paying.")
        }
        .into())
    }
}

/// A session whose every append waits for a permit.
struct Slow {
    permits: Semaphore,
    inner: MemorySession,
}

#[async_trait]
impl Session for Slow {
    async fn history(&self) -> anyhow::Result<Vec<Message>> {
        self.inner.history().await
    }

    async fn append(&self, messages: &[Message]) -> anyhow::Result<()> {
        self.permits.acquire().await?.forget();
        self.inner.append(messages).await
    }
}

#[test]
fn the_call_being_written_and_the_one_behind_it_are_both_kept() {
    let paid = Arc::new(Semaphore::new(0));
    let counter = paid.clone();
    let pay = tool::function("pay", "Pays.", move |_: Map<String, Value>, _: Call| {
        counter.add_permits(1);
        async { Ok("paid") }
    });
    let runner = Runner::new(Agent::new("a", Arc::new(Payer)).tool(pay)).unwrap();
    let slow =
        Arc::new(Slow { permits: Semaphore::new(0), inner: MemorySession::new(Budget::UNLIMITED) });

    let history = block_on(async {
        tokio::select! {
            _ = runner.run("Pay").session(slow.clone()).into_future() => panic!("it did not wait"),
            _ = paid.acquire_many(2) => {}
        }
        slow.permits.add_permits(2);
        session::finish_writes().await;
        slow.history().await.unwrap()
    });
    let answered = history.iter().filter_map(|message| message.tool_call_id.as_deref());
    assert_eq!(Vec::from_iter(answered), ["first", "second"]);
    assert_eq!(history[0], Message::user("Pay"));
    assert_eq!([&history[1].content, &history[3].content], ["Paying.", ""]);
}

#[test]
fn a_call_whose_result_is_being_checked_is_kept_without_it() {
    let pay = tool::function("pay", "Pays.", async |_: Map<String, Value>, _: Call| Ok("receipt"));
    let checks = Arc::new(Semaphore::new(0));
    let counter = checks.clone();
    let endless = Guard::from_async("endless", move |_, _| {
        counter.add_permits(1);
        std::future::pending()
    });
    let runner = Runner::new(Agent::new("a", Arc::new(Payer)).tool(pay)).unwrap();
    let stored = Arc::new(MemorySession::new(Budget::UNLIMITED));
    let run = runner.run("Pay").guardrail(Stage::ToolOutput, endless).session(stored.clone());

    let mut running = run.into_future();
    block_on(async {
        tokio::select! {
            _ = &mut running => panic!("it did not wait"),
            _ = checks.acquire_many(2) => {}
        }
    });
    drop(running);
    block_on(session::finish_writes());
    let history = block_on(stored.history()).unwrap();
    let results = history.iter().filter(|message| message.tool_call_id.is_some());
    let results = Vec::from_iter(results.map(|message| &*message.content));
    assert_eq!(results, ["The tool ran, but a guardrail withheld its result."; 2]);
}
