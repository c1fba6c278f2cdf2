//! A fault in a configuration, and how it is shown.

use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::text::printable;

/// A fault in a configuration, or in what it names. It shows the line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ConfigError {
    message: String,
    coloured: Option<String>,
    file: Option<PathBuf>,
}

impl ConfigError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), coloured: None, file: None }
    }

    /// An error that marks `span` of `text`, which is the file at `path`.
    pub(super) fn at_line(message: &str, path: &Path, text: &str, span: Range<usize>) -> Self {
        let path = path.to_string_lossy();
        let marked = AnnotationKind::Primary.span(span);
        let snippet = Snippet::source(text).path(printable(&path)).annotation(marked);
        let title = Level::ERROR.no_name().primary_title(message);
        let report = [Group::with_title(title).element(snippet)];
        // Every ESC is the renderer's own, but it lets some other control characters through.
        let coloured = Renderer::styled().render(&report);
        let coloured = Vec::from_iter(coloured.split('\x1b').map(printable)).join("\x1b");
        Self { coloured: Some(coloured), ..Self::new(Renderer::plain().render(&report)) }
    }

    pub(crate) fn in_file<'a>(self, file: impl Into<Option<&'a Path>>) -> Self {
        Self { file: file.into().map(Into::into).or(self.file), ..self }
    }

    /// The file or directory that is wrong, where that is known.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The message with ANSI colours and no other control sequence, if it shows a line.
    pub fn coloured(&self) -> Option<&str> {
        self.coloured.as_deref()
    }
}
