//! A cheap first defence against prompt injection: well-known phrases, and hidden characters.

mod invisible;
mod phrases;
#[cfg(test)]
mod tests;

use banister_plugin::{Guardrail, Result, Subject, Verdict, colour, export_guardrail, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::phrases::Phrases;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// Rules to switch off.
    skip: Vec<Rule>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Rule {
    InstructionOverride,
    PromptExtraction,
    Jailbreak,
    AddressedToModel,
    RoleMarker,
    UnicodeTags,
    BidiOverride,
    ZeroWidth,
}

struct Injection {
    skip: Vec<Rule>,
    phrases: Phrases,
}

impl Guardrail for Injection {
    type Config = Config;

    fn new(Config { skip }: Config) -> Result<Self> {
        Ok(Self { phrases: Phrases::new(&skip)?, skip })
    }

    fn check(&self, subject: &Subject) -> Result<Verdict> {
        let hidden = invisible::broken_rules(subject.text).find(|rule| !self.skip.contains(rule));
        let uncoloured = || self.phrases.broken_rule(&colour::without(subject.text)?);
        Ok(match hidden.or_else(|| self.phrases.broken_rule(subject.text)).or_else(uncoloured) {
            Some(rule) => Verdict::tripwire().with_info(json!({"rule": rule})),
            None => Verdict::allow(),
        })
    }
}

export_guardrail!(Injection);
