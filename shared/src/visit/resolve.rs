//! Which link a typed code means. Visits, click counting and search all ask here.

use crate::link::LinkKey;
use crate::store::StoreError;

/// The code as typed or, only if that was never issued, its plain form.
///
/// `read` gives whatever its caller wants to know of an issued code, and `None` for any other.
pub async fn resolve<T, F>(typed: &LinkKey, read: impl Fn(LinkKey) -> F) -> Result<Option<T>, StoreError>
where
    F: Future<Output = Result<Option<T>, StoreError>>,
{
    if let Some(exact) = read(typed.clone()).await? {
        return Ok(Some(exact));
    }
    match typed.plain_form() {
        Some(plain) => read(plain).await,
        None => Ok(None),
    }
}
