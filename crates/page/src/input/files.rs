//! File choosers.

use std::path::PathBuf;

use onebrowser_cdp::Session;
use onebrowser_cdp::protocol::runtime::Argument;
use onebrowser_cdp::protocol::{dom, page};

use crate::script::{Element, Handles};
use crate::{Error, Result, Tab, Target};

/// A chooser that the page has opened, which waits for its files.
#[derive(Clone)]
pub(crate) struct FileChooser {
    pub session: Session,
    pub frame_id: String,
    /// The input's backend node id.
    pub node: i64,
    pub multiple: bool,
}

impl Tab {
    /// While no agent drives the tab, a person gets the system's own chooser.
    pub fn intercept_choosers(&self, enabled: bool) {
        if self.update(|state| std::mem::replace(&mut state.intercepts_choosers, enabled) != enabled && !state.watching)
        {
            let enabled = enabled || self.read(|state| state.audience.attendants > 0);
            self.document_sessions().iter().for_each(|session| session.post(page::SetInterceptFileChooser { enabled }));
        }
    }

    /// Gives the files to the target, which is a file input, or else to the open chooser. No files cancel it.
    pub async fn upload(&self, target: Option<&Target>, files: &[PathBuf]) -> Result<()> {
        let chooser = match target {
            Some(target) => self.persist("upload to", target, |element, _| self.chooser_of(element)).await?,
            None => self.read(|state| state.chooser.clone()).ok_or_else(|| {
                Error::Invalid(
                    "No file chooser is open. Click the control that opens one, or give a file input as `target`."
                        .into(),
                )
            })?,
        };
        if files.len() > 1 && !chooser.multiple {
            return Err(Error::Invalid("This file chooser takes only one file.".into()));
        }
        self.update(|state| state.chooser = None);
        if files.is_empty() || self.is_remote {
            return self.answer_in_page(&chooser, files).await;
        }
        let files = files.iter().map(|file| file.to_string_lossy().into()).collect();
        let choose = dom::SetFileInputFiles { files, backend_node_id: Some(chooser.node), object_id: None };
        self.handled(vec![chooser.session.send(choose)]).await
    }

    async fn chooser_of(&self, element: Element) -> Result<super::Attempt<FileChooser>> {
        let world = self.world_of(element)?;
        let takes_several = self.attempt(&world, "takesSeveralFiles", [element.id]).await?;
        let node = self.node(element).await?.backend_node_id;
        Ok(takes_several.map(|multiple| FileChooser {
            session: world.session,
            frame_id: world.frame_id,
            node,
            multiple,
        }))
    }

    async fn answer_in_page(&self, chooser: &FileChooser, files: &[PathBuf]) -> Result<()> {
        let world = self.world(&chooser.frame_id).await?;
        self.send_files(&world, files).await?;
        let handles = Handles::new(&world.session);
        let input = handles
            .resolve(&world, dom::ResolveNode { backend_node_id: Some(chooser.node), ..Default::default() })
            .await;
        let answer =
            self.call_with::<()>(&world, "answerChooser", vec![Argument::ObjectId(input.ok_or(Error::Navigated)?)]);
        self.unless_leaving(answer).await.map(drop)
    }
}
