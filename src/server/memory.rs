//! An in-memory twin of the keyspace, for tests and estimates.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::{HashKey, KeyKind, Store, StringKey};
use crate::error::Result;

pub type Fields = BTreeMap<Vec<u8>, Vec<u8>>;

/// A string is kept as a hash whose one field is empty.
#[derive(Default, Debug, PartialEq)]
pub struct Memory(pub RefCell<BTreeMap<Vec<u8>, Fields>>);

pub struct MemoryKey<'a> {
    memory: &'a Memory,
    name: Vec<u8>,
    writable: bool,
}

impl Store for Memory {
    type Key<'a> = MemoryKey<'a>;

    fn shard(&self, name: &[u8], _: KeyKind, writable: bool) -> Option<MemoryKey<'_>> {
        Some(MemoryKey { memory: self, name: name.to_vec(), writable })
    }

    fn delete(&self, name: &[u8]) -> bool {
        self.0.borrow_mut().remove(name).is_some()
    }

    fn hash_fields(&self, name: &[u8], visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.shard(name, KeyKind::Hash, false).unwrap().for_each(&mut |field, _| visit(field));
        Ok(())
    }
}

impl MemoryKey<'_> {
    fn change(&mut self, change: impl FnOnce(&mut Fields)) {
        assert!(self.writable, "wrote to a hash that was opened for reading");
        let mut keys = self.memory.0.borrow_mut();
        let fields = keys.entry(self.name.clone()).or_default();
        change(fields);
        if fields.is_empty() {
            keys.remove(&self.name);
        }
    }
}

impl HashKey for MemoryKey<'_> {
    type Value = Vec<u8>;

    fn len(&self) -> usize {
        self.memory.0.borrow().get(&self.name).map_or(0, Fields::len)
    }

    fn text(bytes: &[u8]) -> Vec<u8> {
        bytes.to_vec()
    }

    fn get_text(&self, field: &Vec<u8>) -> Option<Vec<u8>> {
        self.memory.0.borrow().get(&self.name)?.get(field).cloned()
    }

    fn set_text(&mut self, field: &Vec<u8>, value: Option<&Vec<u8>>) -> bool {
        let existed = self.get_text(field).is_some();
        self.change(|fields| {
            match value {
                Some(value) => fields.insert(field.clone(), value.clone()),
                None => fields.remove(field),
            };
        });
        existed
    }

    fn rewrite<'a>(&mut self, new: impl Iterator<Item = (&'a [u8], &'a [u8])>) {
        self.change(|fields| {
            *fields = new.map(|(field, value)| (field.to_vec(), value.to_vec())).collect()
        });
    }

    fn for_each(&self, visit: &mut dyn FnMut(&[u8], &[u8])) {
        for (field, value) in self.memory.0.borrow().get(&self.name).into_iter().flatten() {
            visit(field, value);
        }
    }
}

impl StringKey for MemoryKey<'_> {
    fn read<R>(&self, look: impl FnOnce(&[u8]) -> R) -> R {
        look(&self.get(b"").unwrap_or_default())
    }

    fn edit<R>(&mut self, change: impl FnOnce(&mut [u8]) -> R) -> R {
        let mut bytes = self.read(<[u8]>::to_vec);
        let result = change(&mut bytes);
        if !bytes.is_empty() {
            self.replace(&bytes);
        }
        result
    }

    fn replace(&mut self, bytes: &[u8]) {
        self.set(b"", Some(bytes).filter(|bytes| !bytes.is_empty()));
    }
}
