//! Documents that are generated from the code. `UNSTALL_UPDATE=1` rewrites them.

use std::fs;

use crate::common::{Project, repository};

#[track_caller]
fn assert_current(path: &str, generated: &str) {
    if std::env::var_os("UNSTALL_UPDATE").is_some() {
        fs::write(repository(path), generated).unwrap();
    }
    let is_current = fs::read_to_string(repository(path)).unwrap() == generated;
    assert!(is_current, "{path} is out of date: run the tests with UNSTALL_UPDATE=1");
}

#[test]
fn the_schemas_are_current() {
    for subject in ["event", "decision", "plan"] {
        assert_current(
            &format!("docs/schema/{subject}.json"),
            &Project::new().run(&["schema", subject]).ok().stdout,
        );
    }
}

#[test]
fn the_command_reference_is_current_and_every_command_has_an_example() {
    let project = Project::new();
    let mut page = String::from("# Commands\n\nThis page is generated from `--help`.\n\n");
    page += &format!("```text\n{}```\n", project.run(&["--help"]).ok().stdout);
    for command in unstall::cli::command().get_subcommands() {
        let name = command.get_name();
        let help = project.run(&[name, "--help"]).ok().stdout;
        // The common options stand once, above.
        let (own, rest) = help.split_once("Common options:").unwrap();
        let after: Vec<&str> =
            rest.lines().skip(1).skip_while(|line| line.is_empty() || line.starts_with(' ')).collect();
        assert!(help.contains("\nExample"), "`{name} --help` has no example");
        let lines: Vec<&str> = own.lines().chain(after).map(str::trim_end).collect();
        page += &format!("\n## {name}\n\n```text\n{}\n```\n", lines.join("\n"));
    }
    assert_current("docs/commands.md", &page);
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let project = Project::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(project.run(&["completions", shell]).ok().stdout.contains("max-batch"));
    }
    assert!(project.run(&["man"]).ok().stdout.contains(".TH unstall 1"));
    project.run(&["man", "--dir", "man1"]).ok();
    assert!(project.path("man1/unstall-plan.1").exists());
}
