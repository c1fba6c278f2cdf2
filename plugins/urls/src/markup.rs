//! The targets of links and images in Markdown, HTML and CSS.

use std::ops::Range;

use banister_plugin::Result;
use regex::Regex;

/// The syntax that comes before a link target.
const OPENER: &str = r#"(?xi-u)
    \] [(:] [\t\x0b\x0c\x20]* (?: [\r\n] [\s>]* )?
  | \b url\( \s*
  | [\s"'/:] (?: href | src | (?:image)?srcset | (?:form)?action | poster | data | background | ping
                | style | srcdoc ) \s* = \s*
  | < [a-z][a-z0-9+.-]{1,31} :
"#;

pub struct Markup {
    opener: Regex,
    tag: Regex,
}

impl Markup {
    pub fn new() -> Result<Self> {
        Ok(Self { opener: Regex::new(OPENER)?, tag: Regex::new("<[A-Za-z]")? })
    }

    /// The targets that are not `allowed`, in order and without overlap.
    pub fn denied(&self, text: &str, allowed: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
        let first_tag = self.tag.find(text).map_or(text.len(), |tag| tag.start());
        let (mut denied, mut at) = (Vec::new(), 0);
        while let Some(opener) = self.opener.find_at(text, at) {
            at = opener.end();
            let syntax = Syntax::of(opener.as_str());
            if syntax.is_attribute() && opener.start() < first_tag {
                continue;
            }
            let start = if syntax == Syntax::Autolink { opener.start() } else { opener.end() };
            let range = syntax.target(text, start);
            let target = &text[range.clone()];
            // A target that contains another has two readings. Deny it, as checking both would be
            // quadratic.
            let nests = |inner: regex::Match| {
                syntax != Syntax::Document || Syntax::of(inner.as_str()) == Syntax::Document
            };
            if self.opener.find_iter(target).any(nests) || !syntax.passes(target, &allowed) {
                at = at.max(range.end);
                denied.push(range);
            }
        }
        denied
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Markdown,
    Autolink,
    Css,
    Attribute,
    /// An attribute with several addresses.
    List,
    /// An attribute that holds CSS or HTML.
    Document,
}

impl Syntax {
    fn of(opener: &str) -> Self {
        let opener = opener.to_ascii_lowercase();
        match opener.as_bytes()[0] {
            b']' => Self::Markdown,
            b'<' => Self::Autolink,
            b'u' => Self::Css,
            _ if opener.contains("srcset") || opener.contains("ping") => Self::List,
            _ if opener.contains("style") || opener.contains("srcdoc") => Self::Document,
            _ => Self::Attribute,
        }
    }

    fn is_attribute(self) -> bool {
        matches!(self, Self::Attribute | Self::List | Self::Document)
    }

    fn passes(self, written: &str, allowed: &impl Fn(&str) -> bool) -> bool {
        let target = htmlize::unescape(written);
        match self {
            // Markdown drops a backslash that a browser takes for a slash.
            Self::Markdown => allowed(&target) && allowed(&target.replace('\\', "")),
            Self::Css => !target.contains('\\') && allowed(&target),
            Self::Attribute => allowed(&target),
            Self::List => target.split([',', ' ', '\t', '\n', '\r', '\x0c']).all(allowed),
            // If the attribute has no escapes, the ordinary scan finds the addresses inside it.
            Self::Document => target == written && !target.contains('\\'),
            Self::Autolink => {
                // Code such as `<std::string>` and `<xsl:if test="a">` is not a link.
                let is_code = target.contains("::") && !target.contains('/')
                    || target.contains(char::is_whitespace);
                is_code || allowed(&target)
            }
        }
    }

    /// The target that begins at `start`, without its quotes or angle brackets.
    fn target(self, text: &str, start: usize) -> Range<usize> {
        let until = |from: usize, ends: &mut dyn FnMut(char) -> bool| {
            from..text[from..].find(ends).map_or(text.len(), |length| from + length)
        };
        match (self, text[start..].chars().next()) {
            (Self::Autolink, _) => until(start + 1, &mut |c| matches!(c, '<' | '>')),
            (Self::Markdown, Some('<')) => {
                until(start + 1, &mut unescaped(|c| matches!(c, '>' | '\n')))
            }
            (Self::Markdown, _) => {
                let mut depth = 0;
                let mut closes = unescaped(|c| {
                    depth += i32::from(c == '(') - i32::from(c == ')');
                    depth < 0
                });
                until(start, &mut |c| closes(c) || c.is_ascii_whitespace())
            }
            (_, Some(quote @ ('"' | '\''))) => until(start + 1, &mut |c| c == quote),
            (Self::Css, _) => until(start, &mut |c| c == ')'),
            _ => until(start, &mut |c| c == '>' || c.is_ascii_whitespace()),
        }
    }
}

/// Hides from `test` each character that follows a backslash.
fn unescaped(mut test: impl FnMut(char) -> bool) -> impl FnMut(char) -> bool {
    let mut escaped = false;
    move |c| {
        let hit = !escaped && test(c);
        escaped = !escaped && c == '\\';
        hit
    }
}
