//! Finds credentials by their format, or by the name that they are given.

mod assignment;
mod first_line;
mod format;
mod jwt;
mod name;
mod pem;
mod placeholder;
mod prefilter;
mod providers;
mod runs;
#[cfg(test)]
mod tests;
mod text;
mod token;
mod url;

use std::collections::BTreeSet;
use std::ops::Range;

use banister_plugin::{
    Finding, Guardrail, Result, Subject, Verdict, colour, ensure, export_guardrail,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::prefilter::Prefilter;
use crate::token::Tokens;

const PRIVATE_KEY: &str = "PRIVATE_KEY";
const JWT: &str = "JWT";
const PASSWORD: &str = "PASSWORD";
const SECRET: &str = "SECRET";
const AWS_SECRET_ACCESS_KEY: &str = "AWS_SECRET_ACCESS_KEY";

/// The five words of a PGP key's BEGIN line and one more. `undecided_from` holds the rest of a key.
const REACH: usize = 6;

/// Takes each candidate and its label.
type Report<'a> = &'a mut dyn FnMut(Range<usize>, &'static str);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// The labels to redact, such as `OPENAI_API_KEY` or `PASSWORD`. All of them by default.
    kinds: Option<BTreeSet<String>>,
    /// Exact values to let through.
    allow: BTreeSet<String>,
}

struct Secrets {
    config: Config,
    tokens: Tokens,
}

impl Guardrail for Secrets {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        if let Some(kinds) = &config.kinds {
            ensure!(
                !kinds.is_empty(),
                "`kinds` is empty, so nothing would be found; leave it out to find every kind"
            );
            let known = labels();
            for kind in kinds {
                ensure!(
                    known.contains(kind.as_str()),
                    "unknown kind `{kind}`, expected one of {}",
                    Vec::from_iter(known).join(", ")
                );
            }
        }
        Ok(Self { config, tokens: Tokens::new() })
    }

    fn confidential(&self) -> bool {
        true
    }

    fn reach(&self) -> Option<usize> {
        Some(REACH)
    }

    fn undecided_from(&self, subject: &Subject) -> Option<usize> {
        if self.config.kinds.as_ref().is_some_and(|kinds| !kinds.contains(PRIVATE_KEY)) {
            return None;
        }
        let unfinished = |text: &str| {
            let key =
                pem::unfinished(text).map(|start| Finding::new(start..text.len(), PRIVATE_KEY));
            Ok(Vec::from_iter(key))
        };
        Some(colour::find_through(subject.text, unfinished).ok()?.first()?.range.start)
    }

    fn check(&self, subject: &Subject) -> Result<Verdict> {
        colour::find_through(subject.text, |text| Ok(self.find(text))).map(Verdict::redact)
    }
}

impl Secrets {
    fn find(&self, text: &str) -> Vec<Finding> {
        let Config { kinds, allow } = &self.config;
        let mut findings = Vec::new();
        let report: Report = &mut |range, label| {
            let is_wanted = kinds.as_ref().is_none_or(|kinds| kinds.contains(label));
            if is_wanted && !allow.contains(&text[range.clone()]) {
                findings.push(Finding::new(range, label));
            }
        };
        let prefilter = Prefilter::new(text);
        // Of findings that start together, the first names the whole: so the most exact go first.
        pem::find(&prefilter, report);
        self.tokens.find(text, report);
        jwt::find(&prefilter, report);
        url::find(&prefilter, report);
        assignment::find(&prefilter, report);
        Finding::merged(findings)
    }
}

fn labels() -> BTreeSet<&'static str> {
    let general = [PRIVATE_KEY, JWT, PASSWORD, SECRET, AWS_SECRET_ACCESS_KEY];
    providers::FORMATS.iter().map(|format| format.label).chain(general).collect()
}

export_guardrail!(Secrets);
