//! Keys are assembled at run time, so that no scanner takes this file for a leak.

mod key_layouts;

use banister_plugin::{Value, json, stream};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::format::{Alphabet, Format, Part};

/// Texts and what they become. See [`fill`] for `«…»`.
#[rustfmt::skip]
const FOUND: &[(&str, &str)] = &[
    ("密钥sk-«48»邮箱", "密钥[OPENAI_API_KEY]邮箱"),
    ("sk-ant-oat01-«95».", "[ANTHROPIC_API_KEY]."),
    ("sk-«32»", "[API_KEY]"),
    (r"a\nghp_«36»\nb", r"a\n[GITHUB_TOKEN]\nb"),
    ("?q=%20ghs_«36»&x", "?q=%20[GITHUB_TOKEN]&x"),
    ("api_key = 'sk_live_«24»'", "api_key = '[STRIPE_SECRET_KEY]'"),
    ("Bearer eyJ«20».eyJ«40».«43».", "Bearer [JWT]."),
    ("eyJ«20»..«16».«50».«22»", "[JWT]"),
    ("redis://:«8»@x#@cache:6379/0", "redis://:[PASSWORD]@cache:6379/0"),
    ("X=aws_secret_access_key=«20»/«19»", "X=aws_secret_access_key=[AWS_SECRET_ACCESS_KEY]"),
    ("secret access key : «40»", "secret access key : [AWS_SECRET_ACCESS_KEY]"),
    (r#"{\"clientSecret\":\"«30»\"}"#, r#"{\"clientSecret\":\"[SECRET]\"}"#),
    ("Authorization: Basic «22»==", "Authorization: Basic [SECRET]"),
    ("<b>secret: «32»</b>", "<b>secret: [SECRET]</b>"),
    ("token := «32»", "token := [SECRET]"),
    ("my API key is «32», thanks", "my API key is [SECRET], thanks"),
    ("password: hunter2", "password: [PASSWORD]"),
    ("The password is Tr0ub4dor&3.", "The password is [PASSWORD]."),
    ("DB_PASS=swordfish", "DB_PASS=[PASSWORD]"),
    (r#""password": "it's\"«6»""#, r#""password": "[PASSWORD]""#),
    ("Pwd=hunter2;Database=app", "Pwd=[PASSWORD];Database=app"),
    ("<password>hunter2</password>", "<password>[PASSWORD]</password>"),
    ("--password hunter2 -v", "--password [PASSWORD] -v"),
    ("密码是：hunter2别告诉别人", "密码是：[PASSWORD]别告诉别人"),
    ("«BEGIN RSA»\r\n«64»\r\n«8»\r\n«END RSA» ok", "[PRIVATE_KEY] ok"),
    (r#""«BEGIN»\n«30»\/«33»\n«6»==\n«END»\n""#, r#""[PRIVATE_KEY]\n""#),
    ("«BEGIN EC» «64» «64» «END EC»", "[PRIVATE_KEY]"),
    ("\"«BEGIN EC»\\n\" +\n  \"«64»\\n\" +\n  \"«END EC»\"", "\"[PRIVATE_KEY]\""),
    ("«BEGIN RSA»\nProc-Type: 4,ENCRYPTED\n\n«64»\n«END RSA»", "[PRIVATE_KEY]"),
    ("«BEGIN PGP»\n\n«64»\n«8»\n=«4»\n«END PGP»", "[PRIVATE_KEY]"),
    ("«BEGIN PGP»\nComment: a b c d e f g h\n\n«64»\n«END PGP»", "[PRIVATE_KEY]"),
    ("«BEGIN»\n«64»\nand so on", "[PRIVATE_KEY]\nand so on"),
    ("«BEGIN»\n«64»\n\n«64»", "[PRIVATE_KEY]"),
    ("1\t«BEGIN»\n2\t«64»\n3\t«8»\n4\t«END»\n5\tok", "1\t[PRIVATE_KEY]\n5\tok"),
    ("web | «BEGIN»\nweb | «64»\nweb | Done\nweb | id «8»", "web | [PRIVATE_KEY]\nweb | Done\nweb | id «8»"),
    ("a | «BEGIN»\nb | up\na | «64»\na | «8»\na | «END»", "a | [PRIVATE_KEY]\nb | up\na | [PRIVATE_KEY]"),
    ("log: «BEGIN»\nn: one\nlog: «64»\nn: two", "log: [PRIVATE_KEY]\nn: one\nlog: [PRIVATE_KEY]\nn: two"),
    (" «BEGIN»\n-«64»\n-«8»\n+«64»\n+«12»\n «END»\n ok", " [PRIVATE_KEY]\n ok"),
    ("«BEGIN»\n«64»\nIt lacks «END», you see", "[PRIVATE_KEY]\nIt lacks «END», you see"),
    ("«BEGIN»\n«64»\nssh-ed25519 «68» ada", "[PRIVATE_KEY]\nssh-ed25519 «68» ada"),
    ("«BEGIN»\n«64»\n-----BEGIN CERTIFICATE-----\n«64»", "[PRIVATE_KEY]\n-----BEGIN CERTIFICATE-----\n«64»"),
    ("$ tail key\n«64»\n«64»\n«8»\n«END RSA»\nok", "$ tail key\n[PRIVATE_KEY]\nok"),
    ("web | «70»\nweb | «70»\nweb | «8»\nweb | «END»", "web | [PRIVATE_KEY]"),
    ("«64»\n-----END CERTIFICATE-----\n«64»\n«END»", "«64»\n-----END CERTIFICATE-----\n[PRIVATE_KEY]"),
    ("2c2\n< MC4CAQAwBQYD«52»\n---\n> MC4CAQAwBQYD«52»\nok", "2c2\n< [PRIVATE_KEY]\nok"),
    ("< MEcCAQAwBQYD«52»\n< «36»\n---\n> MEcCAQAwBQYD«52»\n> «36»", "< [PRIVATE_KEY]"),
    ("nonce «64»\nkey MIIEvQIBADANBgkq«300» ok", "nonce «64»\nkey [PRIVATE_KEY] ok"),
    (r"a\n«64»\n«8»\n«END»\n", r"a\n[PRIVATE_KEY]\n"),
    ("«64»\na: up\nb: up\nc: «8»\n«END»", "[PRIVATE_KEY]\na: up\nb: up\nc: [PRIVATE_KEY]"),
    (r"a\nMHcCAQEEI«55»\n«64»", r"a\n[PRIVATE_KEY]"),
];

#[rustfmt::skip]
const CLEAN: &[&str] = &[
    "task-«48»", "sk-learn-pipeline-tutorial-for-beginners-2025-v2", "sk-...", "pk_live_«24»",
    "sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx", "sk-proj-your-own-project-key-goes-right-here",
    "api_key: YOUR_API_KEY_GOES_HERE", "api_key=${OPENAI_API_KEY}", "api_key: [OPENAI_API_KEY_2]",
    "password: [PASSWORD]", "PASSWORD=[PASSWORD_2]", "mysql://app:[PASSWORD]@db", "[PRIVATE_KEY]",
    "password: required", "password = os.environ['PW']", "password: <your password>",
    "\"password\": \"********\"", "\"password\": \"Please enter it\"", "PASSWORD=$DB_PASSWORD",
    "the password is incorrect", "password:\n\nhunter2", "PWD=/home/ada", "bypass: rule42",
    "postgres://user:password@db", "https://example.com:8080?to=ada@example.com",
    "token = getAccessTokenFromRequest", "public_key: «44»", "nextPageToken: «40»",
    "token: 550e8400-e29b-41d4-a716-446655440000", "key: da39a3ee5e6b4b0d3255bfef95601890afd80709",
    "PASSWORD=sk-ant-api03-...", "password = settings.db2_password", "password: 'a1****b2'",
    "ghp_YourPersonalAccessTokenGoesHere123456",
    "hash_password::<Sha256>(x)", "password: core::PCWSTR",
    "PASSWORD=getenv('PW')",
    "eyJ«60»", "it starts with «BEGIN RSA» and goes on", "«BEGIN»\n...\n«END»",
    "-----BEGIN PUBLIC KEY-----\n«64»\n-----END PUBLIC KEY-----",
    "1\t«BEGIN»\n2\t...\n3\t«END»", "it starts with «BEGIN».\nThe nonce «64» is public",
    "look for `«BEGIN»` in it\n\nnonce: «64»", "«BEGIN»\nand its public half:\nssh-ed25519 «68»",
    "a | «BEGIN»\na | -----BEGIN CERTIFICATE-----\na | «64»\na | -----END CERTIFICATE-----",
    "«BEGIN»\ncommit da39a3ee5e6b4b0d3255bfef95601890afd80709da39a3ee5e6b4b0d3255bfef",
    "HEADER = \"«BEGIN»\"\nreader = loadRSAPrivateKeyFromPEMFile2\nintegrity = \"sha384-«64»\"",
    "a.pem:1:«BEGIN»\nsrc/main/java/com/acme/Project2/security/keys/PemReaderFactoryImpl.java:9:",
    "«64»\n«64»\n«8»\n-----END CERTIFICATE-----", "«64»\nIt lacks «END», you see", "«64»\n«64»",
    // A certificate, a signing request, and public keys: RSA in two forms, P-256 and Ed25519.
    "< MIIDazCCAlOgAwIB«48»\n< «64»", "MIICijCCAXICAQAw«48»", "MIIBIjANBgkqhkiG«48»",
    "MIIBCgKCAQEA«52»", "MFkwEwYHKoZIzj0C«48»", "MCowBQYDK2VwAyEA«43»=",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI«43»", "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC...",
];

/// Characters of `alphabet` that look random, and are the same on every run.
fn random(alphabet: Alphabet, count: usize) -> String {
    let letters =
        Vec::from_iter((0..128u8).filter(|&c| alphabet.has(c) && c.is_ascii_alphanumeric()));
    (0..count).map(|at| char::from(letters[(at * 23 + 1) % letters.len()])).collect()
}

/// Replaces `«N»` with N letters and digits, and `«BEGIN RSA»` or `«END»` with a private key's line.
fn fill(template: &str) -> String {
    let expand = |slot: &str| match slot.parse() {
        Ok(count) => random(Alphabet::Alnum, count),
        _ if slot.ends_with("PGP") => format!("-----{slot} PRIVATE KEY BLOCK-----"),
        _ => format!("-----{slot} PRIVATE KEY-----"),
    };
    let parts = template.split(['«', '»']).enumerate();
    parts.map(|(place, part)| if place % 2 == 0 { part.into() } else { expand(part) }).collect()
}

/// The shortest token of a format, for each of its prefixes.
fn tokens(format: &Format) -> impl Iterator<Item = String> {
    let body = String::from_iter(format.body.iter().map(|part| match *part {
        Part::Text(text) => text.into(),
        Part::Run(alphabet, least, _) | Part::Rest(alphabet, least) => {
            random(alphabet, least.into())
        }
    }));
    format.prefixes.split(' ').map(move |prefix| format!("{prefix}{body}"))
}

fn long_key() -> String {
    fill(&format!("«BEGIN RSA»\n{}«12»\n«END RSA»", "«64»\n".repeat(48)))
}

fn secrets(config: Value) -> Result<Secrets> {
    Secrets::new(serde_json::from_value(config)?)
}

fn redacted(config: Value, text: &str) -> String {
    let verdict = secrets(config).unwrap().check(&text.into()).unwrap();
    let mut text = text.to_owned();
    for Finding { range, label } in verdict.findings().iter().rev() {
        text.replace_range(range.clone(), &format!("[{label}]"));
    }
    text
}

#[test]
fn credentials_are_found() {
    for (text, expected) in FOUND {
        assert_eq!(redacted(json!({}), &fill(text)), fill(expected), "{text}");
    }
}

#[test]
fn look_alikes_pass() {
    for text in CLEAN.iter().map(|text| fill(text)) {
        assert_eq!(redacted(json!({}), &text), text);
    }
}

#[test]
fn no_row_is_hidden_by_another() {
    for format in providers::FORMATS {
        for token in tokens(format) {
            let expected = format!("用[{}]. Or", format.label);
            assert_eq!(redacted(json!({}), &format!("用{token}. Or")), expected, "{token}");
            let highlighted = format!("\x1b[31m{}\x1b[m{}", &token[..3], &token[3..]);
            assert_eq!(redacted(json!({}), &highlighted), format!("\x1b[31m[{}]", format.label));
        }
    }
}

#[test]
fn an_aws_secret_is_known_by_its_id() {
    let text = format!("AKIA{},{}", random(Alphabet::Upper, 16), fill("«40»"));
    assert_eq!(redacted(json!({}), &text), "[AWS_ACCESS_KEY_ID],[AWS_SECRET_ACCESS_KEY]");
}

#[test]
fn every_label_is_documented() {
    let page = include_str!("../../../docs/plugins/secrets.md");
    for label in labels() {
        assert!(page.contains(&format!("`{label}`")), "{label}");
    }
}

#[test]
fn kinds_are_chosen_and_values_allowed() {
    let (key, text) = (fill("sk-«48»"), fill("api_key=sk-«48» password=hunter2"));
    let expected = format!("api_key={key} password=[PASSWORD]");
    assert_eq!(redacted(json!({"kinds": ["PASSWORD"]}), &text), expected);
    assert_eq!(redacted(json!({"allow": [key]}), &text), expected);
    for bad in [json!({"kinds": []}), json!({"kinds": ["OPENAI"]}), json!({"kind": ["JWT"]})] {
        assert!(secrets(bad).is_err());
    }
}

#[test]
fn a_long_key_streams_as_one_finding() {
    let key = long_key();
    let text = format!("Here it is:\n{key}\nKeep it safe, and tell nobody that you have it.");
    let verdict = stream::replay(&secrets(json!({})).unwrap(), text.split_inclusive(|_| true));
    assert_eq!(verdict.unwrap().findings(), [Finding::new(12..12 + key.len(), PRIVATE_KEY)]);
}

fn texts() -> impl Strategy<Value = String> {
    let samples = FOUND.iter().map(|(text, _)| text).chain(CLEAN).map(|text| fill(text));
    let words = "password|secret|access|key|public|is|=|:|Bearer|Basic|auth|the|a|and|密码|是|好|\"|>|+|\
                 hunter2|«32»|«64»|«BEGIN»|«BEGIN PGP»|«END»|«END PGP»|Comment:|-----END|\
                 web:|«8»|«6»==";
    let piece = prop_oneof![
        1 => Just(long_key()),
        6 => key_layouts::any_key(),
        10 => select(Vec::from_iter(providers::FORMATS.iter().flat_map(tokens))),
        30 => select(Vec::from_iter(samples)),
        160 => select(Vec::from_iter(words.split('|').map(fill))),
    ];
    let gap = select(&[" ", " ", " ", " ", "", "\n", "\n", "\n\n", ", ", "\\n", "\x1b[1m"][..]);
    prop::collection::vec((piece, gap), 0..40)
        .prop_map(|pieces| pieces.into_iter().map(|(piece, gap)| piece + gap).collect())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_cutting_streams_to_the_same_verdict(
        text in texts(),
        sizes in prop::collection::vec(1..24usize, 1..8),
    ) {
        let chunks = stream::chunks(&text, &sizes);
        let secrets = secrets(json!({})).unwrap();
        let whole = secrets.check(&text.as_str().into()).unwrap();
        prop_assert_eq!(stream::replay(&secrets, chunks).unwrap(), whole);
    }

    #[test]
    fn findings_are_pieces_of_any_text(
        text in texts(),
        noise in prop::collection::vec((any::<prop::sample::Index>(), any::<char>()), 0..60),
    ) {
        let mut text = text;
        for (place, c) in noise {
            text.insert(text.floor_char_boundary(place.index(text.len() + 1)), c);
        }
        for finding in secrets(json!({})).unwrap().check(&text.as_str().into()).unwrap().findings() {
            prop_assert!(text.get(finding.range.clone()).is_some_and(|piece| !piece.is_empty()));
        }
    }

    #[test]
    fn any_legacy_openai_key_is_found(body in prop::collection::vec(0..62usize, 48)) {
        let letters = random(Alphabet::Alnum, 62);
        let body = String::from_iter(body.into_iter().map(|at| &letters[at..=at]));
        prop_assert_eq!(redacted(json!({}), &format!("用sk-{body}吧")), "用[OPENAI_API_KEY]吧");
    }
}
