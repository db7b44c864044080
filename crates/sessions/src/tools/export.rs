//! The session's log as a test.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::TextOrNumber;
use crate::Excerpt;
use crate::call::Call;
use crate::catalogue::Tool;
use crate::error::{Error, Result};

/// Write what was done in this session as a Playwright test. Waits and extractions become assertions, and failed
/// actions are left out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExportTest {
    /// Save it to this file in the workspace, such as tests/order.spec.ts.
    filename: Option<PathBuf>,
    /// The test's title.
    name: Option<String>,
    /// Only your own actions, not other clients'.
    #[serde(default)]
    mine: bool,
    /// The first action: its place in the session's log, from 1, or its id.
    from: Option<TextOrNumber>,
    /// The last action, likewise.
    to: Option<TextOrNumber>,
}

impl Tool for ExportTest {
    const NAME: &'static str = "browser_export_test";
    const POSITIONAL: &'static [&'static str] = &["filename"];
    const READ_ONLY: bool = true;

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let destination = call.destination(self.filename.as_deref()).await?;
        let home = call.seat.home(call.client).await?;
        let session = call.seat.current_session().unwrap_or(home);
        let [from, to] = [self.from, self.to].map(|action| action.map(TextOrNumber::into_text));
        let excerpt = Excerpt { from, to, name: self.name, actor: self.mine.then(|| call.client.actor.clone()) };
        let code =
            call.client.hub.export(&session.id, excerpt).await.map_err(|error| Error::Refused(error.to_string()))?;
        call.data = Some(code.clone().into());
        call.deliver(destination, code).await
    }
}
