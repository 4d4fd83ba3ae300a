//! Room for a bounded weight of things. The oldest make way for new ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

pub struct Shelf<T>(Arc<Mutex<Contents<T>>>);

struct Contents<T> {
    capacity: usize,
    weight: usize,
    next_id: u64,
    items: BTreeMap<u64, (usize, T)>,
}

/// Dropping it takes its item off the shelf.
pub struct Ticket<T> {
    shelf: Arc<Mutex<Contents<T>>>,
    id: u64,
}

impl<T> Shelf<T> {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Contents { capacity, weight: 0, next_id: 0, items: BTreeMap::new() })))
    }

    pub fn put(&self, weight: usize, item: T) -> Ticket<T> {
        let mut contents = self.0.lock();
        contents.weight += weight;
        while contents.weight > contents.capacity
            && let Some((_, (freed, _))) = contents.items.pop_first()
        {
            contents.weight -= freed;
        }
        let id = contents.next_id;
        contents.next_id += 1;
        contents.items.insert(id, (weight, item));
        Ticket { shelf: self.0.clone(), id }
    }
}

impl<T> Ticket<T> {
    /// None once the item has had to make way.
    pub fn with<U>(&self, use_item: impl FnOnce(&mut T) -> U) -> Option<U> {
        self.shelf.lock().items.get_mut(&self.id).map(|(_, item)| use_item(item))
    }
}

impl<T> Drop for Ticket<T> {
    fn drop(&mut self) {
        let mut contents = self.shelf.lock();
        contents.weight -= contents.items.remove(&self.id).map_or(0, |(weight, _)| weight);
    }
}
