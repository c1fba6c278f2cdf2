//! A score, for people and for programs.

use banister::text::excerpt;
use serde_json::{Map, Value, json};

use super::labelled::word;
use super::score::{Mistake, Score, Tally};
use crate::cli::style::HEADING;

/// Characters of a kind or an id that are shown.
const NAME: usize = 40;

pub fn json(score: &Score, faults: &[String]) -> Value {
    let figures = |tally: Tally| {
        json!({
            "precision": tally.precision(),
            "recall": tally.recall(),
            "f1": tally.f1(),
            "expected": tally.expected,
            "found": tally.found,
            "false": tally.wrong,
        })
    };
    let microseconds = |percent| score.latency(percent).as_nanos() as f64 / 1000.0;
    let kinds = score.kinds.iter().map(|(kind, tally)| (kind.clone(), figures(*tally)));
    let mut object = figures(score.overall);
    for (key, value) in [
        ("texts", json!(score.texts())),
        ("labelled_by", json!(score.unit)),
        ("clean_texts", json!(score.clean_texts)),
        ("clean_flagged", json!(score.clean_flagged)),
        ("false_alarm_rate", json!(score.false_alarm_rate())),
        ("spill", json!(score.spill())),
        ("latency_us", json!({ "p50": microseconds(50), "p99": microseconds(99) })),
        ("kinds", Map::from_iter(kinds).into()),
        ("misses", json!(score.misses)),
        ("false_alarms", json!(score.false_alarms)),
        ("failures", json!(score.failures)),
        ("faults", json!(faults)),
    ] {
        object[key] = value;
    }
    object
}

/// The figures come last, where they stay on the screen.
pub fn text(score: &Score, show: usize) -> String {
    let mut lines = Vec::new();
    for (title, mistakes) in [
        ("Misses", &score.misses),
        ("False alarms", &score.false_alarms),
        ("Failed checks", &score.failures),
    ] {
        if !mistakes.is_empty() && show > 0 {
            lines.push(match mistakes.len() {
                all if all > show => {
                    format!("{HEADING}{title}{HEADING:#} ({show} of {all}; --show lists more)")
                }
                all => format!("{HEADING}{title}{HEADING:#} ({all})"),
            });
            lines.extend(mistakes.iter().take(show).map(describe));
            lines.push(String::new());
        }
    }

    lines.push(format!(
        "{HEADING}precision  recall      f1  expected   found   false  kind{HEADING:#}"
    ));
    let kinds = score.kinds.iter().map(|(kind, tally)| (kind.as_str(), *tally));
    lines.extend(kinds.chain([("overall", score.overall)]).map(|(kind, tally)| {
        let (precision, recall, f1) = (tally.precision(), tally.recall(), tally.f1());
        let (Tally { expected, found, wrong, .. }, kind) = (tally, excerpt(kind, NAME));
        format!("{precision:9.4}{recall:8.4}{f1:8.4}{expected:10}{found:8}{wrong:8}  {kind}")
    }));

    let Score { unit, clean_flagged, clean_texts, .. } = score;
    let percent = 100.0 * score.false_alarm_rate();
    lines.push(format!("\ntexts         {}, labelled by {unit}", score.texts()));
    lines.push(format!(
        "false alarms  {clean_flagged} of {clean_texts} clean texts ({percent:.2}%)"
    ));
    lines.extend(score.spill().map(|spill| format!("spill         {:.2}%", 100.0 * spill)));
    lines.push(format!(
        "latency       p50 {:.1?}, p99 {:.1?}",
        score.latency(50),
        score.latency(99)
    ));
    lines.join("\n") + "\n"
}

fn describe(Mistake { line, id, kind, place, text }: &Mistake) -> String {
    let id = id.clone().and_then(word).map(|id| format!(" ({})", excerpt(&id, NAME)));
    let kind = kind.as_ref().map(|kind| format!(" {}", excerpt(kind, NAME)));
    let place = place.as_ref().map(|place| format!(" at {place:?}"));
    format!("  line {line}{}: {text}", String::from_iter([id, kind, place].into_iter().flatten()))
}
