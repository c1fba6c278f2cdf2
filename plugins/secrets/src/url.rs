//! The password of `scheme://user:password@host`.

use crate::prefilter::{Prefilter, SCHEME_END};
use crate::text::run;
use crate::{PASSWORD, Report, placeholder};

pub fn find(prefilter: &Prefilter, report: Report) {
    let (text, bytes) = (prefilter.text, prefilter.text.as_bytes());
    for scheme_end in prefilter.find(SCHEME_END) {
        let start = scheme_end + SCHEME_END.len();
        let in_authority = |byte: u8| byte.is_ascii_graphic() && !b"/\"'`\\".contains(&byte);
        let authority = &text[start..start + run(&bytes[start..], in_authority)];
        // People leave `@`, `#` and `?` unescaped in passwords, so the last `@` is the one.
        let login = authority.rsplit_once('@').and_then(|(login, _)| login.split_once(':'));
        let Some((user, password)) = login else { continue };
        let after_digits = password.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_port = after_digits.len() < password.len()
            && after_digits.starts_with(['?', ','])
            && user.contains('.');
        let is_query = user.contains(['?', '#']);
        if !is_port && !is_query && !placeholder::stands_for_password(password.as_bytes()) {
            let start = start + user.len() + 1;
            report(start..start + password.len(), PASSWORD);
        }
    }
}
