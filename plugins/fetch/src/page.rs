//! From a response's bytes to its text.

use banister_plugin::{Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use url::Url;

use crate::html;

/// A parsed page takes many times its size, and must fit the default memory limit.
const MAX_HTML_BYTES: usize = 2 << 20;
const MAX_ELEMENTS: usize = 50_000;
/// HTML requires its `<meta charset>` to lie within this many bytes.
const META_BYTES: usize = 1024;

pub struct Page {
    pub content_type: String,
    pub body: Vec<u8>,
}

impl Page {
    pub fn text(&self, url: &Url) -> Result<String> {
        let kind = self.content_type.split(';').next().unwrap_or_default();
        let kind = kind.trim().to_ascii_lowercase();
        let is_html = matches!(kind.as_str(), "text/html" | "application/xhtml+xml");
        let is_data = ["json", "xml", "yaml", "toml", "javascript"]
            .contains(&kind.rsplit(['/', '+', '-']).next().unwrap_or_default());
        ensure!(kind.starts_with("text/") || is_data, "the page is not text, but {kind:?}");

        let declared = charset(&self.content_type).or_else(|| self.meta().filter(|_| is_html));
        let (text, ..) = declared.unwrap_or(UTF_8).decode(&self.body);
        if !is_html {
            return Ok(text.into());
        }
        let start = affordable(&text);
        let mut readable = html::to_text(start, url)?;
        if start.len() < text.len() {
            readable += "\n[The rest of the page is too large to read.]";
        }
        Ok(readable)
    }

    fn meta(&self) -> Option<&'static Encoding> {
        let head = String::from_utf8_lossy(&self.body[..self.body.len().min(META_BYTES)]);
        let head = head.to_ascii_lowercase();
        let declared = head.split("<meta").skip(1).find_map(|tag| charset(tag.split('>').next()?));
        // A tag that could be read as ASCII is not in UTF-16, whatever it says.
        declared.map(Encoding::output_encoding)
    }
}

/// The start of a page, up to the limits on bytes and elements.
fn affordable(html: &str) -> &str {
    let html = &html[..html.floor_char_boundary(MAX_HTML_BYTES)];
    let tags = html.match_indices('<').map(|(at, _)| at);
    let mut opening =
        tags.filter(|&at| html[at + 1..].starts_with(|c: char| c.is_ascii_alphabetic()));
    &html[..opening.nth(MAX_ELEMENTS).unwrap_or(html.len())]
}

/// The encoding that follows `charset=` in a header or a tag.
fn charset(declaration: &str) -> Option<&'static Encoding> {
    let declaration = declaration.to_ascii_lowercase();
    let (_, value) = declaration.split_once("charset")?;
    let label = value.split(['=', '"', '\'', ';', ' ', '/']).find(|part| !part.is_empty())?;
    Encoding::for_label(label.as_bytes())
}
