//! Reads a URL as a person would type it, and refuses the kinds that reach into the machine.

use std::path::Path;

use onebrowser_page::text;
use url::{Host, Url};

use crate::error::{Result, refuse};

const LONGEST_URL: usize = 2 * 1024 * 1024; // Chromium's own limit

fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            [".localhost", ".local", ".test"].iter().any(|end| name.ends_with(end)) || !name.contains('.')
        }
        _ => true,
    }
}

/// False for the browser's own pages, which reach past one session.
pub fn is_ordinary(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https" | "file" | "data") || url.scheme() == "about" && url.path() == "blank"
}

/// What is wrong with the URL, if anything is.
pub fn check(typed: &str) -> Result<(), String> {
    parse(typed).map(drop).map_err(|error| error.to_string())
}

/// A `file:` URL still has to be checked against the workspace.
pub(crate) fn parse(typed: &str) -> Result<Url> {
    let typed = typed.trim();
    let invalid = || refuse(format!("{} is not a URL.", text::quote(&text::clip(typed, 200))));
    if typed.len() > LONGEST_URL {
        return refuse("The URL is longer than 2 MB.");
    }
    if Path::new(typed).is_absolute() && !typed.starts_with("//") {
        return Url::from_file_path(typed).or_else(|()| invalid());
    }
    // In `localhost:3000`, what looks like a scheme is a host.
    let has_port = typed
        .split(['/', '?', '#'])
        .next()
        .and_then(|host| host.rsplit_once(':'))
        .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let url = match Url::parse(typed) {
        Ok(url) if !has_port || matches!(url.scheme(), "data" | "javascript") => url,
        _ if typed.contains("://")
            && !has_port
            && Url::parse(typed) != Err(url::ParseError::RelativeUrlWithoutBase) =>
        {
            return invalid();
        }
        _ if typed.starts_with('.') => return invalid(),
        _ => match Url::parse(&format!("http://{typed}")) {
            Ok(url) if (is_local(&url) || has_port) && url.port() != Some(443) => url,
            _ => Url::parse(&format!("https://{typed}")).or_else(|_| invalid())?,
        },
    };
    match url.scheme() {
        _ if is_ordinary(&url) => Ok(url),
        "javascript" => refuse("A javascript: URL cannot be opened. Use browser_evaluate."),
        scheme => refuse(format!("{scheme}: URLs cannot be opened. Use http, https, file, data or about:blank.")),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn adds_the_scheme_that_a_person_would() {
        for (typed, url) in [
            ("example.com", "https://example.com/"),
            (" example.com/a?next=http://b.c ", "https://example.com/a?next=http://b.c"),
            ("example.com:8080/a", "http://example.com:8080/a"),
            ("example.com:443", "https://example.com/"),
            ("localhost:3000", "http://localhost:3000/"),
            ("localhost", "http://localhost/"),
            ("shop.localhost/cart", "http://shop.localhost/cart"),
            ("127.0.0.1:8000/#/a", "http://127.0.0.1:8000/#/a"),
            ("[::1]:8000", "http://[::1]:8000/"),
            ("HTTP://Example.com", "http://example.com/"),
            ("data:,1", "data:,1"),
        ] {
            assert_eq!(parse(typed).unwrap().as_str(), url);
        }
    }

    #[test]
    fn refuses_other_schemes_and_nonsense() {
        for typed in [
            "",
            "two words",
            "http://",
            "./a.html",
            "chrome://version",
            "view-source:file:///etc/passwd",
            "javascript:1",
            "about:version",
        ] {
            assert!(parse(typed).is_err(), "{typed}");
        }
    }
}
