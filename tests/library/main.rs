//! The library, through its public API.

mod agents;
mod common;
mod features;
mod networks;
mod primal_dual;
mod problems;
mod running;
