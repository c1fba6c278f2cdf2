//! How the list and the tree write names and times.

use std::time::Duration;

use banister::text::excerpt;

/// An untrusted name, shortened to one printable line.
pub fn name(text: &str) -> String {
    excerpt(text, 40)
}

pub fn time(duration: Duration) -> String {
    format!("{duration:.1?}")
}
