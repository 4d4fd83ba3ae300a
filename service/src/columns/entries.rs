//! Which of a text column's entries each row has, in as few bytes as tell them apart.

#[derive(Default)]
pub enum Entries {
    /// Each row has its own.
    #[default]
    Own,
    /// There is only one.
    Same,
    OneByte(Vec<u8>),
    TwoBytes(Vec<u16>),
    FourBytes(Vec<u32>),
}

impl Entries {
    /// Each of `entries` is below `count`.
    pub fn of(entries: Vec<u32>, count: u32) -> Self {
        match count {
            0..=1 => Self::Same,
            2..=0x100 => Self::OneByte(entries.iter().map(|entry| *entry as u8).collect()),
            0x101..=0x1_0000 => Self::TwoBytes(entries.iter().map(|entry| *entry as u16).collect()),
            _ => Self::FourBytes(entries),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Own | Self::Same => 0,
            Self::OneByte(entries) => entries.len(),
            Self::TwoBytes(entries) => size_of_val(entries.as_slice()),
            Self::FourBytes(entries) => size_of_val(entries.as_slice()),
        }
    }

    #[inline]
    pub fn get(&self, row: u32) -> u32 {
        match self {
            Self::Own => row,
            Self::Same => 0,
            Self::OneByte(entries) => entries[row as usize].into(),
            Self::TwoBytes(entries) => entries[row as usize].into(),
            Self::FourBytes(entries) => entries[row as usize],
        }
    }

    /// How many of `rows` have each of the `count` entries.
    pub fn histogram(&self, rows: &[u32], count: u32) -> Vec<u32> {
        fn add<T: Copy + Into<u32>>(entries: &[T], rows: &[u32], counts: &mut [u32]) {
            // From two places at once, so that a run of one entry does not wait for its own sum.
            let (first, second) = rows.split_at(rows.len() / 2);
            let mut add_one = |row: u32| counts[entries[row as usize].into() as usize] += 1;
            for (one, other) in first.iter().zip(second) {
                add_one(*one);
                add_one(*other);
            }
            second[first.len()..].iter().for_each(|row| add_one(*row));
        }
        let mut counts = vec![0; count as usize];
        match self {
            Self::Own => rows.iter().for_each(|row| counts[*row as usize] += 1),
            Self::Same => counts.fill(rows.len() as u32),
            Self::OneByte(entries) => add(entries, rows, &mut counts),
            Self::TwoBytes(entries) => add(entries, rows, &mut counts),
            Self::FourBytes(entries) => add(entries, rows, &mut counts),
        }
        counts
    }

    /// Keeps the rows whose entry is wanted.
    pub fn retain(&self, rows: &mut Vec<u32>, wanted: &[bool]) {
        match self {
            _ if !wanted.contains(&false) => {}
            _ if !wanted.contains(&true) => rows.clear(),
            Self::OneByte(entries) => retain(rows, |row| wanted[usize::from(entries[row as usize])]),
            Self::TwoBytes(entries) => retain(rows, |row| wanted[usize::from(entries[row as usize])]),
            _ => retain(rows, |row| wanted[self.get(row) as usize]),
        }
    }
}

/// Unlike `Vec::retain` it has no branch to mispredict.
pub fn retain(rows: &mut Vec<u32>, mut is_wanted: impl FnMut(u32) -> bool) {
    let mut kept = 0;
    for at in 0..rows.len() {
        let row = rows[at];
        rows[kept] = row;
        kept += usize::from(is_wanted(row));
    }
    rows.truncate(kept);
}
