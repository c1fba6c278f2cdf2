//! A guardrail and a tool in one component, written against the bare contract so that it can break
//! rules which the SDK keeps. Its configuration drives the guardrail, and its arguments the tool.

mod deeds;

use std::sync::OnceLock;

use banister_plugin::export::bindings::{guardrail, setup, tools};
use serde::Deserialize;
use serde_json::json;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// A deed and its argument, for `init`.
    at_init: Option<(String, String)>,
    /// The same for each check, whose `info` then has the deed's result.
    at_check: Option<(String, String)>,
    /// The verdict is given if the text holds this.
    on: String,
    verdict: String,
    /// Puts the subject in `info`.
    echo: bool,
    confidential: bool,
    /// Streams, settling up to the last space.
    incremental: bool,
}

static CONFIG: OnceLock<Config> = OnceLock::new();
static INIT_RESULT: OnceLock<String> = OnceLock::new();

struct Misfit;

fn perform(deed: &Option<(String, String)>) -> Result<Option<String>, String> {
    let outcome = deed.as_ref().map(|(deed, argument)| deeds::perform(deed, argument));
    outcome.transpose().map_err(|error| format!("{error:#}"))
}

impl setup::Guest for Misfit {
    fn describe() -> setup::Manifest {
        let description = env!("CARGO_PKG_DESCRIPTION").into();
        setup::Manifest {
            version: "0.1.0".into(),
            description,
            config_schema: None,
            needs: Vec::new(),
        }
    }

    fn init(config: String) -> Result<(), String> {
        let config: Config = serde_json::from_str(&config).map_err(|error| error.to_string())?;
        let result = perform(&config.at_init)?;
        INIT_RESULT.get_or_init(|| result.unwrap_or_default());
        CONFIG.set(config).map_err(|_| "`init` ran twice".into())
    }
}

impl guardrail::Guest for Misfit {
    fn get_traits() -> guardrail::Traits {
        let Config { confidential, incremental, .. } = *CONFIG.wait();
        guardrail::Traits { confidential, incremental }
    }

    fn check(subject: guardrail::Subject) -> Result<guardrail::Verdict, String> {
        let config = CONFIG.wait();
        let did = perform(&config.at_check)?;
        let findings = |shift: usize, label: &str| {
            let finding = |(start, text): (usize, &str)| guardrail::Finding {
                start: (start + shift) as u32,
                text: text.into(),
                label: label.into(),
            };
            guardrail::Action::Redact(subject.text.match_indices(&config.on).map(finding).collect())
        };
        let action = match config.verdict.as_str() {
            _ if !subject.text.contains(&config.on) => guardrail::Action::Allow,
            "trip" => guardrail::Action::Tripwire,
            "reject" => guardrail::Action::Reject("Not that.".into()),
            "redact" => findings(0, "WORD"),
            "redact-nothing" => guardrail::Action::Redact(Vec::new()),
            "misplace" => findings(1, "WORD"),
            "mislabel" => findings(0, "no label"),
            "quote" => return Err(format!("cannot read {}", subject.text)),
            _ => guardrail::Action::Allow,
        };
        let info =
            json!({ "by": "misfit", "did": did, "saw": config.echo.then_some(&subject.text) });
        let settled = subject.text.rfind(' ').map_or(0, |space| space as u32 + 1);
        Ok(guardrail::Verdict { action, info: Some(info.to_string()), settled })
    }
}

impl tools::Guest for Misfit {
    fn definitions() -> Vec<tools::Definition> {
        let parameters = r#"{"type": "object", "required": ["do", "arg"], "additionalProperties": false,
            "properties": {"do": {"type": "string"}, "arg": {"type": "string"}}}"#;
        vec![tools::Definition {
            name: "act".into(),
            description: "Does a deed.".into(),
            parameters: parameters.into(),
        }]
    }

    fn call(_: String, arguments: String) -> Result<String, String> {
        let arguments: serde_json::Value =
            serde_json::from_str(&arguments).map_err(|error| error.to_string())?;
        let field = |name: &str| arguments[name].as_str().unwrap_or_default().to_owned();
        perform(&Some((field("do"), field("arg")))).map(Option::unwrap_or_default)
    }
}

setup::export_setup_interface!(Misfit);
guardrail::export_guardrail_interface!(Misfit);
tools::export_tools_interface!(Misfit);
