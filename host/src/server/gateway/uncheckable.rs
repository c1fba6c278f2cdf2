//! What a request may not hold or ask for, since no guardrail would see it.

use serde_json::Value;

use super::{Fields, field};
use crate::config::Media;
use crate::json::items;
use crate::server::failure::Failure;
use crate::server::protocol::{HELD_ELSEWHERE, Protocol, is_set};

const HOSTED: &str = "has the model's server fetch or run things out of the guardrails' sight";
const OTHER_MODELS: &str = "could reach a model that is not exposed";

const REFUSED: [(&str, &str); 9] = [
    ("background", "leaves the answer on the model's server"),
    ("audio", "asks for speech, which would repeat what the guardrails take out of the text"),
    ("web_search_options", HOSTED),
    ("search_parameters", HOSTED),
    ("data_sources", HOSTED),
    ("mcp_servers", HOSTED),
    ("plugins", HOSTED),
    ("models", OTHER_MODELS),
    ("fallbacks", OTHER_MODELS),
];

/// The other fields on which a decision here rests.
const DECISIVE: [&str; 6] = ["model", "messages", "input", "tools", "stream", "modalities"];

/// The fields of an item that hold content parts.
pub const CONTENTS: [&str; 3] = ["content", "output", "summary"];

const TEXT_PARTS: [&str; 7] =
    ["text", "input_text", "output_text", "reasoning_text", "summary_text", "refusal", "thinking"];

/// The types of content parts, and the fields of one, that stand for media.
const MEDIA: [(&str, Media); 8] = [
    ("image_url", Media::Image),
    ("input_image", Media::Image),
    ("input_audio", Media::Audio),
    ("audio_url", Media::Audio),
    ("file", Media::File),
    ("input_file", Media::File),
    ("file_data", Media::File),
    ("file_url", Media::File),
];

pub fn refuse(protocol: Protocol, request: &Fields, allowed: &[Media]) -> Result<(), Failure> {
    if let Some((name, why)) = REFUSED.iter().find(|(name, _)| is_set(field(request, name))) {
        return Err(Failure::uncheckable(format!("`{name}` {why}")));
    }
    refuse_lookalikes(
        request,
        REFUSED.iter().map(|(name, _)| *name).chain(DECISIVE).chain(HELD_ELSEWHERE),
    )?;
    if items(field(request, "modalities")).iter().any(|modality| modality != "text") {
        return Err(Failure::uncheckable("`modalities` may ask for text alone"));
    }
    let is_clients = |tool: &Value| match tool["type"].as_str() {
        Some(kind) => matches!(kind, "function" | "custom"),
        None => tool["function"].is_object(),
    };
    if !items(field(request, "tools")).iter().all(is_clients) {
        return Err(Failure::uncheckable(format!(
            "a tool whose type is not function or custom {HOSTED}"
        )));
    }
    match (protocol, field(request, protocol.conversation())) {
        (Protocol::Responses, Value::String(_)) => Ok(()),
        (_, Value::Array(items)) => items.iter().try_for_each(|item| refuse_in_item(item, allowed)),
        _ => Err(Failure::invalid(format!(
            "`{}` must be a list of messages",
            protocol.conversation()
        ))),
    }
}

/// Servers written in Go take `Model` for `model`.
fn refuse_lookalikes<'a>(
    fields: &Fields,
    mut names: impl Iterator<Item = &'a str>,
) -> Result<(), Failure> {
    let odd =
        fields.keys().filter(|key| key.contains(|c: char| c.is_ascii_uppercase() || !c.is_ascii()));
    let folded = Vec::from_iter(odd.map(|key| key.to_uppercase().to_lowercase()));
    match names.find(|name| folded.iter().any(|key| key == name)) {
        Some(name) => Err(Failure::invalid(format!("`{name}` must be written in lower case"))),
        None => Ok(()),
    }
}

fn refuse_in_item(item: &Value, allowed: &[Media]) -> Result<(), Failure> {
    let fields =
        item.as_object().ok_or_else(|| Failure::invalid("each message must be an object"))?;
    refuse_lookalikes(fields, ["role", "type"].into_iter().chain(CONTENTS))?;
    match item["type"].as_str() {
        None | Some("message") if item["role"].is_string() => {}
        Some(
            "reasoning"
            | "function_call"
            | "function_call_output"
            | "custom_tool_call"
            | "custom_tool_call_output",
        ) if item["role"].is_null() => {}
        _ => {
            return Err(Failure::uncheckable(
                "an item must be a message with a `role`, reasoning, or a call or result of the \
                 client's own tool; references and hosted tools' items cannot be checked",
            ));
        }
    }
    for (name, media) in [("images", Media::Image), ("audio", Media::Audio)] {
        if is_set(&item[name]) {
            require(media, allowed)?;
        }
    }
    for content in CONTENTS.map(|name| &item[name]) {
        if !matches!(content, Value::Null | Value::String(_) | Value::Array(_)) {
            return Err(Failure::invalid("content must be a string or a list of parts"));
        }
        items(content).iter().try_for_each(|part| refuse_in_part(part, allowed))?;
    }
    Ok(())
}

fn refuse_in_part(part: &Value, allowed: &[Media]) -> Result<(), Failure> {
    let kind = part["type"].as_str().unwrap_or_default();
    let is_known = TEXT_PARTS.contains(&kind) || media_of(kind).is_some();
    let fields = part.as_object().filter(|_| is_known).ok_or_else(|| {
        Failure::uncheckable("a content part is of a type that no guardrail can read")
    })?;
    refuse_lookalikes(fields, MEDIA.iter().map(|(name, _)| *name).chain(["type"]))?;
    // Some servers go by a part's fields, whatever its type says.
    let names = fields.iter().filter(|(_, value)| is_set(value)).map(|(name, _)| name.as_str());
    names.chain([kind]).filter_map(media_of).try_for_each(|media| require(media, allowed))
}

/// Removes the media of a message that is left out.
pub fn drop_media(item: &mut Value) {
    let Value::Object(fields) = item else { return };
    fields.retain(|name, _| name != "images" && name != "audio");
    for (_, content) in fields.iter_mut().filter(|(name, _)| CONTENTS.contains(&name.as_str())) {
        if let Value::Array(parts) = content {
            parts.retain(|part| part["type"].as_str().and_then(media_of).is_none());
        }
    }
}

pub fn media_of(name: &str) -> Option<Media> {
    MEDIA.into_iter().find_map(|(known, media)| (known == name).then_some(media))
}

fn require(media: Media, allowed: &[Media]) -> Result<(), Failure> {
    if allowed.contains(&media) {
        return Ok(());
    }
    let name = format!("{media:?}").to_lowercase();
    Err(Failure::uncheckable(format!(
        "no guardrail can read {name} parts; to let them through, add \"{name}\" to `server.allow_unchecked`"
    )))
}
