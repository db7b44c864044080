//! Clicks, hovers and the wheel.

use std::time::Duration;

use futures::future::try_join_all;
use onebrowser_cdp::Pending;
use onebrowser_cdp::protocol::{Done, input};
use serde::{Deserialize, Serialize};

use super::obstacle::{Obstacle, Reason};
use super::{Attempt, Modifiers};
use crate::frames::World;
use crate::script::{Described, Element};
use crate::targeting::Try;
use crate::{Error, Result, Tab, Target};

/// An element that has moved about one spot for this long will go on doing so.
const MOTION_PATIENCE: Duration = Duration::from_secs(2);

/// In CSS pixels from the viewport's top left corner.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Button {
    #[default]
    Left,
    Right,
    Middle,
}

#[derive(Debug, Clone, Copy)]
pub struct Click {
    pub button: Button,
    pub count: u8,
    pub modifiers: Modifiers,
}

impl Default for Click {
    fn default() -> Self {
        Self { button: Button::Left, count: 1, modifiers: Modifiers::default() }
    }
}

#[derive(Serialize, Clone, Copy)]
#[serde(rename_all = "camelCase")]
struct AimOptions {
    press: bool,
    attempt: usize,
    tolerate_motion: bool,
}

#[derive(Deserialize)]
struct Spot {
    #[serde(flatten)]
    point: Point,
    element: Described,
}

/// A point at which the pointer reaches an element.
pub(super) struct Aim {
    pub point: Point,
    pub label: String,
    /// The element's document, then those around it. For a press, each has a guard.
    pub worlds: Vec<World>,
}

/// Matches `Verdict` in web/injected/src/driver/guard.ts.
#[derive(Deserialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub(super) enum Verdict {
    Hit,
    Unclicked,
    Blocked,
    Unseen,
    Unknown,
}

impl Button {
    pub(crate) fn name_and_bit(self) -> (&'static str, u8) {
        match self {
            Self::Left => ("left", 1),
            Self::Right => ("right", 2),
            Self::Middle => ("middle", 4),
        }
    }
}

impl Tab {
    pub(super) async fn aim(&self, element: Element, press: bool, this_try: Try) -> Result<Attempt<Aim>> {
        let options =
            AimOptions { press, attempt: this_try.number, tolerate_motion: this_try.waited > MOTION_PATIENCE };
        let mut world = self.world_of(element)?;
        let mut aim = match self.attempt::<Spot>(&world, "aim", (element.id, options)).await? {
            Ok(spot) => Aim { point: spot.point, label: spot.element.label(), worlds: vec![world.clone()] },
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        while let Some(owner) = self.owner_of(&world.frame_id).await? {
            world = self.world_of(owner)?;
            match self.attempt(&world, "aimThroughFrame", (owner.id, aim.point, options)).await? {
                Ok(point) => aim.point = point,
                Err(obstacle) => {
                    let _ = self.verdict(&aim).await?;
                    return Ok(Err(obstacle));
                }
            }
            aim.worlds.push(world.clone());
        }
        self.highlight(element).await;
        Ok(Ok(aim))
    }

    /// Ends the guards, and says whether the press reached the element.
    pub(super) async fn verdict(&self, aim: &Aim) -> Result<Attempt<Verdict>> {
        let verdicts = try_join_all(aim.worlds.iter().map(|world| self.call::<Verdict>(world, "verdict", ())));
        let verdicts = self.unless_leaving(verdicts).await?.unwrap_or(vec![Verdict::Hit]);
        Ok(match verdicts[0] {
            landed @ (Verdict::Hit | Verdict::Unclicked) => Ok(landed),
            Verdict::Unknown if !verdicts.contains(&Verdict::Blocked) => Ok(Verdict::Hit),
            _ => Err(Obstacle { reason: Reason::Evaded, world: aim.worlds[0].clone() }),
        })
    }

    pub(super) fn mouse(&self, kind: &'static str, point: Point, held: Option<Button>, click: Click) -> Pending<Done> {
        self.update(|state| state.pointer = point);
        let is_move = kind == "mouseMoved";
        self.session.send(input::MouseEvent {
            r#type: kind,
            x: point.x,
            y: point.y,
            modifiers: click.modifiers.0,
            button: if is_move { held } else { Some(click.button) }.map(|button| button.name_and_bit().0),
            buttons: held.map(|button| button.name_and_bit().1),
            click_count: (!is_move).then_some(click.count),
            force: held.map(|_| 0.5),
            ..Default::default()
        })
    }

    async fn press_and_release(&self, point: Point, click: Click) -> Result<()> {
        if self.is_recorded() {
            // A late `scroll` event would make the recorder forget what is under the pointer.
            self.drawn().await?;
        }
        let mut events = self.hold(click.modifiers);
        events.push(self.mouse("mouseMoved", point, None, click));
        for count in 1..=click.count {
            events.push(self.mouse("mousePressed", point, Some(click.button), Click { count, ..click }));
            events.push(self.mouse("mouseReleased", point, None, Click { count, ..click }));
        }
        events.extend(self.release(click.modifiers));
        self.handled(events).await
    }

    /// Returns a sentence that says what was clicked.
    pub async fn click(&self, target: &Target, click: Click) -> Result<String> {
        let attempt = |element, this_try| async move {
            let aim = match self.aim(element, true, this_try).await? {
                Ok(aim) => aim,
                Err(obstacle) => return Ok(Err(obstacle)),
            };
            self.press_and_release(aim.point, click).await?;
            Ok(self.verdict(&aim).await?.map(|verdict| match verdict {
                Verdict::Unclicked if click.count == 1 => {
                    format!(
                        "Pressed {}. It moved or was covered before the release, so it may have missed the click.",
                        aim.label
                    )
                }
                _ => format!("Clicked {}.", aim.label),
            }))
        };
        self.persist("click", target, attempt).await
    }

    /// Returns the element's label.
    pub async fn hover(&self, target: &Target) -> Result<String> {
        let aim = self.persist("hover over", target, |element, this_try| self.aim(element, false, this_try)).await?;
        self.handled(vec![self.mouse("mouseMoved", aim.point, None, Click::default())]).await?;
        Ok(aim.label)
    }

    pub async fn click_at(&self, point: Point, click: Click) -> Result<()> {
        self.check_on_screen(point).await?;
        self.press_and_release(point, click).await
    }

    pub async fn move_to(&self, point: Point) -> Result<()> {
        self.check_on_screen(point).await?;
        self.handled(vec![self.mouse("mouseMoved", point, None, Click::default())]).await
    }

    /// Turns the wheel over the target, or else where the pointer is.
    pub async fn wheel(&self, target: Option<&Target>, delta_x: f64, delta_y: f64) -> Result<()> {
        if let Some(target) = target {
            self.hover(target).await?;
        }
        let Point { x, y } = self.read(|state| state.pointer);
        let (delta_x, delta_y) = (Some(delta_x), Some(delta_y));
        self.drawn().await?; // the compositor scrolls only what it has drawn
        self.handled(vec![self.session.send(input::MouseEvent {
            r#type: "mouseWheel",
            x,
            y,
            delta_x,
            delta_y,
            ..Default::default()
        })])
        .await?;
        self.drawn().await
    }

    pub(super) async fn check_on_screen(&self, Point { x, y }: Point) -> Result<()> {
        #[derive(Deserialize)]
        struct Size {
            width: f64,
            height: f64,
        }
        let Size { width, height } = self.call(&self.world(self.id()).await?, "viewport", ()).await?;
        if (0.0..width).contains(&x) && (0.0..height).contains(&y) {
            return Ok(());
        }
        Err(Error::Invalid(format!("({x}, {y}) is outside the viewport, which is {width} by {height}.")))
    }
}
