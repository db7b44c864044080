//! A username and its password, and where they may be typed.

use serde::{Deserialize, Serialize};
use totp_rs::Totp;
use url::{Host, Url};
use utoipa::ToSchema;

use super::edit::{given, short_text};

const LONGEST_LABEL: usize = 200;
const LONGEST_SECRET: usize = 4096;

/// It has no `Debug`, so that it cannot slip into a log.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credential {
    pub label: String,
    pub username: String,
    /// Empty if it has only a TOTP secret.
    pub password: String,
    /// A host, with a port if only that one counts.
    pub domain: Option<String>,
    pub(super) totp_secret: Option<String>,
}

/// A credential without its secrets.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CredentialInfo {
    pub label: String,
    pub username: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    pub has_totp: bool,
}

/// What is left out stays as the credential of that label has it.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CredentialEdit {
    /// The name by which agents know it.
    pub label: String,
    /// Its label until now, to rename it.
    pub previous_label: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
    /// It is typed only there and on subdomains. Empty or null for none, which a person then approves on first use.
    #[serde(default, deserialize_with = "given")]
    pub domain: Option<Option<String>>,
    /// In base32, or an otpauth:// URL. Empty or null for none.
    #[serde(default, deserialize_with = "given")]
    pub totp_secret: Option<Option<String>>,
}

/// Reads a host or a URL. The error completes a sentence about the field.
pub(super) fn parse_domain(text: &str) -> Result<String, &'static str> {
    let text = text.trim().trim_start_matches("*.").trim_start_matches('.');
    let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "._-:[]".contains(character);
    let url = url
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && (text.contains("://") || !text.contains('@')));
    let host = url.as_ref().and_then(Url::host_str).map(|host| host.trim_end_matches('.'));
    let host = host
        .filter(|host| !host.is_empty() && host.chars().all(is_plain))
        .ok_or("must be a host, such as example.com")?;
    if psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.typ() == Some(psl::Type::Icann) && suffix == host) {
        return Err("is a public suffix, under which anybody can have a site. Name one site, such as example.com");
    }
    Ok(url.as_ref().and_then(Url::port).map_or(host.into(), |port| format!("{host}:{port}")))
}

fn parse_totp(secret: &str) -> Option<Totp> {
    // Only what makes the code is kept, as exports often disagree with themselves about the issuer.
    let mut settings: Vec<(String, String)> = match Url::parse(secret) {
        Ok(url) if url.scheme() == "otpauth" && url.host_str() == Some("totp") => {
            url.query_pairs().into_owned().collect()
        }
        _ => vec![("secret".into(), secret.into())],
    };
    settings.retain(|(name, _)| name != "issuer");
    settings.iter_mut().for_each(|(_, value)| *value = value.replace([' ', '-', '='], "").to_uppercase());
    let totp = Totp::from_url_unchecked(Url::parse_with_params("otpauth://totp/code", settings).ok()?).ok()?;
    (totp.secret().as_bytes().len() >= 5 && (6..=8).contains(&totp.digits()) && totp.step() > 0).then_some(totp)
}

impl CredentialEdit {
    /// An error is the field at fault, and the rest of a sentence about it.
    pub(super) fn apply(&self, old: Option<&Credential>) -> Result<Credential, (&'static str, String)> {
        let old = old.cloned().unwrap_or_default();
        let edited = |edit: &Option<Option<String>>, old| match edit {
            Some(new) => new.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(String::from),
            None => old,
        };
        let domain = edited(&self.domain, old.domain).as_deref().map(parse_domain).transpose();
        let new = Credential {
            label: short_text(&self.label, LONGEST_LABEL).map_err(|problem| ("label", problem))?,
            username: self.username.clone().unwrap_or(old.username),
            password: self.password.clone().filter(|password| !password.is_empty()).unwrap_or(old.password),
            domain: domain.map_err(|problem| ("domain", problem.into()))?,
            totp_secret: edited(&self.totp_secret, old.totp_secret),
        };
        let totp_secret = new.totp_secret.as_deref().unwrap_or_default();
        for (field, text) in [("username", &*new.username), ("password", &new.password), ("totpSecret", totp_secret)] {
            if text.len() > LONGEST_SECRET || text.contains(['\n', '\r', '\0']) {
                return Err((field, format!("must be one line of at most {LONGEST_SECRET} bytes")));
            }
        }
        match &new.totp_secret {
            Some(secret) if parse_totp(secret).is_none() => {
                Err(("totpSecret", "must be a secret in base32, or an otpauth://totp URL".into()))
            }
            None if new.password.is_empty() => Err(("password", "is needed for a new credential".into())),
            _ => Ok(new),
        }
    }
}

impl Credential {
    pub fn info(&self) -> CredentialInfo {
        let Self { label, username, domain, .. } = self.clone();
        CredentialInfo { label, username, domain, has_totp: self.totp_secret.is_some() }
    }

    /// The code at a time in seconds since 1970, and for how many more seconds it holds.
    pub fn code_at(&self, time: u64) -> Option<(String, u64)> {
        let totp = parse_totp(self.totp_secret.as_deref()?)?;
        Some((totp.generate(time).to_string(), totp.step() - time % totp.step()))
    }

    /// Whether `origin` is on its domain. A subdomain counts, unless a public suffix lies between the two.
    pub fn belongs_on(&self, origin: &Url) -> bool {
        // This scheme has no default port, which would hide the one that was given.
        let Some(own) = self.domain.as_ref().and_then(|domain| Url::parse(&format!("domain://{domain}")).ok()) else {
            return false;
        };
        let (Some(domain), Some(host)) = (own.host_str(), origin.host_str().map(|host| host.trim_end_matches('.')))
        else {
            return false;
        };
        let is_subdomain = matches!(origin.host(), Some(Host::Domain(_)))
            && host.strip_suffix(domain).is_some_and(|start| start.ends_with('.'))
            && psl::domain_str(host) == psl::domain_str(domain);
        (host == domain || is_subdomain) && own.port().is_none_or(|port| origin.port_or_known_default() == Some(port))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn belongs_on_its_domain_and_subdomains_only() {
        for (domain, origin, belongs) in [
            ("example.com", "https://example.com", true),
            ("https://Example.com/login", "https://a.b.example.com:8443", true),
            ("example.com", "https://example.com.", true),
            ("example.com", "https://notexample.com", false),
            ("example.com", "https://example.com.evil.test", false),
            ("example.com", "https://exаmple.com", false), // with a Cyrillic letter
            ("login.example.com", "https://example.com", false),
            ("bücher.example", "https://xn--bcher-kva.example", true),
            ("github.io", "https://anybody.github.io", false),
            ("amazonaws.com", "https://anybody.s3.amazonaws.com", false),
            ("localhost:3000", "http://localhost:3000", true),
            ("localhost:3000", "http://localhost:3001", false),
            ("127.0.0.1", "http://127.0.0.1:81", true),
            ("[::1]", "http://[::1]:81", true),
        ] {
            let credential = Credential { domain: Some(parse_domain(domain).unwrap()), ..Credential::default() };
            assert_eq!(credential.belongs_on(&origin.parse().unwrap()), belongs, "{domain} on {origin}");
        }
        for refused in ["com", "co.uk", "*.com", "a b", "*", "ftp://example.com", "me@example.com"] {
            assert!(parse_domain(refused).is_err(), "{refused}");
        }
    }

    #[test]
    fn makes_the_codes_of_rfc_6238() {
        let code = |secret: &str| Credential { totp_secret: Some(secret.into()), ..Credential::default() }.code_at(59);
        assert_eq!(code("gezd gnbv gy3t qojq gezd gnbv gy3t qojq"), Some(("287082".into(), 1)));
        let url = "otpauth://totp/A:b?secret=GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ&digits=8&issuer=Other&algorithm=sha1";
        assert_eq!(code(url), Some(("94287082".into(), 1)));
        assert_eq!(code("not base32!"), None);
        assert_eq!(code(&format!("{url}&period=0")), None);
    }
}
