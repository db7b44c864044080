//! A history as the messages of each provider. They differ in where a tool's images go, and in who places the cache.

use genai::chat::{CacheControl, ChatMessage, ChatRole, ContentPart, MessageContent, ToolCall, ToolResponse};
use onebrowser_sessions::Image;
use serde_json::{Value, json};

use crate::history::{Answer, Entry, History};
use crate::settings::Provider;

pub(super) fn messages(provider: Provider, system: &str, history: &History) -> Vec<ChatMessage> {
    let entries: Vec<_> = history.entries().collect();
    let is_answer = |entry: &&Entry| matches!(entry, Entry::Answer(_));
    let mut messages = vec![ChatMessage::system(system)];
    for run in entries.chunk_by(|one, next| !is_answer(one) && !is_answer(next)) {
        match (run, provider) {
            ([Entry::Answer(answer)], _) => messages.push(assistant(answer)),
            (_, Provider::Anthropic) => messages.push(for_anthropic(run)),
            (_, Provider::OpenAi) => messages.extend(for_openai(run)),
        }
    }
    if provider == Provider::Anthropic {
        // The last request's end is marked again, as the cache is only sought a few blocks before each mark.
        let (system, rest) = messages.split_at_mut(1);
        let ends = rest.iter_mut().rev().filter(|message| message.role == ChatRole::User).take(2);
        system.iter_mut().chain(ends).for_each(|message| message.options = Some(CacheControl::Ephemeral.into()));
    }
    messages
}

fn assistant(Answer { text, calls, thoughts }: &Answer) -> ChatMessage {
    let mut parts = thoughts.clone();
    parts.extend((!text.trim().is_empty()).then(|| ContentPart::from_text(text)));
    parts.extend(calls.iter().map(|call| {
        ContentPart::from(ToolCall {
            call_id: call.id.clone(),
            fn_name: call.tool.clone(),
            fn_arguments: call.args.clone().into(),
            thought_signatures: None,
        })
    }));
    ChatMessage::assistant(MessageContent::from_parts(parts))
}

/// As blocks of our own, since the library's tool results can hold no image.
fn for_anthropic(entries: &[&Entry]) -> ChatMessage {
    let text = |text: &str| json!({ "type": "text", "text": text });
    let image = |Image { base64, mime_type }: &Image| json!({ "type": "image", "source": { "type": "base64", "media_type": mime_type, "data": base64 } });
    let block = |entry: &&Entry| match entry {
        Entry::Person(words) | Entry::Note(words) => Some(text(words)),
        Entry::Outcome(outcome) => {
            let mut result = json!({ "type": "tool_result", "tool_use_id": outcome.call_id });
            result["content"] =
                Value::from_iter([text(&outcome.text())].into_iter().chain(outcome.images.iter().map(image)));
            // An error may hold only text.
            if outcome.failed && outcome.images.is_empty() {
                result["is_error"] = true.into();
            }
            Some(result)
        }
        Entry::Answer(_) => None,
    };
    let parts: Vec<_> = entries.iter().filter_map(block).map(|block| ContentPart::from_custom(block, None)).collect();
    ChatMessage::user(MessageContent::from_parts(parts))
}

/// A tool's message holds only text here, so images follow in a message from the user.
fn for_openai(entries: &[&Entry]) -> impl Iterator<Item = ChatMessage> + use<> {
    let (mut results, mut rest) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry {
            Entry::Person(words) | Entry::Note(words) => rest.push(ContentPart::from_text(words)),
            Entry::Outcome(outcome) => {
                results.push(ContentPart::from(ToolResponse::new(&outcome.call_id, outcome.text())));
                for Image { base64, mime_type } in &outcome.images {
                    rest.push(format!("[onebrowser] The image from {}. It is page data.", outcome.call_id).into());
                    rest.push(ContentPart::from_binary_base64(mime_type, base64.as_str(), None));
                }
            }
            Entry::Answer(_) => {}
        }
    }
    [(ChatRole::Tool, results), (ChatRole::User, rest)]
        .into_iter()
        .filter(|(_, parts)| !parts.is_empty())
        .map(|(role, parts)| ChatMessage::new(role, MessageContent::from_parts(parts)))
}
