//! Results, on stdout.

use std::io::{self, IsTerminal, Write};

use banister::text::printable;
use serde_json::Value;

/// Writes stdout. A pipe gets text unchanged, and a terminal gets control characters replaced.
pub struct Output {
    is_terminal: bool,
    is_mid_line: bool,
}

impl Output {
    pub fn new() -> Self {
        Self { is_terminal: io::stdout().is_terminal(), is_mid_line: false }
    }

    pub fn write(&mut self, text: &str) -> io::Result<()> {
        let text = if self.is_terminal { printable(text) } else { text.into() };
        if !text.is_empty() {
            self.is_mid_line = !text.ends_with('\n');
        }
        let mut stdout = io::stdout().lock();
        stdout.write_all(text.as_bytes())?;
        stdout.flush()
    }

    /// Ends the line, if one has been begun.
    pub fn end_line(&mut self) -> io::Result<()> {
        if self.is_mid_line { self.write("\n") } else { Ok(()) }
    }

    /// Writes `text`, and a newline unless it ends with one.
    pub fn line(&mut self, text: &str) -> io::Result<()> {
        self.is_mid_line = true;
        self.write(text)?;
        self.end_line()
    }

    /// Writes `value` on one line. JSON leaves some control characters as they are, so those are
    /// escaped too.
    pub fn json(&mut self, value: &Value) -> io::Result<()> {
        let mut line = String::new();
        for character in value.to_string().chars() {
            match character.is_control() {
                true => line += &format!("\\u{:04x}", u32::from(character)),
                false => line.push(character),
            }
        }
        self.line(&line)
    }

    /// Writes whole lines with their colours, if colours are enabled. The caller must already have
    /// made any untrusted text in them printable.
    pub fn styled(&mut self, lines: &str) -> io::Result<()> {
        self.end_line()?;
        anstream::stdout().lock().write_all(lines.as_bytes())
    }
}
