mod baseline;
mod blame;
mod credentials;
mod fingerprint;
mod large;
mod logs;
mod properties;
mod structured;
mod tools;

use unstall_diagnose::{Budget, Diagnosis, Findings};

fn findings(output: impl AsRef<[u8]>) -> Findings {
    Findings::from_bytes(output.as_ref(), b"", Some(1))
}

fn diagnose(output: impl AsRef<[u8]>) -> Diagnosis {
    findings(output).diagnosis(Budget::DEFAULT)
}

fn text(output: impl AsRef<[u8]>, budget: usize) -> String {
    findings(output).text(Budget::new(budget).unwrap())
}

/// Returns the error, and the location as `file:line`.
fn error_and_place(diagnosis: &Diagnosis) -> (&str, String) {
    let place = diagnosis.location.as_ref().map(|at| format!("{}:{}", at.file, at.line));
    (diagnosis.error.as_deref().unwrap_or_default(), place.unwrap_or_default())
}

/// Returns `count` lines that differ in more than their numbers.
fn chatter(count: usize) -> String {
    let word = |number: usize| {
        number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'g')).collect::<String>()
    };
    (0..count).map(|number| format!("{} took the {} route\n", word(number), word(number * 7))).collect()
}

fn svg(paths: usize) -> String {
    let paths: String = (0..paths).map(|n| format!("<path id=\"e{n}\" d=\"M {n}.5 2 L 3 4\"/>\n")).collect();
    format!("<svg xmlns=\"http://www.w3.org/2000/svg\">\n{paths}</svg>")
}
