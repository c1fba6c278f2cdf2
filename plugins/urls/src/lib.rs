//! Lets links and images lead only to allowed hosts.
//!
//! Renderers disagree on where an address starts and ends, so this plugin parses no document. It
//! finds whatever any renderer might follow, and passes it only if every reading is allowed.

mod bare;
mod markup;
mod policy;
#[cfg(test)]
mod tests;

use banister_plugin::{Finding, Guardrail, Result, Subject, Verdict, export_guardrail};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::bare::Bare;
use crate::markup::Markup;
use crate::policy::Policy;

/// Fills the regex caches before the snapshot, or every check would fill them anew.
const WARM_UP: &str =
    "See [this](https://a.example/x), <img src=\"//b.example\"> or www.c.example 吧。";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Config {
    /// Where links may lead: `example.com`, or `*.example.com` for its subdomains. By default, nowhere.
    #[serde(default)]
    hosts: Vec<String>,
    /// Schemes that pass whatever follows them, such as `mailto` or `tel`.
    #[serde(default)]
    schemes: Vec<String>,
}

struct Urls {
    policy: Policy,
    bare: Bare,
    markup: Markup,
}

impl Guardrail for Urls {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        let policy = Policy::new(&config.hosts, &config.schemes)?;
        let urls = Self { policy, bare: Bare::new()?, markup: Markup::new()? };
        urls.check(&WARM_UP.into())?;
        Ok(urls)
    }

    fn confidential(&self) -> bool {
        true
    }

    fn check(&self, subject: &Subject) -> Result<Verdict> {
        let allowed = |target: &str| {
            self.policy.allows(target) && self.bare.denied(target, &self.policy).is_empty()
        };
        let mut denied = self.markup.denied(subject.text, allowed);
        // Markup delimits its addresses exactly, so only the text outside denied targets is scanned
        // as prose.
        let starts = [0].into_iter().chain(denied.iter().map(|range| range.end));
        let ends = denied.iter().map(|range| range.start).chain([subject.text.len()]);
        for (start, end) in Vec::from_iter(starts.zip(ends)) {
            let bare = self.bare.denied(&subject.text[start..end], &self.policy);
            denied.extend(bare.into_iter().map(|range| start + range.start..start + range.end));
        }
        Ok(Verdict::redact(denied.into_iter().map(|range| Finding::new(range, "URL"))))
    }
}

export_guardrail!(Urls);
