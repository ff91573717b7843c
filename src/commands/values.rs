//! The values of several fields, gathered before any is sent.

use std::collections::BTreeMap;

use crate::codec::Batch;
use crate::server::{Ctx, Str};

pub struct Values<'a> {
    /// For each field, its place in `distinct`.
    places: Vec<Option<usize>>,
    distinct: Batch,
    /// A long value is kept once, or a short command could name it until memory runs out.
    long: BTreeMap<&'a [u8], usize>,
}

impl<'a> Values<'a> {
    const LONG: usize = 1024;

    pub fn new(fields: usize) -> Self {
        // Growing copies all that is there, so it starts with room for fairly long values.
        let distinct = Batch::with_capacity(fields, (fields * 256).min(1 << 16));
        Self { places: Vec::with_capacity(fields), distinct, long: BTreeMap::new() }
    }

    #[inline]
    pub fn push(&mut self, field: &'a Str, value: Option<&[u8]>) {
        let next = self.distinct.len();
        let place = value.map(|value| {
            let place = if value.len() < Self::LONG {
                next
            } else {
                *self.long.entry(field).or_insert(next)
            };
            if place == next {
                self.distinct.push(value);
            }
            place
        });
        self.places.push(place);
    }

    pub fn reply(&self, ctx: &Ctx) {
        ctx.reply_array(self.places.len());
        for place in &self.places {
            ctx.reply_bytes_or_nil(place.map(|place| self.distinct.get(place)));
        }
    }
}
