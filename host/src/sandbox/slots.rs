//! Concurrency limits: which call gets the next instance from the pool.
//!
//! Calls wait in separate lanes, so that slow ones cannot starve quick ones. A call that runs an
//! agent keeps its slot while it waits, so each depth of nesting has a lane of its own, and no call
//! ever waits for its own lane.

use tokio::sync::{Semaphore, SemaphorePermit};

use super::Grants;
use crate::MAX_AGENT_DEPTH;

/// A lane's slot count, and the most that one plugin may hold, so that a hung plugin cannot take
/// all.
type Lane = (usize, usize);

/// For CPU-bound calls, where more concurrency would gain little.
const LOCAL: Lane = (64, 16);
/// For calls that mostly wait on a server or a model.
const WAITING: Lane = (128, 96);
const NESTED: Lane = (16, 12);

const CHECKS: usize = 0;
const TOOLS: usize = 1;
const HTTP: usize = 2;
/// The first lane for plugins that may run agents. Each nesting depth has its own lane after it.
const AGENTS: usize = 3;
/// One more than the depth limit, because the deepest agent's judge runs a level below it.
const DEEPER_LANES: usize = MAX_AGENT_DEPTH + 1;
const LANES: usize = AGENTS + 1 + DEEPER_LANES;

pub const TOTAL_SLOTS: u32 = (2 * LOCAL.0 + 2 * WAITING.0 + DEEPER_LANES * NESTED.0) as u32;

/// The free slots of each lane: all of them, or one plugin's share.
pub struct Slots([Semaphore; LANES]);

impl Slots {
    pub fn all() -> Self {
        Self::sized(|(all, _)| all)
    }

    pub fn share() -> Self {
        Self::sized(|(_, share)| share)
    }

    fn sized(size: fn(Lane) -> usize) -> Self {
        Self(std::array::from_fn(|lane| {
            Semaphore::new(size(match lane {
                CHECKS | TOOLS => LOCAL,
                HTTP | AGENTS => WAITING,
                _ => NESTED,
            }))
        }))
    }

    pub async fn take<'a>(
        &'a self,
        share: &'a Self,
        grants: &Grants,
        is_tool: bool,
        depth: usize,
    ) -> [SemaphorePermit<'a>; 2] {
        let lane = match (grants.agents.is_empty(), grants.http.is_empty(), is_tool) {
            (false, ..) => AGENTS + depth,
            (_, false, _) => HTTP,
            (.., true) => TOOLS,
            _ => CHECKS,
        };
        [share.0[lane].acquire().await, self.0[lane].acquire().await]
            .map(|permit| permit.expect("no lane is ever closed"))
    }
}
