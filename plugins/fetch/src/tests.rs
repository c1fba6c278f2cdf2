use super::*;

fn page(content_type: &str, body: impl Into<Vec<u8>>) -> Result<Fetched> {
    Ok(Fetched::Page(Page { content_type: content_type.into(), body: body.into() }))
}

fn read(get: impl Fn(&Url) -> Result<Fetched>) -> Result<String> {
    Fetch::default().read(Arguments { url: "https://a.test/docs/old".into(), offset: None }, get)
}

#[test]
fn html_becomes_text_with_links_from_where_a_redirect_led() {
    let html = "<style>p{}</style><h1>Tea &amp; cake</h1><script>x()</script>\
        <p>See the <a href='menu'>menu</a> <a href='#top'>above</a>.<ul><li><s>£3</s> <b>£2</b></ul>";
    let text = read(|url| match url.path() {
        "/docs/old" => Ok(Fetched::Redirect("../new/".into())),
        _ => page("Text/HTML", html),
    });
    let expected = "# Tea & cake\n\nSee the [menu](https://a.test/new/menu) above.\n- ~~£3~~ £2\n";
    assert_eq!(text.unwrap(), expected);
}

#[test]
fn the_declared_charset_is_used() {
    for (content_type, head) in [
        ("text/html; charset=\"GBK\"", "<meta charset=utf-8>"),
        ("text/html", "<meta name=a><META CHARSET='gbk'>"),
        ("text/html", "<meta http-equiv=Content-Type content=\"text/html; charset=gb2312\">"),
    ] {
        let body = [head.as_bytes(), b"\xc4\xe3\xba\xc3"].concat();
        assert_eq!(read(|_| page(content_type, &*body)).unwrap(), "你好\n");
    }
    let json = r#""<meta charset=gbk>你好""#;
    assert_eq!(read(|_| page("application/ld+json", json)).unwrap(), json);
}

#[test]
fn a_long_page_comes_in_parts() {
    let fetch = Fetch { max_chars: 3.try_into().unwrap(), ..Fetch::default() };
    let part = |offset| fetch.excerpt("一二三四五", offset);
    assert_eq!(part(0).unwrap(), "一二三\n\n[2 more characters. Go on with offset 3.]");
    assert_eq!(part(3).unwrap(), "四五");
    assert!(part(5).unwrap_err().to_string().contains("past the end"));
}

#[test]
fn a_page_of_too_many_elements_is_cut_and_says_so() {
    let page = Page { content_type: "text/html".into(), body: "<p>x</p>".repeat(50_001).into() };
    let text = page.text(&"https://a.test".parse().unwrap()).unwrap();
    assert_eq!(text.matches('x').count(), 50_000);
    assert!(text.ends_with("too large to read.]"));
}

#[test]
fn what_cannot_be_read_says_why() {
    let redirected = |to: &str| read(|_| Ok(Fetched::Redirect(to.into()))).unwrap_err().to_string();
    assert_eq!(redirected("/again"), "more than 5 redirects");
    assert_eq!(redirected("ftp://a.test/"), "only http and https can be read");
    assert_eq!(redirected("//ada@a.test/"), "a URL may not hold a user name or password");
    let binary = read(|_| page("application/pdf", "%PDF")).unwrap_err();
    assert_eq!(binary.to_string(), "the page is not text, but \"application/pdf\"");
}
