//! A cookie, in the shape in which Chromium gives and takes it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Bucket;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    pub name: String,
    pub value: String,
    /// With a dot in front if subdomains get it too.
    pub domain: String,
    pub path: String,
    /// Seconds since 1970, or -1 for a session cookie.
    pub expires: f64,
    pub http_only: bool,
    pub secure: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_site: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition_key: Option<Partition>,
    /// Its partition is a sandboxed frame's, which no later session has.
    #[serde(default, skip_serializing)]
    pub partition_key_opaque: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Partition {
    pub top_level_site: String,
    pub has_cross_site_ancestor: bool,
}

impl Cookie {
    pub fn bucket(&self) -> Bucket {
        Bucket::Cookies(self.domain.trim_start_matches('.').into())
    }

    /// What makes it the same cookie as another. None of the parts can hold a semicolon.
    pub fn key(&self) -> String {
        let Self { name, domain, path, .. } = self;
        match &self.partition_key {
            Some(Partition { top_level_site, has_cross_site_ancestor }) => {
                format!("{name};{domain};{path};{top_level_site};{has_cross_site_ancestor}")
            }
            None => format!("{name};{domain};{path}"),
        }
    }

    pub fn has_expired(&self) -> bool {
        (0.0..=Timestamp::now().as_duration().as_secs_f64()).contains(&self.expires)
    }

    pub(super) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }

    pub(super) fn from_json(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }
}
