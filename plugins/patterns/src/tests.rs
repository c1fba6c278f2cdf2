use banister_plugin::{Value, json, stream};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn patterns(config: Value) -> Result<Patterns> {
    Patterns::new(serde_json::from_value(config)?)
}

fn found(config: Value, text: &str) -> Vec<&str> {
    let verdict = patterns(config).unwrap().check(&text.into()).unwrap();
    verdict.findings().iter().map(|finding| &text[finding.range.clone()]).collect()
}

#[test]
fn a_keyword_is_found_however_it_is_typed() {
    for typed in [
        "PROJECT ORCHID",
        "Ｐｒｏｊｅｃｔ\u{3000}ｏｒｃｈｉｄ",
        "project \r\n\t orchid",
        "pro\u{200b}ject \u{2060} or\u{ad}chid",
        "project \x1b[1morchid",
        "STRASSE",
        "CAFE\u{301}",
    ] {
        let config = json!({"keywords": ["Project Orchid", "straße", "café"]});
        assert_eq!(found(config, &format!("关于{typed}的事")), [typed]);
    }
}

#[test]
fn latin_keywords_are_whole_words_and_chinese_ones_stand_anywhere() {
    let config = json!({"keywords": ["cat", "c++", "机密", "가"]});
    let text = "concat cats cat\u{200b}s (cat) c++17 x机\u{200b}密文件 각";
    assert_eq!(found(config, text), ["cat", "c++", "机\u{200b}密"]);
}

#[test]
fn overlaps_merge_and_a_longer_near_miss_hides_nothing() {
    let config = json!({"keywords": ["red fox", "fox den", "fox"], "regex": [r"den \d+"]});
    assert_eq!(found(config, "red fox den 12, bred fox dent"), ["red fox den 12", "fox"]);
}

#[test]
fn bad_settings_are_reported_by_place() {
    let error = |config| format!("{:#}", patterns(config).err().unwrap());
    assert_eq!(error(json!({})), "set `keywords` or `regex`");
    assert_eq!(error(json!({"keywords": ["a", " "]})), "keywords[1] is empty");
    assert_eq!(
        error(json!({"regex": ["a", "订单(x"]})),
        "regex[1]: unclosed group, at character 3"
    );
    assert_eq!(error(json!({"regex": ["a*"]})), "regex[0]: it can match an empty text");
}

#[test]
fn only_regexes_bounded_in_words_stream() {
    let reach = |regex| patterns(json!({"regex": [regex]})).unwrap().reach();
    assert_eq!(reach(r"\bT-\d+\b"), Some(2));
    assert_eq!(reach(r"order\s+[A-Z]+"), Some(3));
    for unbounded in [r"a.*b", r"\w+", r"[a-z ]+", r"^a", r"(?m)a$"] {
        assert_eq!(reach(unbounded), None, "{unbounded}");
    }
}

#[test]
fn quadratic_searching_is_refused_but_many_matches_are_not() {
    let text = "a ".repeat(1 << 15);
    assert_eq!(found(json!({"regex": ["a+"]}), &text).len(), 1 << 15);
    let refused = patterns(json!({"regex": ["a.*z|a"]})).unwrap().check(&text.as_str().into());
    assert!(format!("{:#}", refused.unwrap_err()).contains("bound its repetitions"));
}

const PIECES: &[&str] = &[
    "red",
    "FOX",
    "ｄｅｎ",
    "red ",
    "fox ",
    " ",
    " ",
    "\n",
    "\u{200b}",
    " \u{200b} ",
    "机",
    "密",
    "文",
    "T-",
    "7",
    "s",
    ",",
    "and so on ",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_cutting_gives_the_unstreamed_result(
        config in prop::sample::select(vec![
            json!({"keywords": ["fox"]}),
            json!({"keywords": ["red fox", "fox den"]}),
            json!({"keywords": ["机密", "s文"]}),
            json!({"regex": [r"\bT-\d+\b", r"red\s+[a-z]+", "机.?密"]}),
        ]),
        pieces in prop::collection::vec(prop::sample::select(PIECES), 0..80),
        cuts in prop::collection::vec(any::<bool>(), 1..20),
    ) {
        let (patterns, text) = (patterns(config).unwrap(), pieces.concat());
        let mut cuts = cuts.into_iter().cycle();
        let chunks = text.split_inclusive(|_| cuts.next().unwrap());
        let whole = patterns.check(&text.as_str().into()).unwrap();
        prop_assert_eq!(stream::replay(&patterns, chunks).unwrap(), whole);
    }
}
