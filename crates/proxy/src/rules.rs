//! Which commands could reach past a client's own contexts, and what becomes of them.

use std::path::Path;
use std::sync::Arc;

use onebrowser_sessions::address;
use serde_json::{Value, json};
use url::Url;

use crate::commands::Command;
use crate::peer::{Peer, Role};

/// Changes a successful command's result, or takes note of it.
pub(crate) type Amend = Box<dyn FnOnce(&Arc<Peer>, &mut Value) + Send>;

pub(crate) enum Ruling {
    Pass,
    Rewrite(Value, Option<Amend>),
    /// Answered by us, with an empty result.
    Done,
    /// Whoever ruled so will answer.
    Later,
}

fn amended(params: Value, amend: impl FnOnce(&Arc<Peer>, &mut Value) + Send + 'static) -> Ruling {
    Ruling::Rewrite(params, Some(Box::new(amend)))
}

fn unavailable(method: &str) -> String {
    format!("{method} is not available: it would reach other clients of this shared browser")
}

impl Peer {
    pub(crate) fn rule_on(self: &Arc<Self>, command: &Command) -> Result<Ruling, String> {
        if let Role::Editor(editor) = &self.role {
            return self.rule_on_editor(editor, command);
        }
        let domain = command.method.split_once('.').map_or("", |(domain, _)| domain);
        match domain {
            "Target" | "Browser" => self.rule_on_shared(command),
            "Storage" if command.to_browser => self.rule_on_shared(command),
            _ if !command.to_browser => self.rule_on_page(command),
            "IO" | "Runtime" | "Schema" | "SystemInfo" => Ok(Ruling::Pass),
            "Security" if command.method == crate::certificates::IGNORE_ERRORS => {
                self.ignore_certificate_errors(command)
            }
            "Tracing" if matches!(self.role, Role::Test { .. }) => Ok(Ruling::Pass),
            _ => Err(unavailable(command.method)),
        }
    }

    fn rule_on_page(self: &Arc<Self>, command: &Command) -> Result<Ruling, String> {
        if self.home().is_none() {
            return Ok(Ruling::Pass);
        }
        match command.method {
            "Page.navigate" | "Network.loadNetworkResource" => self.check_url(&command.parse()?["url"])?,
            "DOM.setFileInputFiles" => self.check_files(&command.parse()?["files"])?,
            "Input.dispatchDragEvent" => self.check_files(&command.parse()?["data"]["files"])?,
            "Page.setDownloadBehavior" => {
                let context_id =
                    self.state.lock().attachments.get(&command.ticket.session_id).map(|own| own.context_id.clone());
                if context_id.is_some_and(|id| self.is_home(&id)) {
                    self.redirect_downloads(&command.parse()?)?;
                    return Ok(Ruling::Done);
                }
            }
            _ => {}
        }
        Ok(self.mind_manners(command))
    }

    /// A test's process has the user's rights anyway. A visitor has only its session's key.
    fn check_url(&self, url: &Value) -> Result<(), String> {
        let Some(url) = url.as_str().and_then(|url| Url::parse(url).ok()).filter(|_| self.home().is_some()) else {
            return Ok(());
        };
        if !address::is_ordinary(&url) && !matches!(url.scheme(), "blob" | "javascript") {
            return Err(unavailable(&format!("A {}: URL", url.scheme())));
        }
        url.to_file_path().ok().filter(|_| url.scheme() == "file").map_or(Ok(()), |path| self.check_path(&path))
    }

    fn check_files(&self, files: &Value) -> Result<(), String> {
        if self.browser.remote.is_some() && files.get(0).is_some() {
            return Err(
                "This browser is on another machine, where a path means nothing. Pass the file's contents".into()
            );
        }
        files
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .try_for_each(|file| self.check_path(Path::new(file)))
    }

    pub(crate) fn check_path(&self, path: &Path) -> Result<(), String> {
        if !path.is_absolute() || self.hub.reaches_secrets(path) {
            return Err("A path must be absolute, and outside onebrowser's state folder".into());
        }
        Ok(())
    }

    /// Whatever the command names must be the client's own. The errors are Chromium's for what does not exist.
    fn check_names(&self, params: &Value) -> Result<(), String> {
        let state = self.state.lock();
        let is_foreign = |key: &str, is_own: &dyn Fn(&str) -> bool| {
            params.get(key).is_some_and(|id| !id.as_str().is_some_and(is_own))
        };
        if is_foreign("targetId", &|id| state.targets.contains(id)) {
            Err("No target with given id found".into())
        } else if is_foreign("sessionId", &|id| state.attachments.contains_key(id)) {
            Err("No session with given id".into())
        } else if is_foreign("browserContextId", &|id| self.sees_context(&state, id)) {
            Err("Failed to find browser context with given id".into())
        } else if params.get("windowId").is_some_and(|id| !id.as_i64().is_some_and(|id| state.windows.contains(&id))) {
            Err("Browser window not found".into())
        } else {
            Ok(())
        }
    }

    /// A command that names no context means the default one, which for a visitor is its session.
    fn in_default_context(&self, mut params: Value) -> Result<Value, String> {
        if params.get("browserContextId").is_none() {
            let home = self.home().ok_or("Name a browser context: the shared browser's default one is nobody's")?;
            params["browserContextId"] = home.context.id().into();
        }
        if let Some(params) = params.as_object_mut()
            && params["browserContextId"].as_str().is_some_and(|id| self.browser.name_of(id).is_none())
        {
            params.remove("browserContextId");
        }
        Ok(params)
    }

    fn rule_on_shared(self: &Arc<Self>, command: &Command) -> Result<Ruling, String> {
        let mut params = command.parse()?;
        self.check_names(&params)?;
        let named = |params: &Value, key: &str| params[key].as_str().unwrap_or_default().to_owned();
        // What was checked is what is sent: a key that stands twice could read otherwise to Chromium.
        let checked = |params| Ruling::Rewrite(params, None);
        Ok(match command.method {
            "Browser.close" => {
                self.leaving.cancel();
                Ruling::Done
            }
            "Target.createBrowserContext" if self.home().is_some() && self.hub.is_full() => {
                return Err("The server has too many sessions".into());
            }
            "Target.createBrowserContext" => {
                params["disposeOnDetach"] = false.into();
                self.add_proxy(&mut params)?;
                amended(params, move |peer, result| peer.admit_context(named(result, "browserContextId")))
            }
            "Target.disposeBrowserContext" => match named(&params, "browserContextId") {
                id if self.is_home(&id) => return Err("The default browser context cannot be disposed".into()),
                id if self.keep_context(&id) => Ruling::Done,
                id => amended(params, move |peer, _| peer.close_context(&id)),
            },
            "Target.closeTarget" if self.keep_page(&named(&params, "targetId")) => Ruling::Done,
            "Target.createTarget" => {
                self.check_url(&params["url"])?;
                self.place_window(&mut params);
                amended(self.in_default_context(params)?, move |peer, result| {
                    peer.note_own_page(named(result, "targetId"))
                })
            }
            "Target.getTargets" => amended(params, |peer, result| peer.hide_foreign_targets(result)),
            "Target.getBrowserContexts" => amended(params, |peer, result| {
                *result = json!({ "browserContextIds": peer.state.lock().contexts.keys().collect::<Vec<_>>() });
                peer.home().iter().for_each(|home| result["defaultBrowserContextId"] = home.context.id().into());
            }),
            "Browser.getWindowForTarget" => {
                amended(params, |peer, result| peer.state.lock().windows.extend(result["windowId"].as_i64()))
            }
            // Messages wrapped in other messages would pass by these rules.
            "Target.attachToTarget" | "Target.setAutoAttach"
                if params["flatten"] != true && params["autoAttach"] != false =>
            {
                return Err("Only flat sessions are supported: pass `flatten: true`".into());
            }
            "Target.setAutoAttach" if command.to_browser && self.browser.is_guest() => {
                self.follow_targets(command, &params)
            }
            "Browser.setDownloadBehavior" => match self.in_default_context(params)? {
                params if params["browserContextId"].as_str().is_none_or(|id| self.is_home(id)) => {
                    checked(self.redirect_downloads(&params)?)
                }
                params => {
                    let folder = params["downloadPath"].as_str().filter(|_| self.home().is_some());
                    folder.iter().try_for_each(|folder| self.check_path(&Path::new(folder).join("download")))?;
                    checked(params)
                }
            },
            "Browser.cancelDownload"
            | "Browser.grantPermissions"
            | "Browser.resetPermissions"
            | "Browser.setPermission"
            | "Storage.clearCookies"
            | "Storage.getCookies"
            | "Storage.setCookies" => checked(self.in_default_context(params)?),
            "Browser.getVersion"
            | "Browser.getWindowBounds"
            | "Browser.setContentsSize"
            | "Browser.setWindowBounds"
            | "Target.activateTarget"
            | "Target.attachToBrowserTarget"
            | "Target.attachToTarget"
            | "Target.autoAttachRelated"
            | "Target.closeTarget"
            | "Target.detachFromTarget"
            | "Target.getDevToolsTarget"
            | "Target.getTargetInfo"
            | "Target.setAutoAttach"
            | "Target.setDiscoverTargets" => checked(params),
            method => return Err(unavailable(method)),
        })
    }

    fn hide_foreign_targets(&self, result: &mut Value) {
        let mut state = self.state.lock();
        let Some(infos) = result["targetInfos"].as_array_mut() else { return };
        infos.retain(|info| info["browserContextId"].as_str().is_some_and(|id| self.sees_context(&state, id)));
        state.targets.extend(infos.iter().filter_map(|info| info["targetId"].as_str()).map(String::from));
    }
}
