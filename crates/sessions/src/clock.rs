//! When a session began, when it was last used, and when its time is up.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Only sessions that were opened through the API have these.
#[derive(Debug, Clone, Copy)]
pub struct TimeLimits {
    pub max_duration: Duration,
    pub idle_timeout: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum ExpiryCause {
    MaxDuration,
    IdleTimeout,
}

/// When the session will end, unless it is used or extended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Expiry {
    pub at: Timestamp,
    pub cause: ExpiryCause,
}

#[derive(Clone, Copy)]
pub(crate) struct Clock {
    pub created_at: Timestamp,
    pub began: Instant,
    pub last_used: Instant,
    pub limits: Option<TimeLimits>,
}

impl Clock {
    pub fn start() -> Self {
        Self { created_at: Timestamp::now(), began: Instant::now(), last_used: Instant::now(), limits: None }
    }

    /// How long after its beginning the session ends.
    fn lifetime(&self) -> Option<(Duration, ExpiryCause)> {
        let TimeLimits { max_duration, idle_timeout } = self.limits?;
        let until_idle = self.last_used - self.began + idle_timeout;
        Some(match until_idle < max_duration {
            true => (until_idle, ExpiryCause::IdleTimeout),
            false => (max_duration, ExpiryCause::MaxDuration),
        })
    }

    pub fn expiry(&self) -> Option<Expiry> {
        self.lifetime().map(|(lifetime, cause)| Expiry { at: self.created_at + lifetime, cause })
    }

    /// Why the session has to end now, if it does.
    pub fn overdue(&self) -> Option<String> {
        let (limits, (_, cause)) = self.limits.zip(self.lifetime().filter(|(end, _)| self.began.elapsed() >= *end))?;
        let words = |time: Duration| match time.as_secs() {
            seconds if seconds % 60 == 0 => format!("{} min", seconds / 60),
            seconds => format!("{seconds} s"),
        };
        Some(match cause {
            ExpiryCause::MaxDuration => {
                format!("It reached its maximum duration (maxDuration) of {}.", words(limits.max_duration))
            }
            ExpiryCause::IdleTimeout => format!("It was idle for {} (idleTimeout).", words(limits.idle_timeout)),
        })
    }
}
