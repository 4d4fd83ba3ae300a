//! Which link a typed code means.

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
        for key in typed.spellings().skip(1) {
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
