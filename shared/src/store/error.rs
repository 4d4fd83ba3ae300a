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

impl StoreError {
    /// With the error and its causes. An SDK's own report would add the raw response, which can hold items.
    pub fn unavailable(error: impl std::error::Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        Self::Unavailable(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}
