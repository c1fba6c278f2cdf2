//! What a listing shows of a trace, and choosing traces by it.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::trace::{Recording, SpanData, Status, TraceId, timestamp};

/// A trace without its spans.
// Fields are stored by position, so a change here needs a new version of the format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TraceSummary {
    /// Names the trace.
    pub id: TraceId,
    /// What the work was for.
    pub workflow_name: String,
    /// Links the traces of one conversation.
    pub group_id: Option<String>,
    /// How it ended.
    pub status: Status,
    /// When its first span started.
    pub started_at: SystemTime,
    /// When its last span ended.
    pub ended_at: SystemTime,
    /// Each verdict that was not `allow`.
    pub objections: Vec<Objection>,
}

/// A guardrail's verdict against a subject, or its failure to give one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objection {
    /// The guardrail's name.
    pub guardrail: String,
    /// Where it ran.
    pub stage: String,
    /// `redact`, `reject`, `tripwire`, `monitor` or `failed`.
    pub verdict: String,
    /// Whether it rejected the subject or stopped the run.
    pub triggered: bool,
}

impl TraceSummary {
    pub(super) fn of(recording: &Recording) -> Self {
        let objections = recording.spans.iter().filter_map(|span| match &span.data {
            SpanData::Guardrail { name, stage, verdict, triggered, .. }
                if !matches!(&**verdict, "allow" | "cancelled") =>
            {
                let (guardrail, stage, verdict) =
                    (name.to_string(), stage.to_string(), verdict.to_string());
                Some(Objection { guardrail, stage, verdict, triggered: *triggered })
            }
            _ => None,
        });
        let (started_at, ended_at) = recording.period();
        Self {
            id: recording.trace.id.clone(),
            workflow_name: recording.trace.workflow_name.clone(),
            group_id: recording.trace.group_id.clone(),
            status: recording.status,
            started_at,
            ended_at,
            objections: objections.collect(),
        }
    }

    /// Adds another run of the same trace.
    pub(super) fn absorb(&mut self, other: Self) {
        self.status = self.status.max(other.status);
        self.started_at = self.started_at.min(other.started_at);
        self.ended_at = self.ended_at.max(other.ended_at);
        self.objections.extend(other.objections);
    }

    /// How long it took.
    pub fn duration(&self) -> Duration {
        self.ended_at.duration_since(self.started_at).unwrap_or_default()
    }

    /// What `banister trace list --json` prints for it.
    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "workflow_name": self.workflow_name,
            "group_id": self.group_id,
            "status": self.status,
            "started_at": timestamp(self.started_at),
            "ended_at": timestamp(self.ended_at),
            "objections": self.objections,
        })
    }
}

/// Which traces to list. The default takes all.
#[derive(Clone, Debug, Default, Deserialize, clap::Args)]
#[serde(default)]
pub struct Filter {
    /// Only traces in which a guardrail stopped the run or rejected something
    #[arg(long)]
    pub blocked: bool,

    /// Only traces in which this guardrail gave a verdict other than allow, or failed
    #[arg(long, value_name = "NAME")]
    pub guardrail: Option<String>,

    /// Only traces of this workflow
    #[arg(long, value_name = "NAME")]
    pub workflow: Option<String>,

    /// Only traces of this group
    #[arg(long, value_name = "ID")]
    pub group: Option<String>,
}

impl Filter {
    /// Whether `trace` is among those asked for.
    pub fn matches(&self, trace: &TraceSummary) -> bool {
        let is_sought = |objection: &Objection| {
            (objection.triggered || !self.blocked)
                && self.guardrail.as_ref().is_none_or(|name| *name == objection.guardrail)
        };
        let asks_for_objection = self.blocked || self.guardrail.is_some();
        (!asks_for_objection || trace.objections.iter().any(is_sought))
            && self.workflow.as_ref().is_none_or(|name| *name == trace.workflow_name)
            && (self.group.is_none() || self.group == trace.group_id)
    }
}
