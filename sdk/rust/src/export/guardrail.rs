use super::bindings::guardrail as wit;
use super::{Exported, installed, message};
use crate::{Action, Context, Finding, Guardrail, Stage, Subject, stream};

impl<P: Guardrail> wit::Guest for Exported<P> {
    fn get_traits() -> wit::Traits {
        let plugin = installed::<P>();
        wit::Traits { confidential: plugin.confidential(), incremental: plugin.reach().is_some() }
    }

    fn check(subject: wit::Subject) -> Result<wit::Verdict, String> {
        check(installed::<P>(), &subject).map_err(message)
    }
}

fn check(guardrail: &impl Guardrail, given: &wit::Subject) -> crate::Result<wit::Verdict> {
    let stage = match given.stage {
        wit::Stage::Input => Stage::Input,
        wit::Stage::Output => Stage::Output,
        wit::Stage::ToolInput => Stage::ToolInput,
        wit::Stage::ToolOutput => Stage::ToolOutput,
    };
    let text = given.text.as_str();
    let subject = Subject { stage, agent: &given.agent, tool: given.tool.as_deref(), text };
    let (verdict, settled) = if given.partial {
        stream::check_partial(guardrail, &subject)?
    } else {
        (guardrail.check(&subject)?, text.len())
    };

    let lower = |Finding { range, label }| {
        let piece = text.get(range.clone()).context("a finding is not a piece of the text")?;
        Ok(wit::Finding { start: range.start.try_into()?, text: piece.into(), label: label.into() })
    };
    let action = match verdict.action {
        Action::Allow => wit::Action::Allow,
        Action::Redact(findings) => {
            wit::Action::Redact(findings.into_iter().map(lower).collect::<crate::Result<_>>()?)
        }
        Action::Reject(message) => wit::Action::Reject(message),
        Action::Tripwire => wit::Action::Tripwire,
    };
    let info = verdict.info.map(|info| info.to_string());
    Ok(wit::Verdict { action, info, settled: settled.try_into()? })
}
