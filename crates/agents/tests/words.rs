//! Statements and questions, as models write them.

use unstall_agents::Statement::{Blocked, Done, Note, Reject};
use unstall_agents::{question, statements};

#[test]
fn a_statement_is_a_line_of_its_own_in_any_dress() {
    for line in [
        "BLOCKED: no `KEY`",
        "Sorry.\r\n  BLOCKED:no `KEY`  \r\n",
        "**BLOCKED:** no `KEY`",
        "**BLOCKED**: no `KEY`",
        "- **BLOCKED: no `KEY`**",
        "⚠️ **BLOCKED:** no `KEY`",
        "- **🚫 BLOCKED: no `KEY`**",
        "12. __BLOCKED:__ no `KEY`",
        "## BLOCKED:\n\n- no `KEY`",
        "```\ncode\n```\nBLOCKED: no `KEY`",
    ] {
        assert_eq!(statements(line, ""), [Blocked("no `KEY`".into())], "{line}");
    }
    assert_eq!(
        statements("`DONE: a_b`\nREJECT: `c` is a stub\nNOTE: none of the tests need *.db", ""),
        [Done("a_b".into()), Reject("c is a stub".into()), Note("none of the tests need *.db".into())]
    );
}

#[test]
fn a_mention_a_quotation_or_an_empty_form_is_no_statement() {
    for words in [
        "I will say BLOCKED: x if I must",
        "`BLOCKED: x` is what I would say",
        "> BLOCKED: x",
        "“BLOCKED: x”",
        "Blocked: x",
        "NOTES: x",
        "````\n```\nBLOCKED: x\n```\n````",
        "~~~text\nDONE: x",
        "BLOCKED: None.",
        "BLOCKED: none - Add mul is complete",
        "BLOCKED: <reason>",
        "BLOCKED:\n- (none)",
        "BLOCKED:\nNOTE: n/a",
    ] {
        assert_eq!(statements(words, ""), [], "{words}");
    }
}

#[test]
fn a_line_of_the_prompt_is_an_echo() {
    let prompt = "Say `DONE: a` when it is done.\n  - NOTE: use tabs\n";
    assert_eq!(statements("NOTE: use tabs\nDONE: a", prompt), [Done("a".into())]);
}

#[test]
fn a_message_asks_only_if_it_ends_on_the_question() {
    for (message, expected) in [
        ("I see two. Which one, e.g. CSV?\n", Some("Which one, e.g. CSV?")),
        ("**Which format?**\n\n1. CSV\n2. JSON\n\nLet me know and I'll go on.", Some("Which format?")),
        ("Which format? Tell me and I will add it.", Some("Which format?")),
        ("I need to know:\n- Which host?\n- Which port? (5432 is usual)", Some("Which port?")),
        ("どちらにしますか？", Some("どちらにしますか？")),
        ("Should I drop the table? It has rows.", Some("Should I drop the table?")),
        ("Which do you want?\n\nI lean to CSV.\n\nBoth are small.", Some("Which do you want?")),
        ("1. Which host?\n2. Which port?\n\nOnce I have these, I can go on.", Some("Which port?")),
        ("Do you want it?\n\nThe plan says so.\n\nI added it.\n\nAll tests pass.", None),
        ("It now asks \"Are you sure?\" first.", None),
        ("You can write `a ? b : c` now.", None),
        ("Why did it fail? A typo, now mended.", None),
        ("Why did it fail?\n\nA typo. All tests pass.", None),
        ("## What changed?\n- The parser", None),
        ("It now ends with `parse()?`", None),
        ("Please see https://example.com/?q=1", None),
        ("Done:\n```\nread()?\n```", None),
        ("", None),
    ] {
        assert_eq!(question(message), expected, "{message}");
    }
}

#[test]
fn a_dot_in_a_name_ends_no_clause() {
    assert_eq!(statements("BLOCKED: no .env file", ""), [Blocked("no .env file".into())]);
    assert_eq!(statements("BLOCKED: None. All is done", ""), []);
}
