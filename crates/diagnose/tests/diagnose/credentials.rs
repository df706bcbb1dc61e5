//! Masking. Every credential here is made up.

use serde_json::json;
use unstall_diagnose::{Budget, Findings, Scanner, Secrets, mask_credentials};

use crate::{findings, svg};

const SECRET: &str = "Zq7Xw9Kp2Vm4Tn6Rb8Yc3Hd5Jf1Lg0Ss";

fn credentials() -> Vec<String> {
    let shapes = [
        "sk-ant-api03-@",
        "ghp_@",
        "github_pat_@",
        "xoxb-12-@",
        "AKIA@",
        "eyJhbGci.@.@",
        "Authorization: Bearer @",
        "authorization: Basic @==",
        "Cookie: theme=dark; session=@",
        "OPENAI_API_KEY=@",
        "aws_secret_access_key = @",
        "'password': 'two words @'",
        "--token @",
        "-u admin:@",
        "/v1?access_token=@&page=2",
        "-----BEGIN RSA PRIVATE KEY-----\n@\n@\n-----END RSA PRIVATE KEY-----",
    ];
    let urls = [
        format!("postgres://app:{SECRET}@db/app"),
        format!("redis://:p@/{SECRET}@db"),
        format!("https://{SECRET}@example.com"),
    ];
    shapes.iter().map(|shape| shape.replace('@', SECRET)).chain(urls).collect()
}

#[track_caller]
fn assert_masked(output: &str, budgets: &[usize]) {
    let findings = findings(output);
    for budget in budgets.iter().map(|&bytes| Budget::new(bytes).unwrap()) {
        let shown = findings.text(budget) + &serde_json::to_string(&findings.diagnosis(budget)).unwrap();
        assert!((0..SECRET.len() - 4).all(|at| !shown.contains(&SECRET[at..at + 5])), "{shown}");
    }
}

#[test]
fn known_shapes_are_masked_however_they_are_escaped() {
    for credential in credentials() {
        assert!(!mask_credentials(&credential).contains(SECRET), "{credential}");
        let line = format!("error: denied for\n{credential}");
        let in_json = json!({"id": credential, "error": line, "note": credential}).to_string();
        assert_masked(&line, &[4096]);
        assert_masked(&format!("{line:?}"), &[4096]);
        assert_masked(&line.replace("Zq7", "\x1b[1mZq\x1b[0m7"), &[4096]);
        assert_masked(&in_json, &[4096]);
        assert_masked(&in_json.replace('/', "\\/").replace('_', "\\u005f"), &[4096]);
        assert_masked(&json!({"a": svg(20), "body": in_json}).to_string(), &[4096]);
        assert_masked(
            &format!(
                "<testsuite><testcase name=\"a\"><failure>{}</failure>",
                line.replace('&', "&amp;").replace('\'', "&apos;")
            ),
            &[4096],
        );
    }
}

#[test]
fn no_clipping_uncovers_a_credential() {
    for credential in credentials() {
        for padding in (0..260).step_by(23).chain((1290..1370).step_by(23)) {
            let [before, after] = [padding, padding / 2].map(|bytes| "so ".repeat(bytes / 3));
            assert_masked(&format!("error: {before}{credential} {after}{after}"), &[256, 600, 9000]);
        }
    }
}

#[test]
fn no_cut_in_a_huge_line_uncovers_a_credential() {
    let noise = "so ".repeat(1_500_000);
    let around = |n: usize| format!("Bearer {SECRET} pg://a:{SECRET}@db {}", "x".repeat(n)).repeat(70);
    let middle: String = (0..40)
        .map(|n| format!("{0} error: no {1} {0}{2}", around(n), "q".repeat(n), &noise[..6000]))
        .collect();
    assert_masked(&format!("{}{middle}{noise}", &noise[..300_000]), &[20_000]);
}

#[test]
fn a_field_with_a_secret_name_is_masked_whatever_it_holds() {
    assert_masked(
        &json!({"a": svg(20), "ok": false, "password": format!("cannot {SECRET}")}).to_string(),
        &[4096],
    );
    assert_masked(&json!({"a": svg(20), "error": {"details": {"apiKey": [SECRET]}}}).to_string(), &[4096]);
}

#[test]
fn a_stray_escape_does_not_eat_the_start_of_a_key() {
    assert_masked(&format!("\x1b ghp_{SECRET} \x1b[ ghp_{SECRET}"), &[4096]);
}

#[test]
fn the_values_of_secret_variables_are_masked_before_anything_is_cut_or_hashed() {
    let diagnosis = |value: &str, output: &str| {
        let mut scanner = Scanner::hiding(&Secrets::of_environment([("DB_PASS".into(), value.into())]));
        scanner.feed(output.replace('§', value).as_bytes());
        Findings::new(scanner, Scanner::new(), Some(1)).diagnosis(Budget::MIN)
    };
    let long = format!("error: {}", "no § ".repeat(900));
    for output in ["error: no §", &long, &json!({"a": svg(20), "error": long}).to_string()] {
        assert_eq!(diagnosis(SECRET, output), diagnosis(&SECRET.to_lowercase(), output));
    }
}
