//! Tool names and call ids that every model server accepts.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use crate::{Message, ToolCall};

const MAX_NAME_BYTES: usize = 64;

fn is_legal_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

fn is_legal(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_legal_char)
}

/// A legal name for each of the distinct `wanted` ones. A legal one stays as it is; another is
/// respelt, and gets a hash of itself where that loses too much.
pub fn legal_names(wanted: &[String]) -> Vec<String> {
    let mut taken: HashSet<String> = wanted.iter().filter(|name| is_legal(name)).cloned().collect();
    let mut respell = |name: &str| {
        let mut spelt = name.replace(|c| !is_legal_char(c), "_").to_ascii_lowercase();
        if !name.is_ascii() || !is_legal(&spelt) || taken.contains(&spelt) {
            let hash = hex::encode(&Sha256::digest(name)[..4]);
            spelt.truncate(MAX_NAME_BYTES - hash.len() - 1);
            spelt = format!("{}_{hash}", spelt.trim_end_matches('_'));
        }
        taken.insert(spelt.clone());
        spelt
    };
    wanted.iter().map(|name| if is_legal(name) { name.clone() } else { respell(name) }).collect()
}

/// Gives each call an id that is legal, and new to the conversation. Some servers send none, and
/// some the same one every time.
pub fn assign_ids(calls: &mut [ToolCall], conversation: &[Message]) {
    let earlier = conversation.iter().flat_map(|message| &message.tool_calls);
    let mut taken: HashSet<String> = earlier.map(|call| call.id.clone()).collect();
    for call in calls {
        if !is_legal(&call.id) || !taken.insert(call.id.clone()) {
            call.id = new_id();
        }
    }
}

pub fn new_id() -> String {
    format!("call_{:016x}", rand::random::<u64>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_names_become_distinct_and_legal() {
        let long = "x".repeat(70);
        let wanted =
            ["Billing Agent", "billing agent", "Sales", "账单", "退款", "a b", "a_b", &long, ""];
        let names = legal_names(&wanted.map(String::from));
        assert_eq!([&names[0], &names[2], &names[6]], ["billing_agent", "Sales", "a_b"]);
        assert!(names.iter().all(|name| is_legal(name)), "{names:?}");
        assert_eq!(HashSet::<&String>::from_iter(&names).len(), wanted.len());
    }
}
