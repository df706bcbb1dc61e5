//! The kinds of queue, and which of them a file is.

mod data;
mod lines;
mod markdown;
mod phrases;

use std::path::Path;
use std::sync::Arc;

use data::{Data, Syntax};
use lines::Lines;
use markdown::Markdown;

use crate::kind::Kind;

/// Goes by the extension, or else by the text.
pub fn of_file(path: Option<&Path>, text: &str) -> Arc<dyn Kind> {
    let extension = path.and_then(Path::extension).unwrap_or_default().to_ascii_lowercase();
    let data = |syntax| Arc::new(Data { syntax, is_tracker: false });
    let markdown = || {
        let path = path.and_then(|path| path.canonicalize().ok()).unwrap_or_default();
        Arc::new(Markdown { is_kiro: path.iter().any(|part| part == ".kiro") })
    };
    match extension.to_str().unwrap_or_default() {
        "md" | "markdown" => markdown(),
        "json" | "jsonl" | "ndjson" => data(Syntax::Json),
        "yaml" | "yml" => data(Syntax::Yaml),
        _ if data::looks_like_json(text) => data(Syntax::Json),
        other if markdown::looks_like_checklist(text, other != "txt") => markdown(),
        _ if data::looks_like_yaml(text) => data(Syntax::Yaml),
        _ => Arc::new(Lines),
    }
}

pub fn of_tracker(text: &str) -> Arc<dyn Kind> {
    // Output that was cut short must be refused, and neither `null` nor a notice above the JSON is a task.
    let has_json =
        data::looks_like_json(text) || text.lines().any(|line| line == "[" || line.starts_with("[{"));
    if has_json || matches!(text.trim(), "[" | "{" | "{}" | "null") {
        Arc::new(Data { syntax: Syntax::Json, is_tracker: true })
    } else {
        Arc::new(Lines)
    }
}
