use std::fs;

use tempfile::TempDir;

use super::*;

struct Fixture {
    directory: TempDir,
    roots: Roots,
}

impl Fixture {
    /// Writes `files` to a temporary directory, and grants only its `docs` folder.
    fn new(files: &[(&str, &str)]) -> Self {
        let directory = TempDir::new().unwrap();
        for (name, text) in files {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self { roots: Roots::new(vec![directory.path().join("docs")]).unwrap(), directory }
    }

    /// What the model would read.
    fn shown(&self, result: Result<String>) -> String {
        let text = result.unwrap_or_else(|error| error.to_string());
        text.replace(self.directory.path().to_str().unwrap(), "")
    }

    fn read(&self, path: &str, offset: usize) -> String {
        let files = Files { max_chars: 3.try_into().unwrap(), ..Files::default() };
        self.shown(files.read(&self.roots, Read { path: path.into(), offset: Some(offset) }))
    }

    fn search(&self, query: &str) -> String {
        self.shown(Files::default().search(&self.roots, Search { query: query.into(), path: None }))
    }
}

#[test]
fn without_a_grant_the_error_names_the_line_to_add() {
    assert!(Roots::new(Vec::new()).err().unwrap().to_string().contains(r#"allow.read = ["docs"]"#));
}

#[test]
fn a_listing_is_sorted_paged_and_without_hidden_files() {
    let docs = Fixture::new(&[("docs/b", ""), ("docs/a/c", ""), ("docs/.git/d", ""), ("e", "")]);
    let list = |max_chars: usize, path: &str, offset| {
        let files = Files { max_chars: max_chars.try_into().unwrap(), ..Files::default() };
        docs.shown(files.list(&docs.roots, List { path: Some(path.into()), offset }))
    };
    assert_eq!(list(999, "/", None), "/docs/a/c\n/docs/b\n");
    assert_eq!(list(999, "./a/", None), "/docs/a/c\n");
    assert_eq!(list(1, "", None), "/docs/a/c\n\n[More files. Go on with offset 1.]");
    assert_eq!(list(1, "", Some(1)), "/docs/b\n");
}

#[test]
fn a_file_is_read_in_parts() {
    let docs = Fixture::new(&[("docs/a", "一二三四")]);
    assert_eq!(docs.read("a", 0), "一二三\n\n[3 more bytes. Go on with offset 9.]");
    assert_eq!(docs.read("a", 9), "四");
    assert_eq!(docs.read("a", 10), "四");
    assert_eq!(docs.read("a", 12), "`offset` is past the end: the file has 12 bytes");
}

#[test]
fn hidden_binary_and_outside_files_are_not_read() {
    let docs = Fixture::new(&[("docs/.env", "tea"), ("docs/a.bin", "tea\0"), ("out", "tea")]);
    for path in [".env", "../out", "missing"] {
        assert_eq!(docs.read(path, 0), "there is no such path in /docs");
    }
    assert_eq!(docs.read("a.bin", 0), "the file is not UTF-8 text");
    let notice = "[Not searched, as too large or not UTF-8 text: /docs/a.bin]";
    assert_eq!(docs.search("tea"), format!("[No passage has any of these words.]\n\n{notice}"));
}

#[test]
fn the_best_passage_comes_first_in_english_and_chinese() {
    let docs = Fixture::new(&[
        ("docs/a.md", "The shop opens at nine. The staff at the shop are the best."),
        ("docs/b.md", "Refunds reach the card in five days."),
        ("docs/c.md", "新款上市，旧款退出。"),
        ("docs/d.md", "如需退款请联系VIP客服。"),
        ("docs/warranty.md", "Two years."),
    ]);
    for (query, file) in [
        ("when is the order REFUNDED?", "b"),
        ("怎么退款", "d"),
        ("ｖｉｐ", "d"),
        ("warranties", "warranty"),
    ] {
        assert!(docs.search(query).starts_with(&format!("[/docs/{file}.md, offset 0]")), "{query}");
    }
    assert_eq!(docs.search("?"), "`query` has no words");
}

#[test]
fn a_passage_starts_at_its_heading_and_is_bounded() {
    let filler = "Nothing here.\n\n".repeat(200);
    let text = format!("{filler}# Parking\n\nBehind the shop.");
    let docs = Fixture::new(&[
        ("docs/a.md", &format!("{text}\n{filler}")),
        ("docs/b", &"好".repeat(9999)),
    ]);
    assert!(docs.search("parking").starts_with("[/docs/a.md, offset 3000]\n# Parking\n\nBehind"));
    assert_eq!(docs.search("好").matches('好').count(), 5 * 400);
}
