//! A column in memory. Rows are selected as a rising list of their numbers.

use memchr::memmem::Finder;

pub enum Column {
    Numbers(Numbers),
    Texts(Texts),
}

impl Column {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Numbers(numbers) => size_of_val(numbers.values.as_slice()),
            Self::Texts(Texts { text, ends, entries }) => {
                text.len() + size_of::<u32>() * (ends.len() + entries.as_ref().map_or_default(Vec::len))
            }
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

/// Unlike `Vec::retain` it has no branch to mispredict.
fn retain(rows: &mut Vec<u32>, mut is_wanted: impl FnMut(u32) -> bool) {
    let mut kept = 0;
    for at in 0..rows.len() {
        let row = rows[at];
        rows[kept] = row;
        kept += usize::from(is_wanted(row));
    }
    rows.truncate(kept);
}

/// Entries end to end in one string, so that a search runs through them all at once.
#[derive(Default)]
pub struct Texts {
    text: String,
    ends: Vec<u32>,
    /// Each row's entry, where rows share them. Otherwise each has its own.
    entries: Option<Vec<u32>>,
}

impl Texts {
    pub fn each<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let mut texts = Self::default();
        values.into_iter().for_each(|value| _ = texts.push(value));
        texts.text.shrink_to_fit();
        texts
    }

    /// Holds each distinct value once.
    pub fn shared<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut texts, mut known) = (Self::default(), foldhash::HashMap::default());
        let entry = |value| *known.entry(value).or_insert_with(|| texts.push(value));
        let entries = Some(values.into_iter().map(entry).collect());
        Self { entries, ..texts }
    }

    fn push(&mut self, value: &str) -> u32 {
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
        self.entries.as_ref().map_or(row, |entries| entries[row as usize])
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

    /// Asks once about each entry that rows share.
    pub fn retain(&self, rows: &mut Vec<u32>, mut is_wanted: impl FnMut(&str) -> bool) {
        match &self.entries {
            Some(entries) if self.ends.len() < rows.len() => {
                let wanted: Vec<_> =
                    (0..self.entry_count()).map(|entry| is_wanted(self.entry(entry))).collect();
                retain(rows, |row| wanted[entries[row as usize] as usize]);
            }
            _ => retain(rows, |row| is_wanted(self.get(row))),
        }
    }

    pub fn retain_containing(&self, rows: &mut Vec<u32>, word: &Finder<'_>) {
        if self.entries.is_some() {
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
