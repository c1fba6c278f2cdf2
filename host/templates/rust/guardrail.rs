use banister_plugin::{Finding, Guardrail, Result, Subject, Verdict, export_guardrail};
use regex_lite::Regex;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Config {
    /// What stands in place of an ID.
    label: Option<String>,
}

struct EmployeeIds {
    pattern: Regex,
    label: String,
}

impl Guardrail for EmployeeIds {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        let label = config.label.unwrap_or("EMPLOYEE_ID".into());
        Ok(Self { pattern: Regex::new("EMP-[0-9]{6}")?, label })
    }

    fn check(&self, subject: &Subject) -> Result<Verdict> {
        let matches = self.pattern.find_iter(subject.text);
        Ok(Verdict::redact(matches.map(|id| Finding::new(id.range(), self.label.clone()))))
    }

    fn confidential(&self) -> bool {
        true
    }

    fn reach(&self) -> Option<usize> {
        Some(1)
    }
}

export_guardrail!(EmployeeIds);
