//! Which records a diagnosis names.

use unstall_diagnose::Diagnosis;

fn blamed<'a>(error: &str, records: &[&'a str]) -> Vec<&'a str> {
    Diagnosis { error: Some(error.into()), ..Diagnosis::default() }.blamed(records.iter().copied())
}

#[test]
fn a_record_is_named_as_a_whole_word() {
    for (error, record) in [
        ("r1 failed", "r1"),
        ("cannot draw 'r1'.", "r1"),
        ("it was r1.", "r1"),
        ("cannot write out/r1.svg", "r1"),
        ("tests/test_x.py::test_draw[r1-fast]", "r1"),
        ("tests/test_x.py::test_r1", "test_r1"),
        ("tests/test_x.py::test_r1", "tests/test_x.py"),
        ("/home/dev/src/a.py:3: oops", "src/a.py"),
        ("task-1: oops", "task-1"),
        ("ticket #12 is closed", "12"),
        ("订单DD3失败", "DD3"),
        ("cannot port a + b (twice)", "a + b (twice)"),
    ] {
        assert_eq!(blamed(error, &[record]), [record], "{error}");
    }
}

#[test]
fn a_part_of_another_name_is_not() {
    for (error, record) in [
        ("r12 failed", "r1"),
        ("tests/test_x.py::test_r1", "r1"),
        ("task-1.2 failed", "task-1"),
        ("task-1-b failed", "task-1"),
        ("test_x[task-1-b]", "task-1"),
        ("sub-task-1 failed", "task-1"),
        ("data.py failed", "a.py"),
        ("main.c:12:5: error", "12"),
        ("took 1.12 s", "12"),
        ("cannot draw r1…", "r1"),
        ("caféine", "café"),
    ] {
        assert_eq!(blamed(error, &[record]), [""; 0], "{error}");
    }
}

#[test]
fn the_longer_of_two_overlapping_names_is_meant() {
    assert_eq!(blamed("src/a.py is broken", &["a.py", "src", "src/a.py"]), ["src/a.py"]);
    assert_eq!(blamed("src/a.py imports a.py", &["a.py", "src", "src/a.py"]), ["a.py", "src/a.py"]);
}

#[test]
fn a_large_batch_keeps_its_order() {
    let failure_ids = (0..100_000).rev().step_by(2).map(|n| format!("suite::r{n}")).collect();
    let blamed =
        Diagnosis { failure_ids, ..Diagnosis::default() }.blamed((0..100_000).map(|n| format!("r{n}")));
    assert!(blamed.into_iter().eq((1..100_000).step_by(2).map(|n| format!("r{n}"))));
}
