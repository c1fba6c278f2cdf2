//! JSON Web Tokens, signed or encrypted.

use crate::format::Alphabet::UrlSafe;
use crate::prefilter::{JWT_START, Prefilter};
use crate::text::is_boundary;
use crate::{JWT, Report, placeholder};

/// `{"alg":"none"}` in base64.
const SHORTEST_HEADER: usize = 19;

pub fn find(prefilter: &Prefilter, report: Report) {
    let bytes = prefilter.text.as_bytes();
    let mut end = 0;
    for start in prefilter.find(JWT_START) {
        if start < end || !is_boundary(&bytes[..start]) {
            continue;
        }
        end = start + UrlSafe.run(&bytes[start..]);
        if end - start < SHORTEST_HEADER {
            continue;
        }
        let (header_end, mut parts) = (end, 1);
        let is_signed = bytes[end..].starts_with(b".ey");
        while parts < if is_signed { 3 } else { 5 } && bytes.get(end) == Some(&b'.') {
            end += 1 + UrlSafe.run(&bytes[end + 1..]);
            parts += 1;
        }
        if parts >= 3 && !placeholder::stands_for_token(&bytes[header_end..end]) {
            report(start..end, JWT);
        }
    }
}
