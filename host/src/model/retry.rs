//! When to retry a request, following the rules of OpenAI's and Anthropic's own clients.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// If a server asks for a longer wait than this, the request is not retried.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// The wait after attempt number `attempt`, from 0, with jitter so that clients spread out.
pub fn backoff(attempt: u32) -> Duration {
    let doubled = FIRST_WAIT.saturating_mul(2u32.saturating_pow(attempt));
    doubled.min(LONGEST_BACKOFF).mul_f64(rand::random_range(0.75..=1.0))
}

/// How long to wait before retrying a refused request, or `None` if it should not be retried.
pub fn after_refusal(
    attempt: u32,
    status: StatusCode,
    headers: &HeaderMap,
    body: &Value,
) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let error = &body.get(0).unwrap_or(body)["error"];
    let may_pass = match header("x-should-retry") {
        Some(advice @ ("true" | "false")) => advice == "true",
        _ if error["code"] == "insufficient_quota" => false,
        _ => matches!(status.as_u16(), 408 | 409 | 429 | 500..),
    };
    let until = |date| httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).ok();
    let in_body = |detail: &Value| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?);
    let named = (header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000))
        .or_else(|| header("retry-after").and_then(|value| seconds(value).or_else(|| until(value))))
        .or_else(|| error["details"].as_array()?.iter().find_map(in_body));
    Some(named.unwrap_or_else(|| backoff(attempt))).filter(|wait| may_pass && *wait <= LONGEST_WAIT)
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &str)], body: Value) -> Option<f64> {
        let headers =
            headers.iter().map(|&(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let wait = after_refusal(0, status.try_into().unwrap(), &headers.collect(), &body);
        wait.map(|wait| wait.as_secs_f64())
    }

    #[test]
    fn the_wait_that_a_server_names_is_kept() {
        assert_eq!(
            wait(429, &[("retry-after-ms", "250"), ("retry-after", "9")], json!({})),
            Some(0.25)
        );
        assert_eq!(wait(503, &[("retry-after", "1.5")], json!({})), Some(1.5));
        assert_eq!(
            wait(429, &[], json!([{"error": {"details": [{}, {"retryDelay": "3.5s"}]}}])),
            Some(3.5)
        );
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(100));
        assert!(wait(429, &[("retry-after", &date)], json!({})).is_some_and(|wait| wait > 50.0));
    }

    #[test]
    fn a_senseless_wait_gives_way_to_backoff() {
        for value in ["-1", "NaN", "inf", "soon"] {
            let wait = wait(429, &[("retry-after", value)], json!({})).unwrap();
            assert!((0.375..=0.5).contains(&wait), "{value}: {wait}");
        }
        assert!(backoff(u32::MAX) <= LONGEST_BACKOFF);
    }

    #[test]
    fn what_cannot_pass_is_not_retried() {
        assert_eq!(wait(400, &[], json!({})), None);
        assert_eq!(wait(402, &[], json!({})), None);
        assert_eq!(wait(500, &[("x-should-retry", "false")], json!({})), None);
        assert_eq!(wait(429, &[("retry-after", "121")], json!({})), None);
        assert_eq!(wait(429, &[], json!({"error": {"code": "insufficient_quota"}})), None);
        assert!(wait(429, &[], json!({"error": "INSUFFICIENT QUOTA"})).is_some());
    }
}
