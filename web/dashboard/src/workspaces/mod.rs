//! Workspaces and their members.

pub mod detail;
pub mod list;
