//! Keeps a history inside its budget. Any change to it spoils the model's cache, so changes are rare and large.

use super::{Entry, History, Outcome};

const MOST_IMAGES: usize = 10;

impl History {
    /// Once it has outgrown `room`, cuts it to half of that. Returns whether it has changed.
    pub fn fit(&mut self, room: usize) -> bool {
        if self.tokens() <= room && self.images() <= MOST_IMAGES {
            return false;
        }
        self.shrink(room / 2, room);
        true
    }

    /// For a model whose server has refused an image. False if there is none.
    pub fn refuse_images(&mut self) -> bool {
        if self.images() == 0 {
            return false;
        }
        self.drop_thoughts();
        let refuse =
            |outcome: &mut Outcome| outcome.replace_images("You cannot be shown the image. Use browser_snapshot.");
        self.edit(self.entries.len(), |_| true, refuse);
        true
    }

    fn drop_thoughts(&mut self) {
        for (entry, size) in &mut self.entries {
            if let Entry::Answer(answer) = entry {
                answer.thoughts.clear();
                *size = entry.estimate_tokens();
            }
        }
    }

    /// What the model has yet to see is cut only as far as `room` demands.
    fn shrink(&mut self, goal: usize, room: usize) {
        self.drop_thoughts();
        let seen = self.entries.iter().rposition(|(entry, _)| matches!(entry, Entry::Answer(_))).unwrap_or(0);
        self.edit(seen, |_| true, Outcome::drop_images);
        self.edit(
            seen,
            |history| history.tokens() > goal,
            |outcome| {
                if !outcome.is_finding {
                    outcome.shorten()
                }
            },
        );
        self.edit(seen, |history| history.tokens() > goal, Outcome::shorten);
        self.edit(self.entries.len(), |history| history.images() > MOST_IMAGES, Outcome::drop_images);
        let unseen: usize = self.entries[seen..].iter().map(|(_, size)| size).sum();
        while self.tokens() > goal + unseen && (self.drop_oldest_step() || self.drop_oldest_words()) {}
        self.edit(self.entries.len(), |history| history.tokens() > room, Outcome::shorten);
    }

    /// Changes the outcomes before `end`, oldest first, for as long as there is a need.
    fn edit(&mut self, end: usize, is_needed: impl Fn(&Self) -> bool, change: impl Fn(&mut Outcome)) {
        for index in 0..end {
            if !is_needed(self) {
                return;
            }
            let (entry, size) = &mut self.entries[index];
            if let Entry::Outcome(outcome) = entry {
                change(outcome);
                *size = entry.estimate_tokens();
            }
        }
    }

    /// An answer goes together with its outcomes. The last one stays.
    fn drop_oldest_step(&mut self) -> bool {
        let mut answers = self.entries().enumerate().filter(|(_, entry)| matches!(entry, Entry::Answer(_)));
        let (Some((first, _)), Some(_)) = (answers.next(), answers.next()) else { return false };
        drop(answers);
        let outcomes = self.entries().skip(first + 1).take_while(|entry| matches!(entry, Entry::Outcome(_))).count();
        self.entries.drain(first..=first + outcomes);
        true
    }

    /// The person's last message stays, and a history always starts with words of theirs or ours.
    fn drop_oldest_words(&mut self) -> bool {
        let starts_with_words = matches!(self.entries().nth(1), Some(Entry::Person(_) | Entry::Note(_)));
        let can_go = starts_with_words && self.entries().skip(1).any(|entry| matches!(entry, Entry::Person(_)));
        if can_go {
            self.entries.remove(0);
        }
        can_go
    }

    fn images(&self) -> usize {
        self.entries().map(|entry| if let Entry::Outcome(outcome) = entry { outcome.images.len() } else { 0 }).sum()
    }
}

#[cfg(test)]
mod tests {
    use onebrowser_sessions::Reply;

    use super::*;
    use crate::history::{Answer, Call};

    #[test]
    fn any_history_comes_to_fit_with_its_calls_answered_and_its_last_request_kept() {
        const ROOM: usize = 4000;
        for seed in 0..20 {
            let (mut random, mut history, mut request) =
                (fastrand::Rng::with_seed(seed), History::default(), String::new());
            for step in 0..120 {
                if step == 0 || random.u8(..8) == 0 {
                    request = format!("{step} {}", "please ".repeat(random.usize(..400)));
                    history.push(Entry::Person(request.clone()));
                }
                let call = |number| Call { id: format!("{step}-{number}"), tool: "t".into(), args: Default::default() };
                let calls = (0..random.u8(..4)).map(call).collect();
                history.push(Entry::Answer(Answer { text: "on it".into(), calls, thoughts: Vec::new() }));
                for id in history.open_calls() {
                    let reply = Reply::success("word ".repeat(random.usize(..2000)));
                    history.push(Entry::Outcome(Outcome::of(id, reply)));
                }
                history.fit(ROOM);

                assert!(history.tokens() <= ROOM, "seed {seed}, step {step}");
                assert!(matches!(history.entries().next(), Some(Entry::Person(_))));
                assert!(history.entries().any(|entry| matches!(entry, Entry::Person(text) if *text == request)));
                let mut open = Vec::new();
                for entry in history.entries() {
                    match entry {
                        Entry::Outcome(outcome) => assert_eq!(open.pop(), Some(&outcome.call_id)),
                        _ if !open.is_empty() => panic!("a call has lost its outcome, with seed {seed}"),
                        Entry::Answer(answer) => open.extend(answer.calls.iter().rev().map(|call| &call.id)),
                        _ => {}
                    }
                }
            }
        }
    }
}
