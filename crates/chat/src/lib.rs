//! The chat agent: a model's loop over the tool catalogue. It knows no HTTP route and no CDP.

mod action;
mod event;
mod feed;
mod history;
mod model;
mod prompt;
mod service;
mod settings;
mod slash;
mod thread;
mod turn;

pub use event::{Event, Usage};
pub use feed::Feed;
pub use model::http_client;
pub use prompt::ASK_PERSON;
pub use service::{ACTOR, Chat, Error, Message};
pub use settings::{Model, NoModel, Provider};
pub use slash::{Command, commands};
pub use thread::Thread;
