//! What has changed between two snapshots of one document.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use similar::{Algorithm, capture_diff_slices_deadline};

use super::view::{Detail, fenced};
use super::{Node, Snapshot, View};

/// Past this the diff is coarser, but still right.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);
/// A longer run of removed nodes is summed up. What has gone matters less than what has come.
const REMOVED_SHOWN: usize = 8;

enum Line<'a> {
    Context(&'a Node),
    Added(&'a Node),
    Removed(&'a Node),
    MoreRemoved(usize),
}

impl Line<'_> {
    fn tokens(&self) -> usize {
        match self {
            Self::Context(node) | Self::Added(node) => node.tokens(Detail::Full) + 1,
            Self::Removed(node) => node.tokens(Detail::Past) + 1,
            Self::MoreRemoved(_) => 8,
        }
    }
}

fn changed_lines<'a>(old: &'a Snapshot, new: &'a Snapshot) -> Vec<Line<'a>> {
    let hasher = RandomState::new();
    let fingerprints = |snapshot: &Snapshot| -> Vec<u64> {
        let of =
            |node: &Node| hasher.hash_one((node.element, &node.role, &node.name, &node.states, &node.text, &node.url));
        snapshot.nodes.iter().map(of).collect()
    };
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    let mut changes = capture_diff_slices_deadline(Algorithm::Myers, &fingerprints(old), &fingerprints(new), deadline);
    changes.retain(|change| change.tag() != similar::DiffTag::Equal);

    let parents = if changes.is_empty() { Vec::new() } else { new.parents() };
    let mut shown = HashSet::new();
    let mut lines = Vec::new();
    for change in changes {
        let (removed, added) = (&old.nodes[change.old_range()], change.new_range());
        // The parent says where a change is.
        if let Some(parent) =
            added.clone().next().and_then(|first| parents[first]).filter(|parent| shown.insert(*parent))
        {
            lines.push(Line::Context(&new.nodes[parent]));
        }
        // A bare wrapper or a nameless control tells nothing of what has gone.
        let has_words = |node: &&Node| removed.len() <= 2 || !node.name.is_empty() || !node.text.is_empty();
        let listed: Vec<_> = removed.iter().filter(has_words).take(REMOVED_SHOWN).collect();
        let unlisted =
            if listed.is_empty() { removed.len() } else { removed.iter().filter(has_words).count() - listed.len() };
        lines.extend(listed.into_iter().map(Line::Removed));
        lines.extend((unlisted > 0).then_some(Line::MoreRemoved(unlisted)));
        lines.extend(new.nodes[added.clone()].iter().map(Line::Added));
        shown.extend(added);
    }
    lines
}

impl View<'_> {
    /// The changes as a diff, or the page if they do not fit. `None` if there is nothing new to see.
    pub fn changes(&self, old: &Snapshot, new: &Snapshot) -> Option<String> {
        let lines = changed_lines(old, new);
        if lines.is_empty() {
            // Of a page that is shown by the screen, a scroll shows something new.
            let scrolled = old.nodes.iter().zip(&new.nodes).any(|(old, new)| old.on_screen != new.on_screen);
            return (scrolled && self.fitting(&new.nodes, Detail::Brief) < new.nodes.len()).then(|| self.page(new));
        }
        if lines.iter().map(Line::tokens).sum::<usize>() > self.budget {
            return Some(format!("Too much has changed for a diff. The page is now:\n{}", self.page(new)));
        }
        let node_of = |line: &Line<'_>| match line {
            Line::Context(node) | Line::Added(node) | Line::Removed(node) => Some(node.depth),
            Line::MoreRemoved(_) => None,
        };
        let top = lines.iter().filter_map(node_of).min().unwrap_or_default();
        let mut out = String::new();
        for line in lines {
            let (mark, node, detail) = match line {
                Line::Context(node) => ("  ", node, Detail::Full),
                Line::Added(node) => ("+ ", node, Detail::Full),
                Line::Removed(node) => ("- ", node, Detail::Past),
                Line::MoreRemoved(count) => {
                    out += &format!("- … {count} more\n");
                    continue;
                }
            };
            out += mark;
            self.write(&mut out, node, node.depth - top, detail);
        }
        Some(fenced("diff", &out))
    }
}
