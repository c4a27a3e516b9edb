//! Works out what a request adds to the rollout, by comparing it with the request before.

use std::collections::HashSet;

use super::{Message, Request, Secrets};
use crate::rollout::{Break, Harness, History, Observation, Role, Rollout, Step};

/// The agent's harness, and the steps that bring `rollout` up to `request`.
pub fn catch_up(
    request: &Request,
    history: &History,
    rollout: &Rollout,
    known: Harness,
    secrets: &Secrets,
) -> (Harness, Vec<Step>) {
    let mut steps = Vec::new();
    let is_first = history.messages.is_empty();
    let mut system = request.system_prompt();
    secrets.mask(&mut system);
    let mut tools = request.tools().to_owned();
    secrets.mask(&mut tools);
    let harness = match request.message(0) {
        Some(Message::User(task)) if is_first => Harness::recognise(&request.tool_names(), &format!("{system}{task}")),
        _ => known,
    };
    if system != rollout.system {
        steps.push(Step::System(system));
    }
    if tools != rollout.tools {
        steps.push(Step::Tools(tools));
    }

    let messages = &request.fingerprints;
    let mut start = history.shared_with(messages);
    if start < history.messages.len() {
        start = recover_place(request, history, start, &mut steps);
    } else if history.reply.is_some() && messages.get(start).is_some_and(|next| next.is_from(Role::Assistant)) {
        // It was recorded when it was relayed, with the reasoning and usage that clients drop.
        start += 1;
    }
    let mut follows_a_turn = rollout.turn_count() > 0;
    for message in (start..messages.len()).filter_map(|index| request.message(index)) {
        steps.push(match message {
            Message::System(_) => continue,
            Message::User(text) => harness.read_user_message(text, follows_a_turn),
            Message::Tool { call_id, content } => Step::Result(Observation::read(call_id, content)),
            Message::Assistant(reply) => {
                follows_a_turn = true;
                Step::Reply(harness.read_reply(reply))
            }
        });
    }
    steps.iter_mut().for_each(|step| secrets.mask_step(step));
    (harness, steps)
}

/// For a request that parts from the history after `shared` messages: says how, and returns the
/// index of its first message that is news.
fn recover_place(request: &Request, history: &History, shared: usize, steps: &mut Vec<Step>) -> usize {
    let messages = &request.fingerprints;
    let known: HashSet<_> = history.messages.iter().chain(&history.reply).collect();
    let last_known_reply =
        (shared..messages.len()).rfind(|&at| messages[at].is_from(Role::Assistant) && known.contains(&messages[at]));
    // Going back drops the end, perhaps to say something else. Compaction drops the middle.
    let replaces_a_message = shared > 0 && history.messages[shared].is_from(Role::User) && last_known_reply.is_none();
    if shared == messages.len() || replaces_a_message {
        steps.push(Step::Break(Break::Rewound));
        return shared;
    }
    steps.push(Step::Break(Break::Compacted));
    let first_other = (shared..messages.len()).find(|&at| !messages[at].is_from(Role::User));
    let summaries_end = last_known_reply.or(first_other).unwrap_or(messages.len());
    for at in (shared..summaries_end).filter(|&at| !known.contains(&messages[at])) {
        if let Some(Message::User(summary)) = request.message(at) {
            steps.push(Step::Feedback(summary));
        }
    }
    let mut start = last_known_reply.map_or(summaries_end, |at| at + 1);
    if last_known_reply.is_some_and(|at| history.reply != Some(messages[at])) {
        // An older reply's results are already in the rollout.
        start += messages[start..].iter().take_while(|message| known.contains(message)).count();
    }
    start
}
