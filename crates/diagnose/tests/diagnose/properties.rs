//! What holds for any output.

use proptest::prelude::*;
use unstall_diagnose::{Budget, Diagnosis, Findings, mask_credentials};

/// Pieces of the formats, so that random output reaches past the first check of each.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n", "\r", " ", "    ", "\t", "{", "}", "[", "]", "(", ")", "\"", "'", "\\", "\\n", "\\\"", "\\ud83d", ":", ",", "|", "é", "错误", "…",
    "{\"error\":", "\"id\":", "\"message\":", "\"cause\":", "\"ok\":false", "\"file\":\"a\",\"line\":3", "null", "error: ", "FAILED ", "a.py:3:",
    "Traceback (most recent call last):\n", "  File \"a.py\", line 3, in f\n", "KeyError: ", "Caused by:", "at f (/a/b/c/d/e/f/g/h/i/j/k/a.js:1:2)",
    "The above exception was the direct cause\n", "not ok 1 - ", "E   ", "1) ", "--- FAIL: T (0s)\n", "<svg ", "</svg>", "<testsuite>", "<testcase name=\"",
    "<failure>", "\x1b[31m", "\x1b]", "\u{9b}", "\u{202e}", "password=", "://a:b@", "Bearer ", "-----BEGIN PRIVATE KEY-----", "1.5, ", "aB3d",
    "##[group]Run ", "\" exited with 1.\n", "2026-01-02T03:04:05Z ", "12:00:01 ",
    "[ERROR] ", "^", "-->", "=== RUN T\n", "Pending:\n", "a_id=", "k: 'v' +\n", "a.kt: (3, 5): ", "@a.R#4", "2 failed", "##[error]", "web:test: ",
];

fn output() -> impl Strategy<Value = Vec<u8>> {
    let piece = || prop::sample::select(PIECES).prop_map(str::as_bytes);
    let part = prop_oneof![
        20 => piece().prop_map(<[u8]>::to_vec),
        2 => prop::collection::vec(any::<u8>(), 0..12),
        1 => (piece(), 0..150_usize).prop_map(|(piece, count)| piece.repeat(count)),
    ];
    prop::collection::vec(part, 0..80).prop_map(|parts| parts.concat())
}

proptest! {
    #[test]
    fn both_forms_fit_the_budget_and_are_inert(
        stdout in output(),
        stderr in output(),
        exit_code in prop::option::of(prop_oneof![-20..200, any::<i32>()]),
        bytes in prop_oneof![256..400_usize, 256..5000_usize],
    ) {
        let mut findings = Findings::from_bytes(&stdout, &stderr, exit_code);
        if bytes % 2 == 0 {
            findings = findings.against(&Findings::from_bytes(&stderr, b"", None).baseline());
        }
        let budget = Budget::new(bytes).unwrap();
        let diagnosis = findings.diagnosis(budget);
        let json = serde_json::to_string(&diagnosis).unwrap();
        prop_assert!(json.len() < bytes, "{json}");
        prop_assert_eq!(&serde_json::from_str::<Diagnosis>(&json).unwrap(), &diagnosis);
        prop_assert_eq!(diagnosis.exit_code, exit_code);
        for text in [findings.text(budget), diagnosis.to_string()] {
            prop_assert!(text.len() <= bytes, "{text}");
            prop_assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t' || c == '\u{202e}'), "{text:?}");
        }
    }

    #[test]
    fn a_key_is_masked_wherever_it_stands(before in output(), after in output()) {
        let output = [&before[..], b" ghp_Zq7Xw9Kp2Vm4Tn6Rb8Yc3Hd5 ", &after].concat();
        let text = Findings::from_bytes(&output, b"", None).text(Budget::DEFAULT);
        prop_assert!(!text.contains("Kp2Vm4"), "{text}");
        prop_assert!(!mask_credentials(&String::from_utf8_lossy(&output)).contains("Kp2Vm4"));
    }
}
