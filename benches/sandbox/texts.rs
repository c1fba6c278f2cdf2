//! What the benchmarks check.

const ENGLISH: &str = "Thanks for getting back to me so quickly. The kettle arrived on 14 March, two days later \
    than promised, and the lid does not close unless I press it down. I would like a replacement rather than \
    a refund, if you still have the green one. Could you tell me whether I have to send this one back first? ";
const CHINESE: &str = "感谢您的及时回复。水壶在3月14日送到，比约定的时间晚了两天，而且壶盖不用力按就盖不上。\
    如果还有绿色的，我想换一个，不想退款。请问我需要先把这个寄回去吗？";

fn repeated(piece: &str, bytes: usize) -> String {
    let mut text = piece.repeat(bytes / piece.len() + 1);
    text.truncate(text.floor_char_boundary(bytes));
    text
}

pub fn english(bytes: usize) -> String {
    repeated(ENGLISH, bytes)
}

pub fn chinese(bytes: usize) -> String {
    repeated(CHINESE, bytes)
}

/// 1 KB of prose with an address, a phone number and a key in it.
pub fn message() -> String {
    let findings = format!(
        " Write to ada@example.com or call 415-555-0134. My key is {}_{}.",
        "ghp",
        repeated("x7Kq2mZp9Rw4Tn", 36)
    );
    english(1024 - findings.len()) + &findings
}

/// Digits, findings, and the starts of findings, without end.
pub fn hostile(bytes: usize) -> impl Iterator<Item = String> {
    ["7", "1 ", "ada@example.com ", "sk-", "password="]
        .into_iter()
        .map(move |piece| repeated(piece, bytes))
}
