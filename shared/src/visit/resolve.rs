//! Which link a typed code means. Visits, click counting and search all ask here.

use crate::link::{LinkKey, Slot};
use crate::store::StoreError;

/// The code as typed; or else its plain or its folded form; or else the one alias with that folded form.
/// Among several such aliases it does not guess.
///
/// `read` gives whatever its caller wants to know of an issued code.
pub async fn resolve<T, F>(typed: &LinkKey, read: impl Fn(LinkKey) -> F) -> Result<Option<T>, StoreError>
where
    F: Future<Output = Result<Slot<T>, StoreError>>,
{
    let mut slot = read(typed.clone()).await?;
    if matches!(slot, Slot::Free) {
        let plain = typed.plain_form();
        let folded = plain.as_ref().unwrap_or(typed).folded_form();
        for key in plain.into_iter().chain(folded) {
            if matches!(slot, Slot::Free) {
                slot = read(key).await?;
            }
        }
    }
    if let Slot::Reserved(reservation) = &slot
        && let [only] = reservation.aliases.as_slice()
    {
        slot = read(LinkKey(typed.0, only.clone())).await?;
    }
    Ok(slot.issued())
}
