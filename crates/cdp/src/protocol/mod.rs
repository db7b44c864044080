//! The small part of the DevTools protocol that we use, typed.
//!
//! Unknown fields are ignored and enums stay text, so a newer Chromium does not break us. A test checks every name
//! here against Chromium's own description of the protocol.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub trait Command: Serialize {
    const METHOD: &'static str;
    type Answer: DeserializeOwned;
}

/// The answer of a command that returns nothing that we read.
pub type Done = serde::de::IgnoredAny;

/// A command or event, and the fields that we send or read.
pub struct Usage {
    pub domain: &'static str,
    pub name: &'static str,
    pub fields: &'static [&'static str],
}

/// Declares data that Chromium sends. A missing field takes its default.
macro_rules! data {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Debug, Clone, Default, serde::Deserialize)]
        #[serde(rename_all = "camelCase", default)]
        pub struct $name { $(pub $field: $type),* }
    )*};
}

/// Declares a domain's commands and events. Fields after `;` are optional.
macro_rules! domain {
    ($domain:literal
     commands { $($method:literal $command:ident { $($field:ident: $type:ty),* $(; $($optional:ident: $inner:ty),*)? } -> $answer:ty;)* }
     $(events { $($event_name:literal $event:ident { $($event_field:ident: $event_type:ty),* })* })?
    ) => {
        $(
            #[derive(Debug, Clone, Default, serde::Serialize)]
            #[serde(rename_all = "camelCase")]
            pub struct $command {
                $(pub $field: $type,)*
                $($(#[serde(skip_serializing_if = "Option::is_none")] pub $optional: Option<$inner>,)*)?
            }

            impl crate::protocol::Command for $command {
                const METHOD: &'static str = concat!($domain, ".", $method);
                type Answer = $answer;
            }
        )*
        $(
            data! { $($event { $($event_field: $event_type),* })* }

            pub enum Event { $($event($event),)* }

            impl Event {
                pub fn parse(event: &crate::Event) -> Option<Self> {
                    match event.method {
                        $(concat!($domain, ".", $event_name) => event.parse().map(Self::$event),)*
                        _ => None,
                    }
                }
            }
        )?
        pub(super) const USED: &[crate::protocol::Usage] = &[
            $(crate::protocol::Usage {
                domain: $domain,
                name: $method,
                fields: &[$(stringify!($field),)* $($(stringify!($optional),)*)?],
            },)*
            $($(crate::protocol::Usage { domain: $domain, name: $event_name, fields: &[$(stringify!($event_field)),*] },)*)?
        ];
    };
}

mod domains;
pub use domains::*;
