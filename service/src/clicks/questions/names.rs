//! Clicks by name, in bounded memory however many names visitors make up.
//!
//! Past the bound, the rarer half is dropped, and the rest lowered by as much. A name with more than a sliver of
//! the clicks survives that, so a second pass which counts only the survivors is exact for all that matter.

use compact_str::CompactString;
use foldhash::HashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// It takes up to this many names.
    Exact(usize),
    Pruned(usize),
    /// It takes no new names.
    Closed,
}

#[derive(Clone)]
pub(super) struct Names {
    counts: HashMap<CompactString, u64>,
    state: State,
}

impl Names {
    pub fn new(most: usize) -> Self {
        Self { counts: HashMap::default(), state: State::Exact(most) }
    }

    pub fn add(&mut self, name: &str, clicks: u64) {
        if let Some(count) = self.counts.get_mut(name) {
            *count += clicks;
        } else if let State::Exact(most) | State::Pruned(most) = self.state {
            if self.counts.len() >= most {
                let median = *Vec::from_iter(self.counts.values().copied()).select_nth_unstable(most / 2).1;
                self.counts.values_mut().for_each(|count| *count = count.saturating_sub(median));
                self.counts.retain(|_, count| *count > 0);
                self.state = State::Pruned(most);
            }
            self.counts.insert(name.into(), clicks);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other.counts.iter().for_each(|(name, clicks)| self.add(name, *clicks));
        if let State::Pruned(_) = other.state {
            self.state = other.state;
        }
    }

    /// What must count the same clicks again, unless these counts are exact.
    pub fn second_pass(&self) -> Option<Self> {
        let none_yet = self.counts.keys().map(|name| (name.clone(), 0));
        matches!(self.state, State::Pruned(_))
            .then(|| Self { counts: none_yet.collect(), state: State::Closed })
    }

    pub fn into_counts(self) -> HashMap<CompactString, u64> {
        self.counts
    }
}
