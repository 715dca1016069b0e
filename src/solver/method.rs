//! The list of methods.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// A way to reach the team's answer. Below, P_t = I − σL_t mixes with the neighbours,
/// z = (θ, ω), and F_i(z) = (A_iᵀω + ρθ, b_i + C_iω − A_iθ).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Method {
    // A message's bytes hold a method's place in this list, so a new one goes last.
    /// The method of Chen et al. (2025): z_i ← Σ_j P_t\[i\]\[j\] z_j − η_t F_i(z_i), read through a
    /// running average. It needs balanced graphs and no loss.
    #[default]
    PrimalDual,
    /// Gradient tracking: z ← P_t(z − αy) and y ← P_t y + F(z⁺) − F(z), in its push-pull form on
    /// unbalanced graphs. With a constant step it reaches the exact answer. It needs no loss.
    Tracking,
    /// Consensus on A, b and C, and a local solve. It has no step, and is exact on any network that
    /// stays connected over time, under loss too. Its messages reveal the agents' statistics.
    Statistics,
    /// Inexact consensus ADMM, the paper's baseline. It needs shared states, one fixed undirected
    /// graph and no loss, and it inverts C.
    Admm,
    /// Decentralised TD(λ), the field's usual baseline. It needs balanced graphs, no loss and no
    /// ridge, and off-policy it can diverge.
    Td,
}

impl Method {
    /// Every method. Later releases may add to it.
    pub const ALL: &'static [Self] =
        &[Self::PrimalDual, Self::Tracking, Self::Statistics, Self::Admm, Self::Td];

    /// The name that [`FromStr`] and the command take.
    pub fn name(self) -> &'static str {
        match self {
            Self::PrimalDual => "primal-dual",
            Self::Tracking => "tracking",
            Self::Statistics => "statistics",
            Self::Admm => "admm",
            Self::Td => "td",
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL
            .iter()
            .copied()
            .find(|method| method.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| {
            let names = Self::ALL.iter().map(|method| method.name()).collect::<Vec<_>>().join(", ");
            Error::invalid("the method", format_args!("`{text}`"), format_args!("one of {names}"))
        })
    }
}
