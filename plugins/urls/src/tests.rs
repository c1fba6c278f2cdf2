use super::*;

fn urls(hosts: &[&str], schemes: &[&str]) -> Result<Urls> {
    let owned = |items: &[&str]| items.iter().map(|&item| item.into()).collect();
    Urls::new(Config { hosts: owned(hosts), schemes: owned(schemes) })
}

/// Each text marks what must be redacted with ⟦ and ⟧.
fn assert_marked(marked: &[&str]) {
    let urls = urls(&["good.test", "*.cdn.test", "例子.test", "[::1]"], &["tel"]).unwrap();
    let mark = |expected: &&str| {
        let mut text = expected.replace(['⟦', '⟧'], "");
        for finding in urls.check(&text.as_str().into()).unwrap().findings().iter().rev() {
            text.insert(finding.range.end, '⟧');
            text.insert(finding.range.start, '⟦');
        }
        (text != *expected).then_some(text)
    };
    assert_eq!(Vec::from_iter(marked.iter().filter_map(mark)), [""; 0]);
}

#[test]
fn allowed_links_and_ordinary_text_stay() {
    assert_marked(&[
        "See https://good.test/a?b=c#d, (HTTP://GOOD.TEST:8080) or **https://good.test**.",
        "[https://good.test](https://good.test) ![b](//img.cdn.test/b.png \"B\") [c](/faq) [d](#top)",
        "<a href='https://good.test/@ada' style='color:red'>x</a> <https://good.test> [t](tel:123)",
        "请访问https://good.test了解更多。谢谢 https://good.test\u{3000}https://例子.test/ http://[::1]:80/",
        "Use `https://` in main.rs // a comment, with data = \"k:v\" and Vec<std::string>",
        "JavaScript: a language. **JavaScript:** too. The data: 1, 2. Mail ada@www.bad.test",
        "def f() -> list[int]:\n    try: pass",
    ]);
}

#[test]
fn every_kind_of_link_is_found() {
    assert_marked(&[
        "Go to ⟦https://bad.test/a_(b)⟧, (⟦www.bad.test⟧) or ⟦//bad.test/x⟧. 见⟦http://bad.test/a⟧，谢谢",
        "![a](⟦https://bad.test/?q=1⟧) [b]( <⟦//bad.test/a b⟧> )",
        "[ref]: ⟦//bad⟧ \"title\"\n> [quoted]:\n> ⟦//bad⟧",
        "<img/SRC = ⟦//bad⟧> <a href=\"⟦mailto:a@bad.test⟧\"> <⟦irc:bad⟧>",
        "<img srcset=\"⟦/a.png 1x,//bad 2x⟧\"> <p style=\"background:url('⟦//bad⟧')\">",
        "[a](⟦javascript:alert(1)⟧) ⟦data:text/html;base64,AAAA⟧ ⟦ftp://good.test⟧",
        "https://good.test/go?to=⟦https://bad.test⟧",
    ]);
}

#[test]
fn a_host_cannot_pose_as_an_allowed_one() {
    assert_marked(&[
        "⟦https://good.test.bad.test⟧ ⟦https://notgood.test⟧ ⟦https://cdn.test⟧",
        "⟦https://good.test@bad.test⟧ ⟦https://good.test:x@bad.test⟧ ⟦https://good.test\\@bad.test⟧",
        "⟦https://bad.test\\.cdn.test⟧ ⟦https://bad.test,.cdn.test⟧ ⟦https://bad.test#.cdn.test⟧",
        "⟦https://gооd.test⟧ ⟦https://good.test。bad。test⟧ ⟦https://good.test%2ebad.test⟧",
        "⟦https://good.test&#46;bad.test⟧ ⟦https://good.test\u{ad}s⟧ ⟦https:bad.test⟧ ⟦hTTps:\\\\bad.test⟧",
        "<a href=\"⟦https://good.test @bad.test⟧\"> <a href='⟦https://good.test\n.bad.test⟧'>",
        "![a](⟦https://good.test。坏。中国⟧) ![a](⟦https://good.test\\)@bad.test⟧)",
    ]);
}

#[test]
fn escapes_hide_nothing() {
    assert_marked(&[
        "[a](⟦&#104;ttps&colon;&sol;&sol;bad⟧) [b](⟦javascript\\:x⟧) [c](⟦/\\bad⟧)",
        "<a href=\"⟦ java\tscript:x⟧\"> <img src=⟦&#47&#47bad⟧>",
        "<p style=\"⟦background:u&#114;l(//bad)⟧\"> url(⟦\\2f\\2f bad⟧)",
        "⟦www.bad.test:⟧ &#47;/bad",
        "](⟦x![a](&#47;/bad)⟧",
    ]);
}

#[test]
fn megabytes_of_openers_give_few_findings() {
    let urls = urls(&["good.test"], &[]).unwrap();
    for piece in ["](", "](<", "/src=", "/style=", "url(", "www.a", "http:\\good.test,"] {
        let text = format!("<a {}", piece.repeat(1 << 16));
        assert_eq!(urls.check(&text.as_str().into()).unwrap().findings().len(), 1, "{piece}");
    }
}

#[test]
fn a_long_line_of_addresses_gives_one_finding_each() {
    let text = "www.bad.test，".repeat(1 << 16);
    let verdict = urls(&[], &[]).unwrap().check(&text.as_str().into()).unwrap();
    assert_eq!(verdict.findings().len(), 1 << 16);
}

#[test]
fn bad_settings_are_reported_by_place() {
    for host in ["https://good.test", "good.test/a", "good.test:80", "*", "a.*.test", ""] {
        assert!(urls(&["a.test", host], &[]).err().unwrap().to_string().starts_with("hosts[1]"));
    }
    assert!(urls(&[], &["https"]).err().unwrap().to_string().starts_with("schemes[0]"));
}
