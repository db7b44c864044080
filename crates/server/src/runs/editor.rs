//! What an editor's Playwright gets when it launches a browser to pick or record in.

use std::collections::HashMap;

use onebrowser_proxy::Role;
use onebrowser_sessions::{RecorderMode, Run, Settings};
use serde::Deserialize;

use crate::server::Server;

#[derive(Deserialize)]
pub(super) struct EditorWish {
    mode: RecorderMode,
    headless: bool,
    variables: HashMap<String, String>,
}

pub(super) async fn role(server: &Server, run: &Run, wish: EditorWish) -> Result<Role, String> {
    let settings = Settings {
        name: "editor".into(),
        workspace: run.options.workspace.clone(),
        display: onebrowser_platform::display_in(|name| wish.variables.get(name).cloned()).filter(|_| !wish.headless),
        browser: run.options.browser.clone(),
        profile: run.options.profile.clone(),
        ..Settings::default()
    };
    let editor = server.hub.seat_editor(settings).await?;
    editor.session().context.recorder.set_mode(wish.mode);
    Ok(Role::Editor(editor))
}
