//! Drags within the page, by HTML drag and drop or by plain mouse events, and drops from outside it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use onebrowser_cdp::protocol::input;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Button, Click, Point};
use crate::frames::World;
use crate::{Error, Result, Tab, Target};

/// Libraries begin a drag only after the pointer has travelled a few pixels, and follow it move by move.
const NUDGE_PIXELS: f64 = 12.0;
const STEPS: u8 = 4;
const DRAG_START_TIMEOUT: Duration = Duration::from_secs(1);
const COPY_LINK_OR_MOVE: u8 = 1 | 2 | 16;

/// The left button is down. If the drag is abandoned, this lets go without dropping.
struct Held<'a> {
    tab: &'a Tab,
    origin: Point,
    /// What an HTML drag carries.
    data: Option<Value>,
    released: bool,
}

impl<'a> Held<'a> {
    async fn press(tab: &'a Tab, origin: Point) -> Result<Self> {
        tab.update(|state| state.drag = None);
        tab.session.post(input::SetInterceptDrags { enabled: true });
        let held = Self { tab, origin, data: None, released: false };
        let click = Click::default();
        tab.handled(vec![
            tab.mouse("mouseMoved", origin, None, click),
            tab.mouse("mousePressed", origin, Some(Button::Left), click),
        ])
        .await?;
        Ok(held)
    }

    /// Moves far enough to begin the drag. Given the element's `world`, it learns for sure whether that is an HTML drag.
    async fn begin(&mut self, towards: Point, world: Option<&World>) -> Result<()> {
        let (across, down) = (towards.x - self.origin.x, towards.y - self.origin.y);
        let share = (NUDGE_PIXELS / across.hypot(down)).min(1.0);
        self.move_to(Point { x: self.origin.x + across * share, y: self.origin.y + down * share }).await?;
        let patience = match world {
            Some(world) if !self.tab.call(world, "isDragging", ()).await? => return Ok(()),
            Some(_) => DRAG_START_TIMEOUT,
            None => DRAG_START_TIMEOUT / 20,
        };
        self.data = timeout(patience, self.tab.wait_for(|state| state.drag.clone())).await.ok();
        Ok(())
    }

    async fn move_to(&self, point: Point) -> Result<()> {
        self.tab.handled(vec![self.tab.mouse("mouseMoved", point, Some(Button::Left), Click::default())]).await
    }

    async fn drop_at(mut self, end: Point) -> Result<()> {
        if let Some(data) = self.data.clone() {
            self.tab.drop_data(end, data).await?;
        } else {
            let start = self.tab.read(|state| state.pointer);
            // The last move is repeated, as a drop zone reacts only to a move within it.
            for share in (1..=STEPS).chain([STEPS]).map(|step| f64::from(step) / f64::from(STEPS)) {
                self.move_to(Point { x: start.x + (end.x - start.x) * share, y: start.y + (end.y - start.y) * share })
                    .await?;
            }
            self.tab.handled(vec![self.tab.mouse("mouseReleased", end, None, Click::default())]).await?;
        }
        self.released = true;
        Ok(())
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        if !self.released {
            self.tab.session.post(input::CancelDragging {});
            drop(self.tab.mouse("mouseMoved", self.origin, Some(Button::Left), Click::default()));
            drop(self.tab.mouse("mouseReleased", self.origin, None, Click { count: 0, ..Click::default() }));
        }
        self.tab.session.post(input::SetInterceptDrags { enabled: false });
    }
}

impl Tab {
    /// Returns the labels of both elements.
    pub async fn drag(&self, from: &Target, to: &Target) -> Result<(String, String)> {
        let aim_at_end = || self.persist("drop onto", to, |element, this_try| self.aim(element, false, this_try));
        let end = aim_at_end().await?;
        let grab = |element, this_try| async move {
            let aim = match self.aim(element, true, this_try).await? {
                Ok(aim) => aim,
                Err(obstacle) => return Ok(Err(obstacle)),
            };
            let held = Held::press(self, aim.point).await?;
            Ok(self.verdict(&aim).await?.map(|_| (held, aim)))
        };
        let (mut held, start) = self.persist("drag", from, grab).await?;
        held.begin(end.point, start.worlds.first()).await?;
        // Reaching the start may have scrolled, and pages rearrange when a drag begins.
        let end = self.persist("drop onto", to, |element, this_try| self.aim(element, false, this_try)).await?;
        held.drop_at(end.point).await?;
        Ok((start.label, end.label))
    }

    pub async fn drag_between(&self, start: Point, end: Point) -> Result<()> {
        self.check_on_screen(start).await?;
        self.check_on_screen(end).await?;
        let mut held = Held::press(self, start).await?;
        held.begin(end, None).await?;
        held.drop_at(end).await
    }

    /// Drops files, and text by its MIME type, as if dragged in from another program. Returns the element's label.
    pub async fn drop_onto(
        &self,
        target: &Target,
        files: &[PathBuf],
        texts: &BTreeMap<String, String>,
    ) -> Result<String> {
        let aim_at =
            |element, this_try| async move { Ok(self.aim(element, false, this_try).await?.map(|aim| (element, aim))) };
        let (element, aim) = self.persist("drop onto", target, aim_at).await?;
        if self.is_remote && !files.is_empty() {
            let world = self.world_of(element)?;
            self.send_files(&world, files).await?;
            return match self.unless_leaving(self.call(&world, "dropFiles", (element.id, texts))).await? {
                Some(false) => {
                    Err(Error::Obstructed { verb: "drop onto", element: aim.label, obstacle: "takes no files".into() })
                }
                _ => Ok(aim.label),
            };
        }
        let items: Vec<_> =
            texts.iter().map(|(mime_type, data)| json!({ "mimeType": mime_type, "data": data })).collect();
        self.drop_data(aim.point, json!({ "items": items, "files": files, "dragOperationsMask": COPY_LINK_OR_MOVE }))
            .await?;
        Ok(aim.label)
    }

    pub(crate) async fn drop_data(&self, Point { x, y }: Point, data: Value) -> Result<()> {
        for kind in ["dragEnter", "dragOver", "dragOver", "drop"] {
            self.handled(vec![self.session.send(input::DragEvent { r#type: kind, x, y, data: data.clone() })]).await?;
            // Chromium answers before the page has said whether it accepts the drop.
            self.unless_leaving(self.drawn()).await?;
        }
        Ok(())
    }
}
