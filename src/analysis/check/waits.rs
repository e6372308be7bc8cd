//! Finds waits for a user event that can never be set.

use super::finding::{Finding, Problem, Site};
use super::state::Checker;
use crate::trace::Call;

impl Checker {
    /// For a blocking call. `why_never_set` says why a user event that the program still holds will never be set, if
    /// that is known.
    pub(super) fn endless_wait(
        &self,
        call: &Call<'_>,
        site: Site,
        why_never_set: impl FnOnce() -> Option<&'static str>,
    ) -> Option<Finding> {
        let (awaited, _) = self.model.dependencies_of(call);
        let events = awaited.user_events().iter().filter_map(|&event| Some((event, self.model.get(event)?)));
        let (event, entry) = events.max_by_key(|(_, entry)| entry.references == 0)?;
        let released = entry.state.released.filter(|_| entry.references == 0);
        let reason = if released.is_some() { "was released without being set" } else { why_never_set()? };
        let message = format!("{} waits for the user event {event}, which {reason}", call.function.name);
        let finding = Finding::new(Problem::EndlessWait, message).at("waits", site);
        Some(finding.at("released", released).at("created", entry.state.created))
    }
}
