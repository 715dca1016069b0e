//! Readers for logs and network files.
