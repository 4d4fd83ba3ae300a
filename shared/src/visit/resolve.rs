//! Which link a typed code means. Visits, click counting and search all ask here.

use crate::link::{LinkKey, Slot};
use crate::store::StoreError;

/// The code as typed; or else its plain form; or else the one alias that has that plain form.
/// Among several such aliases it does not guess.
///
/// `read` gives whatever its caller wants to know of an issued code.
pub async fn resolve<T, F>(typed: &LinkKey, read: impl Fn(LinkKey) -> F) -> Result<Option<T>, StoreError>
where
    F: Future<Output = Result<Slot<T>, StoreError>>,
{
    let mut slot = read(typed.clone()).await?;
    if matches!(slot, Slot::Free)
        && let Some(plain) = typed.plain_form()
    {
        slot = read(plain).await?;
    }
    if let Slot::Reserved(reservation) = &slot
        && let [only] = reservation.aliases.as_slice()
    {
        slot = read(LinkKey(typed.0, only.clone())).await?;
    }
    Ok(slot.issued())
}
