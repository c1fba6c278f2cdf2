//! Tests that a guardrail gives the same result on a whole answer and on a streamed one.

use std::slice;
use std::sync::Arc;

use crate::agent::{GuardedRequest, RequestOptions};
use crate::guard::{Check, Guard, OutputStream, Stage, Stop};
use crate::privacy::Origin;
use crate::{Call, Runner};

/// How many lengths of first chunk to try. The host checks a stream every few words, so this many
/// put a check at every position in a short text.
const FIRST_CUTS: usize = 48;
/// A long text goes in larger chunks, so that it takes no more calls than this.
const MAX_CHUNKS: usize = 100;

/// Streams `text` through the host's `OutputStream`, chunked in many ways, and describes the first
/// result that differs from the unstreamed one. Each attempt is its own request, set up by
/// `options`.
pub async fn difference(
    runner: &Runner,
    options: impl Fn() -> RequestOptions,
    agent: &str,
    guard: &Guard,
    text: &str,
) -> Option<String> {
    let outcome = async |cuts: &[usize]| {
        let streaming = async |request: Arc<GuardedRequest>| {
            let call = Call { agent: agent.into(), ..request.call() };
            stream(guard, text, cuts, request.pipeline.check(Stage::Output, Origin::Caller, &call))
                .await
        };
        describe(GuardedRequest::handle(runner, options(), streaming).await.0)
    };
    let whole = outcome(&[]).await;
    let places = Vec::from_iter(text.char_indices().map(|(at, _)| at).skip(1));
    for first in 0..places.len().min(FIRST_CUTS) {
        let cuts = Vec::from_iter(
            places[first..].iter().copied().step_by(places.len().div_ceil(MAX_CHUNKS)),
        );
        let streamed = outcome(&cuts).await;
        if streamed != whole {
            return Some(format!(
                "whole, the answer {whole}; streamed from a first chunk of {:?}, it {streamed}; is `reach` too small?",
                &text[..cuts[0]]
            ));
        }
    }
    None
}

async fn stream(guard: &Guard, text: &str, cuts: &[usize], check: Check) -> Result<String, Stop> {
    let mut output = OutputStream::new(check, slice::from_ref(guard));
    for &cut in cuts {
        let start = output.written().len();
        output.push(&text[start..cut]);
        output.settle().await?;
    }
    output.finish(text).await?;
    Ok(output.into_text())
}

fn describe(outcome: Result<String, Stop>) -> String {
    match outcome {
        Ok(text) => format!("becomes {text:?}"),
        Err(Stop::Blocked(report)) => format!("ends in a {}", report.action.as_str()),
        Err(Stop::Failed(_) | Stop::TooLarge(_)) => "cannot be checked".into(),
    }
}
