//! Playwright's `storageState`, in and out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;
use utoipa::ToSchema;

use super::values;
use crate::vault::merge::Change;
use crate::vault::{Bucket, Changes, Cookie, Entries, Error, Owner, Partition, Result, SCHEMA_KEY, Vault, invalid};

/// Chromium's limit on a name and its value.
const LARGEST_COOKIE_BYTES: usize = 4096;

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct StateCounts {
    pub cookies: usize,
    pub origins: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum SameSite {
    Strict,
    Lax,
    None,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a cookie")]
struct FileCookie {
    name: String,
    value: String,
    #[serde(skip_serializing)]
    url: Option<String>,
    domain: Option<String>,
    path: Option<String>,
    expires: Option<f64>,
    #[serde(default)]
    http_only: bool,
    #[serde(default)]
    secure: bool,
    same_site: Option<SameSite>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partition_key: Option<String>,
    #[serde(rename = "_crHasCrossSiteAncestor", skip_serializing_if = "Option::is_none")]
    has_cross_site_ancestor: Option<bool>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(expecting = "an origin and its storage")]
struct Origin {
    #[serde(deserialize_with = "web_origin")]
    origin: String,
    #[serde(default, rename = "localStorage")]
    local_storage: Vec<Item>,
    #[serde(default, rename = "indexedDB", skip_serializing_if = "Vec::is_empty")]
    databases: Vec<Database>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a name and a value")]
struct Item {
    name: String,
    value: String,
}

/// Without its records, this is also a bucket's schema.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "a database")]
struct Database {
    name: String,
    version: std::num::NonZeroU64,
    stores: Vec<ObjectStore>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object store")]
struct ObjectStore {
    name: String,
    #[serde(default)]
    auto_increment: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    key_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key_path_array: Option<Vec<String>>,
    #[serde(default)]
    indexes: Vec<Map<String, Value>>,
    #[serde(default)]
    records: Vec<Map<String, Value>>,
}

fn web_origin<'de, D: serde::Deserializer<'de>>(field: D) -> Result<String, D::Error> {
    let url =
        Url::parse(String::deserialize(field)?.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(|url| url.origin().ascii_serialization())
        .ok_or_else(|| serde::de::Error::custom("expected an origin such as https://example.com"))
}

/// Reading it as this, a fault in a cookie has the cookie's line.
#[derive(Deserialize)]
#[serde(try_from = "FileCookie")]
struct Checked(Cookie);

#[derive(Deserialize)]
#[serde(expecting = "a storageState object")]
struct Incoming {
    cookies: Option<Vec<Checked>>,
    origins: Option<Vec<Origin>>,
}

impl TryFrom<FileCookie> for Checked {
    type Error = &'static str;

    fn try_from(file: FileCookie) -> Result<Self, Self::Error> {
        let url = file.url.and_then(|url| Url::parse(&url).ok());
        let domain = file.domain.as_deref().or(url.as_ref().and_then(Url::host_str)).unwrap_or_default().trim();
        let host = url::Host::parse(domain.trim_start_matches('.'))
            .map_err(|_| "a cookie needs a `domain` such as example.com")?;
        let folder = url.as_ref().and_then(|url| url.path().rsplit_once('/')).map_or("", |(folder, _)| folder);
        let cookie = Cookie {
            domain: format!("{}{host}", if domain.starts_with('.') { "." } else { "" }),
            path: file.path.unwrap_or(format!("{folder}/")),
            expires: file.expires.filter(|expires| *expires >= 0.0).unwrap_or(-1.0),
            http_only: file.http_only,
            secure: file.secure || url.is_some_and(|url| url.scheme() == "https"),
            same_site: file.same_site.and_then(|same_site| json!(same_site).as_str().map(String::from)),
            partition_key: file.partition_key.map(|top_level_site| Partition {
                top_level_site,
                has_cross_site_ancestor: file.has_cross_site_ancestor.unwrap_or(true),
            }),
            partition_key_opaque: false,
            name: file.name,
            value: file.value,
        };
        let Cookie { name, value, path, .. } = &cookie;
        if [name, value, path].iter().any(|part| part.contains(|one: char| one == ';' || one.is_ascii_control()))
            || name.contains('=')
        {
            return Err("a cookie cannot hold a semicolon or a control character, nor its name an equals sign");
        }
        if name.len() + value.len() > LARGEST_COOKIE_BYTES || !path.starts_with('/') {
            return Err("a cookie's name and value take at most 4096 bytes, and its path starts with a slash");
        }
        Ok(Self(cookie))
    }
}

impl From<Cookie> for FileCookie {
    fn from(cookie: Cookie) -> Self {
        let partition =
            cookie.partition_key.map(|partition| (partition.top_level_site, partition.has_cross_site_ancestor));
        let (partition_key, has_cross_site_ancestor) = partition.unzip();
        Self {
            name: cookie.name,
            value: cookie.value,
            url: None,
            domain: Some(cookie.domain),
            path: Some(cookie.path),
            expires: Some(cookie.expires),
            http_only: cookie.http_only,
            secure: cookie.secure,
            same_site: Some(serde_json::from_value(json!(cookie.same_site)).unwrap_or(SameSite::Lax)),
            partition_key,
            has_cross_site_ancestor,
        }
    }
}

impl ObjectStore {
    fn key_path(&self) -> Option<Value> {
        self.key_path_array.as_ref().map(|paths| json!(paths)).or(self.key_path.as_ref().map(|path| json!(path)))
    }
}

impl Database {
    fn into_entries(mut self) -> Result<Entries> {
        let mut entries = Entries::new();
        for store in &mut self.stores {
            for (at, record) in std::mem::take(&mut store.records).into_iter().enumerate() {
                let part = |name: &str| {
                    let encoded = record.get(&format!("{name}Encoded")).map(values::from_encoded);
                    record.get(name).map(values::from_plain).or(encoded)
                };
                let value = part("value").unwrap_or(json!({ "v": "undefined" }));
                let Some(key) = store.key_path().map_or_else(|| part("key"), |path| values::key_at(&value, &path))
                else {
                    return invalid(format!(
                        "Record {at} of the store {:?} in the database {:?} has no key. Nothing was imported.",
                        store.name, self.name
                    ));
                };
                entries.insert(json!([store.name, key]).to_string(), value.to_string());
            }
        }
        entries.insert(SCHEMA_KEY.into(), json!(self).to_string());
        Ok(entries)
    }

    /// Also returns how many records Playwright could not read, which are left out.
    fn from_entries(entries: &Entries) -> Option<(Self, usize)> {
        let (mut database, mut left_out): (Self, _) = (serde_json::from_str(entries.get(SCHEMA_KEY)?).ok()?, 0);
        for (place, value) in entries.iter().filter(|(place, _)| *place != SCHEMA_KEY) {
            let (Ok((store, key)), Some(value)) = (
                serde_json::from_str::<(String, Value)>(place),
                serde_json::from_str(value).ok().filter(values::playwright_can_read),
            ) else {
                left_out += 1;
                continue;
            };
            let Some(store) = database.stores.iter_mut().find(|known| known.name == store) else { continue };
            let parts = store.key_path().is_none().then_some(("key", key)).into_iter().chain([("value", value)]);
            let write = |(name, encoded): (&str, Value)| match values::to_plain(&encoded) {
                Some(plain) => (name.to_owned(), plain),
                None => (format!("{name}Encoded"), encoded),
            };
            store.records.push(parts.map(write).collect());
        }
        Some((database, left_out))
    }
}

/// Names the line and the field, but not a mistyped value: that could be a token.
fn explain(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let message = error.inner().to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let message = message.rfind(", expected ").map_or(message, |at| &message[at + 2..]);
    let message = message.replace("f64", "a number").replace("a nonzero u64", "a whole number above 0");
    let field = Some(error.path().to_string()).filter(|path| !matches!(&**path, "." | "?"));
    let field = field.map(|path| format!(", at `{path}`")).unwrap_or_default();
    Error::Invalid(format!("Line {}{field}: {message}. Nothing was imported.", error.inner().line().max(1)))
}

fn read(file: &[u8]) -> Result<(BTreeMap<Bucket, Entries>, StateCounts)> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(file);
    if let Some(at) = text.lines().position(|line| is_malformed && line.contains(char::REPLACEMENT_CHARACTER)) {
        return invalid(format!("Line {}: it is not UTF-8 text. Nothing was imported.", at + 1));
    }
    let (mut json, mut track) = (serde_json::Deserializer::from_str(&text), serde_path_to_error::Track::new());
    let parsed = Incoming::deserialize(serde_path_to_error::Deserializer::new(&mut json, &mut track));
    let parsed = parsed.and_then(|parsed| json.end().map(|()| parsed));
    let (cookies, origins) =
        match parsed.map_err(|error| explain(serde_path_to_error::Error::new(track.path(), error)))? {
            Incoming { cookies: None, origins: None } => {
                return invalid(
                    "Line 1: expected a storageState, which has `cookies` and `origins`. Nothing was imported.",
                );
            }
            Incoming { cookies, origins } => (cookies.unwrap_or_default(), origins.unwrap_or_default()),
        };
    let mut buckets = BTreeMap::<_, Entries>::new();
    let mut counts = StateCounts { cookies: 0, origins: origins.len() };
    for Checked(cookie) in cookies.into_iter().filter(|Checked(cookie)| !cookie.has_expired()) {
        buckets.entry(cookie.bucket()).or_default().insert(cookie.key(), cookie.to_json());
        counts.cookies += 1;
    }
    for Origin { origin, local_storage, databases } in origins {
        let site = format!("{origin}/");
        let items = local_storage.into_iter().map(|Item { name, value }| (name, json!(value).to_string()));
        buckets.entry(Bucket::LocalStorage { site: site.clone() }).or_default().extend(items);
        for database in databases {
            buckets
                .insert(Bucket::Database { site: site.clone(), name: database.name.clone() }, database.into_entries()?);
        }
    }
    Ok((buckets, counts))
}

impl Vault {
    /// Adds the file's entries to those that the profile has.
    pub async fn import_state(&self, name: &str, file: &[u8]) -> Result<StateCounts> {
        let (owner, (buckets, counts)) = (Owner::named(name), read(file)?);
        let sets = |entries: Entries| entries.into_iter().map(|(key, value)| (key, Change::Set(value))).collect();
        let changed: Vec<(_, Changes)> = buckets.into_iter().map(|(bucket, entries)| (bucket, sets(entries))).collect();
        self.run(move |job| match job.row(&owner).and_then(|_| job.merge(&owner, &changed))?.first() {
            Some(full) => {
                Err(Error::TooLarge(format!("The profile has no room for {}. Nothing was imported.", full.describe())))
            }
            None => Ok(()),
        })
        .await?;
        Ok(counts)
    }

    /// Also returns a sentence for each part that the format cannot hold.
    pub async fn export_state(&self, name: &str) -> Result<(Value, Vec<String>)> {
        let owner = Owner::named(name);
        self.run(move |job| {
            job.row(&owner)?;
            let mut catalog = job.catalog(&owner)?;
            catalog.cookies.sort_by_cached_key(|cookie| (cookie.domain.clone(), cookie.key()));
            catalog.storage.sort();
            let (mut origins, mut left_out) = (BTreeMap::new(), Vec::new());
            for bucket in &catalog.storage {
                let (Bucket::LocalStorage { site } | Bucket::Database { site, .. }) = bucket else { continue };
                let Some(origin) = site.strip_suffix('/') else {
                    left_out.push(format!("Left out {}, as a frame in another site has it.", bucket.describe()));
                    continue;
                };
                let origin = origins.entry(origin).or_insert(Origin { origin: origin.into(), ..Origin::default() });
                let entries = job.read_bucket(&owner, bucket)?;
                let unreadable = if matches!(bucket, Bucket::LocalStorage { .. }) {
                    let count = entries.len();
                    let item =
                        |(name, json): (String, String)| Some(Item { name, value: serde_json::from_str(&json).ok()? });
                    origin.local_storage.extend(entries.into_iter().filter_map(item));
                    count - origin.local_storage.len()
                } else {
                    let (database, unreadable) = Database::from_entries(&entries).unzip();
                    origin.databases.extend(database);
                    unreadable.unwrap_or_default()
                };
                if unreadable > 0 {
                    left_out.push(format!(
                        "Left out {unreadable} of the entries in {}, which the format cannot hold.",
                        bucket.describe()
                    ));
                }
            }
            let cookies: Vec<_> = catalog.cookies.into_iter().map(FileCookie::from).collect();
            Ok((json!({ "cookies": cookies, "origins": origins.values().collect::<Vec<_>>() }), left_out))
        })
        .await
    }
}
