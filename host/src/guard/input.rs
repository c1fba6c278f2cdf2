//! Checking a conversation before a model reads it.
//!
//! A caller may resend a message that was blocked, in every later turn. So only a block in the
//! newest turn or the system prompt stops the request. An earlier message is left out instead.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::join_all;

use super::engine::Check;
use super::left_out::{LeftOut, replace_with_note};
use super::model_input::{InputText, ModelInput, Part};
use super::text::Format;
use super::{Decision, Guard, Place, Stop};

/// Parts that are checked at once in search of a block's cause, without flooding a judge's server.
const PARTS_AT_ONCE: usize = 8;

impl Check {
    /// Makes `input` fit for a model: the confidential guards read it, and then the others.
    pub async fn input(
        &self,
        guards: &[Guard],
        input: &mut ModelInput,
        left_out: &LeftOut,
    ) -> Result<(), Stop> {
        for confidential in [true, false] {
            let chosen = guards.iter().filter(|guard| guard.is_confidential() == confidential);
            let mut guards = Vec::from_iter(chosen.cloned());
            while !guards.is_empty() {
                let parts = input.parts(confidential);
                let report = match self.parts(&guards, input, &parts).await {
                    Ok(()) => break,
                    Err(Stop::Blocked(report)) => report,
                    Err(stop) => return Err(stop),
                };
                let asked = Guard::leading_to(&guards, &report.guardrail);
                // The monitors of the groups that were reached have started already.
                let reached = asked.iter().map(Guard::group).max();
                guards.retain(|guard| !guard.is_monitor() || Some(guard.group()) > reached);

                let mut has_changed = false;
                for part in self.causes(&asked, input, parts).await? {
                    has_changed |= leave_out(input, &part, left_out);
                }
                if !has_changed {
                    return Err(Stop::Blocked(report));
                }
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
            let Part::Messages(range, place) = &part else { continue };
            for (index, tool) in range.clone().filter_map(|index| Some((index, tools.get(&index)?)))
            {
                let check = Self { place: *place, tool: tool.clone(), ..self.clone() };
                let text =
                    match check.text(guards, &input.messages[index].content, Format::Json).await {
                        Ok(cleared) => cleared.text,
                        Err(Stop::Blocked(report)) if report.action == Decision::Reject => {
                            report.message.unwrap_or_default()
                        }
                        Err(Stop::Blocked(_)) if input.is_earlier(&part) => {
                            leave_out(input, &part, left_out);
                            break;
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
        parts: &[Part],
    ) -> Result<(), Stop> {
        let place = if let [only] = parts { only.place() } else { None };
        let text = InputText::new(input, parts);
        let (_, edits) = Self { place, ..self.clone() }.find(guards, &text).await?;
        let changes = text.changes(edits);
        input.apply(changes);
        Ok(())
    }

    /// The earlier parts that are blocked on their own. If any other part is, that is the error.
    async fn causes(
        &self,
        guards: &[Guard],
        input: &ModelInput,
        parts: Vec<Part>,
    ) -> Result<Vec<Part>, Stop> {
        let is_alone = parts.len() == 1;
        let (earlier, others): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|part| input.is_earlier(part));
        if is_alone {
            return Ok(earlier);
        }
        for parts in others.chunks(PARTS_AT_ONCE) {
            self.apart(guards, input, parts).await.into_iter().collect::<Result<(), _>>()?;
        }
        let mut causes = Vec::new();
        for parts in earlier.chunks(PARTS_AT_ONCE) {
            for (part, outcome) in parts.iter().zip(self.apart(guards, input, parts).await) {
                match outcome {
                    Err(Stop::Blocked(_)) => causes.push(part.clone()),
                    passed => passed?,
                }
            }
        }
        Ok(causes)
    }

    async fn apart(
        &self,
        guards: &[Guard],
        input: &ModelInput,
        parts: &[Part],
    ) -> Vec<Result<(), Stop>> {
        let mut checks = Vec::new();
        for part in parts {
            checks.push(async move {
                let only = input.only(part);
                let check = Self { place: part.place(), ..self.clone() };
                check.judge(guards, &InputText::new(&only, &only.parts(true))).await.map(drop)
            });
        }
        join_all(checks).await
    }
}

/// Puts the note in place of `part`, and says whether that changed anything.
fn leave_out(input: &mut ModelInput, part: &Part, left_out: &LeftOut) -> bool {
    let Part::Messages(range, place) = part else { return false };
    if let Some(Place::Message(index)) = place {
        left_out.add(*index);
    }
    let messages = &mut Arc::make_mut(&mut input.messages)[range.clone()];
    let before = messages.to_vec();
    messages.iter_mut().for_each(replace_with_note);
    before != messages
}
