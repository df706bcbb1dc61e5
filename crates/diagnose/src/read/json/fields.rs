//! What the fields of an object say, by the names that programs commonly give them.

use super::parse::{Node, Value};
use crate::Location;
use crate::formats::{outcome, place, vocabulary};

#[rustfmt::skip]
const EXCUSED: [&str; 15] = [
    "ignore", "expect", "allow", "known", "retr", "previous", "recover", "handled", "skip", "suppress", "show", "stop", "continue",
    "on", "failon",
];

const ALLOWS_FAILURE: [&str; 6] =
    ["xfail", "expectedFailure", "allow_failure", "willRetry", "will_retry", "retrying"];

/// What a field holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    /// An error, unless it is empty.
    Error,
    /// Where an error came from.
    Trace,
    Cause,
    /// The words of an error, if its object reports one.
    Message,
    /// More about an error, if its object reports one.
    Details,
    /// The class of an error.
    Kind,
    /// A piece of a program's output.
    Output,
    /// A word or an HTTP code that tells how something went.
    Status,
    Succeeded,
    Failed,
    ExitCode,
    /// Names a test or record. A lower rank is the better name.
    Id {
        rank: u8,
    },
    File,
    Line,
    Column,
    Function,
    /// An object that holds a file or a line.
    Place,
    Other,
}

#[rustfmt::skip]
pub fn field(key: &str) -> Field {
    let mut buffer = [0; 32];
    // Serilog's names.
    let key = match key {
        "@l" => "level",
        "@m" | "@mt" => "message",
        "@x" => "exception",
        _ => key,
    };
    let letters = key.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    let length = buffer.iter_mut().zip(letters).map(|(slot, letter)| *slot = letter).count();
    let name = &buffer[..length];
    let starts_with = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start.as_bytes()));
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending.as_bytes()));
    match name {
        b"iserror" | b"haserror" | b"haserrors" | b"failed" | b"rejected" | b"errored" | b"timedout" => Field::Failed,
        b"error" | b"errors" | b"err" | b"exception" | b"exceptions" | b"failure" | b"failures" | b"fault" | b"panic"
        | b"evalue" | b"failedtests" | b"failedids" | b"failedrecords" | b"faileditems" | b"failureids" | b"failing"
        | b"problem" | b"problems" | b"crash" | b"exc" => Field::Error,
        b"traceback" | b"tb" | b"stack" | b"stacktrace" | b"backtrace" | b"trace" | b"excinfo" | b"longrepr" | b"frames"
        | b"errorstack" | b"exctext" => Field::Trace,
        b"cause" | b"causes" | b"causedby" | b"rootcause" | b"inner" | b"innererror" | b"innerexception"
        | b"originalerror" | b"underlyingerror" | b"previous" | b"chain" | b"errorchain" | b"causechain" | b"errorsources" => Field::Cause,
        b"message" | b"msg" | b"reason" | b"detail" | b"description" | b"text" | b"summary" | b"why" | b"what" | b"explanation"
        | b"excvalue" | b"rendered" => Field::Message,
        b"details" | b"extensions" | b"data" | b"content" | b"body" | b"hint" | b"stderr" | b"expected" | b"actual" => Field::Details,
        b"type" | b"kind" | b"errortype" | b"exceptiontype" | b"exctype" | b"class" | b"ename" | b"errorclass" => Field::Kind,
        b"output" | b"stream" | b"log" => Field::Output,
        b"status" | b"state" | b"phase" | b"result" | b"outcome" | b"level" | b"levelname" | b"loglevel" | b"severity" | b"action"
        | b"severitytext" | b"lvl" | b"conclusion" | b"event" | b"verdict" | b"statuscode" | b"httpstatus" => Field::Status,
        b"ok" | b"success" | b"succeeded" | b"successful" | b"passed" | b"pass" | b"valid" | b"correct" | b"healthy"
        | b"isvalid" | b"match" | b"matches" | b"verified" | b"accepted" => Field::Succeeded,
        b"exitcode" | b"returncode" | b"exitstatus" | b"rc" | b"errcode" => Field::ExitCode,
        b"nodeid" | b"testid" | b"test" | b"testname" | b"recordid" | b"record" | b"taskid" | b"caseid" | b"customid" | b"fulldescription" => Field::Id { rank: 0 },
        b"id" | b"slug" | b"sku" => Field::Id { rank: 1 },
        b"title" | b"name" | b"case" | b"task" | b"job" | b"jobid" | b"item" | b"itemid" | b"key" => Field::Id { rank: 2 },
        b"fullname" | b"fulltitle" => Field::Id { rank: 3 },
        b"file" | b"filename" | b"pathname" | b"filepath" | b"path" | b"uri" | b"source" => Field::File,
        b"line" | b"lineno" | b"linenumber" | b"linestart" | b"startline" | b"row" => Field::Line,
        b"column" | b"col" | b"colno" | b"columnstart" | b"startcolumn" => Field::Column,
        b"function" | b"func" | b"method" => Field::Function,
        b"location" | b"locations" | b"where" | b"at" | b"loc" | b"position" | b"positions" | b"pos" | b"start" | b"begin" | b"range" | b"span" | b"spans"
        | b"sourcelocation" | b"caller" | b"caret" | b"physicallocation" | b"artifactlocation" | b"region" => Field::Place,
        // A key of several words is named by its last, unless it is a setting or holds what does not count.
        _ if length < 4 || starts_with(&EXCUSED) => Field::Other,
        _ if ends_with(&["error", "errors", "exception", "violations"]) => Field::Error,
        _ if ends_with(&["traceback", "stacktrace", "backtrace"]) => Field::Trace,
        _ if starts_with(&["err", "fail", "exception"])
            && ends_with(&["message", "messages", "msg", "reason", "text", "detail", "details", "description"]) => Field::Error,
        _ if ends_with(&["message", "reason"]) => Field::Message,
        _ if ends_with(&["status"]) => Field::Status,
        // As in `code.lineno`.
        _ => key.rsplit_once('.').filter(|(_, last)| last.len() > 3 && *last != "name").map_or(Field::Other, |(_, last)| field(last)),
    }
}

/// How an object says that things went. The later variant prevails.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Unknown,
    /// It holds an error, which a test that passed may well have expected.
    HoldsError,
    Passed,
    Warned,
    Failed,
}

pub fn outcome(node: &Node) -> Outcome {
    // A level may be an object with its name and its number.
    let name = || node.children().iter().find(|child| node.key == "level" && child.key == "name")?.scalar();
    let value = node.scalar().or_else(name).unwrap_or_default().trim();
    let number = value.parse::<f64>().ok();
    let flag = |yes, no| match value {
        "true" | "True" => yes,
        "false" | "False" => no,
        _ => Outcome::Unknown,
    };
    match field(&node.key) {
        Field::Error if is_present(node) => Outcome::HoldsError,
        Field::Succeeded => flag(Outcome::Passed, Outcome::Failed),
        Field::Failed if !node.children().is_empty() => Outcome::HoldsError,
        Field::Failed => flag(Outcome::Failed, Outcome::Unknown),
        Field::ExitCode if number.is_some_and(|code| code != 0.0) => Outcome::Failed,
        Field::Status if value == "upstream_failed" || outcome::is_excuse(value) => Outcome::Passed,
        Field::Status
            if value.rsplit_once(['_', '.']).is_some_and(|(_, last)| outcome::is_failure(last))
                && !value.contains(' ') =>
        {
            Outcome::Failed
        }
        // These say how something went under any key.
        Field::Other if matches!(value, "ERROR" | "FATAL" | "FAILED" | "failed") && !node.key.is_empty() => {
            Outcome::Failed
        }
        Field::Kind if is_class_name(value) && value != "Error" => Outcome::HoldsError,
        Field::Status | Field::Kind if value.len() <= 16 => {
            match (value.to_ascii_lowercase().as_str(), &*node.key) {
            ("error" | "errored" | "err" | "fail" | "failed" | "failure" | "fatal" | "critical" | "blocker" | "major" | "panic" | "crashed" | "timeout" | "broken" | "rejected" | "invalid" | "denied" | "down" | "unhealthy"
            | "aborted" | "exception" | "timed_out" | "timedout" | "mismatch" | "failing" | "not ok" | "not_ok" | "nok" | "ko", _)
            // The numbers of ESLint, and of Pino and Bunyan.
            | ("2", "severity") | ("50" | "60", "level") => Outcome::Failed,
            ("warn" | "warning", _) | ("1", "severity") | ("40", "level") => Outcome::Warned,
            ("pass" | "passed" | "ok" | "success" | "succeeded" | "skip" | "skipped" | "xfail" | "xfailed" | "todo" | "flaky" | "info" | "debug" | "note" | "help", _)
            | ("10" | "20" | "30", "level") => Outcome::Passed,
            _ if number.is_some_and(|code| (400.0..600.0).contains(&code)) && node.key.to_ascii_lowercase().contains("status") => Outcome::Failed,
            _ => Outcome::Unknown,
        }
        }
        _ => Outcome::Unknown,
    }
}

/// Tells whether `record` says outright that it has no error, or that it was done.
pub fn went_well(record: &Node) -> bool {
    let says_so = |child: &Node| match field(&child.key) {
        Field::Error => !is_present(child),
        Field::Status => matches!(child.scalar(), Some("done" | "complete" | "completed")),
        _ => false,
    };
    match outcome_of_object(record) {
        Outcome::Unknown => record.children().iter().any(says_so),
        outcome => outcome == Outcome::Passed,
    }
}

pub fn outcome_of_object(object: &Node) -> Outcome {
    let allows = |child: &Node| {
        matches!(child.scalar(), Some("true" | "True"))
            && (ALLOWS_FAILURE.contains(&&*child.key) || outcome::is_excuse(&child.key))
    };
    let is_allowed = || object.children().iter().any(allows) && !object.has(&["actual", "got", "received"]);
    let value = |keys: &[&str]| object.children().iter().find(|child| keys.contains(&&*child.key))?.scalar();
    let is_foretold = || {
        let expected =
            value(&["expected", "expect", "expectedStatus"]).filter(|word| outcome::is_failure(word));
        expected.is_some() && expected == value(&["actual", "got", "status", "outcome", "result"])
    };
    match object.children().iter().map(outcome).max().unwrap_or(Outcome::Unknown) {
        Outcome::Failed if is_allowed() => Outcome::Passed,
        outcome if outcome.is_failure() && is_foretold() => Outcome::Passed,
        // The details of an HTTP problem need not repeat its status.
        Outcome::Unknown if ["detail", "title", "type"].iter().all(|key| object.has(&[key])) => {
            Outcome::Failed
        }
        outcome => outcome,
    }
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::HoldsError)
    }
}

/// `null`, an empty list and a measured error of `0.003` all mean that there was none.
pub fn is_present(node: &Node) -> bool {
    match &node.value {
        Value::Word(word) => {
            word.starts_with(char::is_alphabetic)
                && !matches!(*word, "null" | "None" | "nil" | "false" | "False" | "NaN" | "undefined")
        }
        Value::Text(text) => !matches!(text.trim(), "" | "none" | "None" | "null" | "ok" | "OK" | "0" | "-"),
        Value::List(children) | Value::Object(children) => children.iter().any(is_present),
    }
}

/// Tells whether a field may, by its own name or words, report a failure.
pub fn is_alarming(node: &Node) -> bool {
    if node.key.is_empty() && matches!(node.value, Value::Word(_)) {
        return false;
    }
    match field(&node.key) {
        Field::Id { .. } | Field::File => false,
        Field::Message => true,
        _ if matches!(outcome(node), Outcome::HoldsError | Outcome::Failed) => true,
        _ => match &node.value {
            Value::Text(text) => sounds_alarming(text),
            _ => node.scalar().is_some_and(|call| call.contains("Error(")),
        },
    }
}

pub fn is_class_name(name: &str) -> bool {
    name.ends_with("Error") || name.ends_with("Exception")
}

/// Tells whether a field of this name, if it is a list or a map, holds the things that failed.
pub fn lists_failures(key: &str) -> bool {
    key.get(.."failed".len()).is_some_and(|start| start.eq_ignore_ascii_case("failed"))
        || matches!(key, "rejected" | "errored" | "failures" | "failing" | "failureIds" | "failure_ids")
}

/// Tells whether a field of this name holds what a program printed.
pub fn holds_output(key: &str) -> bool {
    matches!(field(key), Field::Trace | Field::Output)
        || matches!(key, "logs" | "stdout" | "stderr" | "tail" | "lines")
}

/// Tells whether `text` reads as a sentence rather than as a name or as data.
pub fn is_prose(text: &str) -> bool {
    let start = &text[..text.floor_char_boundary(200)];
    let start = start.trim();
    let letters = start.chars().filter(|c| c.is_alphabetic()).count();
    !text.starts_with(['<', '{', '['])
        && (start.contains(' ') || !start.is_ascii())
        && letters * 2 > start.chars().count()
}

fn sounds_alarming(text: &str) -> bool {
    let is_alarm = |line| vocabulary::alarm(line).is_some_and(|alarm| alarm.role.states_failure());
    text.contains([' ', '(', ':'])
        && (text.lines().any(is_alarm)
            || text.contains("Traceback (most")
            || text.starts_with(['{', '[']) && text.contains("\":"))
}

pub fn find<'a>(object: &'a Node<'a>, wanted: Field) -> Option<&'a str> {
    object
        .children()
        .iter()
        .filter(|child| field(&child.key) == wanted)
        .find_map(|child| child.scalar().filter(|_| is_present(child) || wanted != Field::File))
}

/// Returns the place that an object gives in its fields. It may name only a line of `outer_file`.
pub fn location(object: &Node, outer_file: Option<&str>) -> Option<Location> {
    let file = find_in_place(object, Field::File).or(outer_file);
    let number =
        |wanted| find_in_place(object, wanted).and_then(|number| number.trim_end_matches(".0").parse().ok());
    match (file, number(Field::Line)) {
        (Some(file), Some(line)) => Some(Location {
            file: file.to_owned(),
            line,
            column: number(Field::Column),
            function: find_in_place(object, Field::Function).map(str::to_owned),
        }),
        _ => Some(place::find(find(object, Field::Place).or(file)?, None)?.location),
    }
}

/// Reads a frame such as `["a.py", 3, "main"]`.
pub fn location_in_tuple(frame: &Node) -> Option<Location> {
    let [file, line, ..] = frame.children() else { return None };
    place::at_position(file.scalar()?, line.scalar()?)
}

fn find_in_place<'a>(object: &'a Node<'a>, wanted: Field) -> Option<&'a str> {
    let is_place =
        |child: &&Node| child.key.is_empty() || matches!(field(&child.key), Field::Place | Field::File);
    find(object, wanted)
        .or_else(|| object.children().iter().filter(is_place).find_map(|child| find_in_place(child, wanted)))
}
