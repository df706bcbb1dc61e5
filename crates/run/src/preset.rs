//! The worker's command line.
//!
//! A preset only makes its agent read stdin and print its stream. What the agent may do is for its own
//! settings, or for the options that the user adds.

use unstall_agents::Agent;

use crate::Options;

/// Returns the worker's program and arguments, to go on with `conversation` if one is given.
pub fn command_line(options: &Options, conversation: Option<&str>, cost_left: Option<f64>) -> Vec<String> {
    let given = &options.command;
    let Some(agent) = options.agent.filter(|_| !is_complete(given)) else { return given.clone() };
    let (preset, resume): (&[&str], _) = match agent {
        Agent::Codex => (&["exec", "--json", "--skip-git-repo-check"], "resume"),
        Agent::Claude => (&["-p", "--output-format", "stream-json", "--verbose"], "--resume"),
        Agent::Gemini => (&["--output-format", "stream-json"], "--resume"),
        // Without its logs, opencode's retries are invisible.
        Agent::Opencode => {
            (&["run", "--format", "json", "--print-logs", "--log-level", "ERROR"], "--session")
        }
    };
    let names_program = given.first().is_some_and(|word| !word.starts_with('-'));
    let mut words = if names_program { given.clone() } else { vec![agent.name().into()] };
    words.extend(preset.iter().map(ToString::to_string));
    if !names_program {
        words.extend(given.iter().cloned());
    }
    match (conversation, cost_left) {
        (Some(id), _) => words.extend([resume.into(), id.into()]),
        // Claude Code tells its cost only at the end, so only it can stop in time.
        (None, Some(usd)) if agent == Agent::Claude => {
            words.extend(["--max-budget-usd".into(), format!("{:.2}", usd.max(0.01))]);
        }
        (None, _) => {}
    }
    if agent == Agent::Codex {
        words.push("-".into());
    }
    words
}

/// Says whether the worker's command can be made to resume a conversation.
pub fn can_resume(options: &Options) -> bool {
    options.agent.is_some() && !is_complete(&options.command)
}

/// A command that already asks for the stream is run as it stands.
fn is_complete(command: &[String]) -> bool {
    let mut words = command.iter();
    words.next().is_some_and(|program| !program.starts_with('-'))
        && words.any(|word| matches!(word.rsplit('=').next(), Some("--json" | "stream-json" | "json")))
}
