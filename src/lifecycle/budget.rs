//! How long one piece of work may hold the server.

use std::time::{Duration, Instant};

use crate::error::Result;

pub const SLICE: Duration = Duration::from_millis(1);

pub struct Budget(Instant);

impl Budget {
    pub fn new(duration: Duration) -> Self {
        Self(Instant::now() + duration)
    }

    pub fn is_spent(&self) -> bool {
        Instant::now() >= self.0
    }

    /// Repeats `step`, once at least, until it says that it is done or the budget is spent. Says
    /// whether it is done.
    pub fn repeat(&self, mut step: impl FnMut() -> Result<bool>) -> Result<bool> {
        while !step()? {
            if self.is_spent() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
