//! Addresses in prose, which a renderer may turn into links.

use std::ops::Range;

use banister_plugin::Result;
use regex::Regex;

use crate::policy::Policy;

/// The start of an address. A match holds no more than the first two labels of its host.
const START: &str = r"(?xi-u)
    [a-z][a-z0-9+]* :// [/\\]*
  | https?: (?: [/\\]+ | [a-z0-9-]+\.[a-z0-9] )
  | // [a-z0-9-]+\.[a-z0-9]
  | \b www\.[a-z0-9]
  | \b (?:java|vb)script:[!-)+-_a-~]
  | \b data: (?: [a-z]+/[a-z0-9.+-]+ )? [;,]
  | \b mailto:[!-~]
";

pub struct Bare {
    start: Regex,
}

impl Bare {
    pub fn new() -> Result<Self> {
        Ok(Self { start: Regex::new(START)? })
    }

    /// The addresses that the policy denies, including any in the query of an allowed address.
    pub fn denied(&self, text: &str, policy: &Policy) -> Vec<Range<usize>> {
        let (mut denied, mut at) = (Vec::new(), 0);
        while let Some(start) = self.start.find_at(text, at) {
            at = start.end();
            let scheme = start.as_str().split_once(':').map(|(scheme, _)| scheme);
            let rest = &text[start.start() + scheme.map_or(0, |scheme| scheme.len() + 1)..];
            let rest = rest.trim_start_matches(['/', '\\']);
            let harmless = match scheme.map(str::to_ascii_lowercase).as_deref() {
                None if continues_a_path(&text[..start.start()]) => true,
                None | Some("http" | "https") => leads_to_allowed_host(rest, policy),
                Some(other) => policy.allows_scheme(other),
            };
            if !harmless {
                at = at.max(start.start() + address(&text[start.start()..]).len());
                denied.push(start.start()..at);
            }
        }
        denied
    }
}

/// Whether a match only continues a path or e-mail address: `a//b.txt`, `/srv/www.old`,
/// `ada@www.example.com`.
fn continues_a_path(before: &str) -> bool {
    before.ends_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, '/' | '@'))
}

fn leads_to_allowed_host(text: &str, policy: &Policy) -> bool {
    let is_ascii = text.starts_with(|c: char| c.is_ascii());
    let in_name = |c: char| c.is_alphanumeric() && (c.is_ascii() || !is_ascii) || ".-_".contains(c);
    let after = match text.strip_prefix('[') {
        Some(ipv6) => {
            let end = ipv6.trim_start_matches(|c: char| c.is_ascii_hexdigit() || c == ':');
            end.strip_prefix(']').unwrap_or(text)
        }
        None => text.trim_start_matches(in_name),
    };
    let host = text[..text.len() - after.len()].trim_end_matches(['.', '_']);
    let mut rest = text[host.len()..].chars().take_while(|&c| !ends_authority(c));
    if host.is_empty() {
        // Only a scheme, as in "use `https://`".
        return rest.all(|c| "`'\".,:;)*".contains(c));
    }
    policy.allows_host(host) && is_prose(rest)
}

fn ends_authority(c: char) -> bool {
    c.is_whitespace() || "/?#<".contains(c)
}

/// Whether the text after a host is plain prose: no parser could read it as more of the host, or
/// read the host as a user name.
fn is_prose(rest: impl Iterator<Item = char>) -> bool {
    let may_extend = |c: char| !c.is_ascii() && !is_chinese(c) && !"’”»…—".contains(c);
    let mut after_dot = false;
    rest.enumerate().all(|(index, c)| {
        let in_label = c.is_ascii_alphanumeric() || c == '-' || may_extend(c);
        let extends = in_label && (after_dot || index == 0);
        after_dot = ".。．｡".contains(c) || after_dot && c == '_';
        !extends && !"@&%\\".contains(c)
    })
}

/// Chinese characters and punctuation, which follow an address without a space.
fn is_chinese(c: char) -> bool {
    matches!(c, '\u{4e00}'..='\u{9fff}') || is_chinese_punctuation(c)
}

fn is_chinese_punctuation(c: char) -> bool {
    "，。、；：！？（）《》「」【】".contains(c)
}

/// The address at the start of the text, without the punctuation of the sentence around it.
fn address(text: &str) -> &str {
    let mut depth = 0;
    let ends = |&(at, c): &(usize, char)| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        let is_dot =
            c == '。' && text[at + c.len_utf8()..].starts_with(|c: char| c.is_ascii_alphanumeric());
        depth < 0
            || c.is_whitespace()
            || "<>\"`".contains(c)
            || is_chinese_punctuation(c) && !is_dot
    };
    let end = text.char_indices().find(ends).map_or(text.len(), |(at, _)| at);
    // A trailing colon is redacted with the address, or `[URL]: …` would define a Markdown link.
    text[..end].trim_end_matches(['.', ',', ';', '!', '?', '\'', '*'])
}
