//! Every credential here is made up.

use proptest::prelude::*;
use serde_json::{Value, json};
use unstall_mask::{Secrets, mask_credentials};

const KEY_ROW: &str = "Zq7Xw9Kp2Vm4Tn6Rb8Yc3Hd5Jf1Lg0SsZq7Xw9Kp2Vm4Tn6Rb8Yc3Hd5Jf1Lg0Ss";

/// `§` stands for the value.
const NAMED: &[&str] = &[
    "['psql', '--password', '§']",
    "['psql',\n '--password',\n '§']",
    "{'password': b'§'}",
    "password: Some(\"§\")",
    "password: Some(Secret(\"§\"))",
    "let password = String::from(\"§\");",
    "DB_PASSWORD: str = \"§\"",
    "db_password: Optional[str] = '§'",
    "const API_KEY: &'static str = \"§\";",
    "var password string = \"§\"",
    "password := \"§\"",
    ":password => \"§\"",
    "env['DB_PASSWORD'] = '§'",
    "os.getenv(\"DB_PASSWORD\", \"§\")",
    "assert password == '§'",
    "<password>§</password>",
    "<db:password><![CDATA[§]]></db:password>",
    "<add key=\"ApiKey\" value=\"§\"/>",
    "('Authorization', 'Basic §')",
    "Authorization: Basic §",
    "{\"name\":\"DB_PASSWORD\",\"value\":\"§\"}",
    "- name: DB_PASSWORD\n  value: §",
    "  password: §",
    "password: \x1b[32m'§'\x1b[39m",
    "DB_PASS=§",
    "OPENAI_KEY=§",
    "Server=db;Uid=app;Pwd=§;",
    "ALTER ROLE app PASSWORD '§';",
    "alter role app with password '§';",
    "psql --password § app",
    "TOKEN=§",
    "/login?user=a&password=§&next=1",
    "postgres://app:§@db/app",
    "{\"value\":\"§\",\"name\":\"DB_PASSWORD\"}",
    "[{'value': 'x', 'name': 'HOST'}, {'value': '§', 'secure': True, 'key': 'API_KEY'}]",
    "{\"Name\": \"/prod/db/password\", \"Type\": \"SecureString\", \"Value\": \"§\"}",
    "<input value=\"§\" type=\"text\" name=\"password\"/>",
    "EnvVar(value='§', name='DB_PASSWORD')",
    "- value: §\n  name: DB_PASSWORD",
    "{\r\n  \"Value\": \"§\",\r\n  \"Key\": \"db_password\"\r\n}",
    "name = \"DB_PASSWORD\"\nvalue = \"§\"",
    "mysql -p§",
    "mysql -h db \\\n  -u root \\\n  -p§ app",
    "['mysql',\n '-uroot',\n '-p§']",
    "\"Name\": \"db/password\",\n\"Type\": \"SecureString\",\n\"Value\": \"§\"",
    "+ /usr/bin/mysqldump -h db -P 3306 -u root -p'§' app",
    "['mysql', '-uroot', '-p§', 'app']",
    "docker exec db sh -c \"mysql -p§ app\"",
    "sshpass -p § ssh -p 2222 host",
    "redis-cli -h db -a § ping",
    "[\"redis-cli\", \"-a\", \"§\"]",
    "curl -sS -u user:§ https://example.com",
    "curl 'https://example.com/?a=1&b=2' --user='user:§'",
    "docker login -u app -p § example.com",
    "sqlcmd.exe -S db -U sa -P \"§\"",
    "smbclient //host/share -U user%§",
    "openssl rsa -passin pass:§",
];

fn streamed(secrets: &Secrets, text: &[u8], chunk_bytes: usize) -> Vec<u8> {
    let (mut masker, mut out) = (secrets.masker(), Vec::new());
    text.chunks(chunk_bytes).for_each(|chunk| masker.feed(chunk, &mut out));
    masker.finish(&mut out);
    out
}

fn environment(variables: &[(&str, &str)]) -> Secrets {
    Secrets::of_environment(variables.iter().map(|&(name, value)| (name.into(), value.into())))
}

#[test]
fn a_named_value_is_masked_whatever_the_punctuation() {
    let secrets = Secrets::default();
    for form in NAMED {
        for value in ["swordfish", "hunter2", "Zq7Xw9Kp2Vm4Tn6R"] {
            let (text, masked) = (form.replace('§', value), form.replace('§', "[masked]"));
            assert_eq!(mask_credentials(&text), masked);
            assert_eq!(mask_credentials(&masked), masked);
            assert!(
                !String::from_utf8(streamed(&secrets, text.as_bytes(), 3)).unwrap().contains(value),
                "{text}"
            );
            let json = json!({"said": text}).to_string();
            assert_eq!(secrets.mask_json(&json), json!({"said": masked}).to_string());
        }
    }
}

#[test]
fn where_prose_could_stand_too_a_value_that_is_no_word_is_masked() {
    for form in [
        "user.setPassword(\"§\")",
        "| password | § |",
        "ENV DB_PASSWORD §",
        "password -> §",
        "{&quot;password&quot;:&quot;§&quot;}",
        "<property name=\"db.password\">§</property>",
        "CREATE USER app IDENTIFIED BY '§';",
        "-Dsonar.token=§",
        "openai_key = \"§\"",
    ] {
        assert_eq!(mask_credentials(&form.replace('§', "S3cr3tPw")), form.replace('§', "[masked]"));
    }
}

#[test]
fn ordinary_text_is_left_alone() {
    for text in [
        "SyntaxError: Unexpected token: identifier",
        "Unexpected token '<'",
        "password: required",
        "token = lexer.next_token(3)",
        "password = request.form[\"password\"]",
        "password = input(\"password: \")",
        "KeyError: 'password'\n'user' is unknown",
        "missing ['username', 'password', 'email']",
        "[\"reset-password\",\"task-123abc\"]",
        "secret \"db-credentials\" not found",
        "--- PASS: TestParse2026 (0.00s)",
        "pass=12 fail=0 bypass=always",
        "FAILED tests/test_auth.py::test_password[abc123] - assert 1 == 2",
        "check_password: django.core.exceptions.ValidationError",
        "password authentication failed for user \"app\"",
        "key=a1b2c3d4e5f6a7b8 CACHE_KEY=linux-a1b2c3d4e5f6",
        "PASSWORD= USER=app PASSWORD_FILE=/run/secrets/db1",
        "usage: --password <password> --user name",
        "the --password option is gone",
        "Unpacking libsecret-1-0:amd64.",
        "the bearer of bad news",
        "npm_config_global_prefix_is_not_set_anywhere",
        "risk-assessment-2026-final.pdf",
        "http://localhost:8080/users/a@example.com",
        "ssh://git@example.com/a.git",
        "max_tokens=4096 PWD=/home/dev/app2/source",
        "mysql -u root -p app",
        "mysql -P3306 -p$DB_PASSWORD && mkdir -p out",
        "mysql --version; gcc -pthread",
        "cc -isystem /usr/include/mysql -pipe",
        "docker run --name mongo -p 27017:27017 -u root:root mongo",
        "docker compose -p shop up",
        "cargo test login -p auth",
        "sshpass -e ssh -p 2222 host",
        "redis-cli -p 6379 ping | grep -a PONG",
        "[{\"value\":\"db1\",\"name\":\"HOST\"},{\"name\":\"DB_PASSWORD\"}]",
        "- name: HOST\n  value: db1\n- name: DB_PASSWORD\n  valueFrom: vault\n- name: PORT\n  value: http",
        "auth::token::parse_v2_header",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ] {
        assert_eq!(mask_credentials(text), text);
    }
}

#[test]
fn a_private_key_is_masked_whatever_stands_beside_its_rows() {
    let rows = [
        "-----BEGIN RSA PRIVATE KEY-----",
        KEY_ROW,
        KEY_ROW,
        KEY_ROW,
        "Zq7Xw9==",
        "-----END RSA PRIVATE KEY-----",
    ];
    for form in [
        "§\n",
        "§\r\n",
        "  12 | §\n",
        "    12\t§\n",
        "keys/id.pem-12-§\n",
        "-§\n",
        "\"§\\n\" +\n",
        "§\\n",
        "§ ",
    ] {
        let text = rows.map(|row| form.replace('§', row)).concat() + "\nerror: ENOENT";
        let from_stream = String::from_utf8(streamed(&Secrets::default(), text.as_bytes(), 7)).unwrap();
        for masked in [&*mask_credentials(&text), &from_stream] {
            assert!(!masked.contains("Zq7") && masked.ends_with("error: ENOENT"), "{masked}");
        }
    }
}

#[test]
fn the_values_of_secret_variables_are_masked_wherever_they_stand() {
    let secrets = environment(&[
        ("DEPLOY_TOKEN", "plain words"),
        ("DB_PASS", "a\"b/c&d!e"),
        ("SIGNING_KEY", "first-row\nsecond-row"),
        ("DATABASE_URL", "postgres://app:tr0ub4dor@db/app"),
    ]);
    for value in ["plain words", "a\"b/c&d!e", "a\\\"b/c&d!e", "a%22b%2Fc%26d%21e", "second-row", "tr0ub4dor"]
    {
        assert_eq!(secrets.mask(&format!("saw x{value}.")), "saw x[masked].");
        assert!(!format!("{secrets:?}").contains(value));
    }
}

#[test]
fn paths_and_short_or_common_values_are_no_secrets() {
    let variables = [
        ("PWD", "/Work2026/app"),
        ("SSH_KEY", "/home/dev/.ssh/id_ed25519"),
        ("USE_TOKEN", "true"),
        ("DB_PASS", "abc"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("GIT_AUTHOR_NAME", "Ada Lovelace"),
        ("MAX_TOKENS", "12345678"),
    ];
    let text = variables.map(|(_, value)| value).join(" ");
    assert_eq!(environment(&variables).mask(&text), text);
}

#[test]
fn json_keeps_its_shape() {
    let json = r#"{"password": 1234, "apiKey": ["a", "b"], "n": 1.0, "args": ["--token", "c"], "e": "no password: ", "f": "g"}"#;
    assert_eq!(
        Secrets::default().mask_json(json),
        r#"{"password": "[masked]", "apiKey": ["[masked]", "[masked]"], "n": 1.0, "args": ["--token", "[masked]"], "e": "no password: ", "f": "g"}"#
    );
}

#[test]
fn a_line_of_near_misses_is_read_to_its_end() {
    for piece in [
        "name=password/x/value=",
        "value=name=password/name=password/",
        "mysql -p -a -P -w -u ",
        "key: secret, ",
    ] {
        let text = piece.repeat(20_000) + "\npassword=hunter2";
        assert!(mask_credentials(&text).ends_with("\npassword=[masked]"), "{piece}");
    }
}

#[test]
fn no_cut_in_an_endless_line_uncovers_a_secret() {
    let piece = "so ".repeat(20) + "password=hunter2 ";
    let count = (17 << 20) / piece.len();
    let masked = streamed(&Secrets::default(), piece.repeat(count).as_bytes(), 1 << 16);
    assert!(masked == piece.replace("hunter2", "[masked]").repeat(count).as_bytes());
}

fn tricky_text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        prop::sample::select(NAMED).prop_map(|form| form.replace('§', "hunter2")),
        "password|--token|Cookie|value|Bearer |://|-u |mysql| -p|name: |-----BEGIN PRIVATE KEY-----|tr0ub4dor|é|\\[masked\\]",
        "[ -/:-@\\[-`\n\x1b]{1,3}",
        "[a-zA-Z0-9]{1,24}",
    ];
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    #[test]
    fn masking_twice_changes_nothing(text in tricky_text()) {
        let secrets = environment(&[("DB_PASS", "tr0ub4dor")]);
        let once = secrets.mask(&text);
        prop_assert!(!once.contains("tr0ub4dor"));
        prop_assert_eq!(secrets.mask(&once), &*once);
    }

    #[test]
    fn a_line_of_json_stays_valid(key in tricky_text(), first in tricky_text(), second in tricky_text()) {
        let line = json!({key: [first, 1, second]}).to_string();
        prop_assert!(serde_json::from_slice::<Value>(&streamed(&Secrets::default(), line.as_bytes(), 9)).is_ok());
    }

    #[test]
    fn the_chunks_of_a_stream_do_not_count(text in tricky_text(), bytes in 1_usize..40) {
        let secrets = Secrets::default();
        prop_assert_eq!(streamed(&secrets, text.as_bytes(), bytes), streamed(&secrets, text.as_bytes(), 4096));
    }
}
