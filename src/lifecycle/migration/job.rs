//! The job that moves entries, a slice at a time, and ends the migration.

use super::course::{Course, Steer, Target};
use super::room::Room;
use crate::collections::{Header, Kind};
use crate::counters::RUNNING_MIGRATIONS;
use crate::error::{Error, Result};
use crate::layouts::{Flow, Mover};
use crate::lifecycle::{Budget, Effects, Job, Opening, cluster, jobs, modify, old_value};
use crate::server::{Ctx, Str};
use crate::table::{CollectionId, Stem};

pub struct Migration {
    id: CollectionId,
    course: Course,
    mover: Mover,
    room: Room,
}

enum Progress {
    Going,
    Done,
    /// All entries are in the old value, which has yet to take the header's place.
    Gathered(Stem),
}

impl Job for Migration {
    fn run(&mut self, ctx: &Ctx, budget: &Budget) -> Result<bool> {
        let needs_room = self.course.target != Target::Auto;
        if !jobs::may_write(ctx)? || needs_room && !self.room.admits_slice(ctx)? {
            return Ok(false);
        }
        let key = Str::new(&self.course.key);
        // A slice that fails has still moved entries, so its write is finished like any other.
        let written = modify(ctx, &key, None, |header, effects| {
            let header = header
                .filter(|header| header.stem.id() == self.id && !header.is_lost())
                .ok_or(Error::MigrationChanged)?;
            let progress = self.slice(ctx, header, effects, budget);
            Ok(progress.map_err(|error| cluster::explain(ctx, &header.stem, error)))
        });
        match written {
            Err(Error::WrongType) => Err(Error::MigrationChanged),
            Err(error) | Ok(Err(error)) => Err(error),
            Ok(Ok(Progress::Going)) => Ok(false),
            Ok(Ok(Progress::Done)) => Ok(true),
            Ok(Ok(Progress::Gathered(stem))) => old_value::put_back(ctx, &key, &stem).and(Ok(true)),
        }
    }

    fn reply(&self, ctx: &Ctx) {
        ctx.reply_integer(self.mover.moved as i64);
    }
}

impl Drop for Migration {
    fn drop(&mut self) {
        RUNNING_MIGRATIONS.subtract(1);
    }
}

impl Migration {
    pub fn new(id: CollectionId, course: Course) -> Self {
        RUNNING_MIGRATIONS.add(1);
        Self { id, course, mover: Mover::default(), room: Room::default() }
    }

    fn slice(
        &mut self,
        ctx: &Ctx,
        header: &mut Header,
        effects: &mut Effects,
        budget: &Budget,
    ) -> Result<Progress> {
        cluster::check_whole(ctx, &header.stem)?;
        let Self { course, mover, .. } = self;
        match course.steer(ctx, header, budget)? {
            Steer::Undecided => return Ok(Progress::Going),
            Steer::Arrived => return Ok(Progress::Done),
            Steer::StartOver => mover.start_over(),
            Steer::GoOn => {}
        }
        let moved_before = mover.moved;
        let mut opening = Opening::new(ctx, &course.key, &course.caller, true);
        let is_drained = move_entries(ctx, &mut opening, header, mover, budget);

        let is_in_place = course.target == Target::InPlace;
        let link = header.link.as_mut().ok_or(Error::MigrationChanged)?;
        link.moved = link.moved.saturating_add(mover.moved - moved_before);
        if let Some(old) = link.old_mut() {
            old.may_expire |= mover.saw_deadline;
        }
        match (link.flow, &is_drained) {
            (_, Err(_)) if link.moved == 0 && mover.moved == 0 => course.turn_back(header),
            (Flow::Inward, Ok(true)) => header.link = None,
            (Flow::Outward, Ok(true)) if !is_in_place => link.turn(Flow::View),
            _ => {}
        }
        effects.rearranged();
        opening.commit(header, effects);
        Ok(match is_drained? {
            false => Progress::Going,
            true if is_in_place && !header.is_empty() => Progress::Gathered(header.stem),
            true => Progress::Done,
        })
    }
}

/// Moves one slice's entries, and says whether the source is drained.
fn move_entries(
    ctx: &Ctx,
    opening: &mut Opening,
    header: &mut Header,
    mover: &mut Mover,
    budget: &Budget,
) -> Result<bool> {
    let (kind, limits) = (header.kind(), header.body.table().ok_or(Error::WrongType)?.limits);
    let mut repeat = |step: &mut dyn FnMut(&mut Mover) -> Result<bool>| {
        let mut is_drained = false;
        mover.ration.start_slice();
        budget.repeat(|| {
            is_drained = step(mover)?;
            Ok(is_drained || mover.ration.is_spent())
        })?;
        Ok(is_drained)
    };
    if kind == Some(Kind::SortedSet) {
        opening.ranking(header, |set| {
            repeat(&mut |mover| {
                mover.moved += set.move_batch(&mut mover.ration)?;
                Ok(set.source.len() == 0)
            })
        })
    } else {
        opening.entries(header, |linked| repeat(&mut |mover| mover.step(linked, limits, ctx.now())))
    }
}
