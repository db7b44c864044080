//! How a visitor behaves in pages that an agent or a test has a stake in. Merely connecting must change nothing there.

use serde::Deserialize;

use crate::commands::Command;
use crate::peer::Peer;
use crate::rules::Ruling;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Script {
    user_gesture: bool,
}

fn is_input(method: &str) -> bool {
    method.starts_with("Input.")
        || matches!(method, "Page.navigate" | "Page.reload" | "Page.navigateToHistoryEntry" | "Page.close")
}

/// Libraries send these to every page that they see.
pub(crate) fn is_set_up(method: &str) -> bool {
    method.starts_with("Emulation.set")
        || matches!(method, "Page.setInterceptFileChooserDialog" | "Page.setFontFamilies")
}

/// Libraries mark their user's scripts this way, and not their own.
fn is_users_script(command: &Command) -> bool {
    matches!(command.method, "Runtime.evaluate" | "Runtime.callFunctionOn")
        && serde_json::from_str(command.params.get()).is_ok_and(|Script { user_gesture }| user_gesture)
}

impl Peer {
    pub(crate) fn mind_manners(&self, command: &Command) -> Ruling {
        let mut state = self.state.lock();
        let Some(attachment) = state.attachments.get_mut(&command.ticket.session_id) else { return Ruling::Pass };
        let Some(tab) = self.tab_of(attachment) else { return Ruling::Pass };
        if is_input(command.method) {
            self.home().iter().for_each(|home| home.mark_used(&tab));
            tab.set_visitor(Some(self.id));
            for (method, params) in attachment.held_back.take().into_iter().flatten() {
                attachment.session.forward(&method, &params, |_| {});
            }
        } else if is_users_script(command) {
            tab.set_visitor(Some(self.id));
        } else if command.method == "Runtime.runIfWaitingForDebugger" && tab.visitor() == Some(self.id) {
            tab.visitor_is_ready();
        } else if let Some(held_back) = &mut attachment.held_back
            && is_set_up(command.method)
            && (tab.is_spoken_for() || tab.visitor().is_some_and(|visitor| visitor != self.id))
        {
            held_back.retain(|(method, _)| method != command.method);
            held_back.push((command.method.into(), command.params.to_owned()));
            return Ruling::Done;
        }
        Ruling::Pass
    }

    /// The client has opened this page itself.
    pub(crate) fn note_own_page(&self, target_id: String) {
        if let Some(tab) = self.home().and_then(|home| home.context.tab(&target_id)) {
            tab.set_visitor(Some(self.id));
        }
        self.state.lock().targets.insert(target_id);
    }

    /// Whether dialogs, choosers and downloads in the session's page are this client's: they are if it acted there last.
    pub(crate) fn is_in_charge(&self, attachment: &crate::peer::Attachment) -> bool {
        !self.is_home(&attachment.context_id)
            || self.tab_of(attachment).is_some_and(|tab| tab.visitor() == Some(self.id))
    }
}
