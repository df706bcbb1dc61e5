//! Sorts the commands of `unstall --help` under headings, which clap cannot do by itself.

use std::fmt::Write;

use clap::Command;

/// Help is wrapped at this column, on a wider terminal too.
pub const WIDTH: usize = 100;

/// Each heading, with the first command under it.
const HEADINGS: [(&str, &str); 4] = [
    ("Running a night", ""),
    ("For a scheduler of your own", "plan"),
    ("Looking after the log", "import"),
    ("Reference", "schema"),
];

pub fn with_headings(command: Command) -> Command {
    let style = *command.get_styles().get_header();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    let mut commands = command.get_subcommands().peekable();
    for (place, (heading, _)) in HEADINGS.iter().enumerate() {
        let next = HEADINGS.get(place + 1).map(|(_, first)| *first);
        let group = std::iter::from_fn(|| commands.next_if(|command| Some(command.get_name()) != next));
        let list = Command::new("").subcommands(group.cloned()).disable_help_subcommand(true);
        let list = list.max_term_width(WIDTH).help_template("{subcommands}").render_help();
        write!(template, "\n{style}{heading}:{style:#}\n{}", list.ansi()).expect("a string takes any text");
    }
    drop(commands);
    command.help_template(format!("{template}\n{style}Common options:{style:#}\n{{options}}{{after-help}}"))
}
