//! Asks an OpenAI-compatible `/moderations` endpoint about the text.

use std::collections::{BTreeMap, BTreeSet};

use banister_plugin::http::Request;
use banister_plugin::{
    Context, Guardrail, Result, Subject, Verdict, ensure, export_guardrail, json,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Moderation {
    /// The API's root, without `/moderations`. Its origin needs a place in `allow.http`.
    base_url: String,
    /// The moderation model.
    model: String,
    /// The categories that trip, by the endpoint's names. By default, all.
    categories: Option<Vec<String>>,
    /// Trips at this score or above. By default, the endpoint's own flags decide.
    #[schemars(range(min = 0, max = 1))]
    threshold: Option<f64>,
}

impl Default for Moderation {
    fn default() -> Self {
        Self {
            base_url: "https://api.openai.com/v1".into(),
            model: "omni-moderation-latest".into(),
            categories: None,
            threshold: None,
        }
    }
}

#[derive(Deserialize)]
struct Reply {
    results: Vec<Rating>,
}

#[derive(Deserialize)]
struct Rating {
    flagged: bool,
    /// Null for a category that the model does not rate.
    categories: BTreeMap<String, Option<bool>>,
    #[serde(default)]
    category_scores: BTreeMap<String, Option<f64>>,
}

impl Guardrail for Moderation {
    type Config = Self;

    const NEEDS: &[&str] = &["http"];

    fn new(config: Self) -> Result<Self> {
        ensure!(
            config.base_url.starts_with("https://") || config.base_url.starts_with("http://"),
            "`base_url` must start with https:// or http://"
        );
        ensure!(
            config.threshold.is_none_or(|threshold| (0.0..=1.0).contains(&threshold)),
            "`threshold` must lie between 0 and 1"
        );
        ensure!(
            config.categories.as_ref().is_none_or(|chosen| !chosen.is_empty()),
            "`categories` is empty, so nothing would trip; leave it out to use them all"
        );
        Ok(config)
    }

    fn check(&self, subject: &Subject) -> Result<Verdict> {
        if subject.text.trim().is_empty() {
            return Ok(Verdict::allow());
        }
        self.decide(self.ask(subject.text).context("asking the moderation endpoint")?)
    }
}

impl Moderation {
    fn ask(&self, text: &str) -> Result<Reply> {
        let url = format!("{}/moderations", self.base_url.trim_end_matches('/'));
        let request = Request::post(url).json(&json!({"model": self.model, "input": text}))?;
        let response = request.send()?;
        ensure!(response.status != 401, "status 401; check this plugin's `credentials`");
        // The parser's message could quote a reply that echoes the text.
        response.success()?.json().ok().context("the reply is not a moderation result")
    }

    fn decide(&self, reply: Reply) -> Result<Verdict> {
        ensure!(!reply.results.is_empty(), "the moderation endpoint gave no result");
        let (mut trips, mut flagged) = (false, BTreeSet::new());
        for rating in &reply.results {
            let flags = self.flags(rating)?;
            flagged.extend(flags.into_iter().filter_map(|(name, flag)| flag.then_some(name)));
            trips |= rating.flagged && self.categories.is_none() && self.threshold.is_none();
        }
        Ok(if trips || !flagged.is_empty() {
            Verdict::tripwire().with_info(json!({"categories": flagged}))
        } else {
            Verdict::allow()
        })
    }

    /// Whether each category that counts is flagged.
    fn flags<'a>(&self, rating: &'a Rating) -> Result<BTreeMap<&'a String, bool>> {
        let mut flags: BTreeMap<_, _> = match self.threshold {
            Some(threshold) => (rating.category_scores.iter())
                .filter_map(|(name, &score)| Some((name, score? >= threshold)))
                .collect(),
            None => rating.categories.iter().filter_map(|(name, &on)| Some((name, on?))).collect(),
        };
        ensure!(!flags.is_empty(), "the moderation endpoint rated no category");
        if let Some(chosen) = &self.categories {
            for name in chosen {
                ensure!(flags.contains_key(name), "the moderation endpoint does not rate `{name}`");
            }
            flags.retain(|name, _| chosen.contains(name));
        }
        Ok(flags)
    }
}

export_guardrail!(Moderation);

#[cfg(test)]
mod tests {
    use banister_plugin::Value;

    use super::*;

    fn decide(config: Value, results: Value) -> Result<Verdict> {
        let moderation = Moderation::new(serde_json::from_value(config)?)?;
        moderation.decide(serde_json::from_value(json!({"results": results}))?)
    }

    fn violent() -> Value {
        json!([{
            "flagged": true,
            "categories": {"hate": false, "violence": true, "illicit": null},
            "category_scores": {"hate": 0.3, "violence": 0.8},
        }])
    }

    #[test]
    fn the_settings_choose_what_trips() {
        let trip = |names: &[&str]| Verdict::tripwire().with_info(json!({"categories": names}));
        for (config, expected) in [
            (json!({}), trip(&["violence"])),
            (json!({"categories": ["hate"]}), Verdict::allow()),
            (json!({"threshold": 0.3}), trip(&["hate", "violence"])),
            (json!({"threshold": 0.9}), Verdict::allow()),
            (json!({"threshold": 0.2, "categories": ["hate"]}), trip(&["hate"])),
        ] {
            assert_eq!(decide(config, violent()).unwrap(), expected);
        }
    }

    #[test]
    fn a_flag_without_a_category_trips() {
        let rated = |flagged| json!([{"flagged": flagged, "categories": {"hate": false}}]);
        assert!(decide(json!({}), rated(true)).unwrap().blocks());
        assert!(!decide(json!({}), rated(false)).unwrap().blocks());
    }

    #[test]
    fn an_odd_reply_or_setting_fails() {
        let unscored = json!([{"flagged": false, "categories": {"hate": false}}]);
        for (config, results, cause) in [
            (json!({}), json!([]), "no result"),
            (json!({}), json!([{"categories": {}}]), "flagged"),
            (json!({"threshold": 0.5}), unscored, "rated no category"),
            (json!({"categories": ["violense"]}), violent(), "does not rate `violense`"),
            (json!({"categories": ["illicit"]}), violent(), "does not rate `illicit`"),
            (json!({"categories": []}), violent(), "is empty"),
            (json!({"threshold": 50}), violent(), "between 0 and 1"),
        ] {
            assert!(decide(config, results).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }
}
