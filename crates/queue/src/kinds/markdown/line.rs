//! One line of Markdown, and its box.
//!
//! GFM takes `-[ ] task`, `- [] task`, `- [⏳] task` and a list indented by four spaces for prose or code.
//! People write all of them, and a task passed over is work lost, so boxes are found here and not by the parser.

use crate::source::trim;
use crate::status::Status;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub whole: &'a str,
    /// What follows the indent and any `>`.
    pub content: &'a str,
    pub indent: usize,
    /// The last bullet or number, or nothing.
    pub bullet: &'a str,
    pub checkbox: Option<Checkbox<'a>>,
}

#[derive(Clone, Copy)]
pub struct Checkbox<'a> {
    /// What is between the brackets.
    pub mark: &'a str,
    pub sign: Sign,
    /// It is followed by a `*`.
    pub is_optional: bool,
    /// The rest of the line.
    pub rest: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Open,
    Ticked,
    Dash,
}

impl<'a> Line<'a> {
    pub fn new(whole: &'a str) -> Self {
        let mut indent = 0;
        let mut content = whole;
        while let Some(c) = content.chars().next() {
            match c {
                '\t' => indent += 4,
                '>' if content[1..].starts_with(' ') => content = &content[1..],
                '>' | '\u{feff}' => {}
                _ if c.is_whitespace() => indent += 1,
                _ => break,
            }
            content = &content[c.len_utf8()..];
        }
        let content = trim(content);
        let (mut bullet, mut rest) = ("", content);
        while let Some(after) = strip_bullet(rest) {
            (bullet, rest) = (&rest[..rest.len() - after.len()], after.trim_start());
        }
        // Without a bullet, `[]string` is code.
        let checkbox = Checkbox::starting(rest)
            .filter(|_| !bullet.is_empty() || !rest.starts_with("[]") || rest.starts_with("[] "));
        Self { whole, content, indent, bullet, checkbox }
    }

    /// Says whether it is an item that opens with what only looks like an open box, as `[WIP]` does.
    pub fn has_false_box(&self) -> bool {
        let item = self.content.strip_prefix(self.bullet).filter(|_| !self.bullet.is_empty());
        let mark = item.and_then(|item| item.trim_start().strip_prefix(['[', '［'])?.split_once([']', '］']));
        mark.is_some_and(|(mark, rest)| {
            !rest.starts_with('(')
                && (matches!(mark.trim(), "" | "o") || Status::of(mark) == Some(Status::Open))
        })
    }
}

/// Returns what follows a bullet or an item's number.
fn strip_bullet(content: &str) -> Option<&str> {
    let rest = if content.starts_with(|c: char| c.is_ascii_digit()) {
        let rest = content.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        rest.strip_prefix(')').or(content[..content.len() - rest.len()].contains('.').then_some(rest))
    } else {
        content.strip_prefix(['-', '*', '+', '•', '–'])
    };
    rest.filter(|rest| rest.starts_with(|c: char| c.is_whitespace() || c == '['))
}

impl<'a> Checkbox<'a> {
    /// Reads the box that `item` starts with, which may be bold or struck through.
    pub fn starting(item: &'a str) -> Option<Self> {
        let opened = item.trim_start_matches(['*', '_', '~']);
        let emphasis = &item[..item.len() - opened.len()];
        let (mark, sign) = read_mark(opened.strip_prefix('[')?)?;
        let mut rest = &opened[mark.len() + 2..];
        if rest.starts_with(['(', ':']) {
            return None;
        }
        if !emphasis.is_empty() {
            rest = rest.strip_prefix(emphasis).or(rest.strip_suffix(emphasis)).unwrap_or(rest);
        }
        let starred = rest.strip_prefix("* ").or(rest.strip_prefix("\\* "));
        Some(Self { mark, sign, is_optional: starred.is_some(), rest: starred.unwrap_or(rest).trim() })
    }
}

/// Reads what follows a `[`, up to its `]`. A letter other than `x` makes no box.
pub fn read_mark(rest: &str) -> Option<(&str, Sign)> {
    const MAX_MARK_BYTES: usize = 16;
    let mark = &rest[..rest.bytes().take(MAX_MARK_BYTES).position(|byte| byte == b']')?];
    let mut symbols = mark.trim_matches(|c: char| c != '\n' && c.is_whitespace() || c == '\u{fe0f}').chars();
    let sign = match (symbols.next(), symbols.next()) {
        (None, _) => Sign::Open,
        (Some('x' | 'X' | '✓' | '✔' | '✅' | '☑' | '√'), None) => Sign::Ticked,
        (Some('-'), None) => Sign::Dash,
        (Some(symbol), None) if !symbol.is_alphanumeric() && !symbol.is_control() && symbol != '[' => {
            Sign::Open
        }
        _ => return None,
    };
    Some((mark, sign))
}

/// Returns the parts of `text` that are not between backticks.
pub fn outside_code(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').step_by(2)
}

/// Says whether a line that starts with no box still shows an open one, as a table's row may.
pub fn shows_open_box(content: &str) -> bool {
    (content.contains('[') || !content.is_ascii())
        && outside_code(content)
            .any(|part| part.contains("[ ]") || part.contains("[ \\]") || part.contains(['☐', '⬜', '🔲']))
}
