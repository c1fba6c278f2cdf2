//! Cues: the words before a number that say what kind of number it is.

use banister_plugin::text::is_unspaced;

use crate::text::{Cursor, is_digit, narrow};

/// How far back to look for a cue. Two Chinese characters count as a word, as they do in a stream.
pub const WINDOW_WORDS: usize = 4;
const WINDOW_BYTES: usize = 64;

/// Words that tie a verb to the number: "reach her at", but not "called about".
const LINKS: &[&str] = &["at", "on", "me", "us", "我"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cue {
    None,
    Phone,
    /// A word such as "call", which is often about something else.
    Call,
    /// A word such as "text", which counts as `Call` only if a word from `LINKS` follows it.
    Reach,
    Card,
    Ssn,
    CnId,
    Ip,
    Version,
    /// A name for a number that is not personal, such as "order".
    Other,
}

/// The nearest cue. A cue that rules out personal data counts only if it directly names the number:
/// "order no. 138…" is an order, but "order late, 138…" is a phone.
pub fn before(number: Cursor) -> Cue {
    let mut rest = window(number);
    let (mut is_name, mut is_linked) = (true, false);
    while let Some(last) = rest.chars().next_back() {
        let (word, cue) = last_word(rest).unwrap_or((&rest[rest.len() - last.len_utf8()..], None));
        match cue {
            Some(Cue::None) => {}
            Some(Cue::Other | Cue::Version) if !is_name => return Cue::None,
            Some(Cue::Call) if !is_name && !is_linked => return Cue::None,
            Some(Cue::Reach) => return if is_linked { Cue::Call } else { Cue::None },
            Some(cue) => return cue,
            None => is_name &= !last.is_alphabetic() && !matches!(narrow(last), ',' | ';' | '。'),
        }
        is_linked |= LINKS.iter().any(|link| word.eq_ignore_ascii_case(link));
        rest = &rest[..rest.len() - word.len()];
    }
    Cue::None
}

/// Whether a name for personal data is written as one word with the number.
pub fn touches(number: Cursor) -> bool {
    let cue = last_word(number.before().trim_end_matches(['-', '_'])).and_then(|(_, cue)| cue);
    matches!(cue, Some(Cue::Phone | Cue::Card | Cue::Ssn | Cue::Ip))
}

/// The last few words, back to an earlier number or a blank line.
fn window(number: Cursor<'_>) -> &str {
    let before = number.before();
    let (mut start, mut half_words, mut in_word, mut line_breaks) = (before.len(), 0, false, 0);
    for (at, c) in before.char_indices().rev() {
        let is_wide = is_unspaced(c);
        if c.is_whitespace() {
            line_breaks += usize::from(c == '\n');
        } else {
            half_words += if is_wide { 1 } else { 2 * usize::from(!in_word) };
            line_breaks = 0;
        }
        in_word = !is_wide && !c.is_whitespace();
        let is_far = half_words > 2 * WINDOW_WORDS || before.len() - at > WINDOW_BYTES;
        // The digit of a name such as `phone2` or `ipv4` is no earlier number.
        let is_number = is_digit(narrow(c)) && !before[..at].ends_with(char::is_lowercase);
        if is_far || is_number || line_breaks > 1 {
            break;
        }
        start = at;
    }
    &before[start..]
}

/// The last word of `text`, and its cue if the word is known. `Cue::None` marks a word that may
/// come between a name and its number.
fn last_word(text: &str) -> Option<(&str, Option<Cue>)> {
    let last = text.chars().next_back()?;
    if is_unspaced(last) {
        let (word, cue) = UNSPACED.iter().find(|(word, _)| text.ends_with(word))?;
        return Some((&text[text.len() - word.len()..], Some(*cue)));
    }
    let is_letter = |c: char| !is_unspaced(c) && c.is_alphabetic();
    let mut word = &text[text.trim_end_matches(is_letter).len()..];
    if text[..text.len() - word.len()].ends_with('\\') && word.len() > 1 {
        word = word.strip_prefix(['n', 'r', 't']).unwrap_or(word);
    }
    // In camel case, such as `homePhone`, only the last word counts.
    if let Some(hump) = word.as_bytes().windows(2).rposition(is_hump) {
        word = &word[hump + 1..];
    }
    let mut lower = [0; 16];
    let cue = lower.get_mut(..word.len()).and_then(|lower| {
        lower.copy_from_slice(word.as_bytes());
        lower.make_ascii_lowercase();
        spaced(str::from_utf8(lower).ok()?)
    });
    (!word.is_empty()).then_some((word, cue))
}

fn is_hump(pair: &[u8]) -> bool {
    pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
}

fn spaced(word: &str) -> Option<Cue> {
    Some(match word {
        "phone" | "phones" | "telephone" | "tel" | "ph" | "mobile" | "mob" | "cell"
        | "cellphone" | "phonenumber" | "landline" | "fax" | "hotline" | "whatsapp" | "msisdn"
        | "telefon" | "telefono" | "teléfono" | "telefone" | "téléphone" | "tél" | "móvil"
        | "celular" | "handy" | "wechat" | "wx" | "vx" => Cue::Phone,
        "call" | "calling" | "dial" | "contact" | "desk" | "office" | "callback" => Cue::Call,
        "called" | "ring" | "text" | "sms" | "message" | "reach" | "reached" | "answer"
        | "answering" => Cue::Reach,
        "card" | "cards" | "cc" | "pan" | "visa" | "mastercard" | "amex" | "maestro"
        | "unionpay" | "debit" | "creditcard" | "cardnumber" => Cue::Card,
        "ssn" | "social" | "itin" => Cue::Ssn,
        "idcard" | "resident" => Cue::CnId,
        "ip" | "ipv" | "host" | "server" | "address" | "addr" | "dns" | "gateway" | "ping"
        | "client" | "http" | "https" => Cue::Ip,
        "version" | "ver" | "v" | "build" | "release" | "firmware" | "driver" | "kernel"
        | "section" | "clause" | "chapter" | "oid" => Cue::Version,
        "order" | "invoice" | "tracking" | "waybill" | "shipment" | "parcel" | "ticket"
        | "serial" | "sn" | "sku" | "part" | "model" | "item" | "batch" | "lot" | "isbn"
        | "ean" | "upc" | "gtin" | "imei" | "transaction" | "txn" | "ref" | "reference"
        | "timestamp" | "ts" | "total" | "amount" | "price" | "balance" | "trace" | "request"
        | "job" | "po" => Cue::Other,
        "number" | "no" | "nr" | "num" | "id" | "code" | "is" | "was" => Cue::None,
        _ => return None,
    })
}

/// Cue words in scripts without spaces. A word that is a suffix of another must be listed after it.
#[rustfmt::skip]
const UNSPACED: &[(&str, Cue)] = &[
    ("电话", Cue::Phone), ("電話", Cue::Phone), ("手机", Cue::Phone), ("手機", Cue::Phone),
    ("座机", Cue::Phone), ("传真", Cue::Phone), ("热线", Cue::Phone), ("致电", Cue::Phone),
    ("拨打", Cue::Phone), ("回电", Cue::Phone), ("携帯", Cue::Phone), ("전화", Cue::Phone),
    ("联系方式", Cue::Phone), ("联系", Cue::Call), ("聯絡", Cue::Call), ("打", Cue::Call),
    ("卡", Cue::Card), ("カード", Cue::Card),
    ("身份证", Cue::CnId), ("身份證", Cue::CnId), ("证件", Cue::CnId),
    ("社会安全", Cue::Ssn), ("社安", Cue::Ssn),
    ("地址", Cue::Ip), ("服务器", Cue::Ip),
    ("版本", Cue::Version), ("固件", Cue::Version),
    ("订单", Cue::Other), ("訂單", Cue::Other), ("单号", Cue::Other), ("运单", Cue::Other),
    ("工单", Cue::Other), ("流水", Cue::Other), ("编号", Cue::Other), ("序列", Cue::Other),
    ("型号", Cue::Other), ("货号", Cue::Other), ("发票", Cue::Other), ("金额", Cue::Other),
    ("时间戳", Cue::Other),
    ("号", Cue::None), ("號", Cue::None), ("码", Cue::None), ("碼", Cue::None),
    ("是", Cue::None), ("为", Cue::None),
];
