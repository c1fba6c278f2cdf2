//! HTML as light Markdown.

use banister_plugin::Result;
use html2text::render::TextDecorator;
use url::Url;

/// Wide enough that a paragraph stays one line.
const WIDTH: usize = 10_000;

pub fn to_text(html: &str, url: &Url) -> Result<String> {
    // Use raw mode: padded table columns cost a model tokens and tell it nothing.
    let config = html2text::config::with_decorator(Markdown { page: url, link: None })
        .raw_mode(true)
        .unicode_strikeout(false)
        .allow_width_overflow();
    Ok(config.string_from_read(html.as_bytes(), WIDTH)?)
}

/// Writes links inline and in full. `html2text`'s footnotes would be pages away from their text.
#[derive(Clone)]
struct Markdown<'a> {
    page: &'a Url,
    link: Option<Url>,
}

fn mark(text: &str) -> (String, ()) {
    (text.into(), ())
}

impl TextDecorator for Markdown<'_> {
    type Annotation = ();

    fn decorate_link_start(&mut self, href: &str) -> (String, ()) {
        let leads_on = |url: &Url| url.has_host() && !href.starts_with('#');
        self.link = self.page.join(href).ok().filter(leads_on);
        mark(if self.link.is_some() { "[" } else { "" })
    }

    fn decorate_link_end(&mut self) -> String {
        self.link.take().map(|url| format!("]({url})")).unwrap_or_default()
    }

    fn decorate_em_start(&self) -> (String, ()) {
        mark("")
    }

    fn decorate_em_end(&self) -> String {
        String::new()
    }

    fn decorate_strong_start(&self) -> (String, ()) {
        mark("")
    }

    fn decorate_strong_end(&self) -> String {
        String::new()
    }

    fn decorate_strikeout_start(&self) -> (String, ()) {
        mark("~~")
    }

    fn decorate_strikeout_end(&self) -> String {
        "~~".into()
    }

    fn decorate_code_start(&self) -> (String, ()) {
        mark("`")
    }

    fn decorate_code_end(&self) -> String {
        "`".into()
    }

    fn decorate_preformat_first(&self) {}

    fn decorate_preformat_cont(&self) {}

    fn decorate_image(&mut self, _source: &str, alt: &str) -> (String, ()) {
        mark(alt)
    }

    fn header_prefix(&self, level: usize) -> String {
        "#".repeat(level) + " "
    }

    fn quote_prefix(&self) -> String {
        "> ".into()
    }

    fn unordered_item_prefix(&self) -> String {
        "- ".into()
    }

    fn ordered_item_prefix(&self, number: i64) -> String {
        format!("{number}. ")
    }

    fn make_subblock_decorator(&self) -> Self {
        Self { link: None, ..*self }
    }
}
