//! The mouse, by element and by coordinates.

use onebrowser_page::{self as page, Modifiers, Point};
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::{Note, Target};
use crate::call::Call;
use crate::catalogue::Tool;
use crate::error::{Result, refuse};

#[derive(Deserialize, JsonSchema, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Button {
    Left,
    Right,
    Middle,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Modifier {
    Alt,
    Control,
    ControlOrMeta,
    Meta,
    Shift,
}

fn click(button: Option<Button>, count: u8, modifiers: &[Modifier]) -> Result<page::Click> {
    let button = match button {
        Some(Button::Left) | None => page::Button::Left,
        Some(Button::Right) => page::Button::Right,
        Some(Button::Middle) => page::Button::Middle,
    };
    let names: Vec<_> = modifiers.iter().map(|modifier| format!("{modifier:?}")).collect();
    Ok(page::Click { button, count, modifiers: Modifiers::named(names.iter().map(String::as_str))? })
}

/// Click an element, once it is visible, enabled, still and not covered. Replies with what changed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Click {
    #[serde(alias = "selector")]
    target: Target,
    #[serde(rename = "element")]
    _element: Option<Note>,
    /// Click twice.
    #[serde(default)]
    double_click: bool,
    /// Left by default.
    button: Option<Button>,
    /// Keys to hold.
    #[serde(default)]
    modifiers: Vec<Modifier>,
}

impl Tool for Click {
    const NAME: &'static str = "browser_click";
    const POSITIONAL: &'static [&'static str] = &["target"];

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let click = click(self.button, if self.double_click { 2 } else { 1 }, &self.modifiers)?;
        let tab = call.tab().await?;
        call.act(&tab, tab.click(&self.target, click)).await
    }
}

/// Move the pointer over an element. Replies with what changed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hover {
    #[serde(alias = "selector")]
    target: Target,
    #[serde(rename = "element")]
    _element: Option<Note>,
}

impl Tool for Hover {
    const NAME: &'static str = "browser_hover";
    const POSITIONAL: &'static [&'static str] = &["target"];

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let tab = call.tab().await?;
        call.act(&tab, async { Ok(format!("The pointer is over {}.", tab.hover(&self.target).await?)) }).await
    }
}

/// Drag one element onto another.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Drag {
    start_target: Target,
    end_target: Target,
    #[serde(rename = "startElement")]
    _start_element: Option<Note>,
    #[serde(rename = "endElement")]
    _end_element: Option<Note>,
}

impl Tool for Drag {
    const NAME: &'static str = "browser_drag";
    const POSITIONAL: &'static [&'static str] = &["startTarget", "endTarget"];

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let tab = call.tab().await?;
        let drag = async {
            let (start, end) = tab.drag(&self.start_target, &self.end_target).await?;
            Ok(format!("Dragged {start} onto {end}."))
        };
        call.act(&tab, drag).await
    }
}

/// Click at a point of the viewport, in a screenshot's pixels. For what has no ref, such as a canvas.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ClickXy {
    x: f64,
    y: f64,
    /// Left by default.
    button: Option<Button>,
    /// From 1 to 3.
    click_count: Option<u8>,
    #[serde(rename = "element")]
    _element: Option<Note>,
}

impl Tool for ClickXy {
    const NAME: &'static str = "browser_mouse_click_xy";
    const POSITIONAL: &'static [&'static str] = &["x", "y"];
    const ACTION: &'static str = "click";

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let count @ 1..=3 = self.click_count.unwrap_or(1) else { return refuse("`clickCount` is 1, 2 or 3.") };
        let (click, Self { x, y, .. }) = (click(self.button, count, &[])?, self);
        let tab = call.tab().await?;
        call.act(&tab, async { tab.click_at(Point { x, y }, click).await.map(|()| format!("Clicked at ({x}, {y}).")) })
            .await
    }
}

/// Move the pointer to a point of the viewport.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveXy {
    x: f64,
    y: f64,
    #[serde(rename = "element")]
    _element: Option<Note>,
}

impl Tool for MoveXy {
    const NAME: &'static str = "browser_mouse_move_xy";
    const POSITIONAL: &'static [&'static str] = &["x", "y"];
    const ACTION: &'static str = "hover";

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let Self { x, y, .. } = self;
        let tab = call.tab().await?;
        call.act(&tab, async { tab.move_to(Point { x, y }).await.map(|()| format!("The pointer is at ({x}, {y}).")) })
            .await
    }
}

/// Drag from one point of the viewport to another.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DragXy {
    start_x: f64,
    start_y: f64,
    end_x: f64,
    end_y: f64,
    #[serde(rename = "element")]
    _element: Option<Note>,
}

impl Tool for DragXy {
    const NAME: &'static str = "browser_mouse_drag_xy";
    const POSITIONAL: &'static [&'static str] = &["startX", "startY", "endX", "endY"];
    const ACTION: &'static str = "drag";

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let (start, end) = (Point { x: self.start_x, y: self.start_y }, Point { x: self.end_x, y: self.end_y });
        let tab = call.tab().await?;
        call.act(&tab, async { tab.drag_between(start, end).await.map(|()| "Dragged.".into()) }).await
    }
}

/// Scroll with the mouse wheel, for instance to load more of a list.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Wheel {
    /// Pixels to the right.
    #[serde(default)]
    delta_x: f64,
    /// Pixels down.
    #[serde(default)]
    delta_y: f64,
    /// Scroll over this element, not where the pointer is.
    #[serde(alias = "selector")]
    target: Option<Target>,
}

impl Tool for Wheel {
    const NAME: &'static str = "browser_mouse_wheel";
    const POSITIONAL: &'static [&'static str] = &["deltaY"];
    const ACTION: &'static str = "scroll";

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let tab = call.tab().await?;
        call.act(&tab, async {
            tab.wheel(self.target.as_deref(), self.delta_x, self.delta_y).await.map(|()| String::new())
        })
        .await
    }
}
