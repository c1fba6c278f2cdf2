//! Gives the host whatever reply it is told to, sound or not: its verdict by the context's key
//! `verdict`, and its manifest and tools by the variable `SELF`. Unlike a configuration, neither
//! costs a compilation when it changes.

use banister_plugin::export::bindings::{guardrail, setup, tools};
use banister_plugin::host;
use serde::Deserialize;

#[derive(Default, Deserialize)]
struct Description {
    version: String,
    needs: Vec<String>,
    config_schema: Option<String>,
    /// Each one's name, description and parameters.
    tools: Vec<(String, String, String)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Verdict {
    action: String,
    findings: Vec<Finding>,
    /// Found wherever it stands. If that is nowhere, the subject is allowed.
    each: Option<Finding>,
    info: Option<String>,
    settled: u32,
    /// Settles all but so many bytes instead.
    unsettled: Option<u32>,
}

#[derive(Deserialize)]
struct Finding {
    #[serde(default)]
    start: u32,
    text: String,
    label: String,
}

impl Finding {
    fn at(&self, start: u32) -> guardrail::Finding {
        guardrail::Finding { start, text: self.text.clone(), label: self.label.clone() }
    }
}

fn description() -> Description {
    std::env::var("SELF").map(|json| serde_json::from_str(&json).unwrap()).unwrap_or_default()
}

struct Parrot;

impl setup::Guest for Parrot {
    fn describe() -> setup::Manifest {
        let Description { version, needs, config_schema, .. } = description();
        setup::Manifest { description: version.clone(), version, config_schema, needs }
    }

    /// Reads the variable that `reads` names, which rules out a snapshot.
    fn init(config: String) -> Result<(), String> {
        let config: serde_json::Value = serde_json::from_str(&config).unwrap();
        std::hint::black_box(config["reads"].as_str().map(std::env::var));
        Ok(())
    }
}

impl guardrail::Guest for Parrot {
    fn get_traits() -> guardrail::Traits {
        guardrail::Traits { confidential: false, incremental: true }
    }

    fn check(subject: guardrail::Subject) -> Result<guardrail::Verdict, String> {
        let told: Verdict = host::context("verdict").unwrap().unwrap();
        let mut findings = Vec::from_iter(told.findings.iter().map(|it| it.at(it.start)));
        if let Some(each) = &told.each {
            findings
                .extend(subject.text.match_indices(&each.text).map(|(at, _)| each.at(at as u32)));
        }
        let action = match told.action.as_str() {
            "redact" if told.each.is_none() || !findings.is_empty() => {
                guardrail::Action::Redact(findings)
            }
            "reject" => guardrail::Action::Reject("Not that.".into()),
            "tripwire" => guardrail::Action::Tripwire,
            _ => guardrail::Action::Allow,
        };
        let length = subject.text.len() as u32;
        let settled = told.unsettled.map_or(told.settled, |bytes| length.saturating_sub(bytes));
        Ok(guardrail::Verdict { action, info: told.info, settled })
    }
}

impl tools::Guest for Parrot {
    fn definitions() -> Vec<tools::Definition> {
        let define =
            |(name, description, parameters)| tools::Definition { name, description, parameters };
        description().tools.into_iter().map(define).collect()
    }

    fn call(name: String, _: String) -> Result<String, String> {
        Ok(name)
    }
}

setup::export_setup_interface!(Parrot);
guardrail::export_guardrail_interface!(Parrot);
tools::export_tools_interface!(Parrot);
