//! The `EDIT` step: how a write to a linked collection reaches replicas.

use super::{Effects, modify, registry, steps};
use crate::codec::Batch;
use crate::codec::wire::Reader;
use crate::collections::{Body, Header, Kind, RankingJournal};
use crate::error::{Error, Result};
use crate::layouts::{Journal, Link};
use crate::server::{Ctx, Str};

/// Replicates the link and the table's changes, in place of the running command.
pub fn replicate(ctx: &Ctx, key: &[u8], header: &Header, changes: &Batch, effects: &mut Effects) {
    note_link(header);
    let mut link = Vec::new();
    header.link.iter().for_each(|own| own.write(&mut link));
    ctx.replicate(
        steps::COMMAND,
        [key, steps::EDIT.to_bytes(), &link].into_iter().chain(changes.iter()),
    );
    effects.replicated();
}

fn note_link(header: &Header) {
    if header.kind() == Some(Kind::SortedSet) {
        registry::lock().note_link(header);
    }
}

/// Applies what `replicate` sent.
pub fn replay(ctx: &Ctx, key: &Str, link: &[u8], changes: &[Str]) -> Result<()> {
    let link = (!link.is_empty())
        .then(|| Link::read(&mut Reader(link)).ok_or(Error::Syntax))
        .transpose()?;
    modify(ctx, key, None, |header, effects| {
        let header = header.ok_or(Error::WrongType)?;
        match &mut header.body {
            Body::SortedSet(set) => {
                RankingJournal::replay(&mut set.open(ctx, &header.stem, true), changes)?
            }
            _ => Journal::replay(&mut header.auto(ctx, true)?, changes)?,
        }
        header.link = link.map(Box::new);
        note_link(header);
        effects.changed_quietly();
        Ok(())
    })
}
