//! What each type of action is in Playwright's terms. Waits and extractions become assertions.

use onebrowser_page::{Chord, Located};
use serde_json::{Value, json};

use super::script::{Script, comment, quote};
use crate::log::{MOST_LOGGED_ITEMS, PageFacts, was_clipped};
use crate::secrets::MASK;
use crate::tools::glob_pattern;
use crate::{Action, address};

const COVERED: [&str; 18] = [
    "navigate",
    "click",
    "download",
    "hover",
    "drag",
    "scroll",
    "type",
    "fill_credential",
    "press_key",
    "select_option",
    "file_upload",
    "handle_dialog",
    "drop",
    "wait",
    "extract",
    "evaluate",
    "resize",
    "emulate_media",
];
/// A person's click on one of these, or on a slider, is about the place, not the element.
const SURFACES: [&str; 7] = ["html", "body", "main", "section", "form", "canvas", "video"];
/// These have no `innerText`.
const DRAWN: [&str; 5] = ["svg", "g", "text", "tspan", "textPath"];
/// Playwright's own, for an assertion.
const ASSERTION_MS: u64 = 5000;

pub(super) struct Statements<'a> {
    script: &'a mut Script,
    page: &'a str,
    action: &'a Action,
    details: &'a Value,
    facts: &'a PageFacts,
    lines: Vec<String>,
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_default()
}

/// The given fields as an object literal, or nothing if there are none.
fn options(fields: &Value, names: &[&str]) -> String {
    let code = |value: &Value| match value {
        Value::String(text) => quote(text),
        Value::Array(_) => list(items(value).map(|item| quote(word(item)))),
        other => other.to_string(),
    };
    let given: Vec<_> = names.iter().filter_map(|name| Some(format!("{name}: {}", code(fields.get(name)?)))).collect();
    if given.is_empty() { String::new() } else { format!("{{ {} }}", given.join(", ")) }
}

fn arguments(all: &[&str]) -> String {
    all.iter().copied().filter(|one| !one.is_empty()).collect::<Vec<_>>().join(", ")
}

impl<'a> Statements<'a> {
    pub fn covers(action: &Action) -> bool {
        COVERED.contains(&action.r#type.as_str()) || action.r#type == "tabs" && action.details["action"] == "new"
    }

    /// `chooser` is the promise of the file chooser that the action answers.
    pub fn write(
        script: &'a mut Script,
        page: &'a str,
        action: &'a Action,
        facts: &'a PageFacts,
        chooser: Option<String>,
    ) -> Vec<String> {
        let mut own = Self { script, page, action, details: &action.details, facts, lines: Vec::new() };
        if was_clipped(&action.details) {
            own.lines.push(comment("The log kept only the start of the long text below."));
        }
        let written = match action.r#type.as_str() {
            "navigate" | "tabs" => own.navigate(),
            "click" | "download" => own.click(),
            "hover" => own.hover(),
            "drag" => own.drag(),
            "scroll" => own.scroll(),
            "type" if action.details["fields"].is_array() => own.fill_form(),
            "type" => own.type_text(),
            "fill_credential" => own.fill_credential(),
            "press_key" => own.press_key(),
            "select_option" => own.element(own.details).and_then(|list| own.select(list, &own.details["values"])),
            "file_upload" => own.upload(chooser),
            "wait" => own.wait(),
            "extract" => own.extract(),
            "evaluate" => own.evaluate(),
            "resize" => own.on_page(format!("setViewportSize({})", options(own.details, &["width", "height"]))),
            "emulate_media" => {
                let features = ["colorScheme", "reducedMotion", "forcedColors", "contrast", "media"];
                own.on_page(format!("emulateMedia({})", options(own.details, &features)))
            }
            _ => None,
        };
        if written.is_none() {
            own.lines.push(comment(&format!(
                "Left out, as it has no locator or equivalent: {} {}",
                action.r#type, action.target
            )));
        }
        own.lines
    }

    fn on_page(&mut self, call: String) -> Option<()> {
        self.lines.push(format!("await {}.{call};", self.page));
        Some(())
    }

    fn on(&mut self, element: &Located, call: String) -> Option<()> {
        self.on_page(format!("{}.{call}", element.locator))
    }

    fn assert(&mut self, locator: &str, matcher: &str, expected: &[&str]) -> Option<()> {
        // What was slow when it was recorded gets the time.
        let patience = self.action.duration.unwrap_or_default().saturating_mul(2).next_multiple_of(1000);
        let is_slow = self.action.r#type == "wait" && patience > ASSERTION_MS;
        let timeout = if is_slow { format!("{{ timeout: {patience} }}") } else { String::new() };
        let subject = if locator.is_empty() { self.page.into() } else { format!("{}.{locator}", self.page) };
        self.lines
            .push(format!("await expect({subject}).{matcher}({});", arguments(&[expected, &[&timeout]].concat())));
        Some(())
    }

    fn named(&self, target: &str) -> Option<&'a Located> {
        self.facts.elements.iter().rfind(|element| element.target == target.trim())
    }

    /// The element that these arguments name. A person's name none, and have just the one.
    fn element(&self, arguments: &Value) -> Option<&'a Located> {
        match arguments["target"].as_str().or(arguments["selector"].as_str()) {
            Some(target) => self.named(target),
            None => self.facts.elements.first(),
        }
    }

    fn navigate(&mut self) -> Option<()> {
        let call = match (self.details["url"].as_str(), word(&self.details["step"])) {
            (Some(url), _) => {
                let whole = address::parse(url).ok().filter(|_| !url.contains(MASK)).map_or(url.into(), String::from);
                let wait = options(&json!({ "waitUntil": self.details["waitFor"] }), &["waitUntil"]);
                let wait = if self.details["waitFor"].is_string() { &wait } else { "" };
                format!("goto({})", arguments(&[&self.script.text(&whole, "url"), wait]))
            }
            _ if self.action.r#type == "tabs" => return Some(()),
            (None, "forward") => "goForward()".into(),
            (None, "reload") => "reload()".into(),
            (None, "" | "back") => "goBack()".into(),
            _ => return Some(()),
        };
        self.on_page(call)
    }

    fn point(&self, [x, y]: [&str; 2]) -> Option<String> {
        Some(format!("{}, {}", self.details[x].as_f64()?, self.details[y].as_f64()?))
    }

    fn click(&mut self) -> Option<()> {
        let verb = if self.details["doubleClick"] == true { "dblclick" } else { "click" };
        let is_surface =
            |element: &Located| SURFACES.contains(&element.tag.as_str()) || element.target.starts_with("slider");
        let is_enough = |element: &&Located| self.details["x"].is_null() || !is_surface(element);
        match self.element(self.details).filter(is_enough) {
            Some(element) => self.on(element, format!("{verb}({})", options(self.details, &["button", "modifiers"]))),
            None => {
                let how = options(self.details, &["button", "clickCount"]);
                self.on_page(format!("mouse.{verb}({})", arguments(&[&self.point(["x", "y"])?, &how])))
            }
        }
    }

    fn hover(&mut self) -> Option<()> {
        match self.element(self.details) {
            Some(element) => self.on(element, "hover()".into()),
            None => self.on_page(format!("mouse.move({})", self.point(["x", "y"])?)),
        }
    }

    fn drag(&mut self) -> Option<()> {
        if let Some(start) = self.details["startTarget"].as_str() {
            let (start, end) = self.named(start).zip(self.named(word(&self.details["endTarget"])))?;
            return self.on(start, format!("dragTo({}.{})", self.page, end.locator));
        }
        let of_person =
            |end: &str| self.details.get(end).map(|at| format!("{}, {}", number(&at["x"]), number(&at["y"])));
        let start = self.point(["startX", "startY"]).or_else(|| of_person("start"))?;
        let end = self.point(["endX", "endY"]).or_else(|| of_person("end"))?;
        [format!("move({start})"), "down()".into(), format!("move({end}, {{ steps: 10 }})"), "up()".into()]
            .into_iter()
            .try_for_each(|call| self.on_page(format!("mouse.{call}")))
    }

    fn scroll(&mut self) -> Option<()> {
        self.element(self.details).and_then(|element| self.on(element, "hover()".into()));
        self.on_page(format!("mouse.wheel({}, {})", number(&self.details["deltaX"]), number(&self.details["deltaY"])))
    }

    fn type_text(&mut self) -> Option<()> {
        let field = self.element(self.details)?;
        let text = self.script.text(word(&self.details["text"]), &field.locator);
        let (appends, slowly) = (self.details["clear"] == false, self.details["slowly"] == true);
        if appends {
            self.on(field, "press('ControlOrMeta+End')".into());
        } else if slowly {
            self.on(field, "clear()".into());
        }
        self.on(field, format!("{}({text})", if appends || slowly { "pressSequentially" } else { "fill" }));
        if self.details["submit"] == true {
            self.on_page("keyboard.press('Enter')".into());
        }
        Some(())
    }

    fn fill_form(&mut self) -> Option<()> {
        for given in items(&self.details["fields"]) {
            let (field, value) = (self.element(given)?, word(&given["value"]));
            match word(&given["type"]) {
                "checkbox" | "radio" => self.on(field, if value == "true" { "check()" } else { "uncheck()" }.into()),
                "combobox" => self.select(field, &json!([value])),
                _ => {
                    let text = self.script.text(value, &field.locator);
                    self.on(field, format!("fill({text})"))
                }
            };
        }
        Some(())
    }

    fn fill_credential(&mut self) -> Option<()> {
        let name = format!("{} {}", word(&self.details["credential"]), word(&self.details["field"]));
        let secret = self.script.secret(&name, &name);
        self.on(self.element(self.details)?, format!("fill({secret})"))
    }

    fn press_key(&mut self) -> Option<()> {
        let key = match word(&self.details["key"]) {
            MASK => self.script.secret(&self.action.id, "key"),
            // Playwright's keyboard has no such key.
            key if !key.is_ascii() && key.chars().count() == 1 => {
                return self.on_page(format!("keyboard.type({})", quote(key)));
            }
            key => quote(&key.parse::<Chord>().map_or(key.into(), |chord| chord.to_string())),
        };
        self.on_page(format!("keyboard.press({key})"))
    }

    fn select(&mut self, control: &'a Located, values: &Value) -> Option<()> {
        if control.tag == "select" {
            let values: Vec<_> = match &control.chosen[..] {
                [] => items(values).map(|value| quote(word(value))).collect(),
                chosen => chosen.iter().map(|name| quote(name)).collect(),
            };
            let values = if let [only] = &values[..] { only.clone() } else { list(values.into_iter()) };
            return self.on(control, format!("selectOption({values})"));
        }
        // A scripted list is worked by clicks, on elements that the action did not name.
        let elements = &self.facts.elements;
        let after = elements.iter().skip_while(|element| element.target != control.target);
        after
            .take_while(|element| element.target.is_empty() || element.target == control.target)
            .filter(|element| element.verb == "click")
            .try_for_each(|element| self.on(element, "click()".into()))
    }

    fn upload(&mut self, chooser: Option<String>) -> Option<()> {
        let files = list(items(&self.details["paths"]).map(|path| quote(word(path))));
        match chooser {
            Some(promise) => self.lines.push(format!("await (await {promise}).setFiles({files});")),
            None => self.on(self.element(self.details)?, format!("setInputFiles({files})"))?,
        }
        Some(())
    }

    fn wait(&mut self) -> Option<()> {
        let details = self.details;
        let shown = |key: &str| {
            let words = details[key].as_str().filter(|words| !words.trim().is_empty())?;
            let found = self.facts.elements.first().map(|element| element.locator.clone());
            let locator = found.unwrap_or_else(|| format!("getByText({})", quote(words)));
            Some(format!("{locator}.filter({{ visible: true }}).first()"))
        };
        let value = details["value"].as_str().map_or_else(|| details["value"].to_string(), str::to_owned);
        match (word(&details["type"]), shown("text"), shown("textGone")) {
            ("selector", ..) => self.assert(&format!("{}.first()", self.named(&value)?.locator), "toBeVisible", &[]),
            ("navigation", ..) if word(&details["value"]).is_empty() => self.on_page("waitForLoadState()".into()),
            ("navigation", ..) => {
                self.assert("", "toHaveURL", &[&format!("new RegExp({})", quote(&glob_pattern(&value)))])
            }
            ("time", ..) => self.on_page(format!("waitForTimeout({})", value.trim().parse::<u64>().ok()?)),
            // The log does not say which of the two it was.
            (_, Some(_), Some(_)) => None,
            (_, Some(text), None) => self.assert(&text, "toBeVisible", &[]),
            (_, None, Some(text)) => self.assert(&text, "toBeHidden", &[]),
            _ => self.on_page(format!("waitForTimeout({})", (number(&details["time"]) * 1000.0).round())),
        }
    }

    fn extract(&mut self) -> Option<()> {
        let (Located { locator, tag, .. }, value) = (self.element(self.details)?, self.facts.value.as_ref());
        let is_field = matches!(tag.as_str(), "input" | "textarea" | "select");
        let attribute = self.details["attribute"].as_str().filter(|name| !is_field || *name != "value");
        let is_partial = value.is_some_and(|value| was_clipped(value) || items(value).count() >= MOST_LOGGED_ITEMS);
        let known_part = |value: &Value| quote(word(value).trim_end_matches(if is_partial { "…" } else { "" }));
        if attribute.is_none() && !is_field {
            let expected = match value? {
                all @ Value::Array(_) => list(items(all).map(known_part)),
                one => known_part(one),
            };
            let matcher = if is_partial { "toContainText" } else { "toHaveText" };
            let how = if DRAWN.contains(&tag.as_str()) { "" } else { "{ useInnerText: true }" };
            return self.assert(locator, matcher, &[&expected, how]);
        }
        let each: Vec<_> = match value {
            Some(Value::Array(all)) => {
                all.iter().enumerate().map(|(at, one)| (format!("{locator}.nth({at})"), one)).collect()
            }
            one => vec![(locator.clone(), one.unwrap_or(&Value::Null))],
        };
        each.into_iter().filter(|(_, value)| !was_clipped(value) && **value != MASK).try_for_each(|(locator, value)| {
            let expected = quote(word(value));
            match attribute {
                Some(name) if value.is_null() => self.assert(&locator, "not.toHaveAttribute", &[&quote(name)]),
                Some(name) => self.assert(&locator, "toHaveAttribute", &[&quote(name), &expected]),
                None => self.assert(&locator, "toHaveValue", &[&expected]),
            }
        })
    }

    /// As text for the page: pasted in as code, it could run in the test's own process.
    fn evaluate(&mut self) -> Option<()> {
        let source = self.script.text(word(&self.details["function"]), "script");
        let call = "const made = (0, eval)(`(${source}\\n)`); return typeof made === 'function' ? made";
        match self.element(self.details) {
            Some(element) => {
                self.on(element, format!("evaluate((element, source) => {{ {call}(element) : made; }}, {source})"))
            }
            None => self.on_page(format!("evaluate(source => {{ {call}() : made; }}, {source})")),
        }
    }
}
