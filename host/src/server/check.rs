//! `/v1/check`: guardrails alone.

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};

use super::failure::Failure;
use super::request_limits::AdmittedRequest;
use crate::agent::RequestOptions;
use crate::deployment::{Deployment, Target};
use crate::guard::{Guard, Stage, Stop, combined};
use crate::text::suggest;
use crate::trace::Tracing;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckBody {
    text: String,
    stage: Option<Stage>,
    #[serde(default)]
    guardrails: Vec<String>,
}

pub async fn check(AdmittedRequest { body, job }: AdmittedRequest) -> Result<Json<Value>, Failure> {
    // The error is in our own words, since serde's would quote the body.
    let CheckBody { text, stage, guardrails } = serde_json::from_value(body.into()).map_err(|_| {
        Failure::invalid(
            "the body takes `text`, and may have `stage` (input, output, tool_input or tool_output) \
             and `guardrails` (a list of names)",
        )
    })?;
    let stage = stage.unwrap_or(Stage::Input);
    let guards = choose(&job.deployment, stage, &guardrails)?;
    // The answer lists the monitors' verdicts, and a check leaves no trace.
    let options = RequestOptions { background: None, tracing: Tracing::Off, ..job.options(None) };
    let checked = job.deployment.runner().check_with(options, stage, &guards, &text).await;
    if let Err(stop @ (Stop::Failed(_) | Stop::TooLarge(_))) = checked.outcome {
        return Err(stop.into());
    }
    let mut result = checked.describe(json!({}), &text);
    result["guardrails"] = json!(checked.guardrails);
    Ok(Json(result))
}

/// A client may use the run-wide guardrails and those of exposed agents.
fn choose(deployment: &Deployment, stage: Stage, names: &[String]) -> Result<Vec<Guard>, Failure> {
    let (runner, targets) = (deployment.runner(), &deployment.served_targets().targets);
    let of_exposed = |name: &str| match targets.get(name)? {
        Target::Agent => runner.guardrails_of(name),
        Target::Model(_) => None,
    };
    if names.is_empty() {
        let own = runner.default_agent().and_then(of_exposed);
        let guards =
            combined([runner.guardrails()].into_iter().chain(own).map(|set| set.at(stage)));
        if guards.is_empty() {
            return Err(Failure::invalid(format!("no guardrail is configured at `{stage}`")));
        }
        return Ok(guards);
    }

    let sets =
        [runner.guardrails()].into_iter().chain(targets.keys().filter_map(|name| of_exposed(name)));
    let offered =
        Vec::from_iter(sets.flat_map(|set| Stage::ALL.into_iter().flat_map(|at| set.at(at))));
    let mut chosen = Vec::new();
    for name in names {
        let Some(&guard) = offered.iter().find(|guard| guard.name() == name) else {
            let advice =
                suggest(&crate::text::excerpt(name, 64), offered.iter().map(|guard| guard.name()));
            return Err(Failure::invalid(format!(
                "`guardrails` names one that is not offered; {advice}"
            )));
        };
        chosen.push(guard.clone());
    }
    Ok(combined([&*chosen]))
}
