//! Task lists in JSON and YAML, whichever tool wrote them. `fields` has the names that they use.

mod fields;
mod items;
mod json;
mod keyed;
mod links;
mod lists;
mod marks;
mod value;
mod yaml;

pub use json::looks_like_json;

use crate::error::QueueError;
use crate::kind::Kind;
use crate::listing::{Listing, Mark, Node, Role};
use crate::source::trim;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Yaml,
}

#[derive(Debug)]
pub struct Data {
    pub syntax: Syntax,
    pub is_tracker: bool,
}

/// Tells YAML from plain lines: it has a key such as `tasks:` above a list, or opens with `- title:`.
pub fn looks_like_yaml(text: &str) -> bool {
    let means = |key: &str, wanted: &[fields::Meaning]| {
        fields::meaning(key).is_some_and(|(it, _)| wanted.contains(&it))
    };
    let lines = || {
        text.lines().filter(|line| !trim(line).is_empty() && !trim(line).starts_with('#') && *line != "---")
    };
    let first_key = lines().next().and_then(|line| line.strip_prefix("- ")?.split_once(": "));
    first_key.is_some_and(|(key, _)| means(key, &[fields::Meaning::Id, fields::Meaning::Title]))
        || (text.contains(":\n")
            && lines().zip(lines().skip(1)).any(|(line, next)| {
                trim(next).starts_with("- ")
                    && line.strip_suffix(':').is_some_and(|key| means(key, &[fields::Meaning::Tasks]))
            }))
}

impl Kind for Data {
    fn read(&self, text: &str, tag: Option<&str>) -> Result<Listing, QueueError> {
        let (mut values, has_aliases) = match self.syntax {
            Syntax::Json => (json::parse(text)?, false),
            Syntax::Yaml => yaml::parse(text)?,
        };
        keyed::to_lists(&mut values);
        items::list(text, self, &values, tag, has_aliases)
    }

    fn read_mark(&self, old: &str, rest: &str) -> Option<(usize, bool)> {
        marks::read(self.syntax, old, rest)
    }

    fn write_mark(&self, text: &str, listing: &Listing, mark: &Mark, is_ticked: bool) -> String {
        marks::write(self.syntax, text, listing, mark, is_ticked)
    }

    fn show_record(&self, text: &str, node: &Node) -> String {
        // What an alias stands for is written elsewhere.
        let expanded = node.json.get().and_then(Option::as_deref).filter(|_| text[node.block].contains(" *"));
        expanded.unwrap_or(&text[node.block]).into()
    }

    fn show_context<'a>(&self, text: &'a str, node: &Node) -> [&'a str; 4] {
        let has_list = node.tail.end() > 0;
        let label = if node.role == Role::Task { "Part of: " } else { "" };
        [label, &text[node.text], if has_list { " […]" } else { "" }, &text[node.tail]]
    }

    fn json<'a>(&self, text: &'a str, node: &'a Node) -> Option<&'a str> {
        if self.syntax == Syntax::Json {
            return Some(&text[node.text]);
        }
        let convert = || {
            let start = node.text.start();
            let column = text[node.block.to(start)].rsplit('\n').next().map_or(0, str::len);
            let alone = format!("{:column$}{}\n", "", &text[node.text]);
            serde_json::to_string(yaml::parse(&alone).ok()?.0.first()?).ok().map(Into::into)
        };
        node.json.get_or_init(convert).as_deref()
    }

    fn separator(&self, text: &str, node: &Node) -> String {
        let before = &text[..node.block.start()];
        let is_in_brackets =
            before.trim_end().ends_with(['[', '{', ',']) && !text[node.block].trim_start().starts_with("- ");
        if is_in_brackets { format!(",{}", &before[before.trim_end().len()..]) } else { "\n".into() }
    }
}
