//! Checking a conversation before a model reads it.
//!
//! A caller may resend a message that was blocked, in every later turn. So only a block in the
//! newest turn or the system prompt stops the request. An earlier message is left out instead.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use futures::future::join_all;

use super::engine::Check;
use super::left_out::{LeftOut, replace_with_note};
use super::model_input::{InputPart, InputText, ModelInput};
use super::text::Format;
use super::{Decision, Guard, Place, Report, Stop};

/// So many checks of a search for a block's cause run at once, which does not flood a judge's server.
const CHECKS_AT_ONCE: usize = 8;
/// One search makes no more checks than this, so that a request cannot cost a judge's call for each
/// of thousands of messages.
const MAX_SEARCH_CHECKS: usize = 512;

impl Check {
    /// Makes `input` fit for a model: the confidential guards read it, and then the others.
    pub async fn input(
        &self,
        guards: &[Guard],
        input: &mut ModelInput,
        left_out: &LeftOut,
    ) -> Result<(), Stop> {
        let (confidential, others): (Vec<_>, _) =
            guards.iter().cloned().partition(Guard::is_confidential);
        self.pass(confidential, input, left_out).await?;
        if others.is_empty() {
            return Ok(());
        }
        self.clone().after(guards).pass(others, input, left_out).await
    }

    /// Has `guards`, of which all or none are confidential, read `input` until none of them blocks.
    async fn pass(
        &self,
        mut guards: Vec<Guard>,
        input: &mut ModelInput,
        left_out: &LeftOut,
    ) -> Result<(), Stop> {
        while let Some(guard) = guards.first() {
            let parts = input.parts(guard.is_confidential());
            let report = match self.parts(&guards, input, &parts).await {
                Ok(()) => break,
                Err(Stop::Blocked(report)) => report,
                Err(stop) => return Err(stop),
            };
            let asked = Guard::leading_to(&guards, &report.guardrail);
            // The monitors of the groups that were reached have started already.
            let reached = asked.iter().map(Guard::group).max();
            guards.retain(|guard| !guard.is_monitor() || Some(guard.group()) > reached);

            let is_alone = parts.len() == 1;
            let (earlier, others): (Vec<_>, Vec<_>) =
                parts.into_iter().partition(|part| input.is_earlier(part));
            let mut has_changed = false;
            for (part, _) in self.causes(&asked, input, &earlier).await? {
                has_changed |= leave_out(input, part, left_out);
            }
            if !has_changed {
                let placed =
                    if is_alone { None } else { self.place(&asked, input, others).await? };
                return Err(Stop::Blocked(placed.unwrap_or(report)));
            }
        }
        Ok(())
    }

    /// Checks the tool results that a client sends as a run checks a tool's, each apart. `tools` has
    /// the index of each among the messages, with its tool's name.
    pub async fn client_results(
        &self,
        guards: &[Guard],
        input: &mut ModelInput,
        tools: &HashMap<usize, Option<String>>,
        left_out: &LeftOut,
    ) -> Result<(), Stop> {
        for part in if guards.is_empty() { Vec::new() } else { input.parts(true) } {
            let InputPart::Messages(range, place) = &part else { continue };
            for (index, tool) in range.clone().filter_map(|index| Some((index, tools.get(&index)?)))
            {
                let check = Self { place: *place, tool: tool.clone(), ..self.clone() };
                let text =
                    match check.text(guards, &input.messages[index].content, Format::Json).await {
                        Ok(cleared) => cleared.text,
                        Err(Stop::Blocked(_)) if input.is_earlier(&part) => {
                            leave_out(input, &part, left_out);
                            break;
                        }
                        Err(Stop::Blocked(report)) if report.action == Decision::Reject => {
                            report.message.unwrap_or_default()
                        }
                        Err(stop) => return Err(stop),
                    };
                Arc::make_mut(&mut input.messages)[index].content = text;
            }
        }
        Ok(())
    }

    /// Checks `parts` as one text, and redacts them.
    async fn parts(
        &self,
        guards: &[Guard],
        input: &mut ModelInput,
        parts: &[InputPart],
    ) -> Result<(), Stop> {
        let text = InputText::new(input, parts);
        let (_, edits) =
            Self { place: place_of(parts), ..self.clone() }.find(guards, &text).await?;
        let changes = text.changes(edits);
        input.apply(changes);
        Ok(())
    }

    /// The verdict on the first of `parts` that is blocked alone, which names its place.
    async fn place(
        &self,
        guards: &[Guard],
        input: &ModelInput,
        mut parts: Vec<InputPart>,
    ) -> Result<Option<Box<Report>>, Stop> {
        parts.retain(|part| part.place().is_some());
        // The newest turn goes first, since a judge may find a system prompt odd on its own.
        let (system, newest): (Vec<_>, _) =
            parts.into_iter().partition(|part| part.place().is_some_and(Place::is_system));
        for parts in [newest, system] {
            if let Some((_, report)) = self.causes(guards, input, &parts).await?.into_iter().next()
            {
                return Ok(Some(report));
            }
        }
        Ok(None)
    }

    /// Those of `parts` that are blocked alone, found by halving each run of parts that is blocked.
    async fn causes<'a>(
        &self,
        guards: &[Guard],
        input: &ModelInput,
        parts: &'a [InputPart],
    ) -> Result<Vec<(&'a InputPart, Box<Report>)>, Stop> {
        let mut runs = VecDeque::from_iter(Some(parts).filter(|parts| !parts.is_empty()));
        let (mut causes, mut checks) = (Vec::new(), 0);
        while !runs.is_empty() {
            let mut running = Vec::new();
            for run in runs.drain(..runs.len().min(CHECKS_AT_ONCE)) {
                running.push(async move { (run, self.apart(guards, input, run).await) });
            }
            checks += running.len();
            if checks > MAX_SEARCH_CHECKS {
                return Ok(Vec::new());
            }
            for (run, outcome) in join_all(running).await {
                match (run, outcome) {
                    ([part], Err(Stop::Blocked(report))) => causes.push((part, report)),
                    (_, Err(Stop::Blocked(_))) => runs.extend(run.chunks(run.len().div_ceil(2))),
                    (_, passed) => passed?,
                }
            }
        }
        Ok(causes)
    }

    async fn apart(
        &self,
        guards: &[Guard],
        input: &ModelInput,
        parts: &[InputPart],
    ) -> Result<(), Stop> {
        let only = input.only(parts);
        let check = Self { place: place_of(parts), ..self.clone() };
        check.judge(guards, &InputText::new(&only, &only.parts(true))).await.map(drop)
    }
}

fn place_of(parts: &[InputPart]) -> Option<Place> {
    if let [only] = parts { only.place() } else { None }
}

/// Puts the note in place of `part`, and says whether that changed anything.
fn leave_out(input: &mut ModelInput, part: &InputPart, left_out: &LeftOut) -> bool {
    let InputPart::Messages(range, place) = part else { return false };
    if let Some(Place::Message(index)) = place {
        left_out.add(*index);
    }
    let messages = &mut Arc::make_mut(&mut input.messages)[range.clone()];
    let before = messages.to_vec();
    messages.iter_mut().for_each(replace_with_note);
    before != messages
}
