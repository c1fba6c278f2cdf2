//! Seeded prose, code, JSON and logs, with findings here and there.

use std::sync::LazyLock;

use rand::distr::{Alphanumeric, SampleString};
use rand::prelude::*;
use regex::Regex;
use serde_json::json;

const ENGLISH: &str = "the order arrived late and I would like to know why our team checked every \
    parcel before noon but nobody could find it please send a replacement or refund this invoice";
/// Each language's words, what stands between them, and what ends a sentence.
const LANGUAGES: [(&str, &str, &str); 6] = [
    (ENGLISH, " ", ". "),
    (
        "die Lieferung kam später als versprochen und wir möchten größere Kartons für März",
        " ",
        ". ",
    ),
    ("el pedido llegó tarde y quisiéramos saber cuándo envían la próxima factura", " ", "? "),
    ("заказ пришёл позже чем обещали и мы хотим вернуть деньги за доставку", " ", ". "),
    ("我们 的 订单 昨天 已经 送到 但是 包装 有 问题 请 尽快 安排 退款 谢谢 ，", "", "。"),
    ("注文 した 商品 が まだ 届き ません ので 確認 を お願い します 、 🙂", "", "。"),
];

pub struct Texts(StdRng);

impl Texts {
    pub fn new() -> Self {
        Self(StdRng::seed_from_u64(1))
    }

    /// About `bytes` of passages, and then an address, so that there is always a finding.
    pub fn text(&mut self, bytes: usize) -> String {
        let (mut text, end) = (String::new(), format!("Write to {} today.", self.address()));
        while text.len() + end.len() < bytes {
            text += &(self.passage() + "\n");
        }
        text + &end
    }

    /// Some 150 bytes of one kind. One in six has a finding.
    pub fn passage(&mut self) -> String {
        let [a, b, c] = [(); 3].map(|()| self.word(ENGLISH));
        let [n, minute, second] = [9000, 60, 60].map(|limit| self.0.random_range(10..limit));
        let passage = match self.0.random_range(0..8) {
            0 => format!(
                "fn {a}_{b}(items: &[Item]) -> Result<u32> {{\n    let {c} = items.iter().\
                 filter(|item| item.size > {n}).count();\n    Ok({c} as u32 * {minute})\n}}"
            ),
            1 => {
                let fields =
                    json!({ "id": n, "tags": [a, b], "price": minute, "note": self.sentence() });
                format!("Got {fields}")
            }
            2 => format!(
                "2026-03-14T09:{minute}:{second}Z WARN {a}::{b} GET /api/{c}/{n}?page={second} \
                 status=503 elapsed={minute}ms"
            ),
            _ => self.sentence() + &self.sentence(),
        };
        let finding = match self.0.random_range(0..24) {
            0 | 1 => self.address(),
            2 => format!("415-555-01{minute}"),
            3 => format!("{}_{}", "ghp", Alphanumeric.sample_string(&mut self.0, 36)),
            _ => return passage,
        };
        format!("{passage} See {finding} for that.")
    }

    fn sentence(&mut self) -> String {
        let (words, between, end) = *LANGUAGES.choose(&mut self.0).unwrap();
        let length = self.0.random_range(5..20);
        Vec::from_iter((0..length).map(|_| self.word(words))).join(between) + end
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        words.split(' ').choose(&mut self.0).unwrap()
    }

    fn address(&mut self) -> String {
        format!("{}{}@example.org", self.word(ENGLISH), self.0.random_range(0..1000))
    }
}

/// What was planted: by [`Texts`], or for a `patterns` or the Python plugin.
pub static FINDING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[A-Za-z0-9]+@example\.org|415-555-01\d\d|ghp_[A-Za-z0-9]{36}|[A-Z]{3,}\d*-\d{6}")
        .unwrap()
});

/// Checks that `cleared` is all of `original`, with a placeholder for each finding and nothing else.
#[track_caller]
pub fn assert_cleared(original: &str, cleared: &str) {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[[A-Z][A-Z_0-9]+\]").unwrap());
    let (expected, got) =
        (FINDING.replace_all(original, "█"), PLACEHOLDER.replace_all(cleared, "█"));
    // Line by line, so that a failure is short enough to read.
    expected.lines().zip(got.lines()).for_each(|(expected, got)| assert_eq!(got, expected));
    assert_eq!(got.lines().count(), expected.lines().count());
}
