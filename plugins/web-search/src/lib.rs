//! The tool `web_search`, on a SearXNG endpoint's JSON API.

use std::num::NonZeroUsize;

use banister_plugin::http::Request;
use banister_plugin::{Context, Result, Tool, Tools, ensure, export_tools};
use schemars::JsonSchema;
use serde::Deserialize;

/// Some engines give a whole article as the summary.
const MAX_FIELD_CHARS: usize = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WebSearch {
    /// The SearXNG instance, without `/search`. Its origin needs a place in `allow.http`.
    base_url: String,
    /// The most results that one call returns.
    #[serde(default = "default_max_results")]
    max_results: NonZeroUsize,
    /// A language code such as `en` or `zh-CN`. By default, the instance's.
    language: Option<String>,
}

fn default_max_results() -> NonZeroUsize {
    const { NonZeroUsize::new(8).unwrap() }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// What to search for.
    query: String,
    /// Only results from the last day, month or year.
    time_range: Option<TimeRange>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum TimeRange {
    Day,
    Month,
    Year,
}

#[derive(Deserialize)]
struct Reply {
    results: Vec<Hit>,
    /// Each engine that failed, and why.
    #[serde(default)]
    unresponsive_engines: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct Hit {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
}

impl Tools for WebSearch {
    type Config = Self;

    const NEEDS: &[&str] = &["http"];

    fn new(config: Self) -> Result<Self> {
        ensure!(
            config.base_url.starts_with("https://") || config.base_url.starts_with("http://"),
            "`base_url` must start with https:// or http://"
        );
        Ok(config)
    }

    fn tools(&self) -> Vec<Tool<Self>> {
        let description = "Searches the web. Gives each result's title, URL and summary.";
        vec![Tool::new("web_search", description, Self::search)]
    }
}

impl WebSearch {
    fn search(&self, arguments: Arguments) -> Result<String> {
        let response = Request::get(self.url(&arguments)?).send()?;
        ensure!(
            response.status != 403,
            "SearXNG answered with status 403; add `json` to `search.formats` in its settings.yml"
        );
        self.present(response.success()?.json().context("reading SearXNG's results")?)
    }

    fn url(&self, arguments: &Arguments) -> Result<String> {
        ensure!(!arguments.query.trim().is_empty(), "`query` is empty");
        let time_range = arguments.time_range.map(|range| match range {
            TimeRange::Day => "day",
            TimeRange::Month => "month",
            TimeRange::Year => "year",
        });
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("q", arguments.query.as_str()), ("format", "json")])
            .extend_pairs(self.language.iter().map(|code| ("language", code)))
            .extend_pairs(time_range.map(|range| ("time_range", range)))
            .finish();
        Ok(format!("{}/search?{query}", self.base_url.trim_end_matches('/')))
    }

    fn present(&self, reply: Reply) -> Result<String> {
        let entry = |hit: Hit| {
            let url = String::from_iter(hit.url?.split_whitespace());
            Some(format!("{}\n{url}\n{}", one_line(hit.title), one_line(hit.content)).trim().into())
        };
        let entries = reply.results.into_iter().filter_map(entry).take(self.max_results.get());
        let entries: Vec<String> = entries.collect();
        if !entries.is_empty() {
            return Ok(entries.join("\n\n"));
        }
        // SearXNG answers 200 even when every engine failed.
        let failed = reply.unresponsive_engines.iter().map(|(name, why)| format!("{name}: {why}"));
        let failed = Vec::from_iter(failed).join(", ");
        ensure!(failed.is_empty(), "no results, and some engines failed ({failed})");
        Ok("No results.".into())
    }
}

/// Puts a field on one line and truncates it, so that a page cannot pose as a further result.
fn one_line(field: Option<String>) -> String {
    let line = Vec::from_iter(field.unwrap_or_default().split_whitespace()).join(" ");
    line.chars().take(MAX_FIELD_CHARS).collect()
}

export_tools!(WebSearch);

#[cfg(test)]
mod tests {
    use banister_plugin::{Value, json};
    use serde_json::from_value;

    use super::*;

    fn plugin() -> WebSearch {
        let config = json!({"base_url": "https://s.test/x/", "max_results": 2, "language": "zh"});
        WebSearch::new(from_value(config).unwrap()).unwrap()
    }

    fn present(reply: Value) -> Result<String> {
        plugin().present(from_value(reply)?)
    }

    #[test]
    fn a_query_stays_text() {
        let url = |arguments| plugin().url(&from_value(arguments).unwrap());
        assert_eq!(
            url(json!({"query": "茶 &format=csv#", "time_range": "day"})).unwrap(),
            "https://s.test/x/search?q=%E8%8C%B6+%26format%3Dcsv%23&format=json&language=zh&time_range=day"
        );
        assert!(url(json!({"query": " "})).is_err());
    }

    #[test]
    fn results_are_few_and_short() {
        let reply = json!({"results": [
            {"url": null, "title": "No address"},
            {"url": "https://a.test", "title": "A\n\nB", "content": null},
            {"url": "https://b.test", "title": "C", "content": "茶".repeat(600)},
            {"url": "https://c.test", "title": "D"},
        ]});
        let expected = format!("A B\nhttps://a.test\n\nC\nhttps://b.test\n{}", "茶".repeat(500));
        assert_eq!(present(reply).unwrap(), expected);
    }

    #[test]
    fn failed_engines_are_not_an_empty_web() {
        assert_eq!(present(json!({"results": []})).unwrap(), "No results.");
        let failed = present(json!({"results": [], "unresponsive_engines": [["a", "timeout"]]}));
        assert!(failed.unwrap_err().to_string().ends_with("(a: timeout)"));
    }
}
