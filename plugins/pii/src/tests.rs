use banister_plugin::{Value, json, stream};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const VALUES: &[(&str, &[&str])] = &[
    ("EMAIL", &["ada.l+news@mail.example.co.uk", "o'neil@example.com", "13800138000@163.com"]),
    ("EMAIL", &["josé@bücher.example", "ａｄａ＠ｅｘａｍｐｌｅ．ｃｏｍ"]),
    ("PHONE", &["13800138000", "138 0013 8000", "１３８－００１３－８０００", "0086 13800138000"]),
    ("PHONE", &["+8613800138000", "(+86) 138 0013 8000", "010-65550100", "（0755）85550100"]),
    ("PHONE", &["0571 8555 0100"]),
    ("PHONE", &["(415) 555-0100", "415.555.0100x12", "1-800-555-0100", "+1 (415) 555-0100"]),
    ("PHONE", &["+44 (0)20 7946 0100", "07700 900100", "01 99 00 01 00", "030/23125100"]),
    ("PHONE", &["+852 5550 0100", "(11) 95550-0100", "090-5550-0100", "8 (916) 555-01-00"]),
    ("CREDIT_CARD", &["4111111111111111", "5555-5555-5555-4444", "3782 822463 10005"]),
    ("CREDIT_CARD", &["6205 5000 0000 0000 004", "６２０００００００００００００５"]),
    ("IBAN", &["DE89370400440532013000", "gb82 west 1234 5698 7654 32", "NO93 8601 1117 947"]),
    ("IBAN", &["MT84 MALT 0110 0001 2345 MTLC AST0 01S"]),
    ("US_SSN", &["078-05-1120", "219 09 9999"]),
    ("CN_ID", &["11010519491231002X", "110105 19491231 002x"]),
    ("IP_ADDRESS", &["203.0.113.7", "10.0.0.1", "2001:db8::8a2e:370:7334", "fe80::1", "fdab::2"]),
    ("IP_ADDRESS", &["::ffff:192.0.2.1"]),
];

/// Texts, and what they become.
const IN_CONTEXT: &[(&str, &str)] = &[
    ("Phone:\n555 0100", "Phone:\n[PHONE]"),
    ("call me back on 9555 0100.", "call me back on [PHONE]."),
    ("homePhone: 4155550100", "homePhone: [PHONE]"),
    ("座机号码是65550100", "座机号码是[PHONE]"),
    ("tel13800138000", "tel[PHONE]"),
    ("order late, 13800138000", "order late, [PHONE]"),
    ("13800138000 13900139000/13700137000", "[PHONE] [PHONE]/[PHONE]"),
    ("2025-03-14 138 0013 8000", "2025-03-14 [PHONE]"),
    ("+1 415 555 0100 24 hours", "[PHONE] 24 hours"),
    ("(415-555-0100)", "([PHONE])"),
    ("4111 1111 1111 1111 12/29 123", "[CREDIT_CARD] 12/29 123"),
    ("4111 1111 1111 1111 110", "[CREDIT_CARD]"),
    ("text me on 555 0100", "text me on [PHONE]"),
    ("card 4222222222222", "card [CREDIT_CARD]"),
    ("social security number is 078051120", "social security number is [US_SSN]"),
    ("身份证号110105491231002", "身份证号[CN_ID]"),
    ("ip 1.2.3.4:80", "ip [IP_ADDRESS]:80"),
    ("192.0.2.1-192.0.2.9", "[IP_ADDRESS]-[IP_ADDRESS]"),
    ("[2001:db8::1]:443", "[[IP_ADDRESS]]:443"),
    (r"a\nada@example.com\n13800138000", r"a\n[EMAIL]\n[PHONE]"),
    (r"\u53f713800138000\u3002", r"\u53f7[PHONE]\u3002"),
    ("'ada@example.com'--then", "'[EMAIL]'--then"),
];

#[rustfmt::skip]
const CLEAN: &[&str] = &[
    "order 202401150042", "order no. 13800138000", "订单号：13800138000", "ORD-415-555-0100",
    "2025-03-14 10:30:00", "01-02-2025 10:30", "call on 2025-03-14", "phone: 1735689600",
    "the call took 1234567 ms", "$13800138000", "1 234 567.89", "+31.2304567", "02134-1234",
    "v10.2.3.4", "version 10.2.3.4", "2.4.0.1", "Chrome/120.0.0.0", "1.20.30.40.50", "256.1.1.1",
    "127.0.0.1", "255.255.255.0", "::1", "00:1a:2b:3c:4d:5e", "Face::add", "items[100::2]",
    "4111 1111 1111 1112", "9400 4111 1111 1111 1111 00", "4222222222222", "110105194912310021",
    "DE88 3704 0044 0532 0130 00", "000-12-3456", "078051120", "978-0-306-40615-7",
    "550e8400-e29b-41d4-a716-446655440000", "logo@2x.png", "react@18.2.0-rc.next", "@ada",
    "git@example.com:a/b", "redis://app:pw@db.example.com", "[EMAIL]", "phone: [PHONE_2]",
    "phone:\n\n555 0100", "138 0013\n\n8000", "we called about 555-0100",
    "text: 123 456 789", "4111111111111111110",
];

fn pii(config: Value) -> Result<Pii> {
    Pii::new(serde_json::from_value(config)?)
}

fn redacted(config: Value, text: &str) -> String {
    let verdict = pii(config).unwrap().check(&text.into()).unwrap();
    let mut text = text.to_owned();
    for Finding { range, label } in verdict.findings().iter().rev() {
        text.replace_range(range.clone(), &format!("[{label}]"));
    }
    text
}

#[test]
fn values_are_found_whole_wherever_they_stand() {
    for (label, values) in VALUES {
        for value in *values {
            for frame in ["{}", "It is {}.", "记下{}谢谢", r#"{"a":"{}"}"#, "| **{}** |", "7,{},8"]
            {
                let expected = frame.replace("{}", &format!("[{label}]"));
                assert_eq!(redacted(json!({}), &frame.replace("{}", value)), expected, "{value}");
            }
        }
    }
}

#[test]
fn context_decides_what_format_cannot() {
    for (text, expected) in IN_CONTEXT {
        assert_eq!(redacted(json!({}), text), *expected);
    }
}

#[test]
fn look_alikes_pass() {
    for text in CLEAN {
        assert_eq!(redacted(json!({}), text), *text);
    }
}

#[test]
fn kinds_are_chosen() {
    let text = "ada@example.com 13800138000";
    assert_eq!(redacted(json!({"kinds": ["PHONE"]}), text), "ada@example.com [PHONE]");
    for bad in [json!({"kinds": []}), json!({"kinds": ["NAME"]}), json!({"kind": ["EMAIL"]})] {
        assert!(pii(bad).is_err());
    }
}

#[test]
fn allowed_values_pass_however_they_are_typed() {
    let config =
        json!({"allow": ["415-555-0100", "Help@example.com", "@example.org", "10.1.11.1"]});
    let allowed = "(415) 555 0100, help@EXAMPLE.com, bob@example.org, 10.1.11.1";
    assert_eq!(redacted(config.clone(), allowed), allowed);
    let others = "ada@example.com, bob@example.org.cn, 10.11.1.1";
    assert_eq!(redacted(config, others), "[EMAIL], [EMAIL], [IP_ADDRESS]");
}

#[test]
fn colour_hides_no_value() {
    for value in VALUES.iter().flat_map(|(_, values)| *values) {
        let coloured = |text: &str| format!("\x1b[32m{text}\x1b[0m");
        assert_eq!(redacted(json!({}), &coloured(value)), coloured(&redacted(json!({}), value)));
    }
}

fn texts() -> impl Strategy<Value = String> {
    let values = VALUES.iter().flat_map(|(_, values)| *values);
    let samples = values.chain(CLEAN).chain(IN_CONTEXT.iter().map(|(text, _)| text));
    let words = "phone call text card ssn order version ip is no. the at and 电话 订单 号 是 好 ， 𠀀 \
                 5550100 078051120 1.2.3.4 0100 12 + ( ) @ : x";
    let piece = prop_oneof![
        1 => select(Vec::from_iter(samples.copied())),
        4 => select(Vec::from_iter(words.split(' '))),
    ];
    let gap =
        select(&[" ", " ", " ", " ", "", "", "\n", "\n\n", ", ", "-", "\u{3000}", "\x1b[1m"][..]);
    prop::collection::vec((piece, gap), 0..40)
        .prop_map(|pieces| pieces.into_iter().flat_map(<[_; 2]>::from).collect())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_cutting_streams_to_the_same_verdict(
        text in texts(),
        sizes in prop::collection::vec(1..12usize, 1..8),
    ) {
        let chunks = stream::chunks(&text, &sizes);
        let pii = pii(json!({})).unwrap();
        prop_assert_eq!(stream::replay(&pii, chunks).unwrap(), pii.check(&text.as_str().into()).unwrap());
    }

    #[test]
    fn findings_are_pieces_of_any_text(
        text in texts(),
        noise in prop::collection::vec((any::<prop::sample::Index>(), any::<char>()), 0..60),
    ) {
        let mut text = text;
        for (place, c) in noise {
            text.insert(text.floor_char_boundary(place.index(text.len() + 1)), c);
        }
        for finding in pii(json!({})).unwrap().check(&text.as_str().into()).unwrap().findings() {
            let piece = text.get(finding.range.clone());
            prop_assert!(piece.is_some_and(|piece| !piece.is_empty() && !piece.contains('\n')));
        }
    }
}
