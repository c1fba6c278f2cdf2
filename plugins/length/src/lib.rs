//! Limits a text's length, in characters or in tokens.

use std::iter;

use banister_plugin::{Guardrail, Result, Subject, Verdict, ensure, export_guardrail, json};
use schemars::JsonSchema;
use serde::Deserialize;
use tiktoken_rs::CoreBPE;

/// The most bytes to tokenize at once: the tokenizer's time and stack grow with a word's length.
const SEGMENT_BYTES: usize = 1024;
/// Fills the tokenizer's regex caches before the snapshot, or every check would fill them anew.
const WARM_UP: &str =
    "It's 10:45, and we'll SHIP (order #7) to Zoë.\n\n  “你好，请问订单到了吗？”\t🙂";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Config {
    /// The most characters (Unicode code points) that pass.
    max_chars: Option<usize>,
    /// The most tokens that pass, counted with OpenAI's `o200k_base`.
    max_tokens: Option<usize>,
}

struct Length {
    max_chars: Option<usize>,
    max_tokens: Option<(usize, CoreBPE)>,
}

impl Guardrail for Length {
    type Config = Config;

    fn new(Config { max_chars, max_tokens }: Config) -> Result<Self> {
        ensure!(max_chars.is_some() || max_tokens.is_some(), "set `max_chars` or `max_tokens`");
        let load = |limit| -> Result<_> {
            let tokenizer = tiktoken_rs::o200k_base()?;
            tokenizer.encode_ordinary(WARM_UP);
            Ok((limit, tokenizer))
        };
        Ok(Self { max_chars, max_tokens: max_tokens.map(load).transpose()? })
    }

    fn check(&self, subject: &Subject) -> Result<Verdict> {
        let chars = subject.text.chars().count();
        let trip = |info| Ok(Verdict::tripwire().with_info(info));
        if let Some(limit) = self.max_chars
            && chars > limit
        {
            return trip(json!({"chars": chars, "max_chars": limit}));
        }
        if let Some((limit, tokenizer)) = &self.max_tokens
            && let Some(tokens) = tokens_over(*limit, tokenizer, subject.text)
        {
            return trip(json!({"chars": chars, "tokens_at_least": tokens, "max_tokens": limit}));
        }
        Ok(Verdict::allow())
    }
}

/// The count at which the text went over the limit, if it does.
fn tokens_over(limit: usize, tokenizer: &CoreBPE, text: &str) -> Option<usize> {
    let (mut tokens, mut unread) = (0, text.len());
    for segment in segments(text) {
        // No token is shorter than a byte.
        if tokens + unread <= limit {
            break;
        }
        tokens += tokenizer.encode_ordinary(segment).len();
        unread -= segment.len();
        if tokens > limit {
            return Some(tokens);
        }
    }
    None
}

/// Cuts the text where the tokenizer would, or in a word that fills a whole segment.
fn segments(mut text: &str) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        let window = &text[..text.floor_char_boundary(SEGMENT_BYTES)];
        let seam = if window.len() < text.len() { last_seam(window) } else { None };
        let segment;
        (segment, text) = text.split_at(seam.unwrap_or(window.len()));
        (!segment.is_empty()).then_some(segment)
    })
}

/// The last position that no token of `o200k_base` can span.
fn last_seam(text: &str) -> Option<usize> {
    let mut pairs = text.char_indices().rev().zip(text.chars().rev().skip(1));
    pairs.find_map(|((at, after), before)| {
        let is_seam = match after {
            ' ' => !before.is_whitespace(),
            '\n' | ',' | '.' | '"' | '/' | '，' | '。' => {
                before.is_ascii_alphanumeric() || matches!(before, '\u{4e00}'..='\u{9fa5}')
            }
            _ => false,
        };
        is_seam.then_some(at)
    })
}

export_guardrail!(Length);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_required() {
        let error = Length::new(Config { max_chars: None, max_tokens: None }).err().unwrap();
        assert_eq!(error.to_string(), "set `max_chars` or `max_tokens`");
    }

    #[test]
    fn characters_are_not_bytes() {
        let length = Length::new(Config { max_chars: Some(2), max_tokens: None }).unwrap();
        let trip = Verdict::tripwire().with_info(json!({"chars": 3, "max_chars": 2}));
        assert_eq!(length.check(&"你好".into()).unwrap(), Verdict::allow());
        assert_eq!(length.check(&"你好吗".into()).unwrap(), trip);
    }

    #[test]
    fn segments_count_as_the_whole_does() {
        let tokenizer = tiktoken_rs::o200k_base_singleton();
        for piece in
            [WARM_UP, "订单已经发货，请查收。", r#"{"id":12345,"to":"a/b"},"#, "<|endoftext|> "]
        {
            let text = piece.repeat(300);
            let tokens = tokenizer.encode_ordinary(&text).len();
            assert_eq!(tokens_over(tokens, tokenizer, &text), None, "{piece}");
            assert_eq!(tokens_over(tokens - 1, tokenizer, &text), Some(tokens), "{piece}");
        }
    }

    #[test]
    fn counting_stops_soon_after_the_limit() {
        let tokenizer = tiktoken_rs::o200k_base_singleton();
        for piece in ["a", " ", "7", "好"] {
            let tokens = tokens_over(100, tokenizer, &piece.repeat(1 << 21)).unwrap();
            assert!(tokens <= 100 + SEGMENT_BYTES, "{piece}");
        }
    }
}
