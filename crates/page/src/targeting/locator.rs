//! Reads a Playwright locator, as written in JavaScript, into Playwright's selector syntax. Nothing is evaluated.

use serde_json::Value;

const DEEPEST_NESTING: usize = 8;
const ROLE_STATES: [&str; 6] = ["checked", "disabled", "expanded", "level", "pressed", "selected"];

type Parsed<T> = Result<T, String>;

enum Argument {
    Text(String),
    /// With its slashes and flags.
    Pattern(String),
    /// A number, `true` or `false`.
    Word(String),
    Options(Vec<(String, Argument)>),
    Locator(String),
}

pub(super) fn to_selector(source: &str) -> Parsed<String> {
    let mut reader = Reader { rest: source.trim_start_matches("await").trim_end_matches(';') };
    let selector = reader.chain(0)?;
    if reader.rest.trim().is_empty() { Ok(selector) } else { Err("there is more after its last call".into()) }
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn take(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Parsed<()> {
        if self.take(mark) { Ok(()) } else { Err(format!("a `{mark}` is missing")) }
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let end = rest.find(|character: char| !character.is_ascii_alphanumeric() && character != '-');
        let word;
        (word, self.rest) = rest.split_at(end.unwrap_or(rest.len()));
        word
    }

    fn next(&mut self) -> Parsed<char> {
        let character = self.rest.chars().next().ok_or("a string or pattern is not closed")?;
        self.rest = &self.rest[character.len_utf8()..];
        Ok(character)
    }

    fn chain(&mut self, depth: usize) -> Parsed<String> {
        let mut parts = Vec::new();
        loop {
            let method = self.word();
            if method != "page" {
                self.expect('(')?;
                parts.extend(translate(method, self.list(')', |reader| reader.argument(depth + 1))?)?);
            }
            if !self.take('.') {
                return if parts.is_empty() { Err("it names no element".into()) } else { Ok(parts.join(" >> ")) };
            }
        }
    }

    fn list<T>(&mut self, close: char, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            items.push(item(self)?);
            if !self.take(',') {
                return self.expect(close).map(|()| items);
            }
        }
        Ok(items)
    }

    fn argument(&mut self, depth: usize) -> Parsed<Argument> {
        if depth > DEEPEST_NESTING {
            return Err(format!("it is nested more than {DEEPEST_NESTING} deep"));
        }
        if let Some(quote) = ['\'', '"', '`'].into_iter().find(|quote| self.take(*quote)) {
            return self.text(quote).map(Argument::Text);
        }
        if self.take('/') {
            return self.pattern().map(Argument::Pattern);
        }
        if self.take('{') {
            let option = |reader: &mut Self| {
                let name = match ['\'', '"'].into_iter().find(|quote| reader.take(*quote)) {
                    Some(quote) => reader.text(quote)?,
                    None => reader.word().into(),
                };
                reader.expect(':')?;
                Ok((name, reader.argument(depth + 1)?))
            };
            return self.list('}', option).map(Argument::Options);
        }
        match (Reader { rest: self.rest }).word() {
            "" => Err("an argument is missing".into()),
            word if word.parse::<i32>().is_ok() || word.parse::<bool>().is_ok() => {
                Ok(Argument::Word(self.word().into()))
            }
            _ => self.chain(depth).map(Argument::Locator),
        }
    }

    fn text(&mut self, quote: char) -> Parsed<String> {
        let mut units = Vec::new();
        loop {
            let character = match self.next()? {
                end if end == quote => return Ok(String::from_utf16_lossy(&units)),
                '\\' => match self.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'u' => {
                        let digits: String = (0..4).map(|_| self.next()).collect::<Parsed<_>>()?;
                        units.push(u16::from_str_radix(&digits, 16).map_err(|_| "`\\u` needs four hex digits")?);
                        continue;
                    }
                    other => other,
                },
                other => other,
            };
            units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
        }
    }

    fn pattern(&mut self) -> Parsed<String> {
        let (mut pattern, mut in_class) = (String::from('/'), false);
        loop {
            match self.next()? {
                '/' if !in_class => return Ok(format!("{pattern}/{}", self.word())),
                '\\' => pattern.extend(['\\', self.next()?]),
                // The selector syntax would take these for its own quotes and its `>>`.
                special @ ('"' | '\'' | '`' | '>') if !pattern.ends_with(['?', '<']) || special != '>' => {
                    pattern += &format!("\\x{:02x}", special as u8);
                }
                other => {
                    in_class = other == '[' || in_class && other != ']';
                    pattern.push(other);
                }
            }
        }
    }
}

/// Text is matched whole if `exact`, else in part and in any case.
fn matcher(argument: &Argument, exact: bool, quote: fn(&str) -> String) -> Parsed<String> {
    match argument {
        Argument::Text(text) => Ok(quote(text) + if exact { "s" } else { "i" }),
        Argument::Pattern(pattern) => Ok(pattern.clone()),
        _ => Err("expected a string or a regular expression".into()),
    }
}

fn json(text: &str) -> String {
    Value::from(text).to_string()
}

/// Attribute selectors know no escapes but these two.
fn attribute_value(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// The selector's parts for one call.
fn translate(method: &str, mut arguments: Vec<Argument>) -> Parsed<Vec<String>> {
    let mut options = match arguments.pop_if(|last| matches!(last, Argument::Options(_))) {
        Some(Argument::Options(options)) => options,
        _ => Vec::new(),
    };
    let is_true = |value: &Argument| matches!(value, Argument::Word(word) if word == "true");
    let exact = options.extract_if(.., |(name, _)| name == "exact").any(|(_, value)| is_true(&value));
    let attribute =
        |name, value| Ok::<_, String>(format!("internal:attr=[{name}={}]", matcher(value, exact, attribute_value)?));
    let mut parts = match (method, arguments.as_slice()) {
        ("getByRole", [Argument::Text(role)]) if role.chars().all(|letter| letter.is_ascii_alphabetic()) => {
            vec![format!("internal:role={role}")]
        }
        ("getByText", [text]) => vec![format!("internal:text={}", matcher(text, exact, json)?)],
        ("getByLabel", [text]) => vec![format!("internal:label={}", matcher(text, exact, json)?)],
        ("getByPlaceholder", [text]) => vec![attribute("placeholder", text)?],
        ("getByAltText", [text]) => vec![attribute("alt", text)?],
        ("getByTitle", [text]) => vec![attribute("title", text)?],
        ("getByTestId", [id]) => vec![format!("internal:testid=[data-testid={}]", matcher(id, true, attribute_value)?)],
        ("locator", [Argument::Text(selector) | Argument::Locator(selector)]) => vec![selector.clone()],
        ("frameLocator", [Argument::Text(selector)]) => vec![selector.clone(), "internal:control=enter-frame".into()],
        ("contentFrame", []) => vec!["internal:control=enter-frame".into()],
        ("first", []) => vec!["nth=0".into()],
        ("last", []) => vec!["nth=-1".into()],
        ("nth", [Argument::Word(index)]) if index.parse::<i32>().is_ok() => vec![format!("nth={index}")],
        ("and" | "or", [Argument::Locator(other)]) => vec![format!("internal:{method}={}", json(other))],
        ("filter", []) => Vec::new(),
        _ => return Err(format!("`{method}` is unknown, or has the wrong arguments")),
    };
    for (name, value) in &options {
        match (method, name.as_str(), value) {
            ("getByRole", "name", _) => parts[0] += &format!("[name={}]", matcher(value, exact, attribute_value)?),
            ("getByRole", "includeHidden", Argument::Word(word)) => parts[0] += &format!("[include-hidden={word}]"),
            ("getByRole", state, Argument::Word(word)) if ROLE_STATES.contains(&state) => {
                parts[0] += &format!("[{state}={word}]")
            }
            ("locator" | "filter", "hasText", _) => {
                parts.push(format!("internal:has-text={}", matcher(value, false, json)?))
            }
            ("locator" | "filter", "hasNotText", _) => {
                parts.push(format!("internal:has-not-text={}", matcher(value, false, json)?))
            }
            ("locator" | "filter", "has", Argument::Locator(inner)) => {
                parts.push(format!("internal:has={}", json(inner)))
            }
            ("locator" | "filter", "hasNot", Argument::Locator(inner)) => {
                parts.push(format!("internal:has-not={}", json(inner)))
            }
            ("filter", "visible", Argument::Word(word)) => parts.push(format!("visible={word}")),
            _ => {
                return Err(format!(
                    "`{method}` has no such option as {}, or its value is of the wrong kind",
                    json(name)
                ));
            }
        }
    }
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn locators_become_selectors() {
        for (locator, selector) in [
            ("getByRole('button', { name: 'Save' })", r#"internal:role=button[name="Save"i]"#),
            (
                r#"page.getByRole("tab", {name: 'It\'s', exact: true, selected: false,})"#,
                r#"internal:role=tab[name="It's"s][selected=false]"#,
            ),
            ("await page.getByText(/a'[/]b/i).nth(-2);", r"internal:text=/a\x27[/]b/i >> nth=-2"),
            (
                "locator('li').filter({ has: page.getByTestId('x') })",
                r#"li >> internal:has="internal:testid=[data-testid=\"x\"s]""#,
            ),
            (
                "frameLocator('#pay').getByLabel('Card')",
                r#"#pay >> internal:control=enter-frame >> internal:label="Card"i"#,
            ),
        ] {
            assert_eq!(to_selector(locator).as_deref(), Ok(selector));
        }
    }

    #[test]
    fn anything_else_is_refused() {
        let deep = format!("{}'a'{}", "locator(".repeat(100), ")".repeat(100));
        for locator in
            ["getByRole('button'", "getByText('a').click()", "getByText(name)", "getByRole('a', { nme: 'b' })", &deep]
        {
            assert!(to_selector(locator).is_err(), "{locator}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_comes_through_whole(text in "[ -~é😀\n\t]{0,20}") {
            let selector = to_selector(&format!("getByText({})", json(&text)));
            prop_assert_eq!(selector, Ok(format!("internal:text={}i", json(&text))));
        }

        #[test]
        fn a_locator_cut_short_is_refused(end in 0usize..58) {
            let whole = r"getByRole('röw', { name: /é\/[/]/i, level: 2 }, '\u00e9\\', 1)";
            prop_assert!(to_selector(&whole[..whole.floor_char_boundary(end)]).is_err());
        }
    }
}
