//! Finds personal data by its format, its checksum and the words before it.

mod card;
mod cue;
mod email;
mod iban;
mod identity;
mod ip;
mod number;
mod phone;
mod scan;
#[cfg(test)]
mod tests;
mod text;

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use banister_plugin::{
    Finding, Guardrail, Result, Subject, Verdict, colour, ensure, export_guardrail,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// The kinds to redact. All of them by default.
    kinds: Option<Vec<Kind>>,
    /// Values to let through, in any letter case or spacing. `@example.com` allows a whole domain.
    allow: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Kind {
    Email,
    Phone,
    CreditCard,
    Iban,
    UsSsn,
    CnId,
    IpAddress,
}

impl Kind {
    fn label(self) -> &'static str {
        match self {
            Self::Email => "EMAIL",
            Self::Phone => "PHONE",
            Self::CreditCard => "CREDIT_CARD",
            Self::Iban => "IBAN",
            Self::UsSsn => "US_SSN",
            Self::CnId => "CN_ID",
            Self::IpAddress => "IP_ADDRESS",
        }
    }
}

struct Pii {
    kinds: Option<Vec<Kind>>,
    allowed: BTreeSet<String>,
}

impl Guardrail for Pii {
    type Config = Config;

    fn new(Config { kinds, allow }: Config) -> Result<Self> {
        ensure!(
            kinds.as_ref().is_none_or(|kinds| !kinds.is_empty()),
            "`kinds` is empty, so nothing would be found; leave it out to find every kind"
        );
        Ok(Self { kinds, allowed: allow.iter().map(|value| canonical(value)).collect() })
    }

    fn confidential(&self) -> bool {
        true
    }

    /// The words that may hold a cue, plus one word after the value.
    fn reach(&self) -> Option<usize> {
        Some(cue::WINDOW_WORDS + 1)
    }

    fn check(&self, subject: &Subject) -> Result<Verdict> {
        colour::find_through(subject.text, |text| Ok(self.find(text))).map(Verdict::redact)
    }
}

impl Pii {
    fn find(&self, text: &str) -> Vec<Finding> {
        scan::scan(text)
            .into_iter()
            .filter(|(_, kind)| self.kinds.as_ref().is_none_or(|kinds| kinds.contains(kind)))
            .filter(|(range, _)| !self.allows(&text[range.clone()]))
            .map(|(range, kind)| Finding::new(range, kind.label()))
            .collect()
    }

    fn allows(&self, value: &str) -> bool {
        if self.allowed.is_empty() {
            return false;
        }
        let value = canonical(value);
        let domain = value.find('@').map(|at| &value[at..]);
        self.allowed.contains(&value) || domain.is_some_and(|domain| self.allowed.contains(domain))
    }
}

/// One spelling for all the ways to type a value. Punctuation matters only in addresses.
fn canonical(value: &str) -> String {
    let mut value: String =
        value.trim().chars().map(text::narrow).flat_map(char::to_lowercase).collect();
    if !value.contains(['@', ':']) && value.parse::<Ipv4Addr>().is_err() {
        value.retain(char::is_alphanumeric);
    }
    value
}

export_guardrail!(Pii);
