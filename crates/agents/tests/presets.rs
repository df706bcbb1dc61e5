//! Command lines, permissions and prompts.

use unstall_agents::Agent::{self, Claude, Codex, Gemini, Opencode};

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(Into::into).collect()
}

fn line(agent: Agent, given: &str, resume: Option<&str>, budget_usd: Option<f64>) -> String {
    agent.command_line(&words(given), resume, budget_usd).join(" ")
}

#[test]
fn the_users_part_is_options_a_program_or_the_whole_command() {
    assert_eq!(
        line(Codex, "-m x", Some("t"), Some(1.0)),
        "codex exec --json --skip-git-repo-check -m x resume t -"
    );
    assert_eq!(line(Gemini, "npx gemini", None, None), "npx gemini --output-format stream-json");
    let whole = "opencode run --format=json";
    assert_eq!(line(Opencode, whole, Some("s"), None), whole);
    assert!(Opencode.can_resume(&[]) && !Opencode.can_resume(&words(whole)));
    assert!(!Codex.can_resume(&words("--ephemeral")));
}

#[test]
fn the_budget_holds_on_a_resume_and_never_loosens_the_users() {
    assert!(line(Claude, "", Some("s"), Some(0.5)).ends_with("--max-budget-usd 0.50 --resume s"));
    assert!(line(Claude, "", None, Some(0.024)).ends_with("--max-budget-usd 0.03"));
    assert!(line(Claude, "", None, Some(0.07)).ends_with("--max-budget-usd 0.07"));
    assert!(line(Claude, "", None, Some(-1.0)).ends_with("--max-budget-usd 0.01"));
    assert!(line(Claude, "--max-budget-usd=2", None, Some(5.0)).ends_with("--max-budget-usd=2"));
    assert!(line(Claude, "--max-budget-usd 2", None, Some(1.0)).ends_with("--max-budget-usd 1.00"));
}

#[test]
fn permissions_name_each_command_of_a_script() {
    let rules = |script| {
        let options = Claude.permissions(&[script]);
        options.into_iter().filter(|word| word.starts_with("Bash(")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        rules("cd x && cargo test --all 2>&1 && npm run lint"),
        "Bash(cargo test *) Bash(npm run lint *)"
    );
    assert_eq!(rules(r#"python3 -m pytest -k "$UNSTALL_RECORD""#), "Bash(python3 -m pytest *)");
    assert_eq!(rules("if CI=1 ./check.sh a,b; then true; fi"), "Bash(CI=1 ./check.sh *)");
    assert_eq!(rules("git add a.py b.py"), "Bash(git add *)");
    for too_wide in ["sh -c 'make'", r#"python3.12 "$f""#, r#"timeout 60 "$X""#, "$CHECK", ""] {
        assert_eq!(rules(too_wide), "", "{too_wide}");
    }
    assert_eq!(
        Gemini.permissions(&["make", "make -j4"]),
        words("--skip-trust --approval-mode auto_edit --allowed-tools run_shell_command(make)")
    );
}

#[test]
fn an_at_sign_is_quoted_only_where_it_would_attach_a_file() {
    let prompt = "@a, b@c (@d) \\@e @ é @f @";
    assert_eq!(Gemini.quote_prompt(prompt), "\\@a, b\\@c (\\@d) \\@e @ é \\@f @");
    assert_eq!(Claude.quote_prompt(prompt), "\\@a, b@c (@d) \\@e @ é \\@f @");
    assert_eq!(Codex.quote_prompt(prompt), prompt);
}
