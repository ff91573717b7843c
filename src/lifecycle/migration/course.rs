//! Setting a link's course for one caller's target, and noticing when another has changed it.

use super::admission::Admission;
use crate::collections::Header;
use crate::error::{Error, Result};
use crate::layouts::{Flow, KeyWalk, Layout, Link, Old, Outside};
use crate::lifecycle::{Budget, claim};
use crate::server::{Caller, Ctx, Str};

#[derive(PartialEq, Eq)]
pub enum Target {
    Auto,
    /// A native value under the collection's own key.
    InPlace,
    Shared(Layout),
}

impl Target {
    pub fn new(key: &[u8], layout: Option<Layout>) -> Self {
        match layout {
            None => Self::Auto,
            Some(layout) if layout.only_key() == Some(key) => Self::InPlace,
            Some(layout) => Self::Shared(layout),
        }
    }

    fn flow(&self) -> Flow {
        if *self == Self::Auto { Flow::Inward } else { Flow::Outward }
    }

    /// Whether it is one of the link's two sides.
    fn fits(&self, link: &Link) -> bool {
        match self {
            Self::Auto => true,
            Self::InPlace => link.old().is_some_and(|old| !old.is_sharded),
            Self::Shared(layout) => link.layout() == Some(layout),
        }
    }
}

pub struct Course {
    pub key: Str,
    pub caller: Caller,
    pub target: Target,
    /// The search for a plain key, before the course is set.
    search: KeyWalk,
    /// The link's epoch at the last slice; `None` until the course is set.
    epoch: Option<u16>,
    /// The link that the header had, if this very slice has set the course.
    found: Option<Option<Box<Link>>>,
    /// The flow that the link had before this caller turned it.
    turned_from: Option<Flow>,
}

/// What a slice is to do.
pub enum Steer {
    /// The checks need another slice.
    Undecided,
    /// All entries are in the target.
    Arrived,
    /// Move entries, from the start of the source.
    StartOver,
    GoOn,
}

impl Course {
    pub fn new(key: &[u8], caller: Caller, target: Target) -> Self {
        let (key, search) = (Str::new(key), KeyWalk::default());
        Self { key, caller, target, search, epoch: None, found: None, turned_from: None }
    }

    pub fn steer(&mut self, ctx: &Ctx, header: &mut Header, budget: &Budget) -> Result<Steer> {
        self.found = self.epoch.is_none().then(|| header.link.clone());
        let has_arrived = match &header.link {
            None => self.target == Target::Auto,
            Some(link) => {
                link.flow == Flow::View && self.target != Target::Auto && self.target.fits(link)
            }
        };
        if has_arrived {
            return Ok(Steer::Arrived);
        } else if self.epoch.is_none() && !self.set(ctx, header, budget)? {
            return Ok(Steer::Undecided);
        }
        let is_on_course = |link: &&Link| link.flow == self.target.flow() && self.target.fits(link);
        let epoch =
            header.link.as_deref().filter(is_on_course).ok_or(Error::MigrationChanged)?.epoch;
        Ok(if self.epoch.replace(epoch) == Some(epoch) { Steer::GoOn } else { Steer::StartOver })
    }

    /// Gives the header a link that flows to the target. False until the checks have ended.
    fn set(&mut self, ctx: &Ctx, header: &mut Header, budget: &Budget) -> Result<bool> {
        let (flow, rights) = (self.target.flow(), ctx.rights(&self.caller));
        let mut admission =
            Admission { ctx, key: &self.key, rights, search: &mut self.search, budget };
        let mut link = match (header.link.clone(), &self.target) {
            (Some(link), target) if !target.fits(&link) => {
                let is_view = link.flow == Flow::View;
                return Err(if is_view { Error::ThroughAuto } else { Error::Migrating });
            }
            (Some(link), _) if admission.may_take_over(header, &link, flow)? => link,
            (None, Target::Shared(layout)) if admission.may_fill(header, layout)? => {
                claim::new_link(ctx, Outside::Shared(layout.clone()), flow)
            }
            (None, Target::InPlace) => {
                let old = Old { is_sharded: false, exists: false, may_expire: false };
                claim::new_link(ctx, Outside::Old(old), flow)
            }
            _ => return Ok(false),
        };
        if link.flow != flow {
            self.turned_from = Some(link.flow);
            link.turn(flow);
        }
        if link.is_tied() {
            link.db = ctx.db();
        }
        header.link = Some(link);
        Ok(true)
    }

    /// Undoes `steer` for a call that fails before it has moved anything.
    pub fn turn_back(&self, header: &mut Header) {
        let mut link = header.link.take();
        // A view does not look into its table, where a write may have put entries by now.
        if self.turned_from != Some(Flow::View) || header.is_empty() {
            match (&self.found, self.turned_from, &mut link) {
                (Some(found), ..) => link.clone_from(found),
                (None, Some(flow), Some(link)) => link.turn(flow),
                _ => {}
            }
        }
        header.link = link;
    }
}
