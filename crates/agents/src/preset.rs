//! An agent's command line and prompt.
//!
//! A preset only makes its agent read stdin and print its stream. What the agent may do is for its own
//! settings, or for the options that the user adds.

use std::borrow::Cow;

use crate::{Agent, command};

/// Each agent's options for its permissions have one of these, or are one of the short ones.
const PERMISSION_WORDS: [&str; 8] =
    ["permission", "allow", "tools", "sandbox", "approv", "auto", "yolo", "policy"];
const PERMISSION_LETTERS: [&str; 3] = ["-a", "-s", "-y"];

impl Agent {
    /// Returns its program and arguments, to go on with the conversation `resume` if one is given.
    ///
    /// `given` is the user's part: options, or the command that starts the agent, or a whole command line,
    /// which is run as it stands. Only some agents can be told to stop at `budget_usd`.
    pub fn command_line(
        self,
        given: &[String],
        resume: Option<&str>,
        budget_usd: Option<f64>,
    ) -> Vec<String> {
        if is_complete(given) {
            return given.into();
        }
        let agent = self.definition();
        let given: Vec<&str> = given.iter().map(String::as_str).collect();
        let mut words = if given.first().is_some_and(|word| !word.starts_with('-')) {
            [&given, agent.preset].concat()
        } else {
            [&[agent.name], agent.preset, &given].concat()
        };
        let budget = agent.budget.zip(budget_usd).and_then(|(option, usd)| {
            // The later option wins, and must not loosen the user's own.
            let is_tighter = number_after(option, &given).is_none_or(|own| usd < own);
            // Rounded down, it would stop the agent short of the caller's cap, which looks like a failure.
            let cents = (usd * 100.0 - 1e-6).ceil().max(1.0);
            is_tighter.then(|| (option, format!("{:.2}", cents / 100.0)))
        });
        words.extend(budget.iter().flat_map(|(option, usd)| [option, usd.as_str()]));
        words.extend(resume.into_iter().flat_map(|id| [agent.resume, id]));
        words.extend(agent.closing);
        words.into_iter().map(Into::into).collect()
    }

    /// Says whether [`Agent::command_line`] can resume a conversation with `given`.
    pub fn can_resume(self, given: &[String]) -> bool {
        !is_complete(given) && !given.iter().any(|word| self.definition().unsaved == Some(word))
    }

    /// Returns `prompt` with a backslash before each `@` that would make the agent upload a file.
    pub fn quote_prompt(self, prompt: &str) -> Cow<'_, str> {
        let attaches = |&at: &usize| {
            let before = prompt[..at].chars().next_back().unwrap_or('\n');
            (self.definition().attaches_after)(before)
                && prompt[at + 1..].starts_with(|c: char| !c.is_whitespace())
        };
        let (mut quoted, mut copied) = (String::new(), 0);
        for at in memchr::memchr_iter(b'@', prompt.as_bytes()).filter(attaches) {
            quoted.extend([&prompt[copied..at], "\\"]);
            copied = at;
        }
        if quoted.is_empty() { prompt.into() } else { (quoted + &prompt[copied..]).into() }
    }

    /// Returns the narrowest options that let it edit files and run the shell scripts `commands`.
    ///
    /// There are none for an agent that may do both unless its settings forbid it.
    pub fn permissions(self, commands: &[&str]) -> Vec<String> {
        let mut prefixes: Vec<String> =
            commands.iter().flat_map(|script| command::prefixes(script)).collect();
        prefixes.sort();
        prefixes.dedup();
        (self.definition().permissions)(&prefixes)
    }
}

/// Says whether `options` say what an agent may do.
pub fn sets_permissions(options: &[String]) -> bool {
    let is_long = |word: &str| PERMISSION_WORDS.iter().any(|it| word.contains(it));
    options.iter().any(|word| is_long(word) || PERMISSION_LETTERS.contains(&word.as_str()))
}

/// Says whether `command` names a program and already asks it for its stream.
fn is_complete(command: &[String]) -> bool {
    let mut words = command.iter();
    words.next().is_some_and(|program| !program.starts_with('-'))
        && words.any(|word| matches!(word.rsplit('=').next(), Some("--json" | "stream-json" | "json")))
}

fn number_after(option: &str, words: &[&str]) -> Option<f64> {
    words.iter().flat_map(|word| word.splitn(2, '=')).skip_while(|word| *word != option).nth(1)?.parse().ok()
}
