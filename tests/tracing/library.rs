//! Tracing from Rust: parents, traces round several runs, processors, and the batch queue.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use banister::guard::{Guard, Subject, Verdict};
use banister::model::ScriptedModel;
use banister::trace::{
    BatchProcessor, ExportError, Exporter, Processor, Recording, Span, SpanRecord, Status, TraceId,
    TraceOptions, TraceRecord, Tracer,
};
use banister::{Agent, Call, Context, Runner, block_on, tool};
use futures::future::BoxFuture;
use serde_json::{Map, Value, json};
use tokio::sync::Notify;

use crate::support::{TextChecks, trips_on};

#[derive(Default)]
struct Recorder {
    events: Mutex<Vec<String>>,
    recordings: Mutex<Vec<Arc<Recording>>>,
}

impl Processor for Recorder {
    fn on_trace_start(&self, trace: &TraceRecord) {
        self.events.lock().unwrap().push(format!("open {}", trace.workflow_name));
    }

    fn on_trace_end(&self, trace: &TraceRecord) {
        self.events.lock().unwrap().push(format!("close {}", trace.workflow_name));
    }

    fn on_span_start(&self, span: &SpanRecord) {
        self.events.lock().unwrap().push(format!("start {}", span.data.title().0));
    }

    fn on_span_end(&self, span: &SpanRecord) {
        self.events.lock().unwrap().push(format!("end {}", span.data.title().0));
    }

    fn on_recording(&self, recording: &Arc<Recording>) {
        self.recordings.lock().unwrap().push(recording.clone());
    }
}

impl Recorder {
    fn recordings(&self) -> Vec<Arc<Recording>> {
        self.recordings.lock().unwrap().clone()
    }
}

/// For each span, the names from the top down to it.
fn paths<'a>(recordings: impl IntoIterator<Item = &'a Arc<Recording>>) -> BTreeSet<String> {
    let spans = Vec::from_iter(recordings.into_iter().flat_map(|recording| &recording.spans));
    fn path(span: &SpanRecord, all: &[&SpanRecord]) -> String {
        let parent = span.parent_id.map(|id| all.iter().find(|other| other.id == id).unwrap());
        parent.map(|parent| path(parent, all) + "/").unwrap_or_default() + span.name()
    }
    spans.iter().map(|span| path(span, &spans)).collect()
}

fn agent(name: &str, script: &str) -> Agent {
    Agent::new(name, Arc::new(ScriptedModel::new(script.parse().unwrap())))
}

fn traced(agents: impl IntoIterator<Item = Agent>, text: bool) -> (Runner, Arc<Recorder>) {
    let (mut tracer, recorder) = (Tracer::default(), Arc::new(Recorder::default()));
    tracer.add_processor(recorder.clone());
    tracer.include_sensitive_data(text);
    let builder = agents.into_iter().fold(Runner::builder(), |builder, agent| builder.agent(agent));
    (builder.tracer(tracer).build().unwrap(), recorder)
}

#[test]
fn parents_are_right_when_runs_guardrails_and_nested_agents_interleave() {
    let stepping = |name: &'static str| {
        Guard::from_async(name, move |_, _| async move {
            tokio::task::yield_now().await;
            let step = Span::custom(format!("{name}-step"), Value::Null);
            step.scope(tokio::task::yield_now()).await;
            Ok(Verdict::allow())
        })
    };
    let ask = tool::function("ask", "", |_: Map<String, Value>, call: Call| async move {
        let (one, two) = tokio::join!(call.run_agent("one", "x"), call.run_agent("two", "x"));
        Ok(one? + &two?)
    });
    let script = "rule = [{ after = 'ask', say = 'Done.' }, { call = 'ask', arguments = {} }]";
    let top = agent("top", script).tool(ask).input_guardrail(stepping("a"));
    let nested = [agent("one", "").output_guardrail(stepping("c")), agent("two", "")];
    let (runner, recorder) =
        traced([top.input_guardrail(stepping("b"))].into_iter().chain(nested), false);

    let runs = futures::future::try_join_all((0..20).map(|_| runner.run("hi").into_future()));
    let results = block_on(runs).unwrap();
    runner.tracer().flush();

    let expected = "top top/a top/a/a-step top/b top/b/b-step top/scripted top/ask top/ask/one \
        top/ask/one/scripted top/ask/one/c top/ask/one/c/c-step top/ask/two top/ask/two/scripted";
    let recordings = recorder.recordings();
    assert_eq!(recordings.len(), 20);
    for id in results.into_iter().map(|result| result.summary.trace_id.unwrap()) {
        let recording = recordings.iter().find(|recording| recording.trace.id == id).unwrap();
        assert_eq!(paths([recording]), expected.split(' ').map(String::from).collect());
        assert!(recording.spans.iter().all(|span| span.trace_id == id));
    }
}

#[test]
fn one_trace_holds_several_runs_and_ends_after_them() {
    let (runner, recorder) = traced([agent("a", "").input_guardrail(trips_on("stop"))], false);
    let id: TraceId = format!("trace_{}", "Z9".repeat(16)).parse().unwrap();
    let trace = runner.tracer().start(TraceOptions { id: Some(id.clone()), .."Jokes".into() });
    let first = block_on(
        trace.scope(async { Span::custom("draft", Value::Null).scope(runner.run("one")).await }),
    );
    let second = block_on(trace.scope(runner.run("stop")));
    let untraced = block_on(trace.scope(runner.run("three").without_tracing()));
    assert!(!recorder.events.lock().unwrap().contains(&"close Jokes".into()));
    trace.finish();

    assert_eq!(first.unwrap().summary.trace_id.as_ref(), Some(&id));
    assert_eq!(second.unwrap_err().summary.trace_id.as_ref(), Some(&id));
    assert_eq!(untraced.unwrap().summary.trace_id, None);
    assert_eq!(recorder.events.lock().unwrap().last().unwrap(), "close Jokes");
    let recordings = recorder.recordings();
    assert_eq!(
        Vec::from_iter(paths(&recordings)),
        ["a", "a/word", "draft", "draft/a", "draft/a/scripted", "draft/a/word"]
    );
    assert_eq!(
        Vec::from_iter(recordings.iter().map(|one| (one.is_first, one.status))),
        [(true, Status::Completed), (false, Status::Completed), (false, Status::Blocked)]
    );
}

#[test]
fn processors_are_added_and_replaced() {
    let [first, second, third] = [(); 3].map(|()| Arc::new(Recorder::default()));
    let run = |tracer: &Tracer| {
        let runner = Runner::builder().agent(agent("a", "")).tracer(tracer.clone()).build();
        runner.unwrap().run("hi").trace("W").wait().unwrap().summary.trace_id
    };
    let mut tracer = Tracer::default();
    assert_eq!(run(&tracer), None);
    tracer.add_processor(first.clone());
    tracer.add_processor(second.clone());
    run(&tracer);
    tracer.set_processors([third.clone() as _]);
    run(&tracer);

    for recorder in [first, second, third] {
        assert_eq!(
            recorder.events.lock().unwrap().join(", "),
            "open W, start agent, start generation, end generation, end agent, close W"
        );
    }
}

#[test]
fn a_cancelled_run_is_recorded_as_that() {
    let stuck = Guard::from_async("stuck", |_, _| std::future::pending());
    let (runner, recorder) = traced([agent("a", "").input_guardrail(stuck)], false);
    block_on(async { assert!(futures::poll!(runner.run("hi").into_future()).is_pending()) });

    let recording = &recorder.recordings()[0];
    assert_eq!(recording.status, Status::Cancelled);
    assert_eq!(recording.spans[0].to_json()["span_data"]["verdict"], "cancelled");
}

/// A run whose tool hands the prompt to a run of its own, and then does `after`.
fn with_an_inner_run(after: fn() -> BoxFuture<'static, ()>) -> (Runner, Arc<Recorder>) {
    let inner = Runner::builder().agent(agent("inner", "").input_guardrail(trips_on("marigold")));
    let inner = inner.build().unwrap();
    let ask = tool::function("ask", "", move |_: Map<String, Value>, call: Call| {
        let run = inner.run(&*call.conversation()[0].content);
        async move {
            let passed = run.await.is_ok();
            after().await;
            Ok(passed.to_string())
        }
    });
    let script = "rule = [{ after = 'ask', say = 'Done.' }, { call = 'ask', arguments = {} }]";
    traced([agent("outer", script).tool(ask)], true)
}

#[test]
fn what_an_inner_run_blocks_is_taken_from_the_outer_runs_spans() {
    let (runner, recorder) = with_an_inner_run(|| Box::pin(async {}));
    for prompt in ["juniper", "marigold"] {
        runner.run(prompt).wait().unwrap();
    }
    format!("{:?}", recorder.recordings()).has("juniper").has("tripwire").lacks("marigold");
}

#[test]
fn an_inner_run_does_not_say_how_the_outer_one_ended() {
    static INNER_IS_OVER: Notify = Notify::const_new();
    let (runner, recorder) = with_an_inner_run(|| {
        INNER_IS_OVER.notify_one();
        Box::pin(std::future::pending())
    });
    block_on(async {
        tokio::select! {
            _ = runner.run("hi").into_future() => panic!("the tool never returns"),
            () = INNER_IS_OVER.notified() => {}
        }
    });
    assert_eq!(recorder.recordings()[0].status, Status::Cancelled);
}

/// All that a host program's subscriber prints during `work`, spans included.
fn logged(work: impl FnOnce()) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let subscriber = || {
        tracing_subscriber::fmt()
            .with_max_level(tracing::Level::TRACE)
            .with_span_events(tracing_subscriber::fmt::format::FmtSpan::CLOSE)
            .with_ansi(false)
            .with_writer(Arc::new(file.reopen().unwrap()))
            .finish()
    };
    // While there is only one subscriber, `tracing` lets another test's thread disable a span.
    let _second = tracing::Dispatch::new(subscriber());
    tracing::subscriber::with_default(subscriber(), work);
    std::fs::read_to_string(file.path()).unwrap()
}

#[test]
fn a_hosts_subscriber_sees_the_run_without_its_text() {
    let (runner, _) = traced([agent("a", "").output_guardrail(trips_on("marigold"))], true);
    let log = logged(|| drop(runner.run("marigold").wait()));
    log.has(r#"banister{kind="agent" name="a" trace_id="trace_"#)
        .has(r#"}:banister{kind="generation""#)
        .has(r#"verdict="tripwire""#)
        .lacks("marigold");
}

#[test]
fn errors_from_rust_and_the_context_reach_no_trace_or_log() {
    let quoting =
        || Guard::from_async("g", |subject, _| async move { anyhow::bail!("{}", subject.text) });
    let agents = [
        agent("a", "").input_guardrail(quoting()),
        agent("a", "").input_guardrail(quoting().on_error(banister::guard::OnError::Allow)),
        agent("a", "").instructions_with(|context| anyhow::bail!("{}", json!(context))),
    ];
    for (agent, text) in agents.iter().flat_map(|agent| [(agent, false), (agent, true)]) {
        let (runner, recorder) = traced([agent.clone()], text);
        let context = Context::of(json!({ "user": "juniper" })).unwrap();
        let log = logged(|| drop(runner.run("marigold").context(context).wait()));
        let all = format!("{log}{:?}", recorder.recordings());
        all.has("error: Some").lacks("marigold").lacks("juniper");
    }
}

#[test]
fn info_is_kept_unless_it_quotes_the_subject() {
    let info =
        json!({ "why": "off topic", "saw": "bob@x.io", "echo": "about MARIGOLD", "score": 0.93 });
    let guard = Guard::new("g", move |_: &Subject| Verdict::tripwire().with_info(info.clone()));
    let (runner, recorder) = traced([agent("a", "").input_guardrail(guard)], true);
    runner.run("marigold for bob@x.io").wait().unwrap_err();
    assert_eq!(
        recorder.recordings()[0].spans[0].text["info"],
        json!({ "why": "off topic", "saw": "[withheld]", "echo": "[withheld]", "score": 0.93 })
    );
}

/// Reports each batch's runs by their numbers of spans, and then waits to be told how it went.
struct Remote(mpsc::Sender<Vec<usize>>, mpsc::Receiver<Result<(), ExportError>>);

impl Exporter for Remote {
    fn name(&self) -> String {
        "the test".into()
    }

    fn export(&mut self, batch: &[Arc<Recording>]) -> Result<(), ExportError> {
        self.0.send(batch.iter().map(|recording| recording.spans.len()).collect()).unwrap();
        self.1.recv().unwrap_or(Ok(()))
    }
}

type Outcomes = mpsc::Sender<Result<(), ExportError>>;

fn batched() -> (Runner, mpsc::Receiver<Vec<usize>>, Outcomes) {
    let ((report, batches), (outcomes, told)) = (mpsc::channel(), mpsc::channel());
    let processor =
        BatchProcessor::new(Remote(report, told)).flush_timeout(Duration::from_secs(120));
    let mut tracer = Tracer::default();
    tracer.add_processor(Arc::new(processor));
    (Runner::builder().agent(agent("a", "")).tracer(tracer).build().unwrap(), batches, outcomes)
}

#[test]
fn a_stuck_exporter_costs_whole_runs_and_holds_none_up() {
    let (runner, batches, outcomes) = batched();
    runner.run("hi").wait().unwrap();
    assert_eq!(batches.recv().unwrap(), [2]);

    let metadata = Map::from_iter([("padding".into(), "x".repeat(1 << 20).into())]);
    for _ in 0..40 {
        let options = TraceOptions { metadata: metadata.clone(), ..TraceOptions::default() };
        runner.run("hi").trace(options).wait().unwrap();
    }
    assert_eq!(runner.tracer().dropped_spans(), 2 * 9);

    drop((outcomes, runner));
    // The channel closes only when the thread has ended.
    assert_eq!(Vec::from_iter(batches.iter().flatten()), [2; 31]);
}

#[test]
fn a_batch_is_tried_three_times_if_that_may_help() {
    let (runner, batches, outcomes) = batched();
    let (busy, refused) =
        (ExportError::Transient("busy".into(), None), ExportError::Permanent("no".into()));
    for (errors, attempts, dropped) in [(vec![busy; 3], 3, 2), (vec![refused], 1, 4)] {
        errors.into_iter().for_each(|error| outcomes.send(Err(error)).unwrap());
        runner.run("hi").wait().unwrap();
        runner.tracer().flush();
        assert_eq!(
            (batches.try_iter().count(), runner.tracer().dropped_spans()),
            (attempts, dropped)
        );
    }
}
