//! One call to a model, streamed, and tried again while its server is busy.

mod failure;
mod wire;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, StopReason, StreamEnd, ToolCall};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};

pub(crate) use failure::{Failure, Remedy};

use crate::event::{Event, Usage};
use crate::history::History;
use crate::prompt::Briefing;
use crate::settings::{Model, Provider};

const RETRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// A local model may read a long prompt for minutes before its first word.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Anthropic demands a limit.
const OUTPUT_TOKENS: u32 = 16_000;
const LARGEST_REPLY_BYTES: usize = 2 << 20;
const MOST_FRAMES: usize = 200_000;

/// For requests that carry a key.
pub fn http_client() -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc is a far larger build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect would take Anthropic's key header along.
    reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT)
}

/// Made on first use, as it reads the system's certificates.
static CLIENT: LazyLock<Result<genai::Client, String>> = LazyLock::new(|| {
    let http = http_client().build().map_err(|error| format!("Could not set up TLS: {error:?}"))?;
    genai::Client::builder().with_reqwest(http).build().map_err(|error| error.to_string())
});

/// What a whole reply holds beside its text.
#[derive(Default)]
pub(crate) struct Completion {
    pub calls: Vec<ToolCall>,
    pub thoughts: Vec<ContentPart>,
}

impl Model {
    /// Text and usage go to `emit` as they come.
    pub(crate) async fn complete(
        &self,
        briefing: &Briefing,
        history: &History,
        mut emit: impl FnMut(Event),
    ) -> Result<Completion, Failure> {
        let mut retries = 0;
        loop {
            let messages = wire::messages(self.provider, &briefing.system, history);
            let request = ChatRequest::new(messages).with_tools(briefing.tools.clone());
            let mut has_spoken = false;
            let result = self.attempt(request, |event| {
                has_spoken = true;
                emit(event);
            });
            let (message, asked) = match result.await {
                Err(Failure { message, remedy: Remedy::Retry(asked) }) if !has_spoken && retries < RETRIES => {
                    (message, asked)
                }
                other => return other,
            };
            let backoff = FIRST_PAUSE.mul_f64(f64::from(1 << retries) * (1.0 - fastrand::f64() / 4.0));
            let pause = asked.filter(|pause| !pause.is_zero()).unwrap_or(backoff);
            if pause > LONGEST_PAUSE {
                return Err(Failure::new(format!("{message} It asks for a pause of {} s.", pause.as_secs())));
            }
            emit(Event::Retry { message, delay: pause.as_millis() as u64 });
            tokio::time::sleep(pause).await;
            retries += 1;
        }
    }

    async fn attempt(&self, request: ChatRequest, mut emit: impl FnMut(Event)) -> Result<Completion, Failure> {
        let client = CLIENT.as_ref().map_err(Failure::new)?;
        let failed = |error| Failure::of(error, self);
        let refused = Arc::new(AtomicBool::new(false));
        let options = self.options(refused.clone());
        let mut stream = client.exec_chat_stream(self.target(), request, Some(&options)).await.map_err(failed)?.stream;
        let mut size = 0;
        for _ in 0..MOST_FRAMES {
            match stream.next().await.ok_or_else(Failure::cut)?.map_err(failed)? {
                ChatStreamEvent::Chunk(chunk) if !chunk.content.is_empty() => {
                    size += chunk.content.len();
                    emit(Event::Message { content: chunk.content });
                }
                ChatStreamEvent::End(end) => {
                    end.captured_usage.iter().for_each(|usage| emit(Event::Usage(usage_of(usage))));
                    return conclude(end, refused.load(Ordering::Relaxed));
                }
                _ => {}
            }
            if size > LARGEST_REPLY_BYTES {
                break;
            }
        }
        Err(Failure::new("The model's reply went on past our output limit, and was cut short."))
    }

    /// The library reads options out of a model's name, and would send `mistral-medium` as `mistral`. So it is told
    /// no name, and the real one goes into the body.
    fn target(&self) -> ServiceTarget {
        let adapter = match self.provider {
            Provider::Anthropic => AdapterKind::Anthropic,
            Provider::OpenAi => AdapterKind::OpenAI,
        };
        ServiceTarget {
            endpoint: Endpoint::from_owned(self.endpoint.as_str()),
            auth: AuthData::from_single(self.key.as_deref().unwrap_or("none")),
            model: ModelIden::from_static(adapter, "model"),
        }
    }

    fn options(&self, refused: Arc<AtomicBool>) -> ChatOptions {
        let mut body = self.options.clone();
        body.insert("model".into(), self.name.as_str().into());
        let options = ChatOptions::default()
            .with_capture_usage(true)
            .with_capture_tool_calls(true)
            .with_stream_header_timeout(LONGEST_SILENCE)
            .with_stream_read_timeout(LONGEST_SILENCE)
            .with_extra_body(body.into());
        match self.provider {
            Provider::Anthropic => options.with_max_tokens(OUTPUT_TOKENS).with_capture_reasoning_content(true),
            // The library passes over the field in which OpenAI refuses.
            Provider::OpenAi => options.with_raw_frame_fn(move |_, frame| {
                if frame.data.contains("\"refusal\"")
                    && let Some(frame) = frame.json()
                {
                    let refusal = frame["choices"][0]["delta"]["refusal"].as_str();
                    refused.fetch_or(refusal.is_some_and(|words| !words.is_empty()), Ordering::Relaxed);
                }
            }),
        }
    }
}

fn conclude(end: StreamEnd, refused: bool) -> Result<Completion, Failure> {
    let reason = end.captured_stop_reason;
    if refused || matches!(reason, Some(StopReason::ContentFilter(_))) {
        return Err(Failure::new("The model refused this request: its reply ended with a refusal."));
    }
    match reason {
        Some(StopReason::MaxTokens(reason)) if reason.contains("context") => {
            let message = "The thread has filled the model's context window. Lower ONEBROWSER_MODEL_BUDGET.".into();
            return Err(Failure { message, remedy: Remedy::Shorten });
        }
        Some(StopReason::MaxTokens(_)) => {
            return Err(Failure::new("The model reached its output limit (max_tokens), so its reply is incomplete."));
        }
        _ => {}
    }
    let mut completion = Completion::default();
    for part in end.captured_content.into_iter().flatten() {
        match part {
            ContentPart::ToolCall(call) => completion.calls.push(call),
            thought => completion.thoughts.push(thought),
        }
    }
    Ok(completion)
}

fn usage_of(usage: &genai::chat::Usage) -> Usage {
    let count = |tokens: Option<i32>| tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(0);
    Usage {
        input_tokens: count(usage.prompt_tokens),
        cached_tokens: count(usage.prompt_tokens_details.as_ref().and_then(|details| details.cached_tokens)),
        output_tokens: count(usage.completion_tokens),
    }
}
