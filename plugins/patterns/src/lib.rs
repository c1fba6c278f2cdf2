//! Finds the operator's own keywords and regular expressions.

mod expression;
mod keywords;
mod reach;
#[cfg(test)]
mod tests;

use banister_plugin::{
    Context, Finding, Guardrail, Result, Subject, Verdict, colour, ensure, export_guardrail,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::expression::Expression;
use crate::keywords::Keywords;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Config {
    /// Words and phrases, found in any letter case or width.
    #[serde(default)]
    keywords: Vec<String>,
    /// Regular expressions, in the syntax of Rust's `regex` crate.
    #[serde(default)]
    regex: Vec<String>,
    /// The label of redacted pieces.
    #[serde(default = "default_label")]
    #[schemars(pattern(r"^[A-Z0-9_]{1,40}$"))]
    label: String,
}

fn default_label() -> String {
    "REDACTED".into()
}

struct Patterns {
    keywords: Option<Keywords>,
    expressions: Vec<Expression>,
    label: &'static str,
}

impl Guardrail for Patterns {
    type Config = Config;

    fn new(Config { keywords, regex, label }: Config) -> Result<Self> {
        ensure!(!keywords.is_empty() || !regex.is_empty(), "set `keywords` or `regex`");
        let compile = |(index, source): (usize, &String)| {
            Expression::new(source).with_context(|| format!("regex[{index}]"))
        };
        Ok(Self {
            keywords: (!keywords.is_empty()).then(|| Keywords::new(&keywords)).transpose()?,
            expressions: regex.iter().enumerate().map(compile).collect::<Result<_>>()?,
            // The label is leaked once, so that no finding has to copy it.
            label: label.leak(),
        })
    }

    fn confidential(&self) -> bool {
        true
    }

    fn reach(&self) -> Option<usize> {
        let keywords = self.keywords.as_ref().map_or(0, |keywords| keywords.reach);
        self.expressions.iter().try_fold(keywords, |most, regex| Some(most.max(regex.reach?)))
    }

    fn check(&self, subject: &Subject) -> Result<Verdict> {
        colour::find_through(subject.text, |text| self.find(text)).map(Verdict::redact)
    }
}

impl Patterns {
    fn find(&self, text: &str) -> Result<Vec<Finding>> {
        let mut found = self.keywords.as_ref().map_or_else(Vec::new, |all| all.find(text));
        for (index, regex) in self.expressions.iter().enumerate() {
            found.extend(regex.find(text).with_context(|| format!("regex[{index}]"))?);
        }
        let findings = found.into_iter().map(|range| Finding::new(range, self.label));
        Ok(Finding::merged(findings))
    }
}

export_guardrail!(Patterns);
