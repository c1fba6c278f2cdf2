//! BM25 over passages. No index outlives a call, so each search reads the files as they are now.

use std::iter;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use banister_plugin::{Context, Result, ensure};

use crate::cuts::Blocks;
use crate::roots::read_text;
use crate::terms::Query;

/// BM25's usual constants: term frequency saturation and length normalisation.
const K1: f64 = 1.2;
const B: f64 = 0.75;
const PASSAGE_BYTES: usize = 1200;
/// A passage grows to hold an armoured block of this size, such as an RSA key in a log.
const LONGEST_WHOLE_BLOCK: usize = 8000;
/// Keeps a search within the default limits of time and memory.
const MAX_SEARCHED_BYTES: usize = 128 << 20;
/// The most skipped files to name, so that a folder of pictures does not crowd out the results.
const UNREAD_NAMED: usize = 5;

struct Passage {
    file: Rc<Path>,
    range: Range<usize>,
    words: usize,
    /// Each term that occurs, and how often.
    counts: Vec<(usize, usize)>,
}

/// The passages that contain a query term, and BM25's statistics over all passages.
#[derive(Default)]
struct Corpus {
    matches: Vec<Passage>,
    passages: usize,
    words: usize,
    passages_with_term: Vec<usize>,
}

pub fn best_passages(
    query: &str,
    files: impl Iterator<Item = PathBuf>,
    limit: usize,
) -> Result<String> {
    let query = Query::new(query);
    ensure!(query.term_count() > 0, "`query` has no words");
    let mut corpus =
        Corpus { passages_with_term: vec![0; query.term_count()], ..Corpus::default() };
    let (mut searched, mut notice, mut unread) = (0, None, Vec::new());
    for file in files {
        if searched >= MAX_SEARCHED_BYTES {
            notice = Some(format!("[Stopped before {}. Give a narrower `path`.]", file.display()));
            break;
        }
        let Ok(text) = read_text(&file) else {
            unread.push(file);
            continue;
        };
        searched += text.len();
        corpus.add(&query, file.into(), &text);
    }

    let mut ranked = Vec::from_iter(corpus.matches.iter().map(|one| (corpus.score(one), one)));
    ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let best = ranked.iter().take(limit).map(|(_, passage)| passage.quote());
    let mut parts = best.collect::<Result<Vec<_>>>()?;
    if parts.is_empty() {
        parts.push("[No passage has any of these words.]".into());
    }
    parts.extend(notice.into_iter().chain(left_out(&unread)));
    Ok(parts.join("\n\n"))
}

fn left_out(files: &[PathBuf]) -> Option<String> {
    let names = Vec::from_iter(files.iter().take(UNREAD_NAMED).map(|file| file.to_string_lossy()));
    let more = if files.len() > names.len() { ", …" } else { "" };
    (!files.is_empty()).then(|| {
        format!("[Not searched, as too large or not UTF-8 text: {}{more}]", names.join(", "))
    })
}

impl Corpus {
    fn add(&mut self, query: &Query, file: Rc<Path>, text: &str) {
        // A file's name often says what all its passages are about.
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        for range in passages(text) {
            let mut found = Vec::new();
            let words =
                query.scan(&text[range.clone()], &mut found) + query.scan(&name, &mut found);
            self.passages += 1;
            self.words += words;
            if found.is_empty() {
                continue;
            }
            found.sort_unstable();
            let counts = Vec::from_iter(found.chunk_by(usize::eq).map(|run| (run[0], run.len())));
            counts.iter().for_each(|&(term, _)| self.passages_with_term[term] += 1);
            self.matches.push(Passage { file: Rc::clone(&file), range, words, counts });
        }
    }

    fn score(&self, passage: &Passage) -> f64 {
        let all = self.passages as f64;
        let relative_length = passage.words as f64 * all / self.words as f64;
        let weigh = |&(term, count): &(usize, usize)| {
            let (holders, count) = (self.passages_with_term[term] as f64, count as f64);
            let rarity = ((all - holders + 0.5) / (holders + 0.5)).ln_1p();
            rarity * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * relative_length))
        };
        passage.counts.iter().map(weigh).sum()
    }
}

impl Passage {
    fn quote(&self) -> Result<String> {
        let text = read_text(&self.file)?;
        text.get(self.range.clone()).context("a file changed; search again")?;
        let passage = Blocks::new(&text).quote(self.range.clone());
        Ok(format!("[{}, offset {}]\n{}", self.file.display(), self.range.start, passage.trim()))
    }
}

/// Cuts a text at the strongest break in the last three quarters of each window.
fn passages(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (blocks, mut start) = (Blocks::new(text), 0);
    iter::from_fn(move || {
        let mut end = text.floor_char_boundary(start + PASSAGE_BYTES);
        if end < text.len() {
            let earliest = text.floor_char_boundary(start + PASSAGE_BYTES / 4);
            let window = &text[earliest..end];
            let after = |mark: &str| Some(window.rfind(mark)? + mark.len());
            let heading = window.find("\n#").map(|at| at + 1);
            let marks = ["\n\n", "\n\r\n", "\n", "\\n", "。", ". ", "，", ",", " "];
            end = heading
                .or_else(|| marks.into_iter().find_map(after))
                .map_or(end, |at| earliest + at);
        }
        if let Some(block) = blocks.split_by(end).filter(|block| block.len() <= LONGEST_WHOLE_BLOCK)
        {
            let mut rest = text[block.end..].bytes().take(PASSAGE_BYTES);
            end = block.end + rest.position(|byte| byte == b'\n').map_or(0, |at| at + 1);
        }
        let passage = start..end;
        start = end;
        (!passage.is_empty()).then_some(passage)
    })
}
