//! The lines of base64 at which a private key may start when its BEGIN line is missing.

use std::iter;

use crate::runs::is_base64;
use crate::text::{head, is_boundary, run};

/// Tools wrap a key at 64 characters or more, and `diff -y` cuts a line to 61.
const SHORTEST: usize = 60;
/// Room for what reads as base64 before a line: `+`, `//` or the `0A` of `%0A`.
const LONGEST_GLUED_PREFIX: usize = 2;

/// OpenSSH's first line, and its second for Ed25519, RSA and ECDSA. Two keys of one type have the
/// same first line, so a diff of them starts at the second.
const OPENSSH_STARTS: &[&str] =
    &["b3BlbnNzaC1rZXktdjE", "QyNTUxOQAAAC", "NhAAAAAwEAAQAAA", "1zaGEyLW5pc3Rw"];

/// Where each long run of base64 starts, or the key in it if a prefix is glued to that.
pub fn candidates(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let mut at = 0;
    iter::from_fn(move || {
        // Searching each window from its end skips most bytes of ordinary text.
        while let Some(gap) = bytes.get(at..at + SHORTEST)?.iter().rposition(|&b| !is_base64(b)) {
            at += gap + 1;
        }
        let is_escaped = bytes[..at].ends_with(b"\\") && b"nrt".contains(&bytes[at]);
        let start = at + usize::from(is_escaped);
        at += run(&bytes[at..], is_base64);
        let is_key = |&line: &usize| is_boundary(&bytes[..line]) && starts_key(&bytes[line..at]);
        Some((start..=start + LONGEST_GLUED_PREFIX).find(is_key).unwrap_or(start))
    })
}

/// Whether `line` starts as only a private key does, and no certificate or public key.
pub fn starts_key(line: &[u8]) -> bool {
    line.len() >= SHORTEST
        && (OPENSSH_STARTS.iter().any(|start| line.starts_with(start.as_bytes()))
            || is_private_der(&decoded_head(line)))
}

/// A private key is a sequence that starts with a version. A public one starts with a sequence or
/// a modulus.
fn is_private_der(der: &[u8]) -> bool {
    let ([0x30, 0x82, _, _, content @ ..]
    | [0x30, 0x81, _, content @ ..]
    | [0x30, ..=0x7f, content @ ..]) = der
    else {
        return false;
    };
    matches!(
        content,
        // PKCS#1: the modulus follows.
        [2, 1, 0, 2, 0x41 | 0x81 | 0x82, ..]
        // PKCS#8: the algorithm follows.
        | [2, 1, 0 | 1, 0x30, _, 6, ..]
        // SEC1: the secret follows, of 160 to 521 bits.
        | [2, 1, 1, 4, 20..=66, ..]
    )
}

/// The twelve bytes that the first sixteen characters encode.
fn decoded_head(line: &[u8]) -> [u8; 12] {
    let value = |byte: u8| match byte {
        b'A'..=b'Z' => byte - b'A',
        b'a'..=b'z' => byte - b'a' + 26,
        b'0'..=b'9' => byte - b'0' + 52,
        b'+' => 62,
        _ => 63,
    };
    let bits = head(line, 16).iter().fold(0, |bits, &byte| bits << 6 | u128::from(value(byte)));
    let [_, _, _, _, bytes @ ..] = bits.to_be_bytes();
    bytes
}
