//! Finds closed shadow roots, which no script can reach, and hands them to ours.

use futures::future::join_all;
use onebrowser_cdp::protocol::dom;
use onebrowser_cdp::protocol::runtime::Argument;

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
            let root = self.node(Element { world: world.serial, id: *id }).await.ok()?.shadow_roots.pop()?;
            let handles = Handles::new(&world.session);
            let root = dom::ResolveNode { backend_node_id: Some(root.backend_node_id), ..Default::default() };
            let arguments = vec![Argument::ObjectId(handles.resolve(world, root).await?)];
            self.call_with::<Vec<usize>>(world, "openShadowRoots", arguments).await.ok()
        };
        join_all(hosts.iter().map(open)).await.iter().any(Option::is_some)
    }

    async fn open_found(&self, top: &World, mut worlds: Vec<World>, search: dom::Search) -> Result<bool> {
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
        let mut unplaced = top.session.send(results).await?.node_ids;
        let handles = Handles::new(&top.session);
        worlds.sort_by_key(|world| world.serial != top.serial);
        for world in &worlds {
            let resolve =
                |id: &i64| handles.resolve(world, dom::ResolveNode { node_id: Some(*id), ..Default::default() });
            let nodes = join_all(unplaced.iter().map(resolve)).await;
            let arguments = nodes.into_iter().map(|node| node.map_or(Argument::Value(().into()), Argument::ObjectId));
            let foreign: Vec<usize> = self.call_with(world, "openShadowRoots", arguments.collect()).await?;
            unplaced = foreign.into_iter().filter_map(|index| unplaced.get(index).copied()).collect();
        }
        Ok(known(&worlds).await > known_before)
    }
}
