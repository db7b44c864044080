//! Where a headed context's windows are on the desktop.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use onebrowser_cdp::protocol::browser::{Bounds, GetWindowForTarget, SetWindowBounds, Window};
use serde_json::{Value, json};

use crate::Context;

/// Beyond any screen, and within X11's 16 bits.
const FAR_AWAY: i32 = -30_000;

impl Context {
    async fn window_of(&self, target_id: String) -> Option<Window> {
        self.browser().session.send(GetWindowForTarget { target_id }).await.ok()
    }

    async fn set_bounds(&self, window: &Window, bounds: Value) {
        let _ = self.browser().session.send(SetWindowBounds { window_id: window.window_id, bounds }).await;
    }

    /// Those of its first window, unless that is out of sight.
    pub async fn window_bounds(&self) -> Option<Bounds> {
        let first = self.pages().into_iter().next().filter(|_| self.browser().is_headed())?;
        Some(self.window_of(first.id).await?.bounds).filter(|bounds| bounds.window_state != "minimized")
    }

    /// Minimizes its windows, or puts them back.
    pub fn keep_out_of_sight(self: &Arc<Self>, is_wanted: bool) {
        if self.browser().is_headed() && self.out_of_sight.swap(is_wanted, Ordering::Relaxed) != is_wanted {
            let context = self.clone();
            tokio::spawn(async move {
                let mut hidden = context.hidden_windows.lock().await;
                let is_wanted = context.out_of_sight.load(Ordering::Relaxed);
                if is_wanted { context.hide(&mut hidden).await } else { context.restore(&mut hidden).await }
            });
        }
    }

    async fn hide(&self, hidden: &mut Vec<Window>) {
        for page in self.pages() {
            let is_new = |window: &Window| hidden.iter().all(|known| known.window_id != window.window_id);
            let Some(window) = self.window_of(page.id.clone()).await.filter(is_new) else { continue };
            self.set_bounds(&window, json!({ "windowState": "minimized" })).await;
            // It takes a window manager to minimize.
            if self.window_of(page.id).await.is_some_and(|now| now.bounds.window_state != "minimized") {
                self.set_bounds(&window, json!({ "left": FAR_AWAY, "top": FAR_AWAY })).await;
            }
            hidden.push(window);
        }
    }

    async fn restore(&self, hidden: &mut Vec<Window>) {
        for window in std::mem::take(hidden) {
            self.set_bounds(&window, json!({ "windowState": "normal" })).await;
            self.set_bounds(&window, json!({ "left": window.bounds.left, "top": window.bounds.top })).await;
        }
    }
}
