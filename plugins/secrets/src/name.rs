//! What a name says about the value that it is given.

use crate::text::is_boundary;

#[derive(Clone, Copy, PartialEq)]
pub enum Name {
    Password,
    Secret,
    AwsSecret,
    /// A header whose value may start with a scheme.
    Authorization,
    /// A `key` or `token`, which often holds a hash or a UUID that is no secret.
    Vague,
}

/// Words that make a `key` or `token` surely a credential.
#[rustfmt::skip]
const SURE: &[&str] = &[
    "api", "app", "access", "account", "auth", "bot", "client", "encryption", "license", "master",
    "private", "refresh", "secret", "security", "session", "signing", "subscription",
];

/// Words that make it none.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "public", "pub", "publishable", "site", "host", "primary", "foreign", "sort", "partition", "row",
    "object", "cache", "idempotency", "dedup", "page", "next", "continuation", "cursor", "sync",
];

#[rustfmt::skip]
const CHINESE: &[(&str, Name)] = &[
    ("密码", Name::Password), ("密碼", Name::Password), ("口令", Name::Password),
    ("密钥", Name::Secret), ("秘钥", Name::Secret), ("密鑰", Name::Secret), ("令牌", Name::Secret),
];

impl Name {
    /// Reads the name that ends `text`, in any case and with any punctuation between its words.
    pub fn ending(text: &str) -> Option<Self> {
        let text = text.trim_end_matches([' ', '\t']);
        let text = text.trim_end_matches(['"', '\'', '`', '\\', ']', '*']);
        let bytes = text.as_bytes();
        let ends = |word| without(bytes, word).is_some();
        let is_word = |word| without(bytes, word).is_some_and(is_boundary);
        // The last letter rules out nearly every word of prose at once.
        match bytes.last()?.to_ascii_lowercase() {
            b'd' if ends("password") || ends("passwd") || ends("pwd") => Some(Self::Password),
            b'e' if ends("passphrase") || ends("passcode") => Some(Self::Password),
            b's' if is_word("pass") => Some(Self::Password),
            b's' if ends("credentials") => Some(Self::Vague),
            b'l' if ends("credential") => Some(Self::Vague),
            b't' if ends("secret") => Some(Self::Secret),
            b'r' if is_word("bearer") => Some(Self::Secret),
            b'h' if is_word("auth") => Some(Self::Authorization),
            b'n' if ends("authorization") => Some(Self::Authorization),
            b'n' => Self::qualified(without(bytes, "token")?),
            b'y' => Self::qualified(without(bytes, "key")?),
            0x80.. => CHINESE.iter().find(|(word, _)| text.ends_with(word)).map(|&(_, name)| name),
            _ => None,
        }
    }

    /// Judges a `key` or `token` by what stands before it.
    fn qualified(before: &[u8]) -> Option<Self> {
        let before = without_joint(before);
        let ends = |word: &&str| without(before, word).is_some();
        if without(before, "access")
            .is_some_and(|rest| without(without_joint(rest), "secret").is_some())
        {
            Some(Self::AwsSecret)
        } else if SURE.iter().any(ends) {
            Some(Self::Secret)
        } else {
            (!HARMLESS.iter().any(ends)).then_some(Self::Vague)
        }
    }
}

fn without<'a>(text: &'a [u8], word: &str) -> Option<&'a [u8]> {
    let (rest, end) = text.split_at(text.len().checked_sub(word.len())?);
    end.eq_ignore_ascii_case(word.as_bytes()).then_some(rest)
}

fn without_joint(text: &[u8]) -> &[u8] {
    match text {
        [rest @ .., b'_' | b'-' | b'.' | b' '] => rest,
        _ => text,
    }
}
