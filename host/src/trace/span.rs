//! Spans in progress.

use std::time::SystemTime;

use serde_json::{Map, Value};
use tracing::Instrument;
use tracing::field::Empty;

use super::record::{SpanData, SpanId, SpanRecord, Status};
use super::scope::Scope;
use crate::privacy::{PrivacyLog, TextId};

/// A step of the current trace. It ends when it is dropped. Outside a trace it records nothing.
///
/// It is also a span of the `tracing` crate, without any conversation text.
#[must_use = "the span ends when it is dropped"]
pub struct Span {
    open: Option<Box<(SpanRecord, Scope)>>,
    mirror: tracing::Span,
}

impl Span {
    /// Starts a span of your own. `data` is recorded only where sensitive data is included.
    pub fn custom(name: impl Into<String>, data: Value) -> Self {
        let mut span = Self::start(SpanData::Custom { name: name.into() });
        if let Some((record, scope)) = span.open.as_deref_mut()
            && scope.trace.includes_text
        {
            record.text.insert("data".into(), data);
        }
        span
    }

    /// Starts a span that a plugin asked for. Its `name` may be conversation text, like its data.
    pub(crate) fn of_plugin(plugin: &str, name: String, data: impl FnOnce() -> Value) -> Self {
        let mut span = Self::start(SpanData::Custom { name: plugin.into() });
        span.record_text("name", || name.into());
        span.record_text("data", data);
        span
    }

    pub(crate) fn start(data: SpanData) -> Self {
        let (kind, name) = data.title();
        let scope = Scope::current();
        let trace_id = scope.as_ref().map(|scope| scope.trace.record.id.as_str());
        let mirror =
            tracing::info_span!("banister", kind, name, trace_id, verdict = Empty, error = Empty);
        let open = scope.map(|scope| {
            let now = SystemTime::now();
            let record = SpanRecord {
                id: SpanId::random(),
                trace_id: scope.trace.record.id.clone(),
                parent_id: scope.parent,
                started_at: now,
                ended_at: now,
                data,
                error: None,
                text: Map::new(),
            };
            scope.trace.each_processor(|processor| processor.on_span_start(&record));
            Box::new((record, scope))
        });
        Self { open, mirror }
    }

    /// Runs `work` inside this span, so that the spans it starts are this one's children.
    pub fn scope<F: IntoFuture>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        Scope::enter(self.inner_scope(), work.into_future()).instrument(self.mirror.clone())
    }

    /// Lets the children of a guardrail's or a tool's span keep their text if `text` is cleared.
    pub(crate) fn depend_on(&self, log: &PrivacyLog, text: TextId) {
        if let Some((record, _)) = self.open.as_deref().filter(|(_, scope)| scope.keeps_text()) {
            log.add_span(text, record.id.0);
        }
    }

    /// Starts a span inside this one.
    pub(crate) fn child(&self, start: impl FnOnce() -> Self) -> Self {
        self.mirror.in_scope(|| Scope::enter_sync(self.inner_scope(), start))
    }

    fn inner_scope(&self) -> Option<Scope> {
        let (record, scope) = self.open.as_deref()?;
        Some(Scope { parent: Some(record.id), ..scope.clone() })
    }

    /// Marks the step as failed. Keep conversation text out of `message`.
    pub fn fail(&mut self, message: impl ToString) {
        let message = message.to_string();
        self.mirror.record("error", &message);
        if let Some((record, _)) = self.open.as_deref_mut() {
            record.error = Some(message);
        }
    }

    /// Gives a guardrail's span its result.
    pub(crate) fn record_verdict(&mut self, action: &'static str, blocks: bool, found: &[String]) {
        self.mirror.record("verdict", action);
        self.update(|data| {
            if let SpanData::Guardrail { verdict, triggered, labels, .. } = data {
                *verdict = action.into();
                *triggered = blocks;
                *labels = found.into();
            }
        });
    }

    pub(crate) fn update(&mut self, change: impl FnOnce(&mut SpanData)) {
        if let Some((record, _)) = self.open.as_deref_mut() {
            change(&mut record.data);
        }
    }

    /// Records conversation text, if the trace includes any. The run's end filters it.
    pub(crate) fn record_text(&mut self, key: &str, text: impl FnOnce() -> Value) {
        if let Some((record, scope)) = self.open.as_deref_mut()
            && scope.keeps_text()
        {
            record.text.insert(key.into(), text());
        }
    }

    /// Fixes the end time of a span that learns its text only later.
    pub(crate) fn stop_clock(&mut self) {
        if let Some((record, _)) = self.open.as_deref_mut()
            && record.ended_at == record.started_at
        {
            record.ended_at = SystemTime::now();
        }
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        self.stop_clock();
        let Some((record, scope)) = self.open.take().map(|open| *open) else { return };
        match &scope.buffer {
            Some(buffer) => buffer.push(record),
            None => {
                scope.trace.each_processor(|processor| processor.on_span_end(&record));
                let status = Status::of(&record);
                scope.trace.deliver(vec![record], status);
            }
        }
    }
}
