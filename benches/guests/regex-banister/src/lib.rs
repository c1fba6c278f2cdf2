use banister_plugin::{Guardrail, NoConfig, Result, Subject, Verdict, export_guardrail};
use regex::bytes::Regex;

struct Keys(Regex);

impl Guardrail for Keys {
    type Config = NoConfig;

    fn new(_: NoConfig) -> Result<Self> {
        let pattern = Regex::new(include_str!("../../pattern.txt"))?;
        // The first search allocates the engine's scratch space.
        pattern.is_match(b"sk-");
        Ok(Self(pattern))
    }

    fn check(&self, subject: &Subject) -> Result<Verdict> {
        Ok(if self.0.is_match(subject.text.as_bytes()) {
            Verdict::tripwire()
        } else {
            Verdict::allow()
        })
    }
}

export_guardrail!(Keys);
