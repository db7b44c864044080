//! The page as a tree of nodes: taking it, and showing it whole, in part, searched or as a diff.

mod capture;
mod diff;
mod find;
mod refs;
mod shadow;
mod view;

pub(crate) use refs::Refs;
pub use refs::{next_ref, skip_refs_below};
pub use view::View;

use crate::script::Element;

pub struct Snapshot {
    pub url: String,
    pub title: String,
    /// Names the main frame's document.
    document: u64,
    /// In document order.
    nodes: Vec<Node>,
}

#[derive(Debug, Clone, Default)]
struct Node {
    depth: usize,
    element: Option<Element>,
    on_screen: bool,
    focused: bool,
    role: String,
    name: String,
    /// In brackets, ready to print.
    states: String,
    text: String,
    hint: String,
    url: String,
}

impl Snapshot {
    pub fn is_same_document(&self, other: &Self) -> bool {
        self.document == other.document
    }

    /// Whether the page shows these words, in any case, also where they run across several nodes.
    pub fn contains(&self, words: &str) -> bool {
        let bare = |text: &str| text.split_whitespace().collect::<String>().to_lowercase();
        let all: String = self.nodes.iter().flat_map(|node| [bare(&node.name), bare(&node.text)]).collect();
        all.contains(&bare(words))
    }

    /// Where the node's descendants end.
    fn end_of(&self, index: usize) -> usize {
        let depth = self.nodes[index].depth;
        index + 1 + self.nodes[index + 1..].iter().take_while(|node| node.depth > depth).count()
    }

    /// Each node's parent.
    fn parents(&self) -> Vec<Option<usize>> {
        let mut path: Vec<usize> = Vec::new();
        let parent_of = |(index, node): (usize, &Node)| {
            while path.pop_if(|last| self.nodes[*last].depth >= node.depth).is_some() {}
            let parent = path.last().copied();
            path.push(index);
            parent
        };
        self.nodes.iter().enumerate().map(parent_of).collect()
    }
}

/// Marks the node's ancestors, stopping at one that is marked already.
fn mark_ancestors(marks: &mut [bool], parents: &[Option<usize>], mut index: usize) {
    while let Some(parent) = parents[index].filter(|parent| !marks[*parent]) {
        marks[parent] = true;
        index = parent;
    }
}
