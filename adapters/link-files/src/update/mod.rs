//! A file's rows as changes to links that exist.

mod change;
mod comparison;
mod reader;
mod row;

pub use change::Update;
pub use comparison::{Compared, Verdict, compare};
pub use reader::{UpdateLine, UpdateReader};
