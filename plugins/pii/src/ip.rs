//! IP addresses, other than those that are the same on every machine.

use std::net::Ipv6Addr;
use std::ops::Range;

use crate::cue::{self, Cue};
use crate::text::{Cursor, is_digit, is_word};

pub fn v4(start: Cursor) -> Option<Range<usize>> {
    let mut end = start;
    let mut octets = [0u8; 4];
    for (place, octet) in octets.iter_mut().enumerate() {
        if place > 0 && !end.eat('.') {
            return None;
        }
        let is_padded = end.peek() == '0' && is_digit(end.forward().peek());
        if is_padded || !is_digit(end.peek()) {
            return None;
        }
        while let Some(digit) = end.peek().to_digit(10) {
            *octet = octet.checked_mul(10)?.checked_add(digit as u8)?;
            end = end.forward();
        }
    }
    let goes_on = is_word(end.peek()) || end.peek() == '.' && is_digit(end.forward().peek());
    // "This host", loopback and netmasks.
    if goes_on || matches!(octets[0], 0 | 127 | 255) {
        return None;
    }
    let is_address = match cue::before(start) {
        Cue::Ip => true,
        Cue::Version => false,
        _ => !looks_like_version(start, octets),
    };
    is_address.then_some(start.at..end.at)
}

/// Recognises version numbers such as `2.4.0.1`, `lib==12.1.0.3` and `Chrome/120.0.0.0`.
fn looks_like_version(start: Cursor, octets: [u8; 4]) -> bool {
    let follows_product = start.previous() == '/' && start.back().previous().is_ascii_alphabetic();
    octets[0] < 10 && octets[1] < 20 && octets[2] < 20
        || start.before().ends_with("==")
        || follows_product && octets[3] == 0
}

pub fn v6(start: Cursor) -> Option<Range<usize>> {
    const LONGEST: usize = "ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255".len();
    let rest = start.rest();
    // Times, MAC addresses, slices and paths such as `a::b` all start with a shorter group.
    let first_group = rest.bytes().take(5).take_while(u8::is_ascii_hexdigit).count();
    let is_mapped_v4 = rest.starts_with("::ffff:");
    if !(is_mapped_v4 || matches!(first_group, 3 | 4) && rest[first_group..].starts_with(':')) {
        return None;
    }
    let in_address = |byte: &u8| byte.is_ascii_hexdigit() || matches!(byte, b':' | b'.');
    let run = &rest[..rest.bytes().take(LONGEST + 2).take_while(in_address).count()];
    let mut address = run.trim_end_matches('.');
    if !address.ends_with("::") {
        address = address.trim_end_matches(':');
    }
    let end = Cursor { at: start.at + address.len(), ..start };
    let follows_group = start.previous() == ':' && {
        let group = start.back().back_while(|c| c.is_ascii_hexdigit());
        group.at < start.back().at && !is_word(group.previous())
    };
    let is_address = address.parse::<Ipv6Addr>().is_ok()
        && address.contains(is_digit)
        && (first_group == 4 || address.matches(':').count() > 2)
        && !is_word(end.peek())
        && !follows_group;
    is_address.then_some(start.at..end.at)
}
