//! E-mail addresses.

use std::ops::Range;

use crate::text::{Cursor, is_digit};

/// File extensions in names such as `logo@2x.png`. None is a top-level domain.
const FILE_TYPES: &[&str] =
    &["png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "js", "css", "json", "service"];

/// The address whose `@` is at `sign`. Scanning stops at any other `@`, so the total time stays
/// linear.
pub fn around(sign: Cursor) -> Option<Range<usize>> {
    let mailbox = sign.back_while(|c| is_letter(c) || "._%+-'".contains(c)).past_escape();
    let start = mailbox.forward_while(|c| "._%+-'".contains(c));
    let end = domain_end(sign.forward())?;
    let is_git_remote = &sign.text[start.at..sign.at] == "git";
    (start.at < sign.at && !is_git_remote && !is_url_login(mailbox)).then_some(start.at..end)
}

/// The position after the last label that could be a top-level domain.
fn domain_end(start: Cursor) -> Option<usize> {
    let (mut cursor, mut end) = (start, None);
    for place in 0.. {
        let after = cursor.forward_while(|c| is_letter(c) || c == '-');
        let label = &start.text[cursor.at..after.at];
        // `163.com` is a domain, and `18.2.0-rc.next` a version.
        if label.is_empty() || place == 1 && label.starts_with(is_digit) && is_digit(start.peek()) {
            break;
        }
        let name = if label.starts_with("xn--") { label } else { label.split('-').next()? };
        let is_top_level = name.starts_with("xn--") || name.chars().all(char::is_alphabetic);
        if place > 0 && is_top_level && name.len() >= 2 {
            let is_file = FILE_TYPES.iter().any(|ending| name.eq_ignore_ascii_case(ending));
            end = (!is_file).then_some(cursor.at + name.len());
        }
        cursor = after;
        if !cursor.eat('.') {
            break;
        }
    }
    end
}

/// Whether `mailbox` is the user or the password of `scheme://user:password@host`.
fn is_url_login(mailbox: Cursor) -> bool {
    let in_login = |c: char| c.is_ascii_graphic() && !"/@?\"',<>".contains(c);
    let login = mailbox.back_while(in_login);
    login.before().ends_with("://")
}

/// A Latin, Greek or Cyrillic letter, or a digit. Other scripts count as the surrounding sentence.
fn is_letter(c: char) -> bool {
    c < '\u{530}' && c.is_alphanumeric()
}
