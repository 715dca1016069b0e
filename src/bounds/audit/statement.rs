//! The names of what an audit checks.

use std::fmt;

/// A statement that an audit checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Statement {
    /// Products of mixing matrices approach the mean.
    Lemma1,
    /// The summed disagreement.
    Lemma2,
    /// One round's regret.
    Lemma3,
    /// The run's regret, and the bounds on u.
    Lemma4,
    /// J − J\* from the regrets, and (21′).
    Lemma5,
    /// The averages agree.
    Theorem1,
    /// J − J\* under a constant step.
    Theorem2,
    /// J − J\* under the step ε/√t.
    Theorem3,
    /// The [`Certificate`](crate::bounds::Certificate) at the output.
    Certificate,
    /// The bounds [`ByContraction`](crate::bounds::ByContraction).
    APriori,
}

impl Statement {
    /// The name in reports: `lemma-1`, `theorem-3`, `certificate`, `a-priori` and so on.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lemma1 => "lemma-1",
            Self::Lemma2 => "lemma-2",
            Self::Lemma3 => "lemma-3",
            Self::Lemma4 => "lemma-4",
            Self::Lemma5 => "lemma-5",
            Self::Theorem1 => "theorem-1",
            Self::Theorem2 => "theorem-2",
            Self::Theorem3 => "theorem-3",
            Self::Certificate => "certificate",
            Self::APriori => "a-priori",
        }
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
