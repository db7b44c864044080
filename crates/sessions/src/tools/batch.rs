//! Several tools in one call.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::call::Call;
use crate::catalogue::{self, Tool};
use crate::error::{Error, Result, refuse};

const MOST_STEPS: usize = 50;
/// Each step has its own deadline too.
const BATCH_PATIENCE: Duration = Duration::from_secs(600);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Step {
    /// A tool's name, such as browser_click.
    tool: String,
    #[serde(default)]
    args: Map<String, Value>,
}

/// Run several tools in order, each after the last has settled, and show the page once at the end. Stops at the first
/// error. Target elements that a step brings about by text or selector.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    /// At most 50.
    steps: Vec<Step>,
}

impl Tool for Batch {
    const NAME: &'static str = "browser_batch";
    const POSITIONAL: &'static [&'static str] = &["steps"];

    /// Each step answers for itself.
    fn only_watches(&self) -> bool {
        true
    }

    fn patience(&self) -> Duration {
        BATCH_PATIENCE
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let count = self.steps.len();
        if !(1..=MOST_STEPS).contains(&count) || self.steps.iter().any(|step| step.tool == Self::NAME) {
            return refuse(format!("`steps` takes 1 to {MOST_STEPS} steps, none of them a batch."));
        }
        let prepare = |(number, step): (usize, Step)| {
            catalogue::prepare(&step.tool, &step.args.into())
                .map_err(|error| Error::Refused(format!("Nothing was run. Step {number}: {error}")))
        };
        let steps: Vec<_> = (1..).zip(self.steps).map(prepare).collect::<Result<_>>()?;

        call.in_batch = true;
        let mut result = Ok(());
        let mut needs_look = false;
        for (number, step) in (1..).zip(steps) {
            call.say(format!("Step {number}, {}:", step.tool.name));
            needs_look |= !step.tool.read_only;
            if let Err(error) = call.perform(step).await {
                result = refuse(format!("Step {number} of {count} failed, and no later one was run. {error}"));
                break;
            }
        }
        call.in_batch = false;
        call.changes_only = false;
        if let Some(tab) =
            call.seat.current().map(|place| place.tab.clone()).filter(|tab| needs_look && tab.blocker().is_none())
        {
            result = result.and(call.show_changes(&tab).await);
        }
        result
    }
}
