//! Writes to plain keys: native commands, which signal, notify and replicate as a client's do.

use super::Plain;
use super::ttl::has_field_ttls;
use crate::codec::Deadline;
use crate::codec::number::decimal;
use crate::error::{Error, Quoted, Result};
use crate::layouts::placement::Location;
use crate::layouts::walk::kind_of;
use crate::server::{KeyKind, Right};
use crate::table::EntriesMut;

impl Plain<'_> {
    /// Why `field` cannot be written with this deadline, if it cannot.
    pub fn obstacle(&self, field: &[u8], deadline: Option<Deadline>) -> Option<Error> {
        let location = match self.locate(field) {
            Ok(location) => location,
            Err(error) => return Some(error),
        };
        let kind = self.layout.key_kind();
        if ![kind, KeyKind::Absent].contains(&kind_of(self.ctx, &location.key)) {
            return Some(Error::OtherType(Quoted::new(field), Quoted::new(&location.key)));
        }
        let takes_deadline =
            || kind == KeyKind::String || kind == KeyKind::Hash && has_field_ttls(self.ctx);
        (deadline.is_some() && !takes_deadline()).then(|| Error::NoFieldTtl(Quoted::new(field)))
    }

    /// Deletes entries of one key by their names there, and says how many there were.
    pub fn delete<'n>(&self, key: &'n [u8], names: impl Iterator<Item = &'n [u8]>) -> Result<u64> {
        let command = match self.layout.key_kind() {
            KeyKind::String => return self.ctx.write(c"DEL", &[key]),
            KeyKind::Set => c"SREM",
            _ => c"HDEL",
        };
        self.ctx.write(command, &[key].into_iter().chain(names).collect::<Vec<_>>())
    }
}

impl EntriesMut for Plain<'_> {
    fn prepare(&mut self, field: &[u8]) -> Result<()> {
        self.check_write(field)?;
        self.obstacle(field, None).map_or(Ok(()), Err)
    }

    fn put(&mut self, field: &[u8], value: &[u8], deadline: Option<Deadline>) -> Result<bool> {
        let Location { key, name } = self.locate(field)?;
        let existed = self.open(&key, Right::Write)?.is_some();
        if (!existed || deadline.is_some())
            && let Some(obstacle) = self.obstacle(field, deadline)
        {
            return Err(obstacle);
        }
        let time = deadline.map(|deadline| decimal(deadline.get()));
        let added = match (self.layout.key_kind(), &time) {
            (KeyKind::String, None) => {
                self.ctx.write(c"SET", &[&key, value]).map(|_| (!existed).into())
            }
            (KeyKind::String, Some(time)) => {
                self.ctx.write(c"SET", &[&key, value, b"PXAT", time]).map(|_| (!existed).into())
            }
            (KeyKind::Set, _) => self.ctx.write(c"SADD", &[&key, &name]),
            (_, None) => self.ctx.write(c"HSET", &[&key, &name, value]),
            (_, Some(time)) => {
                let added = self.ctx.write(c"HSET", &[&key, &name, value])?;
                self.ctx.write(c"HPEXPIREAT", &[&key, time, b"FIELDS", b"1", &name]).and(Ok(added))
            }
        };
        Ok(added? > 0)
    }

    fn remove(&mut self, field: &[u8]) -> Result<bool> {
        let Location { key, name } = self.locate(field)?;
        let exists = self.open(&key, Right::Write)?.is_some();
        Ok(exists && self.delete(&key, [&*name].into_iter())? > 0)
    }
}
