//! Counts of actions and sessions, in Prometheus's terms.

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};

use crate::{Action, Session};

type Labels = Vec<(&'static str, String)>;

#[derive(Clone)]
pub(crate) struct Metrics {
    actions: Family<Labels, Counter>,
    durations: Family<Labels, Histogram>,
    opened: Counter,
}

fn label(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

impl Metrics {
    pub fn new() -> Self {
        let durations = Family::<Labels, Histogram>::new_with_constructor(|| {
            Histogram::new(exponential_buckets(0.004, 2.0, 14)) // 4 ms to 33 s
        });
        Self { actions: Family::default(), durations, opened: Counter::default() }
    }

    pub fn count_action(&self, action: &Action, took: Duration) {
        let of_type = ("type", action.r#type.clone());
        self.actions.get_or_create(&vec![of_type.clone(), ("status", label(action.status))]).inc();
        self.durations.get_or_create(&vec![of_type]).observe(took.as_secs_f64());
    }

    pub fn count_session(&self) {
        self.opened.inc();
    }

    /// In the OpenMetrics text format.
    pub fn render(&self, sessions: &[Arc<Session>]) -> String {
        let (open, tabs) = (Family::<Labels, Gauge>::default(), Gauge::<i64>::default());
        for session in sessions {
            open.get_or_create(&vec![("kind", label(session.kind))]).inc();
            tabs.inc_by(session.context.pages().len() as i64);
        }
        let mut registry = Registry::with_prefix("onebrowser");
        registry.register("sessions", "Open sessions", open);
        registry.register("tabs", "Open tabs", tabs);
        registry.register("sessions_opened", "Sessions opened", self.opened.clone());
        registry.register("actions", "Actions that have ended", self.actions.clone());
        registry.register_with_unit("action_duration", "How long they took", Unit::Seconds, self.durations.clone());
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).expect("a String takes any text");
        text
    }
}
