//! Every kind of private key, as viewers, logs, diffs and notebooks show it.

use std::time::{Duration, Instant};

use super::*;

const AFTER: &str = "and the service started";
const AUTHORS: [&str; 3] = ["Ada", "Grace B. Hopper", "Alan Turing"];
const LEVELS: [&str; 3] = ["INFO", "DEBUG", "WARNING"];

/// Each shows a line, given its number.
#[rustfmt::skip]
const LAYOUTS: &[fn(usize, &str) -> String] = &[
    |_, line| format!("{line}\n"),
    |n, line| format!("{n:6}\t{line}\n"),
    |n, line| format!("{n:6}\\t{line}\\n"),
    |n, line| format!("{n:4}→{line}\n"),
    |n, line| format!("{n} | {line}\n"),
    |n, line| format!("│ {n:3} │ {line:70} │\n"),
    |n, line| format!("deploy/certificates/production/server.pem:{n}:{line}\n"),
    |n, line| format!("keys/id_rsa{0}{n}{0}{line}\n", if line.contains("KEY") { ':' } else { '-' }),
    |n, line| format!("C:\\new\\tls\\key.pem:{n}:{line}\n"),
    |n, line| format!("\x1b[35mkey.pem\x1b[m\x1b[K:\x1b[32m{n}\x1b[m\x1b[K:{line}\n"),
    |_, line| format!("-{line}\n"),
    |_, line| format!("+{line}\n"),
    |_, line| format!("< {line}\n"),
    |_, line| format!("//{line}\n"),
    |_, line| format!("    // {line}\n"),
    |_, line| format!(" * {line}\n"),
    |_, line| format!("echo '{line}' >> key.pem\n"),
    |_, line| format!("pem.append(\"{line}\\n\");\n"),
    |_, line| format!("<p>{line}</p>"),
    |n, line| format!("{:040x} ({} 2027-01-04 10:00:00 +0000 {n}) {line}\n", n * 0xabcdef, AUTHORS[n % 3]),
    |_, line| format!("web-1  | {line}\n"),
    |n, line| format!("web-1  | {line}\ndb-1   | checkpoint {n} is complete\n"),
    |n, line| format!("2027-01-04T10:00:00.{n}Z stdout F {line}\n"),
    |n, line| format!("Jan 04 10:00:{n:02} host app[12]: {line}\n"),
    |n, line| format!("2027-01-04 10:00:00,{n} - app - {} - {line}\n", LEVELS[n % 3]),
    |_, line| format!("the worker that loads our keys at start up wrote this line: {line}\n"),
    |_, line| format!("服务 输出：{line}\n"),
    |_, line| format!("INFO {line} from worker\n"),
    |n, line| format!("level=info msg=\"{line}\" line={n}\n"),
    |n, line| format!("{{\"log\":\"{line}\\n\",\"stream\":\"stdout\",\"time\":\"10:00:00.{n}Z\"}}\n"),
    |n, line| format!("log: {line}\n\nstream: stdout\ntime: 2027-01-04T10:00:00.{n}Z\n"),
    |n, line| format!("level: {}\nmsg: {line}\n{}", LEVELS[n % 3], "pod: shop-7d9f in eu\n".repeat(9)),
    |_, line| format!("    \"{line}\\n\",\n"),
    |_, line| format!("{line}\n\n"),
    |_, line| format!("    \"    \\\"{line}\\\\n\\\"\\n\",\n"),
    |_, line| format!("    b\"{line}\\n\"\n\n"),
];

/// A key's label, its headers, and the lengths of its lines.
const KINDS: &[(&str, &[&str], &[usize])] = &[
    ("", &[], &[64]),
    (" EC", &[], &[64, 64, 36]),
    (" RSA", &[], &[64, 64, 64, 8]),
    (" RSA", &["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B2C3D", ""], &[64, 64, 24]),
    (" OPENSSH", &[], &[70, 70, 70, 14]),
    (" PGP", &[""], &[64, 64, 12]),
    (" PGP", &["Comment: made for a test", ""], &[76, 76, 4]),
];

/// Lines of base64 that differ by `seed`. A short one is padded if `seed` is odd.
fn base64_lines(lengths: &[usize], seed: u64) -> Vec<String> {
    let alphabet = random(Alphabet::Alnum, 62) + "+/";
    let mut state = seed;
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        char::from(alphabet.as_bytes()[(state >> 58) as usize])
    };
    let line = |&length: &usize| {
        let padding = if length < 64 { seed as usize % 2 } else { 0 };
        String::from_iter((padding..length).map(|_| next())) + &"=".repeat(padding)
    };
    lengths.iter().map(line).collect()
}

/// A text that shows a key and then [`AFTER`], and the key's base64.
fn shown(layout: usize, kind: usize, seed: u64, has_end: bool) -> (String, Vec<String>) {
    let (label, headers, lengths) = KINDS[kind];
    let mut base64 = base64_lines(lengths, seed);
    if label == " PGP" {
        base64.push(format!("={}", base64_lines(&[4], 2 * seed + 2)[0]));
    }
    let (begin, end) = (fill(&format!("«BEGIN{label}»")), fill(&format!("«END{label}»")));
    let lines = [begin.as_str()].into_iter().chain(headers.iter().copied());
    let lines = lines.chain(base64.iter().map(String::as_str)).chain(has_end.then_some(&*end));
    let text = lines.chain([AFTER]).zip(7..).map(|(line, n)| LAYOUTS[layout](n, line)).collect();
    (text, base64)
}

fn cases(seeds: Range<u64>) -> impl Iterator<Item = (String, Vec<String>)> {
    let pairs = (0..LAYOUTS.len()).flat_map(|layout| (0..KINDS.len()).map(move |k| (layout, k)));
    pairs.flat_map(move |(layout, kind)| {
        seeds.clone().flat_map(move |seed| [true, false].map(|end| shown(layout, kind, seed, end)))
    })
}

pub fn any_key() -> impl Strategy<Value = String> {
    (0..LAYOUTS.len(), 0..KINDS.len(), 0..1000u64, any::<bool>())
        .prop_map(|(layout, kind, seed, has_end)| shown(layout, kind, seed, has_end).0)
}

#[test]
fn no_line_of_a_key_is_left() {
    let mut failures = Vec::new();
    for (text, base64) in cases(0..4) {
        for text in [text.replace('\n', "\r\n"), text] {
            let left = redacted(json!({}), &text);
            // Without an END line, a last line that could be a word is kept.
            let may_stay = |line: &str| !text.contains("-END") && pem::is_word(line.as_bytes());
            let leaks = base64.iter().any(|line| left.contains(line) && !may_stay(line));
            if leaks || !left.contains(AFTER) {
                failures.push(left);
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n~~~~\n"));
}

#[test]
fn a_diff_of_two_keys_is_found_without_their_begin_lines() {
    let der =
        ["MIIEvQIBADANBgkq", "MIIEpAIBAAKCAQEA", "MIGHAgEAMBMGByqG", "MHcCAQEEI", "MIGkAgEBBD"];
    let openssh = ["b3BlbnNzaC1rZXktdjE", "QyNTUxOQAAAC", "NhAAAAAwEAAQAAA", "1zaGEyLW5pc3Rw"];
    let secrets = secrets(json!({})).unwrap();
    for start in der.into_iter().chain(openssh) {
        let side = |mark: &str, seed| {
            let mut lines = base64_lines(&[64, 64, 64, 12], seed);
            lines[0].replace_range(..start.len(), start);
            String::from_iter(lines.iter().map(|line| format!("{mark} {line}\n")))
        };
        let text = format!("2,5c2,5\n{}---\n{}{AFTER}", side("<", 1), side(">", 2));
        assert_eq!(redacted(json!({}), &text), format!("2,5c2,5\n< [PRIVATE_KEY]\n{AFTER}"));
        let streamed = stream::replay(&secrets, stream::chunks(&text, &[7, 1, 19])).unwrap();
        assert_eq!(streamed, secrets.check(&text.as_str().into()).unwrap(), "{start}");
    }
}

#[test]
fn a_stream_releases_no_line_of_a_key() {
    let secrets = secrets(json!({})).unwrap();
    for (text, _) in cases(1..2).step_by(3) {
        let whole = secrets.check(&text.as_str().into()).unwrap();
        let streamed = stream::replay(&secrets, stream::chunks(&text, &[7, 1, 19])).unwrap();
        assert_eq!(streamed, whole, "{text}");
    }
}

#[test]
fn a_stream_goes_on_after_a_key_or_a_mention() {
    let secrets = secrets(json!({})).unwrap();
    for (start, words) in
        [("«BEGIN»\n«64»\n«END»", 30), ("«BEGIN» is", 90), ("«BEGIN»\n«64»\n", 900), ("«64»", 90)]
    {
        let text = fill(start) + &" word".repeat(words);
        let (_, settled) = stream::check_partial(&secrets, &text.as_str().into()).unwrap();
        assert_eq!(text[settled..].split(' ').count(), REACH + 1, "{start}");
    }
}

#[test]
fn hostile_texts_take_linear_time() {
    let words = format!("«BEGIN»\n«64»\n{}", "a1b ".repeat(1000));
    let units = ["«BEGIN»", "a | «BEGIN»\n", "«BEGIN» x Comment: ", "«BEGIN»\na: «64»\n", &words];
    let after_one_begin = ["a: «64»\nb\n", "x Comment: a\n", "=", "\\", "A"];
    let without_begin = ["«64»\n", "«64».a ", "%0AMHcCAQEEI«99»", "sha256-«64» "];
    let texts = units.into_iter().chain(without_begin).map(|unit| ("", unit));
    for (start, unit) in texts.chain(after_one_begin.map(|unit| ("«BEGIN»\n", unit))) {
        let time = |bytes: usize| {
            let text = fill(start) + &fill(unit).repeat(bytes / fill(unit).len());
            let (prefilter, started) = (Prefilter::new(&text), Instant::now());
            pem::find(&prefilter, &mut |_, _| {});
            pem::unfinished(&text);
            started.elapsed()
        };
        // Quadratic time would be 1,024 times as long.
        let limit = 200 * time(16 << 10) + Duration::from_secs(1);
        assert!(time(512 << 10) < limit, "{unit}");
    }
}
