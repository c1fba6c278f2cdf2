//! An LLM guardrail: it runs an agent that has an output schema, and acts on the answer.

use std::ops::Range;

use banister_plugin::{
    Context, Finding, Guardrail, Result, Subject, Value, Verdict, ensure, export_guardrail, host,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Judge {
    /// The agent to ask. It needs an `output_schema`, and a place in `allow.agents`.
    agent: String,
    /// A boolean field of the answer: true trips the run.
    trip_when: Option<String>,
    /// Rejects with this message instead of tripping.
    message: Option<String>,
    /// A field of the answer that lists pieces of the text to redact.
    redact: Option<String>,
    /// The label of redacted pieces.
    #[serde(default = "default_label")]
    #[schemars(pattern(r"^[A-Z0-9_]{1,40}$"))]
    label: String,
}

fn default_label() -> String {
    "REDACTED".into()
}

impl Guardrail for Judge {
    type Config = Self;

    const NEEDS: &[&str] = &["agents"];

    fn new(judge: Self) -> Result<Self> {
        ensure!(
            judge.trip_when.is_some() || judge.redact.is_some(),
            "set `trip_when` or `redact` to the field of the answer that decides"
        );
        Ok(judge)
    }

    /// A judge that redacts would be too late if it raced the model.
    fn confidential(&self) -> bool {
        self.redact.is_some()
    }

    fn check(&self, subject: &Subject) -> Result<Verdict> {
        let answer = host::run_agent(&self.agent, subject.text)?;
        let answer = serde_json::from_str(&answer).ok().filter(Value::is_object);
        let answer = answer.with_context(|| {
            format!(
                "`{}` did not answer with a JSON object; give it an `output_schema`",
                self.agent
            )
        })?;
        self.decide(subject.text, answer)
    }
}

impl Judge {
    fn decide(&self, text: &str, mut answer: Value) -> Result<Verdict> {
        let mut verdict = Verdict::allow();
        if let Some(field) = &self.redact {
            // The pieces are taken out of the answer, since that is reported.
            let pieces: Vec<String> = serde_json::from_value(answer[field].take())
                .ok()
                .with_context(|| format!("the answer has no list of strings in `{field}`"))?;
            let folded = text.to_ascii_lowercase();
            let found = pieces.iter().flat_map(|piece| places(&folded, piece));
            verdict = Verdict::redact(found.map(|place| Finding::new(place, self.label.clone())));
        }
        if let Some(field) = &self.trip_when {
            let trips = answer[field].as_bool();
            if trips.with_context(|| format!("the answer has no boolean `{field}`"))? {
                verdict = self.message.as_ref().map_or_else(Verdict::tripwire, Verdict::reject);
            }
        }
        Ok(verdict.with_info(answer))
    }
}

/// Every place of `piece` in `folded` text. Models tidy what they quote, so letter case and white
/// space may differ. If it stands nowhere, its words are looked for one by one.
fn places(folded: &str, piece: &str) -> Vec<Range<usize>> {
    let piece = piece.to_ascii_lowercase();
    let words = Vec::from_iter(piece.split_whitespace());
    match phrase(folded, &words) {
        whole if whole.is_empty() => {
            words.iter().flat_map(|word| phrase(folded, &[word])).collect()
        }
        whole => whole,
    }
}

fn phrase(text: &str, words: &[&str]) -> Vec<Range<usize>> {
    let Some(first) = words.first() else { return Vec::new() };
    let is_inside_a_word = |at: usize| {
        let is_letter = |c: char| c.is_ascii_alphanumeric();
        text[..at].ends_with(is_letter) && text[at..].starts_with(is_letter)
    };
    let place = |(start, _)| {
        let rest = words
            .iter()
            .try_fold(&text[start..], |rest: &str, word| rest.trim_start().strip_prefix(word))?;
        let end = text.len() - rest.len();
        (!is_inside_a_word(start) && !is_inside_a_word(end)).then_some(start..end)
    };
    text.match_indices(first).filter_map(place).collect()
}

export_guardrail!(Judge);
