//! The bound on visits to codes that do not exist, of which anyone can make any number.

use foldhash::HashMap;

/// In an hour, by one process.
const IN_ALL: u32 = 5_000;
/// So that one scanner leaves room for the people who have a misprint.
const FROM_ONE_VISITOR: u32 = 20;

#[derive(Default)]
pub struct MissAllowance {
    hour: i64,
    admitted: u32,
    by_visitor: HashMap<u64, u32>,
}

impl MissAllowance {
    pub(super) fn admit(&mut self, visitor: u64, now: jiff::Timestamp) -> bool {
        let hour = now.as_second() / 3_600;
        if hour != self.hour {
            *self = Self { hour, ..Self::default() };
        }
        if self.admitted == IN_ALL {
            return false;
        }
        let theirs = self.by_visitor.entry(visitor).or_default();
        let has_room = *theirs < FROM_ONE_VISITOR;
        *theirs += u32::from(has_room);
        self.admitted += u32::from(has_room);
        has_room
    }
}
