//! What we ask of a pod, and what its status means.

use std::env;
use std::net::SocketAddr;
use std::time::Duration;

use k8s_openapi::api::core::v1::{EnvVar, Pod, PodTemplate};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use url::Url;

use crate::worker::{PORT, key_hash};

/// For a template that sets none.
const DEADLINE: Duration = Duration::from_hours(12);
/// The server needs this beyond its own patience, to notice that a line is dead.
const SPARE_TIME: Duration = Duration::from_secs(40);
/// Waiting does not mend these.
const HOPELESS: [&str; 5] =
    ["ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError", "CreateContainerError"];

pub(super) enum Health {
    Ready(Url),
    /// Why.
    Pending(String),
    /// How, as the rest of a sentence about the pod.
    Ended(String),
}

/// The server's own pod or, for a server outside the cluster, the template.
fn owner(template: ObjectMeta) -> OwnerReference {
    let (kind, name, uid) = match (env::var("ONEBROWSER_POD_NAME"), env::var("ONEBROWSER_POD_UID")) {
        (Ok(name), Ok(uid)) => ("Pod", name, uid),
        _ => ("PodTemplate", template.name.unwrap_or_default(), template.uid.unwrap_or_default()),
    };
    OwnerReference { api_version: "v1".into(), kind: kind.into(), name, uid, ..Default::default() }
}

/// The worker is the template's first container.
pub(super) fn from_template(template: PodTemplate, name: &str, key: &str, wait: Duration, linger: Duration) -> Pod {
    let given = template.template.unwrap_or_default();
    let (metadata, mut spec) = (given.metadata.unwrap_or_default(), given.spec.unwrap_or_default());
    // A new Chromium would have none of the session's pages.
    spec.restart_policy = Some("Never".into());
    spec.active_deadline_seconds.get_or_insert(DEADLINE.as_secs() as i64);
    let seconds = |time: Duration| (time + SPARE_TIME).as_secs().to_string();
    let variables =
        [("KEY_HASH", key_hash(key)), ("WAIT", seconds(wait)), ("LINGER", seconds(linger))].map(|(name, value)| {
            EnvVar { name: format!("ONEBROWSER_WORKER_{name}"), value: Some(value), value_from: None }
        });
    if let Some(worker) = spec.containers.first_mut() {
        worker.env.get_or_insert_default().extend(variables);
    }
    let owner_references = Some(vec![owner(template.metadata)]);
    Pod {
        metadata: ObjectMeta { name: Some(name.into()), owner_references, ..metadata },
        spec: Some(spec),
        status: None,
    }
}

fn explain(reason: &Option<String>, message: &Option<String>) -> String {
    let parts: Vec<_> = [reason, message].into_iter().flatten().map(|part| part.trim()).collect();
    parts.join(": ")
}

pub(super) fn health(pod: Option<&Pod>) -> Health {
    let Some(pod) = pod else { return Health::Ended("is gone: it was deleted or evicted".into()) };
    let status = pod.status.clone().unwrap_or_default();
    let condition = |kind: &str, value: &str| {
        status.conditions.iter().flatten().find(|condition| condition.type_ == kind && condition.status == value)
    };
    if status.reason.as_deref() == Some("Evicted") {
        return Health::Ended(format!("was evicted: {}", explain(&None, &status.message)));
    }
    if let Some(disruption) = condition("DisruptionTarget", "True") {
        return Health::Ended(format!("was evicted: {}", explain(&disruption.reason, &disruption.message)));
    }
    if pod.metadata.deletion_timestamp.is_some() {
        return Health::Ended("was deleted".into());
    }
    let states = || status.container_statuses.iter().flatten().filter_map(|container| container.state.as_ref());
    if matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")) {
        let exit = states().find_map(|state| state.terminated.as_ref()).filter(|_| status.reason.is_none());
        return Health::Ended(match exit {
            Some(exit) => format!("failed with exit code {}: {}", exit.exit_code, explain(&exit.reason, &exit.message)),
            None => format!("failed: {}", explain(&status.reason, &status.message)),
        });
    }
    if let Some(waiting) = states().find_map(|state| state.waiting.as_ref()) {
        let why = explain(&waiting.reason, &waiting.message);
        let is_hopeless = waiting.reason.as_deref().is_some_and(|reason| HOPELESS.contains(&reason));
        return if is_hopeless { Health::Ended(format!("cannot start: {why}")) } else { Health::Pending(why) };
    }
    if let Some(unplaced) = condition("PodScheduled", "False") {
        return Health::Pending(explain(&unplaced.reason, &unplaced.message));
    }
    let address = condition("Ready", "True").and(status.pod_ip.as_ref()).and_then(|ip| ip.parse().ok());
    match address.and_then(|ip| Url::parse(&format!("ws://{}/cdp", SocketAddr::new(ip, PORT))).ok()) {
        Some(url) => Health::Ready(url),
        None => Health::Pending("it has not become ready".into()),
    }
}
