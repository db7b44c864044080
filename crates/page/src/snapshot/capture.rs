//! Takes each frame's rows and joins them into one tree.

use std::collections::HashMap;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use serde::Deserialize;

use super::{Node, Snapshot};
use crate::frames::World;
use crate::script::Element;
use crate::{Error, Result, Tab, Target};

const ON_SCREEN: u8 = 1;
const FOCUSED: u8 = 2;
/// Longer text is split over several nodes, so that it can be searched, compared and read in parts.
const LONGEST_TEXT_BYTES: usize = 1500;
/// A page may navigate again while we read it.
const TRIES: usize = 5;

/// Matches `Row` in web/injected/src/driver/snapshot.ts.
#[derive(Deserialize)]
struct Row(usize, u32, u8, String, String, String, String, String, String);

#[derive(Deserialize)]
struct Document {
    url: String,
    title: String,
    rows: Vec<Row>,
    /// Elements that may have a closed root with only text in it.
    suspects: Vec<u32>,
}

fn push_row(nodes: &mut Vec<Node>, world: &World, Row(depth, id, flags, role, name, states, text, hint, url): Row) {
    let element = (id != 0).then_some(Element { world: world.serial, id });
    let (on_screen, focused) = (flags & ON_SCREEN != 0, flags & FOCUSED != 0);
    let mut node = Node { depth, element, on_screen, focused, role, name, states, text, hint, url };
    if node.text.len() <= LONGEST_TEXT_BYTES {
        return nodes.push(node);
    }
    let text = std::mem::take(&mut node.text);
    let depth = depth + usize::from(element.is_some());
    nodes.extend(element.map(|_| node));
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let most = &rest[..rest.floor_char_boundary(LONGEST_TEXT_BYTES)];
        let gap = most.rfind('\n').or_else(|| most.rfind(' ')).filter(|_| most.len() < rest.len());
        let (piece, after) = rest.split_at(gap.filter(|at| *at > most.len() / 2).map_or(most.len(), |at| at + 1));
        nodes.push(Node { depth, on_screen, role: "text".into(), text: piece.trim_end().into(), ..Node::default() });
        rest = after;
    }
}

impl Tab {
    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.capture(false).await
    }

    /// With `boxes`, each node has its position in its frame's viewport.
    pub async fn capture(&self, boxes: bool) -> Result<Snapshot> {
        for _ in 1..TRIES {
            match self.capture_frame(self.id(), boxes).await {
                Err(Error::Navigated) => {}
                result => return result,
            }
        }
        self.capture_frame(self.id(), boxes).await
    }

    /// The part of the page at and under the target.
    pub async fn capture_part(&self, target: &Target, boxes: bool) -> Result<Snapshot> {
        let part = |element: Element, _| async move {
            let mut snapshot = self.capture(boxes).await?;
            let world = self.world_of(element)?;
            // The target may be a wrapper with no node of its own.
            let ids: Vec<u32> = self.call(&world, "nodesAt", [element.id]).await?;
            let position = |id: &u32| {
                snapshot.nodes.iter().position(|node| node.element == Some(Element { world: world.serial, id: *id }))
            };
            let (first, last) = (ids.first().and_then(position), ids.last().and_then(position));
            let range = first.zip(last).map_or(0..0, |(first, last)| first..snapshot.end_of(last));
            snapshot.nodes = snapshot.nodes.drain(range).collect();
            let top = snapshot.nodes.iter().map(|node| node.depth).min().unwrap_or_default();
            snapshot.nodes.iter_mut().for_each(|node| node.depth -= top);
            Ok(Ok(snapshot))
        };
        self.persist("read", target, part).await
    }

    fn capture_frame<'a>(&'a self, frame_id: &'a str, boxes: bool) -> BoxFuture<'a, Result<Snapshot>> {
        async move {
            let world = self.world(frame_id).await?;
            let read = || self.call::<Document>(&world, "snapshot", [boxes]);
            let (document, found_roots) = tokio::join!(read(), self.open_closed_roots(&world));
            let mut document = document?;
            if self.open_text_roots(&world, &document.suspects).await | found_roots {
                document = read().await?;
                // The roots that have just been opened may hold such hosts too.
                if self.open_text_roots(&world, &document.suspects).await {
                    document = read().await?;
                }
            }
            let Document { url, title, rows, .. } = document;
            let mut nodes = Vec::with_capacity(rows.len());
            rows.into_iter().for_each(|row| push_row(&mut nodes, &world, row));
            let nodes = self.with_child_frames(&world, nodes, boxes).await;
            Ok(Snapshot { url, title, document: world.serial, nodes })
        }
        .boxed()
    }

    async fn with_child_frames(&self, world: &World, nodes: Vec<Node>, boxes: bool) -> Vec<Node> {
        let shown: Vec<_> = nodes.iter().filter(|node| node.role == "iframe").filter_map(|node| node.element).collect();
        if shown.is_empty() {
            return nodes;
        }
        let mut frames = self.child_frames(world).await;
        frames.retain(|(owner, _)| shown.contains(owner));
        let captures = frames.iter().map(|(owner, id)| async move { (*owner, self.capture_frame(id, boxes).await) });
        let mut inside: HashMap<_, _> = join_all(captures).await.into_iter().collect();
        let mut joined = Vec::with_capacity(nodes.len());
        for mut node in nodes {
            let frame = node.element.and_then(|element| inside.remove(&element));
            let (depth, on_screen) = (node.depth + 1, node.on_screen);
            node.states += match &frame {
                Some(Err(Error::Navigated)) => " [loading]",
                Some(Err(_)) => " [not responding]",
                _ => "",
            };
            joined.push(node);
            let children = frame.into_iter().flatten().flat_map(|snapshot| snapshot.nodes);
            joined.extend(children.map(|child| Node {
                depth: child.depth + depth,
                on_screen: child.on_screen && on_screen,
                ..child
            }));
        }
        joined
    }
}
