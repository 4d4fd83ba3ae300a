//! A column in memory. Rows are selected as a rising list of their numbers.

use std::cmp::Ordering;

use memchr::memmem::Finder;

use super::entries::{Entries, retain};

pub enum Column {
    Numbers(Numbers),
    Integers(Vec<u32>),
    Texts(Texts),
}

impl Column {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Numbers(numbers) => size_of_val(numbers.values.as_slice()),
            Self::Integers(integers) => size_of_val(integers.as_slice()),
            Self::Texts(texts) => texts.bytes(),
        }
    }
}

pub struct Numbers {
    values: Vec<i64>,
    /// Zero if every row has the same value, which is then held once.
    mask: usize,
}

impl From<Vec<i64>> for Numbers {
    fn from(values: Vec<i64>) -> Self {
        match values.first() {
            Some(first) if values.iter().all(|value| value == first) => Self::all(*first),
            _ => Self { values, mask: usize::MAX },
        }
    }
}

impl Numbers {
    pub fn all(value: i64) -> Self {
        Self { values: vec![value], mask: 0 }
    }

    #[inline]
    pub fn get(&self, row: u32) -> i64 {
        self.values[row as usize & self.mask]
    }

    pub fn to_vec(&self, rows: u32) -> Vec<i64> {
        if self.mask == 0 { vec![self.values[0]; rows as usize] } else { self.values.clone() }
    }

    pub fn retain(&self, rows: &mut Vec<u32>, is_wanted: impl Fn(i64) -> bool) {
        if self.mask != 0 {
            retain(rows, |row| is_wanted(self.get(row)));
        } else if !is_wanted(self.values[0]) {
            rows.clear();
        }
    }
}

/// Entries end to end in one string, so that a search runs through them all at once.
#[derive(Default)]
pub struct Texts {
    text: String,
    ends: Vec<u32>,
    entries: Entries,
}

impl Texts {
    pub fn each<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let mut texts = Self::default();
        values.into_iter().for_each(|value| _ = texts.push(value));
        texts.text.shrink_to_fit();
        texts
    }

    pub(super) fn with_rows(mut self, entries: Vec<u32>) -> Self {
        self.text.shrink_to_fit();
        self.ends.shrink_to_fit();
        Self { entries: Entries::of(entries, self.entry_count()), ..self }
    }

    pub(super) fn entries(&self) -> &Entries {
        &self.entries
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(self.ends.as_slice()) + self.entries.bytes()
    }

    pub(super) fn push(&mut self, value: &str) -> u32 {
        self.text.push_str(value);
        self.ends.push(self.text.len() as u32);
        self.ends.len() as u32 - 1
    }

    #[inline]
    fn bounds(&self, entry: u32) -> (usize, usize) {
        let start = entry.checked_sub(1).map_or_default(|before| self.ends[before as usize]);
        (start as usize, self.ends[entry as usize] as usize)
    }

    pub fn entry_count(&self) -> u32 {
        self.ends.len() as u32
    }

    #[inline]
    pub fn entry_of(&self, row: u32) -> u32 {
        self.entries.get(row)
    }

    #[inline]
    pub fn entry(&self, entry: u32) -> &str {
        let (start, end) = self.bounds(entry);
        &self.text[start..end]
    }

    #[inline]
    pub fn get(&self, row: u32) -> &str {
        self.entry(self.entry_of(row))
    }

    /// Each entry that any of `rows` has, with how many do.
    pub fn counts(&self, rows: &[u32]) -> impl Iterator<Item = (&str, u32)> + use<'_> {
        let counts = self.entries.histogram(rows, self.entry_count());
        (0..).zip(counts).filter(|(_, count)| *count > 0).map(|(entry, count)| (self.entry(entry), count))
    }

    /// For a column whose rows are in order, and all differ.
    pub fn find(&self, rows: u32, text: &str) -> Option<u32> {
        let (mut low, mut high) = (0, rows);
        while low < high {
            let middle = low.midpoint(high);
            match self.get(middle).cmp(text) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Some(middle),
                Ordering::Greater => high = middle,
            }
        }
        None
    }

    /// Asks once about each entry that rows share.
    pub fn retain(&self, rows: &mut Vec<u32>, mut is_wanted: impl FnMut(&str) -> bool) {
        if self.ends.len() >= rows.len() {
            return retain(rows, |row| is_wanted(self.get(row)));
        }
        let wanted: Vec<_> = (0..self.entry_count()).map(|entry| is_wanted(self.entry(entry))).collect();
        self.entries.retain(rows, &wanted);
    }

    pub fn retain_containing(&self, rows: &mut Vec<u32>, word: &Finder<'_>) {
        if !matches!(self.entries, Entries::Own) {
            return self.retain(rows, |text| word.find(text.as_bytes()).is_some());
        }
        // One search runs on through every row that lacks the word.
        let find =
            |from: usize| word.find(&self.text.as_bytes()[from..]).map_or(self.text.len(), |at| from + at);
        let mut next = None;
        retain(rows, |row| {
            let (start, end) = self.bounds(row);
            let found = *next.insert(next.filter(|found| *found >= start).unwrap_or_else(|| find(start)));
            found + word.needle().len() <= end
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_not_found_across_two_rows() {
        let values = ["ab", "cd", "", "abcd", "b", "c", "xbc"];
        for texts in [Texts::each(values), Texts::shared(values)] {
            let mut rows = Vec::from_iter(0..7);
            texts.retain_containing(&mut rows, &Finder::new("bc"));
            assert_eq!(rows, [3, 6]);
        }
    }
}
