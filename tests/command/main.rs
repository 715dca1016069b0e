//! The `dpeval` command, as a script would use it.

mod common;
mod golden;
mod network;
mod run;
