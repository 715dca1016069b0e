//! What is known of a row's place in its episode.

use std::ops::{BitOr, BitOrAssign};

use crate::experience::Ending;

/// A set of facts about one row.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Marks(u16);

impl Marks {
    pub const TERMINATED: Self = Self(1);
    pub const TRUNCATED: Self = Self(1 << 1);
    /// A flag says that the episode ended, but not how.
    pub const DONE: Self = Self(1 << 2);
    pub const FIRST: Self = Self(1 << 3);
    /// Something other than a flag shows that the episode ends here.
    pub const LAST: Self = Self(1 << 4);
    /// The row holds an episode's final state, and is no step.
    pub const CLOSING: Self = Self(1 << 5);
    /// The step's next state was written as its episode's final one.
    pub const CLOSED: Self = Self(1 << 6);
    /// The log does not hold the step's next state.
    pub const NO_NEXT: Self = Self(1 << 7);
    /// The following row does not start at the step's next state.
    pub const JUMP: Self = Self(1 << 8);
    /// The counter shows that rows were lost after this one.
    pub const GAP: Self = Self(1 << 9);
    pub const LEFT_OUT: Self = Self(1 << 10);

    pub const FLAGS: Self = Self::TERMINATED.with(Self::TRUNCATED).with(Self::DONE);
    pub const ENDS: Self = Self::FLAGS.with(Self::LAST);

    pub const fn with(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    /// Whether any of `others` holds.
    #[inline(always)]
    pub fn has(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    /// These marks if `holds`, and otherwise none.
    #[inline(always)]
    pub fn when(self, holds: bool) -> Self {
        Self(self.0 * u16::from(holds))
    }

    pub fn only(self, others: Self) -> Self {
        Self(self.0 & others.0)
    }

    /// The ending, unless the rest of the log or the user says otherwise.
    #[inline(always)]
    pub fn ending(self) -> Ending {
        Ending::from_flags(self.has(Self::TERMINATED | Self::DONE), self.has(Self::ENDS))
    }
}

impl BitOr for Marks {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, others: Self) -> Self {
        self.with(others)
    }
}

impl BitOrAssign for Marks {
    #[inline(always)]
    fn bitor_assign(&mut self, others: Self) {
        self.0 |= others.0;
    }
}
