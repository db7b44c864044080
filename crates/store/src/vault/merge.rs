//! How any number of sessions share one profile: each writes back only the keys that it has changed.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::Cookie;

/// What one bucket holds. Each value is JSON text.
pub type Entries = BTreeMap<String, String>;
pub type Changes = BTreeMap<String, Change>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    Set(String),
    Delete,
    /// Sets the key only if it is missing.
    Ensure(String),
    /// A cookie with a new expiry but the same value. It must not bring back one that was since replaced or deleted.
    Renew(String),
}

/// What one session has in one bucket, and what of that it has yet to save.
#[derive(Default)]
pub struct Ledger {
    /// The hash of each value.
    held: HashMap<String, u64>,
    unsaved: Changes,
}

fn hash(json: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    // One string has several spellings.
    match serde_json::from_str::<String>(json) {
        Ok(text) => text.hash(&mut hasher),
        Err(_) => json.hash(&mut hasher),
    }
    hasher.finish()
}

impl Ledger {
    /// The session got these from the profile, so they are no changes of its own.
    pub fn restore(&mut self, entries: &Entries) {
        for (key, value) in entries {
            self.held.entry(key.clone()).or_insert_with(|| hash(value));
        }
    }

    pub fn set(&mut self, key: String, value: String) {
        let hash = hash(&value);
        if self.held.insert(key.clone(), hash) != Some(hash) {
            self.unsaved.insert(key, Change::Set(value));
        }
    }

    pub fn delete(&mut self, key: &str) {
        if self.held.remove(key).is_some() {
            self.unsaved.insert(key.into(), Change::Delete);
        }
    }

    /// The session now has exactly these.
    pub fn replace(&mut self, entries: Entries) {
        let gone = self.held.extract_if(|key, _| !entries.contains_key(key));
        self.unsaved.extend(gone.map(|(key, _)| (key, Change::Delete)));
        entries.into_iter().for_each(|(key, value)| self.set(key, value));
    }

    /// Whatever else is saved needs this entry beside it, even if another session has deleted that.
    pub fn ensure(&mut self, key: &str, value: String) {
        if self.unsaved.values().any(|change| matches!(change, Change::Set(_))) {
            self.unsaved.entry(key.into()).or_insert(Change::Ensure(value));
        }
    }

    /// One cookie, as the session's jar had it and as it has it now.
    pub fn cookie_changed(&mut self, before: Option<&Cookie>, after: Option<&Cookie>) {
        let (key, change) = match (before, after) {
            (Some(before), Some(after)) if before == after => return,
            (Some(before), Some(after)) if before.value == after.value && !self.unsaved.contains_key(&after.key()) => {
                (after.key(), Change::Renew(after.to_json()))
            }
            (_, Some(after)) => (after.key(), Change::Set(after.to_json())),
            // One that merely ran out was not deleted by the session.
            (Some(before), None) if !before.has_expired() => (before.key(), Change::Delete),
            _ => return,
        };
        self.unsaved.insert(key, change);
    }

    pub fn take_unsaved(&mut self) -> Changes {
        std::mem::take(&mut self.unsaved)
    }

    /// They could not be saved. Later changes go before them.
    pub fn put_back(&mut self, changes: Changes) {
        for (key, change) in changes {
            match (self.unsaved.get_mut(&key), change) {
                (None, change) => drop(self.unsaved.insert(key, change)),
                (Some(later), Change::Set(_)) => {
                    if let Change::Renew(value) = later {
                        *later = Change::Set(std::mem::take(value));
                    }
                }
                _ => {}
            }
        }
    }
}

pub(super) fn size(entries: &Entries) -> usize {
    entries.iter().map(|(key, value)| key.len() + value.len()).sum()
}

/// Returns how many entries were left out, as they would take the bucket past `room` bytes. The largest go first, for
/// a token matters more than a cache.
pub(super) fn apply(entries: &mut Entries, changes: &Changes, room: usize) -> usize {
    let value_of = |json: &String| Cookie::from_json(json).map(|cookie| cookie.value);
    let mut sets = Vec::new();
    for (key, change) in changes {
        match change {
            Change::Delete => drop(entries.remove(key)),
            Change::Ensure(_) if entries.contains_key(key) => {}
            Change::Renew(value) if entries.get(key).and_then(value_of) != value_of(value) => {}
            Change::Set(value) | Change::Ensure(value) | Change::Renew(value) => sets.push((key, value)),
        }
    }
    sets.sort_by_key(|(key, value)| key.len() + value.len());
    let (mut total, mut left_out) = (size(entries), 0);
    for (key, value) in sets {
        let grown = total + key.len() + value.len() - entries.get(key).map_or(0, |old| key.len() + old.len());
        if grown > room.max(total) {
            left_out += 1;
        } else {
            entries.insert(key.clone(), value.clone());
            total = grown;
        }
    }
    left_out
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SESSIONS: usize = 3;

    #[derive(Debug, Clone)]
    enum Step {
        Start,
        Set(u8, u8),
        Delete(u8),
        Clear,
        /// The session's storage is read whole, as IndexedDB is.
        Read,
        Save,
        FailToSave,
    }

    fn steps() -> impl Strategy<Value = Vec<(usize, Step)>> {
        let step = prop_oneof![
            1 => Just(Step::Start),
            4 => (0..4u8, 0..3u8).prop_map(|(key, value)| Step::Set(key, value)),
            2 => (0..4u8).prop_map(Step::Delete),
            1 => Just(Step::Clear),
            2 => Just(Step::Read),
            4 => Just(Step::Save),
            1 => Just(Step::FailToSave),
        ];
        prop::collection::vec((0..SESSIONS, step), 0..80)
    }

    #[derive(Default)]
    struct Session {
        ledger: Ledger,
        storage: Entries,
        /// The keys whose values it has changed since its last save.
        touched: Vec<String>,
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_save_writes_the_session_s_own_changes_and_nothing_else(steps in steps()) {
            let (mut profile, mut sessions) = (Entries::new(), <[Session; SESSIONS]>::default());
            for (who, step) in steps {
                let Session { ledger, storage, touched } = &mut sessions[who];
                let before = storage.clone();
                match step {
                    Step::Start => {
                        (*ledger, *storage, *touched) = (Ledger::default(), profile.clone(), Vec::new());
                        ledger.restore(&profile);
                        continue;
                    }
                    Step::Set(key, value) => {
                        storage.insert(key.to_string(), value.to_string());
                        ledger.set(key.to_string(), value.to_string());
                    }
                    Step::Delete(key) => {
                        storage.remove(&key.to_string());
                        ledger.delete(&key.to_string());
                    }
                    Step::Clear => {
                        storage.clear();
                        ledger.replace(Entries::new());
                    }
                    Step::Read => ledger.replace(storage.clone()),
                    Step::FailToSave => {
                        let changes = ledger.take_unsaved();
                        ledger.put_back(changes);
                    }
                    Step::Save => {
                        let earlier = profile.clone();
                        prop_assert_eq!(apply(&mut profile, &ledger.take_unsaved(), usize::MAX), 0);
                        for key in (0..4).map(|key| key.to_string()) {
                            let source = if touched.contains(&key) { &*storage } else { &earlier };
                            prop_assert_eq!(profile.get(&key), source.get(&key));
                        }
                        touched.clear();
                    }
                }
                let keys = before.keys().chain(storage.keys());
                touched.extend(keys.filter(|key| before.get(*key) != storage.get(*key)).cloned());
            }
        }
    }

    fn cookie(value: &str, expires: f64) -> Cookie {
        Cookie { name: "sid".into(), value: value.into(), domain: "a.test".into(), expires, ..Cookie::default() }
    }

    #[test]
    fn a_cookie_that_runs_out_or_is_renewed_undoes_nothing() {
        let merged = |profile: Option<Cookie>, before: Cookie, after: Option<Cookie>| {
            let mut entries: Entries = profile.iter().map(|cookie| (cookie.key(), cookie.to_json())).collect();
            let mut ledger = Ledger::default();
            ledger.cookie_changed(Some(&before), after.as_ref());
            apply(&mut entries, &ledger.take_unsaved(), usize::MAX);
            entries.values().find_map(|json| Cookie::from_json(json))
        };
        let (old, renewed, others) = (|| cookie("old", 8e9), || Some(cookie("old", 9e9)), || Some(cookie("new", -1.0)));
        assert_eq!(merged(others(), cookie("old", 1.0), None), others());
        assert_eq!(merged(others(), old(), renewed()), others());
        assert_eq!(merged(None, old(), renewed()), None);
        assert_eq!(merged(Some(old()), old(), renewed()), renewed());
        assert_eq!(merged(Some(old()), old(), None), None);
    }

    #[test]
    fn a_full_bucket_leaves_out_the_largest() {
        let mut ledger = Ledger::default();
        ledger.replace([("cache".into(), "1".repeat(100)), ("token".into(), "2".into())].into());
        let mut entries = Entries::new();
        assert_eq!(apply(&mut entries, &ledger.take_unsaved(), 50), 1);
        assert_eq!(entries.keys().collect::<Vec<_>>(), ["token"]);
    }
}
