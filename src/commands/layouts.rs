//! Commands that take a layout.

use crate::error::{Error, Result};
use crate::layouts::{Estimate, Estimator, Layout};
use crate::lifecycle::{self, Budget, Job, settings};
use crate::server::{Caller, Ctx, KeyKind, Str};

fn layout(words: &[Str], key: Option<&[u8]>) -> Result<Option<Layout>> {
    Layout::parse(&words.iter().map(|word| &**word).collect::<Vec<_>>(), key)
}

pub fn attach(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let layout = layout(&args[1..], Some(&args[0]))?.ok_or(Error::FixedLayoutRequired)?;
    lifecycle::attach(ctx, &args[0], layout)?;
    ctx.reply_status(c"OK");
    Ok(())
}

pub fn migrate(ctx: &Ctx, args: &[Str]) -> Result<()> {
    lifecycle::migrate(ctx, &args[0], layout(&args[1..], Some(&args[0]))?)
}

struct Estimation(Estimator, Caller);

impl Job for Estimation {
    fn run(&mut self, ctx: &Ctx, budget: &Budget) -> Result<bool> {
        let rights = ctx.rights(&self.1);
        budget.repeat(|| self.0.step(ctx, &rights))
    }

    fn reply(&self, ctx: &Ctx) {
        let Estimate { entries, bytes, auto_bytes } = self.0.estimate();
        ctx.reply_map(3);
        for (name, figure) in [("entries", entries), ("bytes", bytes), ("auto-bytes", auto_bytes)] {
            ctx.reply_bytes(name.as_bytes());
            ctx.reply_integer(figure as i64);
        }
    }
}

pub fn estimate(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let layout = layout(args, None)?.ok_or(Error::FixedLayoutRequired)?;
    layout.check_not_reserved()?;
    if layout.key_kind() == KeyKind::SortedSet {
        return Err(Error::Native("SHESTIMATE covers hashes, strings and sets, not sorted sets"));
    }
    let job = Estimation(Estimator::new(layout, settings::limits(ctx)), ctx.caller());
    // A transaction or script is bound to one slot, and the keys are in many.
    if ctx.is_cluster() { lifecycle::start(ctx, job) } else { lifecycle::run_or_start(ctx, job) }
}
