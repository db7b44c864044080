//! What a tool's `target` names: a ref, a selector, a Playwright locator or visible text.

mod locate;
mod locator;
mod resolve;

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

pub use locate::Located;
pub(crate) use locate::Wording;
use regex::Regex;
pub(crate) use resolve::Try;

use crate::script::Element;
use crate::{Error, Result, Tab, text};

const LONGEST_TARGET: usize = 4000;
/// Playwright's own mark for the step from a frame's element into its document.
const ENTER_FRAME: &str = " >> internal:control=enter-frame >> ";

static REF: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:@|\[?(?:aria-)?ref=)?e(\d{1,18})\]?$"));
static LOCATOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:await\s+)?(?:page\s*\.\s*)?(?:getBy\w+|locator|frameLocator)\s*\("));
static ENGINE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:(?:text|css|xpath|id|role|data-testid|internal:[\w-]+)=|\(*//)"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Kind {
    Ref(u64),
    /// In Playwright's selector syntax.
    Selector(String),
    /// Only the page can tell which: `nav a` is CSS, and `Sign in` would be too.
    CssOrWords,
}

#[derive(Debug, Clone)]
pub struct Target {
    source: String,
    kind: Kind,
}

impl Tab {
    pub(crate) fn target_for(&self, element: Element) -> Target {
        Target { source: String::new(), kind: Kind::Ref(self.refs.lock().name(element)) }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(source: &str) -> Result<Self> {
        let source = source.trim();
        if source.is_empty() || source.len() > LONGEST_TARGET {
            return Err(Error::Invalid(format!(
                "a target is a ref, a selector or text, of 1 to {LONGEST_TARGET} bytes"
            )));
        }
        let kind = if let Some(number) = REF.captures(source).and_then(|parts| parts[1].parse().ok()) {
            Kind::Ref(number)
        } else if LOCATOR.is_match(source) {
            let invalid = |reason| Error::Invalid(format!("this is not a valid Playwright locator: {reason}"));
            Kind::Selector(locator::to_selector(source).map_err(invalid)?)
        } else if ENGINE.is_match(source) {
            Kind::Selector(source.into())
        } else {
            Kind::CssOrWords
        };
        Ok(Self { source: source.into(), kind })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            Kind::Ref(number) => write!(formatter, "e{number}"),
            _ => formatter.write_str(&text::quote(&text::clip(&self.source, 200))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gets_its_kind() {
        let kind = |source: &str| source.parse::<Target>().unwrap().kind;
        for source in ["e12", " e12 ", "@e12", "ref=e12", "[ref=e12]", "aria-ref=e12"] {
            assert_eq!(kind(source), Kind::Ref(12), "{source}");
        }
        for source in ["text=Save", "//h1", "xpath=//h1"] {
            assert_eq!(kind(source), Kind::Selector(source.into()));
        }
        for source in ["#save", "Sign in", "e12 left", "locator"] {
            assert_eq!(kind(source), Kind::CssOrWords, "{source}");
        }
        assert!(" ".parse::<Target>().is_err());
    }
}
