//! A plain sorted set as a ranking, through the server's own commands.

use std::ffi::CStr;
use std::ops::Range;

use super::{Change, Ranking, score};
use crate::codec::number::decimal;
use crate::error::{Error, Result};
use crate::layouts::Plain;
use crate::ranges::{Cut, Members, Point};
use crate::server::Ctx;
use crate::table::{Entries, EntriesMut};

pub struct Native<'a> {
    ctx: &'a Ctx,
    key: &'a [u8],
    /// The same key, with the caller's rights to it.
    plain: Plain<'a>,
    len: u64,
}

impl<'a> Native<'a> {
    /// Fails unless the caller may read the key. One of another type counts as empty.
    pub fn open(ctx: &'a Ctx, key: &'a [u8], mut plain: Plain<'a>) -> Result<Self> {
        Ok(Self { ctx, key, len: plain.len()?, plain })
    }

    fn count(&self, command: &'static CStr, min: &[u8], bracket: &[u8], max: &[u8]) -> Result<u64> {
        let reply = self.ctx.call(command, &[self.key, min, &[bracket, max].concat()])?;
        Ok(reply.integer().unwrap_or(0) as u64)
    }
}

impl Ranking for Native<'_> {
    fn len(&self) -> u64 {
        self.len
    }

    fn score(&mut self, member: &[u8]) -> Result<Option<f64>> {
        Ok(self.plain.get(member)?.and_then(|item| score::parse(&item.value)))
    }

    fn rank(&mut self, member: &[u8]) -> Result<Option<(u64, f64)>> {
        let Some(score) = self.score(member)? else {
            return Ok(None);
        };
        Ok(self.ctx.call(c"ZRANK", &[self.key, member])?.integer().map(|rank| (rank as u64, score)))
    }

    fn count_before(&mut self, cut: Cut) -> Result<u64> {
        match cut {
            _ if self.len == 0 => Ok(0),
            Cut::Start => Ok(0),
            Cut::End => Ok(self.len),
            Cut::Score { score, after } => {
                self.count(c"ZCOUNT", b"-inf", if after { b"" } else { b"(" }, &score::text(score))
            }
            Cut::Member { member, after } => {
                self.count(c"ZLEXCOUNT", b"-", if after { b"[" } else { b"(" }, member)
            }
        }
    }

    fn read(&mut self, ranks: Range<u64>, out: &mut Members) -> Result<()> {
        if ranks.is_empty() {
            return Ok(());
        }
        let (first, last) = (decimal(ranks.start), decimal(ranks.end - 1));
        let reply = self.ctx.call(c"ZRANGE", &[self.key, &first, &last, b"WITHSCORES"])?;
        let mut elements = reply.elements();
        while let (Some(member), Some(score)) = (elements.next(), elements.next()) {
            let (member, score) = member
                .bytes()
                .zip(score.bytes().and_then(score::parse))
                .ok_or(Error::Refused("ZRANGE"))?;
            out.push(Point { score, member });
        }
        Ok(())
    }

    fn check_writable(&mut self, member: &[u8]) -> Result<()> {
        self.plain.prepare(member)
    }

    fn apply(&mut self, changes: &[Change]) -> Result<()> {
        let Some(first) = changes.first() else {
            return Ok(());
        };
        self.check_writable(first.member)?;
        let scores: Vec<_> = changes.iter().map(|change| change.new.map(score::text)).collect();
        let (mut additions, mut removals) = (vec![self.key], vec![self.key]);
        for (change, score) in changes.iter().zip(&scores) {
            match score {
                Some(score) => additions.extend([score, change.member]),
                None => removals.push(change.member),
            }
        }
        // Additions come first, so that the key does not lose its TTL by being empty in between.
        if additions.len() > 1 {
            self.len += self.ctx.write(c"ZADD", &additions)?;
        }
        if removals.len() > 1 {
            self.len -= self.ctx.write(c"ZREM", &removals)?.min(self.len);
        }
        Ok(())
    }

    fn scan(&mut self, cursor: u64, count: u64, out: &mut Members) -> Result<u64> {
        self.plain.scan(cursor, count, &mut |member, score, _| {
            score::parse(score).into_iter().for_each(|score| out.push(Point { score, member }));
        })
    }
}
