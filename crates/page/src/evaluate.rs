//! Runs the agent's own script in the page's world.

use std::time::Duration;

use onebrowser_cdp::protocol::dom;
use onebrowser_cdp::protocol::runtime::{self, Argument, RemoteObject};
use serde_json::Value;
use tokio::time::timeout;

use crate::console::inspect;
use crate::frames::World;
use crate::script::{Handles, thrown};
use crate::{Error, Result, Tab, Target};

const SCRIPT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// JSON where that shows the value, else as a console would.
    Default,
    Json,
    String,
}

/// One run, and the handles that it makes.
struct Run {
    world: World,
    handles: Handles,
}

impl Run {
    async fn call(&self, function: &'static str, arguments: Vec<Argument>, by_value: bool) -> Result<RemoteObject> {
        let call = self.world.session.send(runtime::CallFunctionOn {
            function_declaration: function,
            arguments,
            return_by_value: by_value,
            await_promise: true,
            user_gesture: true,
            generate_preview: !by_value,
            unique_context_id: Some(self.world.unique_id.clone()),
            object_group: Some(self.handles.group.clone()),
            object_id: None,
        });
        thrown(call.await?)
    }

    /// `source` is a function, which is called, or else an expression.
    async fn result(&self, source: &str, arguments: Vec<Argument>) -> Result<RemoteObject> {
        let evaluated = self.world.session.send(runtime::Evaluate {
            expression: format!("({}\n)", source.trim().trim_end_matches(';')),
            await_promise: true,
            user_gesture: true,
            generate_preview: true,
            unique_context_id: Some(self.world.unique_id.clone()),
            object_group: Some(self.handles.group.clone()),
        });
        match thrown(evaluated.await?)? {
            RemoteObject { r#type, object_id: Some(function), .. } if r#type == "function" => {
                let arguments = [Argument::ObjectId(function)].into_iter().chain(arguments).collect();
                self.call("(run, element) => run(element)", arguments, false).await
            }
            value => Ok(value),
        }
    }

    async fn format(&self, result: RemoteObject, format: Format) -> Result<String> {
        let pretty = |value: &Value| format!("{value:#}");
        let Some(object) = result.object_id.clone() else {
            return Ok(if result.value.is_string() && format != Format::String {
                pretty(&result.value)
            } else {
                inspect(&result)
            });
        };
        let convert = |function| self.call(function, vec![Argument::ObjectId(object.clone())], true);
        Ok(match (format, result.subtype.as_deref()) {
            (Format::String, _) => inspect(&convert("value => `${value}`").await?),
            (Format::Json, _) => inspect(&convert("value => JSON.stringify(value, null, 2)").await?),
            (_, Some("map" | "set" | "typedarray")) => pretty(&convert("value => [...value]").await?.value),
            // Chromium's own copy works even where the page has replaced JSON. It refuses cycles.
            (_, None | Some("array" | "proxy")) if result.r#type == "object" => {
                let copy = convert(
                    "value => typeof value.toJSON === 'function' && !('length' in value) ? value.toJSON() : value",
                );
                copy.await.map_or_else(|_| inspect(&result), |copy| pretty(&copy.value))
            }
            _ => inspect(&result),
        })
    }
}

impl Tab {
    pub async fn evaluate(&self, source: &str, target: Option<&Target>, format: Format) -> Result<String> {
        let (frame_id, node) = match target {
            Some(target) => {
                let locate = |element, _| async move {
                    Ok(Ok((self.world_of(element)?.frame_id, Some(self.node(element).await?.backend_node_id))))
                };
                self.persist("reach", target, locate).await?
            }
            None => (self.world(self.id()).await?.frame_id, None),
        };
        let world = self.read(|state| state.frames.get(&frame_id)?.page_world.clone()).ok_or(Error::Navigated)?;
        self.admit_script()?;
        let run = Run { handles: Handles::new(&world.session), world };
        let finished = timeout(SCRIPT_TIMEOUT, async {
            let mut arguments = Vec::new();
            if node.is_some() {
                let handle =
                    run.handles.resolve(&run.world, dom::ResolveNode { backend_node_id: node, ..Default::default() });
                arguments.push(Argument::ObjectId(handle.await.ok_or(Error::Navigated)?));
            }
            run.format(run.result(source, arguments).await?, format).await
        });
        match finished.await {
            Ok(result) => result,
            Err(_) => {
                self.interrupt_script().await;
                Err(Error::Script(format!("it did not finish in {} s.", SCRIPT_TIMEOUT.as_secs())))
            }
        }
    }
}
