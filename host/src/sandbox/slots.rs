//! Who gets one of the pool's instances next.
//!
//! Calls wait in separate lanes, so that slow ones cannot starve quick ones. A call that runs an
//! agent keeps its slot while it waits, so each depth of nesting has a lane of its own, and no call
//! ever waits for its own lane.

use tokio::sync::{Semaphore, SemaphorePermit};

use super::Grants;
use crate::MAX_AGENT_DEPTH;

/// Local work is bound by the processor, so more at once would gain little.
const LOCAL_SLOTS: usize = 64;
/// These mostly wait, on a server or a model.
const WAITING_SLOTS: usize = 128;
const NESTED_SLOTS: usize = 16;

pub const TOTAL_SLOTS: u32 =
    (2 * LOCAL_SLOTS + 2 * WAITING_SLOTS + MAX_AGENT_DEPTH * NESTED_SLOTS) as u32;

pub struct Slots {
    checks: Semaphore,
    tools: Semaphore,
    http: Semaphore,
    /// For plugins that may run agents, by the depth at which they are called.
    agents: [Semaphore; MAX_AGENT_DEPTH + 1],
}

/// One plugin's share of each lane, so that one which hangs leaves slots for the others.
pub struct Share([Semaphore; MAX_AGENT_DEPTH + 1]);

pub type Slot<'a> = [SemaphorePermit<'a>; 2];

impl Slots {
    pub fn new() -> Self {
        Self {
            checks: Semaphore::new(LOCAL_SLOTS),
            tools: Semaphore::new(LOCAL_SLOTS),
            http: Semaphore::new(WAITING_SLOTS),
            agents: std::array::from_fn(|depth| Semaphore::new(agent_slots(depth))),
        }
    }

    pub async fn take<'a>(
        &'a self,
        share: &'a Share,
        grants: &Grants,
        is_tool: bool,
        depth: usize,
    ) -> Slot<'a> {
        let (own, lane) = if !grants.agents.is_empty() {
            (&share.0[depth], &self.agents[depth])
        } else if !grants.http.is_empty() {
            (&share.0[0], &self.http)
        } else {
            (&share.0[0], if is_tool { &self.tools } else { &self.checks })
        };
        [own.acquire().await, lane.acquire().await]
            .map(|permit| permit.expect("no lane is ever closed"))
    }
}

impl Share {
    pub fn new(grants: &Grants) -> Self {
        Self(std::array::from_fn(|depth| {
            Semaphore::new(if grants.waits_on_others() {
                agent_slots(depth) * 3 / 4
            } else {
                LOCAL_SLOTS / 4
            })
        }))
    }
}

fn agent_slots(depth: usize) -> usize {
    if depth == 0 { WAITING_SLOTS } else { NESTED_SLOTS }
}
