//! Finds closed shadow roots, which no script can reach, and hands them to ours.

use futures::future::join_all;
use onebrowser_cdp::protocol::runtime::Argument;
use onebrowser_cdp::protocol::{dom, runtime};

use crate::frames::World;
use crate::script::{Element, Handles};
use crate::{Result, Tab};

/// Finds each root's first element. The search also matches page text, which the odd `:not` rules out.
const QUERY: &str = ":host>:first-child:not(ob-9z)";

impl Tab {
    /// Covers every document in `world`'s process, so it does nothing for a frame that shares its parent's.
    /// True if there were roots that our script did not know.
    pub(crate) async fn open_closed_roots(&self, world: &World) -> bool {
        let (shares_parent, worlds) = self.read(|state| {
            let parent = state.frames.get(&world.frame_id).and_then(|frame| state.frames.get(frame.parent.as_ref()?));
            let all = state.frames.iter().filter_map(|(_, frame)| frame.our_world.clone());
            let in_process = all.filter(|other| other.session.id() == world.session.id());
            (parent.is_some_and(|parent| parent.session.id() == world.session.id()), in_process.collect::<Vec<_>>())
        });
        if shares_parent {
            return false;
        }
        // Attaching a root is no mutation, so there is no way around searching each time.
        let search = || {
            // Results can be fetched only after this, and it would discard those of an earlier search.
            world.session.post(dom::GetDocument { depth: 0 });
            let search = world.session.send(dom::PerformSearch { query: QUERY });
            async { self.open_found(world, worlds, search.await?).await }
        };
        let opened = self.answered(self.unless_stuck(&world.session, search)).await;
        world.session.post(dom::Disable {});
        opened.unwrap_or_default()
    }

    /// The search cannot find a root that has no element in it. True if one of the hosts had such a root.
    pub(super) async fn open_text_roots(&self, world: &World, hosts: &[u32]) -> bool {
        let open = async |id: &u32| {
            let root = self.node(Element { world: world.serial, id: *id }).await.ok()?.shadow_roots;
            // Touching one of the browser's own would crash the page.
            let root = root.into_iter().find(|root| root.shadow_root_type == "closed")?;
            let handles = Handles::new(&world.session);
            let root = dom::ResolveNode { backend_node_id: Some(root.backend_node_id), ..Default::default() };
            let arguments = vec![Argument::ObjectId(handles.resolve(world, root).await?)];
            self.call_with::<()>(world, "openShadowRoots", arguments).await.ok()
        };
        join_all(hosts.iter().map(open)).await.iter().any(Option::is_some)
    }

    async fn open_found(&self, top: &World, worlds: Vec<World>, search: dom::Search) -> Result<bool> {
        if search.result_count == 0 {
            return Ok(false);
        }
        // Open roots match too, and resolving thousands is slow, so count first.
        let known = async |worlds: &[World]| {
            let counts = join_all(worlds.iter().map(|world| self.call::<usize>(world, "countShadowRoots", ()))).await;
            counts.into_iter().flatten().sum::<usize>()
        };
        let known_before = known(&worlds).await;
        if known_before >= search.result_count {
            return Ok(false);
        }
        let results =
            dom::GetSearchResults { search_id: search.search_id, from_index: 0, to_index: search.result_count };
        let handles = Handles::new(&top.session);
        let place = async |node_id: i64| {
            let frame_id =
                if worlds.len() == 1 { top.frame_id.clone() } else { frame_of(top, &handles, node_id).await? };
            let world = worlds.iter().find(|world| world.frame_id == frame_id)?;
            let handle =
                handles.resolve(world, dom::ResolveNode { node_id: Some(node_id), ..Default::default() }).await?;
            Some((frame_id, handle))
        };
        let placed = join_all(top.session.send(results).await?.node_ids.into_iter().map(place)).await;
        for world in &worlds {
            let inside = placed.iter().flatten().filter(|(frame_id, _)| *frame_id == world.frame_id);
            let nodes: Vec<_> = inside.map(|(_, handle)| Argument::ObjectId(handle.clone())).collect();
            if !nodes.is_empty() {
                self.call_with::<()>(world, "openShadowRoots", nodes).await?;
            }
        }
        Ok(known(&worlds).await > known_before)
    }
}

/// Asked in the page's world: a node that is first resolved in another frame's copy of ours stays a stranger there.
async fn frame_of(top: &World, handles: &Handles, node_id: i64) -> Option<String> {
    let node = dom::ResolveNode { node_id: Some(node_id), object_group: handles.group.clone(), ..Default::default() };
    let root = runtime::CallFunctionOn {
        function_declaration: "function () { return this.ownerDocument.documentElement }",
        object_id: top.session.send(node).await.ok()?.object.object_id,
        ..Default::default()
    };
    let object_id = top.session.send(root).await.ok()?.result.object_id?;
    Some(top.session.send(dom::DescribeNode { object_id }).await.ok()?.node.frame_id)
}
