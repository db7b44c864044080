//! Writes nodes as lines, inside a budget of tokens.

use std::fmt::Write;

use super::{Node, Snapshot, mark_ancestors};
use crate::{Tab, text};

const DEEPEST_INDENT: usize = 30;
const LONGEST_LINK: usize = 100;
/// What a line costs beside its words: indent, dash, quotes and the line break.
const LINE_TOKENS: usize = 3;
const REF_TOKENS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Full,
    /// Where room is short: no link addresses, and no refs on plain cells.
    Brief,
    /// For a line that is no longer true.
    Past,
}

/// Shows one tab's snapshots. It gives elements their refs as it goes.
pub struct View<'a> {
    pub(super) tab: &'a Tab,
    pub(super) budget: usize,
}

impl Node {
    fn shows_ref(&self, detail: Detail) -> bool {
        let is_plain_cell = self.role == "cell" && self.states.is_empty();
        self.element.is_some() && (detail == Detail::Full || detail == Detail::Brief && !is_plain_cell)
    }

    pub(super) fn tokens(&self, detail: Detail) -> usize {
        let url = if detail == Detail::Full { &self.url[..self.url.floor_char_boundary(LONGEST_LINK)] } else { "" };
        let words = [&self.role, &self.name, &self.states, &self.text, &self.hint, url].map(text::tokens);
        let extras = [&self.hint, url].iter().filter(|extra| !extra.is_empty()).count() * LINE_TOKENS;
        LINE_TOKENS + words.iter().sum::<usize>() + extras + if self.shows_ref(detail) { REF_TOKENS } else { 0 }
    }
}

pub(super) fn fenced(language: &str, lines: &str) -> String {
    format!("```{language}\n{lines}```")
}

impl<'a> View<'a> {
    pub fn new(tab: &'a Tab, budget: usize) -> Self {
        Self { tab, budget }
    }

    pub(super) fn write(&self, out: &mut String, node: &Node, depth: usize, detail: Detail) {
        out.extend(std::iter::repeat_n("  ", depth.min(DEEPEST_INDENT)));
        out.push_str("- ");
        out.push_str(&node.role);
        if !node.name.is_empty() {
            out.push(' ');
            out.push_str(&text::quote(&node.name));
        }
        out.push_str(&node.states);
        let shown = node.element.filter(|_| node.shows_ref(detail));
        if let Some(element) = shown {
            let _ = write!(out, " [ref=e{}]", self.tab.refs.lock().name(element));
        }
        if detail != Detail::Past && !node.hint.is_empty() {
            let _ = write!(out, " [hint={}]", text::escape(&node.hint.replace(['[', ']', '"'], "")));
        }
        if detail == Detail::Full && !node.url.is_empty() {
            let _ = write!(out, " [url={}]", text::url(&node.url, LONGEST_LINK));
        }
        if !node.text.is_empty() {
            out.push_str(": ");
            text::push_escaped(out, &node.text, shown.is_some());
        }
        out.push('\n');
    }

    /// How many of the nodes fit in the budget.
    pub(super) fn fitting<'n>(&self, nodes: impl IntoIterator<Item = &'n Node>, detail: Detail) -> usize {
        let mut spent = 0;
        let fits = |node: &&Node| {
            spent += node.tokens(detail);
            spent <= self.budget
        };
        nodes.into_iter().take_while(fits).count()
    }

    pub(super) fn block<'n>(&self, nodes: impl IntoIterator<Item = &'n Node>, detail: Detail) -> String {
        let mut lines = String::new();
        nodes.into_iter().for_each(|node| self.write(&mut lines, node, node.depth, detail));
        fenced("yaml", &lines)
    }

    pub(super) fn fits_whole(&self, snapshot: &Snapshot) -> bool {
        self.fitting(&snapshot.nodes, Detail::Full) == snapshot.nodes.len()
    }

    /// The whole page if it fits, else the visible screen.
    pub fn page(&self, snapshot: &Snapshot) -> String {
        let total = snapshot.nodes.len();
        if total == 0 {
            return "The page shows nothing.".into();
        }
        if self.fits_whole(snapshot) {
            return self.block(&snapshot.nodes, Detail::Full);
        }
        if self.fitting(&snapshot.nodes, Detail::Brief) == total {
            return format!(
                "{}\nLink addresses are left out to save room.",
                self.block(&snapshot.nodes, Detail::Brief)
            );
        }
        let parents = snapshot.parents();
        let mut marks: Vec<_> = snapshot.nodes.iter().map(|node| node.on_screen).collect();
        (0..total)
            .filter(|index| snapshot.nodes[*index].on_screen)
            .for_each(|index| mark_ancestors(&mut marks, &parents, index));
        let visible = || snapshot.nodes.iter().zip(&marks).filter(|(_, marked)| **marked).map(|(node, _)| node);
        let shown = self.fitting(visible(), Detail::Brief);
        let part = if shown < visible().count() { "the start of the visible screen" } else { "the visible screen" };
        format!(
            "{}\nThe page is too large to show whole: this is {part}, {shown} of {total} nodes. For the rest use \
             browser_find, or browser_snapshot with a target or an offset.",
            self.block(visible().take(shown), Detail::Brief),
        )
    }

    /// The nodes down to `depth` levels, from the one at `offset`, for as long as they fit.
    pub fn part(&self, snapshot: &Snapshot, depth: Option<usize>, offset: usize) -> String {
        let nodes: Vec<_> = snapshot.nodes.iter().filter(|node| depth.is_none_or(|depth| node.depth < depth)).collect();
        let Some(rest) = nodes.get(offset..).filter(|rest| !rest.is_empty()) else {
            return format!("There is nothing to show: this part has {} nodes.", nodes.len());
        };
        let shown = self.fitting(rest.iter().copied(), Detail::Full).max(1);
        let block = self.block(rest.iter().copied().take(shown), Detail::Full);
        match offset + shown {
            end if end < nodes.len() => {
                format!("{block}\nThis ends at node {end} of {}. Repeat with offset {end} for more.", nodes.len())
            }
            _ => block,
        }
    }

    /// A sentence to append, if the focus has moved.
    pub fn focus(&self, old: &Snapshot, new: &Snapshot) -> Option<String> {
        let focused = |snapshot: &'_ Snapshot| snapshot.nodes.iter().rev().find(|node| node.focused).cloned();
        let node = focused(new).filter(|node| focused(old).is_none_or(|before| before.element != node.element))?;
        let mut line = String::new();
        self.write(&mut line, &Node { text: String::new(), ..node }, 0, Detail::Brief);
        Some(format!(" The focus is on {}.", line.trim_start_matches("- ").trim_end()))
    }
}
