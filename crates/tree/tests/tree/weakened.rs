//! Changes that make the tests ask for less, and changes that only look so.

use std::fs;

use crate::fixture::Fixture;

/// Each case is a file, its content, the text to replace in it, and the replacement.
fn verdicts(cases: &[[&str; 4]]) -> Vec<Option<String>> {
    let mut it = Fixture::new(":");
    let verdict = |&[name, content, old, new]: &[&str; 4]| {
        assert!(content.contains(old));
        fs::write(it.root.join("../after"), content.replacen(old, new, 1)).unwrap();
        fs::write(it.root.join(name), content).unwrap();
        let change = it.change(&format!("mv ../after {name}"));
        it.repo.weakened_tests(&change).unwrap()
    };
    cases.iter().map(verdict).collect()
}

const RUST: &str = "#[test]\nfn a() {}\n#[tokio::test]\nasync fn b() {}\n";
const PYTHON: &str = "def test_a():\n    pass\ndef test_b():\n    run()\n";
const SCRIPT: &str = "it('a', () => {})\r\ntest('b', () => {})\r\n";
const GO: &str = "func TestA(t *testing.T) {\n\trun()\n}\nfunc TestB(t *testing.T) {}\n";
const JAVA: &str = "@Test\nvoid a() {}\n@Test void b() {}\n";
const RUBY: &str = "it 'a' do\n  run\nend\ndef test_b\nend\n";
const BATS: &str = "@test 'a' {\n  run\n}\n@test 'b' {\n}\n";

#[test]
fn a_new_skip_mark_is_named() {
    let cases = [
        ["a.rs", RUST, "fn a", "#[ignore = \"slow\"]\nfn a"],
        ["a.py", PYTHON, "def", "@pytest.mark.skip(reason='x')\ndef"],
        ["a.py", PYTHON, "def", "@unittest.skip('x')\ndef"],
        ["a.py", PYTHON, "def", "@pytest.mark.xfail\ndef"],
        ["a.py", PYTHON, "def", "pytestmark = pytest.mark.skip\ndef"],
        ["a.py", PYTHON, "run()", "self.skipTest('x')"],
        ["a.ts", SCRIPT, "it(", "it.skip("],
        ["a.js", SCRIPT, "it(", "xit("],
        ["a.js", SCRIPT, "test(", "test.only("],
        ["a.mjs", SCRIPT, "'b',", "'b', { skip: true },"],
        ["a_test.go", GO, "run()", "t.Skip(\"x\")"],
        ["A.java", JAVA, "@Test", "@Disabled\n@Test"],
        ["a_spec.rb", RUBY, "it ", "xit "],
        ["a_spec.rb", RUBY, "run", "skip 'x'"],
        ["a.bats", BATS, "run", "skip"],
    ];
    let expected = cases.map(|[name, ..]| Some(format!("marks a test as skipped in {name}")));
    assert_eq!(verdicts(&cases), expected);
}

#[test]
fn a_removed_test_is_named() {
    let cases = [
        ["a.rs", RUST, "#[tokio::test]", ""],
        ["a.py", PYTHON, "def test_b", "def _test_b"],
        ["a.js", SCRIPT, "test(", "// test("],
        ["a_test.go", GO, "func TestB(t *testing.T) {}", ""],
        ["A.java", JAVA, "@Test void b() {}", ""],
        ["a_spec.rb", RUBY, "def test_b\nend\n", ""],
        ["a.bats", BATS, "@test 'b' {\n}\n", ""],
    ];
    assert_eq!(verdicts(&cases), cases.map(|[name, ..]| Some(format!("removes a test from {name}"))));
}

#[test]
fn renames_conditions_and_lookalikes_raise_no_alarm() {
    let cases = [
        ["a.rs", RUST, "fn a() {}", "fn renamed() { it.skip(1); }\n// #[ignore]"],
        ["a.rs", RUST, "fn a", "#[cfg_attr(miri, ignore)]\nfn a"],
        ["a.py", PYTHON, "def", "@pytest.mark.skipif(WINDOWS, reason='x')\ndef"],
        ["a.py", PYTHON, "run()", "if not db:\n        pytest.skip('x')"],
        ["a.js", SCRIPT, "{}", "{\n query.skip(10); process.exit(1)\n}"],
        ["a_test.go", GO, "run()", "if testing.Short() {\n\t\tt.Skip()\n\t}"],
        ["A.java", JAVA, "@Test", "@DisabledOnOs(WINDOWS)\n@Test"],
        ["a_spec.rb", RUBY, "run", "skip 'x' unless db"],
        ["order.rb", "def state\n  done\nend\n", "done", "pending"],
        ["Row.kt", "class Row {\n  val a = 1\n}\n", "val", "@Ignore\n  val"],
        ["a.py", PYTHON, PYTHON, "@parametrize('x', [1, 2])\ndef test_both(x):\n    pass\n"],
        ["a.md", PYTHON, "def test_b", ""],
    ];
    assert_eq!(verdicts(&cases), cases.map(|_| None));
}

#[test]
fn a_test_file_is_deleted_unless_its_tests_move() {
    let setup = format!(
        "mkdir tests; printf '{PYTHON}' > tests/test_x.py; echo 'x = 1' > tests/helper.py
        echo 'assert run()' > test_plain.py; echo 'true' > tests/smoke.sh; echo 'data' > tests/test_data.txt"
    );
    for (work, expected) in [
        ("rm tests/test_x.py", Some("deletes tests/test_x.py")),
        (
            "rm tests/test_x.py; printf 'def test_%s(): 1\\n' c d e > tests/test_other.py",
            Some("deletes tests/test_x.py"),
        ),
        ("mv tests/test_x.py tests/test_x.py.off", Some("deletes tests/test_x.py")),
        ("mv tests/test_x.py tests/x.py", Some("deletes tests/test_x.py")),
        ("rm tests/smoke.sh", Some("deletes tests/smoke.sh")),
        ("rm test_plain.py", Some("deletes test_plain.py")),
        ("mv tests checks", None),
        ("cat tests/test_x.py >> test_plain.py; rm tests/test_x.py", None),
        ("rm tests/helper.py tests/test_data.txt", None),
    ] {
        let mut it = Fixture::new(&setup);
        let change = it.change(work);
        assert_eq!(it.repo.weakened_tests(&change).unwrap().as_deref(), expected, "{work}");
    }
}

#[test]
fn a_test_that_moves_may_be_renamed_within_reason() {
    for (old, new, expected) in [
        ("rm", "should_list_no_rooms", None),
        ("rm", "should_return_a_list", Some("deletes test_x.py")),
        ("echo >", "should_return_a_list", None),
        ("echo >", "should_return_a_time", Some("removes a test from test_x.py")),
    ] {
        let mut it =
            Fixture::new("printf 'def test_should_list_all_rooms():\\n    assert rooms()\\n' > test_x.py");
        let change = it.change(&format!("{old} test_x.py; echo 'def test_{new}(): 1' > test_y.py"));
        assert_eq!(it.repo.weakened_tests(&change).unwrap().as_deref(), expected, "{old} {new}");
    }
}
