//! What a plugin's calls may use, and what one call has used.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use super::clients::Clients;
use super::limits::MAX_DENIALS;
use super::{Denial, Failure, Grants, Limits};

/// The grants and limits that apply to every call of one plugin.
pub struct Permissions {
    pub name: String,
    pub grants: Grants,
    pub limits: Limits,
    pub clients: Clients,
}

impl Permissions {
    /// The timeout for a tool call if `is_tool`, and otherwise for any other call.
    pub fn time_limit(&self, is_tool: bool) -> Duration {
        self.limits.timeout(is_tool || self.grants.waits_on_others())
    }
}

/// One call's running totals and incidents. Streams and requests in flight share it.
pub struct CallUsage {
    pub permissions: Arc<Permissions>,
    pub disk: Meter,
    pub http_requests: Meter,
    pub http_bytes: Meter,
    pub spans: Meter,
    pub kept: Meter,
    pub agent_runs: Meter,
    /// Unchecked text that the plugin was given, which no log may quote.
    pub unchecked: OnceLock<Arc<str>>,
    incidents: Mutex<Incidents>,
}

/// What the host saw go wrong. Recorded here because a guest can swallow the errors it is given.
#[derive(Clone, Default)]
pub struct Incidents {
    pub denials: Vec<Denial>,
    pub breach: Option<Failure>,
    /// Why the plugin's last agent run or HTTP request failed.
    pub last_error: Option<String>,
}

#[derive(Default)]
pub struct Meter(AtomicU64);

impl CallUsage {
    pub fn new(permissions: Arc<Permissions>) -> Self {
        Self {
            permissions,
            disk: Meter::default(),
            http_requests: Meter::default(),
            http_bytes: Meter::default(),
            spans: Meter::default(),
            kept: Meter::default(),
            agent_runs: Meter::default(),
            unchecked: OnceLock::new(),
            incidents: Mutex::default(),
        }
    }

    /// Adds `amount` to one of this call's meters. Exceeding `limit` fails the call.
    pub fn charge(
        &self,
        meter: &Meter,
        amount: u64,
        limit: u64,
        failure: Failure,
    ) -> Result<(), Failure> {
        let add = |used: u64| used.checked_add(amount).filter(|total| *total <= limit);
        match meter.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add) {
            Ok(_) => Ok(()),
            Err(_) => Err(self.incidents.lock().breach.get_or_insert(failure).clone()),
        }
    }

    /// Logs a denial, and returns what the guest is told.
    pub fn deny(&self, denial: Denial) -> String {
        let table = toml_key(&self.permissions.name);
        let advise =
            |denial: &Denial| format!("to allow it, add `{denial}` under [plugins.{table}]");
        let advice = advise(&denial);
        let denials = &mut self.incidents.lock().denials;
        if denials.len() < MAX_DENIALS && !denials.contains(&denial) {
            let logged = self.unchecked.get().map(|text| advise(&denial.not_quoting(text)));
            let advice = logged.as_ref().unwrap_or(&advice);
            tracing::warn!("the plugin `{}` was denied something; {advice}", self.permissions.name);
            denials.push(denial);
        }
        format!("not granted; {advice}")
    }

    pub fn note_error(&self, cause: String) {
        self.incidents.lock().last_error = Some(cause);
    }

    pub fn take_incidents(&self) -> Incidents {
        std::mem::take(&mut self.incidents.lock())
    }
}

fn toml_key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if is_bare { name.into() } else { serde_json::Value::from(name).to_string() }
}
