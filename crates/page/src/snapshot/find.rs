//! Searches a snapshot, and shows each match under its path and among its neighbours.

use std::ops::Range;

use regex::Regex;

use super::view::Detail;
use super::{Node, Snapshot, View, mark_ancestors};

/// An ancestor with no more nodes than this, such as a table row, is shown whole.
const SMALL_PARENT: usize = 16;
const LEVELS_CLIMBED: usize = 2;
const NODES_AFTER: usize = 2;
const LONGEST_ACROSS: usize = 500;

/// Searches the node's words, and its line as the agent would write it: `button "Save"`.
fn matches(node: &Node, pattern: &Regex, line: &mut String) -> bool {
    line.clear();
    line.extend([&node.role, " \"", &node.name, "\"", &node.states]);
    let spans_parts = |found: regex::Match| {
        found.start() == 0 && found.end() >= node.role.len() || found.as_str().contains(['"', '['])
    };
    [&node.name, &node.text, &node.hint, &node.url].iter().any(|words| !words.is_empty() && pattern.is_match(words))
        || node.element.is_some() && pattern.find(line).is_some_and(spans_parts)
}

/// Where matches begin in the page's running text, which links and the like cut into several nodes.
fn across_nodes(snapshot: &Snapshot, pattern: &Regex) -> Vec<usize> {
    let (mut text, mut starts) = (String::new(), Vec::new());
    for node in &snapshot.nodes {
        starts.push(text.len());
        [&node.name, &node.text].iter().filter(|words| !words.is_empty()).for_each(|words| text.extend([words, " "]));
    }
    let short = pattern.find_iter(&text).filter(|found| (1..LONGEST_ACROSS).contains(&found.len()));
    short.map(|found| starts.partition_point(|start| *start <= found.start()) - 1).collect()
}

fn neighbours(snapshot: &Snapshot, index: usize, parents: &[Option<usize>]) -> Range<usize> {
    let nodes = &snapshot.nodes;
    let end_within = |start: usize, most: usize| {
        let inside = nodes[start + 1..].iter().take(most).take_while(|node| node.depth > nodes[start].depth).count();
        start + 1 + inside
    };
    let ancestors = std::iter::successors(parents[index], |parent| parents[*parent]).take(LEVELS_CLIMBED);
    let families = ancestors.map(|ancestor| ancestor..end_within(ancestor, SMALL_PARENT));
    match families.take_while(|family| family.len() <= SMALL_PARENT).last() {
        Some(family) => family,
        None => {
            let end = end_within(index, SMALL_PARENT);
            let after =
                nodes[end..].iter().take(NODES_AFTER).take_while(|node| node.depth >= nodes[index].depth).count();
            index..end + after
        }
    }
}

impl View<'_> {
    pub fn find(&self, snapshot: &Snapshot, pattern: &Regex, most: usize) -> String {
        let mut line = String::new();
        let found: Vec<_> =
            (0..snapshot.nodes.len()).filter(|index| matches(&snapshot.nodes[*index], pattern, &mut line)).collect();
        let found = if found.is_empty() { across_nodes(snapshot, pattern) } else { found };
        if found.is_empty() {
            return "No matches on the page.".into();
        }
        let parents = snapshot.parents();
        let mut marks = vec![false; snapshot.nodes.len()];
        let (mut shown, mut spent) = (0, 0);
        for &index in found.iter().take(most) {
            let around = neighbours(snapshot, index, &parents);
            let path = std::iter::successors(parents[around.start], |parent| parents[*parent]);
            spent += around
                .clone()
                .chain(path)
                .filter(|at| !marks[*at])
                .map(|at| snapshot.nodes[at].tokens(Detail::Full))
                .sum::<usize>();
            if spent > self.budget && shown > 0 {
                break;
            }
            mark_ancestors(&mut marks, &parents, around.start);
            marks[around].fill(true);
            shown += 1;
        }
        let heading = match found.len() {
            1 => "Found 1 match.".into(),
            count if count == shown => format!("Found {count} matches."),
            count => {
                format!("Found {count} matches, of which these are the first {shown}. Narrow the search for the rest.")
            }
        };
        let marked = snapshot.nodes.iter().zip(marks).filter(|(_, marked)| *marked).map(|(node, _)| node);
        format!("{heading}\n{}", self.block(marked, Detail::Full))
    }
}
