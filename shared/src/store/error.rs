//! Why a store gave no answer.

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// A write that ends this way may or may not have happened.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    #[error("the disk is full")]
    Full,
    #[error("a stored record is unreadable: {0}")]
    Unreadable(String),
}
