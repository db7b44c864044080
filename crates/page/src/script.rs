//! Calls the script in our isolated world (web/injected/src/driver).

use std::time::Duration;

use onebrowser_cdp::protocol::runtime::{self, Argument};
use onebrowser_cdp::protocol::{dom, page};
use onebrowser_cdp::{Session, json};
use onebrowser_web::DRIVER;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::console::exception_text;
use crate::frames::World;
use crate::{Error, Result, Tab, text};

pub(crate) const WORLD_NAME: &str = "onebrowser";

/// A page that takes longer over one command counts as frozen.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(8);
/// A frame in another process gets less, so that a stuck advert does not hold up the page around it.
const FRAME_PING_TIMEOUT: Duration = Duration::from_secs(1);
/// Our world is announced just after its document.
const WORLD_PATIENCE: Duration = Duration::from_millis(30);
const LONGEST_NAME: usize = 80;

/// An element, by its document and the id that the script gave it there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Element {
    pub world: u64,
    pub id: u32,
}

/// How the script speaks of an element.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Described {
    pub id: u32,
    role: String,
    name: String,
    /// What its row says, where that matters.
    #[serde(default)]
    item: String,
}

impl Described {
    pub fn label(&self) -> String {
        match self.name.as_str() {
            "" => self.role.clone(),
            name => format!("{} {}", self.role, text::quote(&text::clip(name, LONGEST_NAME))),
        }
    }
}

#[derive(Deserialize)]
struct Envelope<T> {
    answer: Answer<T>,
    secrets: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Answer<T> {
    Value(T),
    Stale(Option<Described>),
}

/// Chromium's handles on page objects. They are released when this is dropped.
pub(crate) struct Handles {
    session: Session,
    pub group: String,
}

impl Handles {
    pub fn new(session: &Session) -> Self {
        static LAST: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        let number = LAST.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        Self { session: session.clone(), group: format!("onebrowser-{number}") }
    }

    /// A handle in `world` on the node that `node` names. `None` if the node is gone or out of that world's reach.
    pub fn resolve(&self, world: &World, node: dom::ResolveNode) -> impl Future<Output = Option<String>> + use<> {
        let resolved = self.session.send(dom::ResolveNode {
            execution_context_id: Some(world.id),
            object_group: self.group.clone(),
            ..node
        });
        async { resolved.await.ok()?.object.object_id }
    }
}

impl Drop for Handles {
    fn drop(&mut self) {
        self.session.post(runtime::ReleaseObjectGroup { object_group: self.group.clone() });
    }
}

pub(crate) fn thrown(evaluated: runtime::Evaluated) -> Result<runtime::RemoteObject> {
    match evaluated.exception_details {
        Some(exception) => Err(Error::Script(text::escape(&text::clip(&exception_text(&exception), 1000)))),
        None => Ok(evaluated.result),
    }
}

impl World {
    /// Calls `function` in this world. The command is sent at once.
    pub fn run(&self, function: &'static str, arguments: Vec<Argument>) -> impl Future<Output = Result<Value>> + use<> {
        let pending = self.session.send(runtime::CallFunctionOn {
            function_declaration: function,
            arguments,
            return_by_value: true,
            await_promise: true,
            unique_context_id: Some(self.unique_id.clone()),
            ..Default::default()
        });
        async { Ok(thrown(pending.await?)?.value) }
    }

    pub async fn load(&self, script: &str) -> Result<()> {
        let unique_context_id = Some(self.unique_id.clone());
        thrown(
            self.session
                .send(runtime::Evaluate { expression: script.into(), unique_context_id, ..Default::default() })
                .await?,
        )?;
        Ok(())
    }
}

pub(crate) fn ping(session: &Session) -> impl Future<Output = ()> + use<> {
    let pending = session.send(runtime::Evaluate { expression: "0".into(), ..Default::default() });
    async { drop(pending.await) }
}

impl Tab {
    /// Calls one of the script's methods. `arguments` is a tuple or array, or `()`.
    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        world: &World,
        method: &str,
        arguments: impl Serialize,
    ) -> Result<T> {
        let values = match serde_json::to_value(arguments).expect("arguments are plain data") {
            Value::Array(values) => values,
            _ => Vec::new(),
        };
        self.call_with(world, method, values.into_iter().map(Argument::Value).collect()).await
    }

    pub(crate) async fn call_with<T: DeserializeOwned>(
        &self,
        world: &World,
        method: &str,
        mut arguments: Vec<Argument>,
    ) -> Result<T> {
        arguments.insert(0, Argument::Value(method.into()));
        let call = || world.run("(...args) => onebrowser.call(...args)", arguments);
        let answer = self.answered(self.unless_stuck(&world.session, call)).await?;
        let Envelope { answer, secrets } =
            json::parse(answer.as_str().unwrap_or_default()).map_err(|error| Error::Script(error.to_string()))?;
        if !secrets.is_empty() {
            self.update(|state| state.secrets.extend(secrets));
        }
        match answer {
            Answer::Value(value) => Ok(value),
            Answer::Stale(successor) => Err(Error::ElementChanged {
                successor: successor.map(|described| self.label_with_ref(world, &described)),
            }),
        }
    }

    /// Gives up on a frame in another process if that does not even answer a ping sent ahead of the work.
    pub(crate) async fn unless_stuck<T, Work>(&self, session: &Session, start: impl FnOnce() -> Work) -> Result<T>
    where
        Work: Future<Output = Result<T>>,
    {
        let alive = (session.id() != self.session.id()).then(|| timeout(FRAME_PING_TIMEOUT, ping(session)));
        let work = start();
        if let Some(alive) = alive {
            alive.await.map_err(|_| Error::Frozen)?;
        }
        work.await
    }

    /// Bounds the wait for the page. Chromium also holds commands back while a navigation is waiting for its server.
    pub(crate) async fn answered<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        timeout(ANSWER_TIMEOUT, work)
            .await
            .unwrap_or_else(|_| Err(self.awaited_url().map_or(Error::Frozen, Error::StillLoading)))
    }

    /// For a check after input, which must not wait for the navigation that the input has started.
    pub(crate) async fn unless_leaving<T>(&self, work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        let leaving = async {
            self.wait_for(|state| state.frames.main().navigation().and_then(|navigation| navigation.loader_id.clone()))
                .await;
            sleep(Duration::from_millis(100)).await;
        };
        tokio::select! {
            result = work => match result {
                Err(Error::Navigated) => Ok(None),
                result => result.map(Some),
            },
            () = leaving => Ok(None),
        }
    }

    /// Our world in the frame's current document.
    pub(crate) async fn world(&self, frame_id: &str) -> Result<World> {
        let known = || {
            self.wait_for(|state| {
                state.frames.get(frame_id).map_or(Some(None), |frame| frame.our_world.clone().map(Some))
            })
        };
        if let Ok(world) = timeout(WORLD_PATIENCE, known()).await {
            return world.ok_or(Error::Navigated);
        }
        // A document that has run no script yet has no worlds.
        let session =
            self.read(|state| state.frames.get(frame_id).map(|frame| frame.session.clone())).ok_or(Error::Navigated)?;
        let create = || {
            let created = session.send(page::CreateIsolatedWorld { frame_id: frame_id.into(), world_name: WORLD_NAME });
            async { created.await.map_err(|_| Error::Navigated) }
        };
        self.answered(self.unless_stuck(&session, create)).await?;
        let world = timeout(WORLD_PATIENCE, known()).await.ok().flatten().ok_or(Error::Navigated)?;
        self.answered(world.load(DRIVER)).await?;
        Ok(world)
    }

    pub(crate) fn world_of(&self, element: Element) -> Result<World> {
        self.read(|state| state.frames.our_world(element.world).cloned())
            .ok_or(Error::ElementChanged { successor: None })
    }

    pub(crate) fn label_with_ref(&self, world: &World, described: &Described) -> String {
        let reference = self.refs.lock().name(Element { world: world.serial, id: described.id });
        match described.item.as_str() {
            "" => format!("{} [ref=e{reference}]", described.label()),
            item => {
                format!("{} [ref=e{reference}] of {}", described.label(), text::quote(&text::clip(item, LONGEST_NAME)))
            }
        }
    }

    /// The element as Chromium's other domains know it.
    pub(crate) async fn node(&self, element: Element) -> Result<dom::Node> {
        let world = self.world_of(element)?;
        self.call::<Described>(&world, "describe", [element.id]).await?; // says so if it is stale
        let handles = Handles::new(&world.session);
        let found = world.session.send(runtime::CallFunctionOn {
            function_declaration: "id => onebrowser.elementFor(id)",
            arguments: vec![Argument::Value(element.id.into())],
            unique_context_id: Some(world.unique_id.clone()),
            object_group: Some(handles.group.clone()),
            ..Default::default()
        });
        let object_id = thrown(found.await?)?.object_id.unwrap_or_default();
        Ok(world.session.send(dom::DescribeNode { object_id }).await?.node)
    }

    /// The element that holds the frame, or `None` for the main frame.
    pub(crate) async fn owner_of(&self, frame_id: &str) -> Result<Option<Element>> {
        let frame = self.read(|state| state.frames.get(frame_id).map(|frame| (frame.parent.clone(), frame.owner)));
        let (Some(parent_id), known) = frame.ok_or(Error::Navigated)? else { return Ok(None) };
        let parent = self.world(&parent_id).await?;
        if let Some(owner) = known.filter(|owner| owner.world == parent.serial) {
            return Ok(Some(owner));
        }
        let find = || {
            let node = parent.session.send(dom::GetFrameOwner { frame_id: frame_id.into() });
            async { node.await.map_err(|_| Error::Navigated) }
        };
        let backend_node_id = Some(self.answered(self.unless_stuck(&parent.session, find)).await?.backend_node_id);
        let handles = Handles::new(&parent.session);
        let handle = handles.resolve(&parent, dom::ResolveNode { backend_node_id, ..Default::default() }).await;
        let id = self.call_with(&parent, "ownerId", vec![Argument::ObjectId(handle.ok_or(Error::Navigated)?)]).await?;
        let owner = Some(Element { world: parent.serial, id });
        self.update(|state| state.frames.get_mut(frame_id).map(|frame| frame.owner = owner));
        Ok(owner)
    }

    /// The frames directly inside `world`'s document, each with the element that holds it.
    pub(crate) async fn child_frames(&self, world: &World) -> Vec<(Element, String)> {
        let children: Vec<String> = self.read(|state| {
            let inside = state.frames.iter().filter(|(_, frame)| frame.parent.as_ref() == Some(&world.frame_id));
            inside.map(|(id, _)| id.clone()).collect()
        });
        let owned = children.into_iter().map(|id| async move { Some((self.owner_of(&id).await.ok()??, id)) });
        futures::future::join_all(owned).await.into_iter().flatten().collect()
    }
}
