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

    /// A page without its notice, and the offset at which to go on.
    fn page(&self, max_chars: usize, offset: usize) -> (String, Option<usize>) {
        let files = Files { max_chars: max_chars.try_into().unwrap(), ..Files::default() };
        let page =
            files.read(&self.roots, Read { path: "a".into(), offset: Some(offset) }).unwrap();
        let Some((text, notice)) = page.rsplit_once("\n\n[") else { return (page, None) };
        (text.into(), notice.trim_end_matches(".]").rsplit(' ').next().unwrap().parse().ok())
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

const BEGIN: &str = "-----BEGIN TEST KEY-----";

fn block(lines: usize) -> String {
    let body = format!("{}\n", "Ab1/".repeat(16)).repeat(lines);
    format!("{BEGIN}\n{body}Ab1=\n-----END TEST KEY-----\n")
}

#[test]
fn a_page_ends_and_starts_at_a_line_or_else_a_field_or_a_word() {
    let card = "card 4111 1111 1111 1111";
    for (filler, value) in [("x x\n", card), ("x x,", card), ("xxx ", "ada.lovelace@example.com")] {
        let before = filler.repeat(2495);
        let docs = Fixture::new(&[("docs/a", &format!("{before}{value}"))]);
        assert_eq!(docs.page(10_000, 0), (before, Some(9980)));
        for offset in [9980, 9990, 10_000] {
            assert_eq!(docs.page(10_000, offset).0, value);
        }
    }
}

#[test]
fn a_block_that_fits_a_page_is_read_whole() {
    let (log, key) = ("served\n".repeat(1400), block(50));
    let docs = Fixture::new(&[("docs/a", &format!("{log}{key}"))]);
    assert_eq!(docs.page(10_000, 0), (log.clone(), Some(log.len())));
    for offset in (0..key.len()).step_by(36) {
        assert_eq!(docs.page(10_000, log.len() + offset).0, key);
    }
}

#[test]
fn every_piece_of_a_long_block_has_its_begin_line() {
    let key = block(200);
    let layouts = [
        key.replace('\n', "\r\nweb | "),
        key.replace('\n', "\\n"),
        key[..key.find("Ab1=").unwrap()].into(),
        key,
    ];
    for text in layouts {
        let docs = Fixture::new(&[("docs/a", &text)]);
        for offset in (0..text.len() - 40).step_by(97) {
            assert!(docs.page(1000, offset).0.starts_with(BEGIN), "{offset}");
        }
        assert_eq!(docs.search("a").matches(&format!("]\n{BEGIN}")).count(), 5);
    }
}

#[test]
fn a_passage_holds_a_short_block_whole() {
    let docs = Fixture::new(&[("docs/id_rsa", &block(50))]);
    assert_eq!(docs.search("id_rsa"), format!("[/docs/id_rsa, offset 0]\n{}", block(50).trim()));
}

#[test]
fn a_mention_of_a_begin_line_is_not_carried() {
    let docs = Fixture::new(&[("docs/a", &format!("It starts with {BEGIN}.\nThat is all.\n"))]);
    assert_eq!(docs.page(10_000, 45).0, "That is all.\n");
}

#[test]
fn pages_of_any_size_advance_and_join_to_the_text() {
    let text =
        ["one two, three\n", &block(2), "一二，三四。", &"x".repeat(90), " y\r\n\n"].concat();
    let text = text.repeat(3);
    let docs = Fixture::new(&[("docs/a", &text)]);
    for max_chars in (1..400).step_by(3) {
        let mut offset = 0;
        while offset < text.len() {
            let (page, next) = docs.page(max_chars, offset);
            let next = next.unwrap_or(text.len());
            let piece = &text[offset..next];
            assert!(!piece.is_empty() && piece.chars().count() <= max_chars);
            assert!(page == piece || page == format!("{BEGIN}\n{piece}"), "{max_chars} {offset}");
            offset = next;
        }
    }
}
