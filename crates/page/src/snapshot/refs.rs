//! Refs. An element gets one when it is first shown, so the numbers stay short.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::script::Element;

/// One counter for all tabs, so that a ref from another tab or page can never name anything here.
static NEXT: AtomicU64 = AtomicU64::new(1);

pub fn next_ref() -> u64 {
    NEXT.load(Ordering::Relaxed)
}

/// For a client that still holds refs from an earlier server.
pub fn skip_refs_below(number: u64) {
    NEXT.fetch_max(number, Ordering::Relaxed);
}

#[derive(Default)]
pub(crate) struct Refs {
    numbers: HashMap<Element, u64>,
    elements: HashMap<u64, Element>,
}

impl Refs {
    pub fn name(&mut self, element: Element) -> u64 {
        *self.numbers.entry(element).or_insert_with(|| {
            let number = NEXT.fetch_add(1, Ordering::Relaxed);
            self.elements.insert(number, element);
            number
        })
    }

    pub fn element(&self, number: u64) -> Option<Element> {
        self.elements.get(&number).copied()
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }
}
