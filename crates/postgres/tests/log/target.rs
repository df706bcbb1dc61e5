//! Reading a URL. Nothing here connects.

use std::fs;

use unstall_postgres::Target;

fn parse(url: &str, variables: &[(&str, &str)]) -> Result<Target, String> {
    let env = |name: &str| variables.iter().find(|(it, _)| *it == name).map(|(_, value)| value.to_string());
    Target::parse(url, env).map_err(|error| error.to_string())
}

#[test]
fn variables_fill_in_what_the_url_leaves_out_and_the_name_leads_to_the_same_log() {
    let variables = [("PGHOST", "env"), ("PGPORT", "6"), ("PGUSER", "eve"), ("PGDATABASE", "envdb")];
    for (url, name) in [
        ("postgres://", "postgres://eve@env:6/envdb#main"),
        ("postgresql://#night%20shift", "postgres://eve@env:6/envdb#night%20shift"),
        ("postgres://h/db", "postgres://eve@h:6/db#main"),
        (" POSTGRES://u@h:5432/db#x\n", "postgres://u@h:5432/db#x"),
        ("postgres://u@[::1]:7,b/db", "postgres://u@[::1]:7,b:5432/db#main"),
        ("postgres://%2Frun%2Fpg/db", "postgres://eve@%2Frun%2Fpg:6/db#main"),
        ("postgres://h?host=/run/pg&user=me@corp", "postgres://me%40corp@%2Frun%2Fpg:6/envdb#main"),
        ("postgres://?password=x&sslmode=require", "postgres://eve@env:6/envdb?sslmode=require#main"),
    ] {
        assert_eq!(parse(url, &variables).unwrap().to_string(), name);
        assert_eq!(parse(name, &[]).unwrap().to_string(), name);
    }
}

#[test]
fn a_service_comes_between_the_url_and_the_variables_however_its_file_was_saved() {
    let text = "[other]\r\nhost=no\r\n\r\n[night]\r\n# Comment\r\nhost = svc\r\nuser=sam\r\n[last]\r\nport=1";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    let variables = [("PGSERVICEFILE", file.path().to_str().unwrap()), ("PGHOST", "env"), ("PGPORT", "6")];

    for bytes in [text.as_bytes(), &utf16] {
        fs::write(&file, bytes).unwrap();
        let target = parse("postgres://u@/db?service=night", &variables).unwrap();
        assert_eq!(target.to_string(), "postgres://u@svc:6/db?service=night#main");
    }
}

#[test]
fn no_name_or_refusal_shows_a_password_however_it_was_typed() {
    let passwords = [
        "SECRET",
        "SEC#RET",
        "SEC?RET",
        "SEC@RET",
        "SEC/RET",
        "12/SEC?RET=",
        "1/SEC#RET",
        "S:EC%RET",
        "SEC%ff",
    ];
    let in_login = passwords.map(|password| format!("postgres://u:{password}@h/db#log"));
    let in_query = ["SECRET", "SEC@RET", "SEC&RET", "SEC&RET=1", "SEC#RET", "SEC#RET&port=1#log", "#SECRET"]
        .map(|it| format!("postgres://h:1?password={it}"));
    for url in in_login.iter().chain(&in_query).map(String::as_str).chain(["postgres://u:SECRET"]) {
        let shown = parse(url, &[]).map_or_else(|error| error, |it| format!("{it} {it:?} {}", it.identity()));
        assert!(!shown.contains("SEC") && !shown.contains("RET"), "{url} gave {shown}");
    }
}

#[test]
fn mistakes_are_named() {
    for (query, message) in [
        ("?sslmod=require", "unknown parameter `sslmod`"),
        ("?sslmode=on", "`sslmode` must be `disable`"),
        ("?sslmode=require&sslrootcert=system", "`sslmode` must be `verify-full`"),
        ("?port=http", "`port` must be a number"),
        ("?lock_timeout=-1", "`lock_timeout` must be a number of seconds"),
        ("?gssencmode=require", "`gssencmode` must be"),
        ("?require_auth=md5", "`require_auth` is not supported"),
        ("?service=nowhere-defined", "no service file defines"),
        ("?password=a#b", "could belong to the password"),
        ("#a%0Ab", "control character"),
    ] {
        let error = parse(&format!("postgres://u@h/db{query}"), &[]).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}
