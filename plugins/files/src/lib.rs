//! The tools `list`, `read` and `search`, over the granted directories.

mod cuts;
mod roots;
mod search;
mod terms;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;

use banister_plugin::{Result, Tool, Tools, ensure, export_tools};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cuts::Blocks;
use crate::roots::{Roots, read_text};

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Files {
    /// The most characters of a file or a listing that one call returns.
    max_chars: NonZeroUsize,
    /// The most passages that one search returns.
    max_results: NonZeroUsize,
}

impl Default for Files {
    fn default() -> Self {
        Self {
            max_chars: const { NonZeroUsize::new(10_000).unwrap() },
            max_results: const { NonZeroUsize::new(5).unwrap() },
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// The directory to list. By default, all.
    path: Option<String>,
    /// Where to go on in a long listing, as the previous result says.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Read {
    /// The file's path, as a listing or a search gives it.
    path: String,
    /// Where to start, as a search or the previous result says.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Words that the passage would contain.
    query: String,
    /// The directory or file to search. By default, all.
    path: Option<String>,
}

impl Tools for Files {
    type Config = Self;

    const NEEDS: &[&str] = &["read"];

    fn new(config: Self) -> Result<Self> {
        Ok(config)
    }

    fn tools(&self) -> Vec<Tool<Self>> {
        vec![
            Tool::new("list", "Lists the files that can be read.", |files: &Self, list| {
                files.list(&Roots::granted()?, list)
            }),
            Tool::new("read", "Reads a text file.", |files: &Self, read| {
                files.read(&Roots::granted()?, read)
            }),
            Tool::new(
                "search",
                "Finds the passages in the files that best match some words, best first.",
                |files: &Self, search| files.search(&Roots::granted()?, search),
            ),
        ]
    }
}

impl Files {
    fn list(&self, roots: &Roots, List { path, offset }: List) -> Result<String> {
        let (mut listing, mut chars) = (String::new(), 0);
        for (index, file) in roots.files(path.as_deref())?.enumerate().skip(offset.unwrap_or(0)) {
            let line = format!("{}\n", file.display());
            chars += line.chars().count();
            if chars > self.max_chars.get() && !listing.is_empty() {
                return Ok(format!("{listing}\n[More files. Go on with offset {index}.]"));
            }
            listing += &line;
        }
        Ok(if listing.is_empty() { "[No files.]".into() } else { listing })
    }

    fn read(&self, roots: &Roots, Read { path, offset }: Read) -> Result<String> {
        let text = read_text(&roots.resolve(&path)?)?;
        if text.is_empty() {
            return Ok("[The file is empty.]".into());
        }
        let offset = text.floor_char_boundary(offset.unwrap_or(0));
        ensure!(offset < text.len(), "`offset` is past the end: the file has {} bytes", text.len());
        let (blocks, page) = (Blocks::new(&text), self.max_chars.get());
        let start = blocks.cut_before(offset, page);
        let next = text[start..].char_indices().nth(page).map_or(text.len(), |(length, _)| {
            let cut = blocks.cut_before(start + length, page);
            // Paging must advance, even at the price of a worse cut.
            if cut > offset { cut } else { start + length }
        });
        let mut part = blocks.quote(start..next);
        if next < text.len() {
            part += &format!("\n\n[{} more bytes. Go on with offset {next}.]", text.len() - next);
        }
        Ok(part)
    }

    fn search(&self, roots: &Roots, Search { query, path }: Search) -> Result<String> {
        search::best_passages(&query, roots.files(path.as_deref())?, self.max_results.get())
    }
}

export_tools!(Files);
