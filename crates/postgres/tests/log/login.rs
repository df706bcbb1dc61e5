//! Passwords, variables and TLS. `psql` is tried in each case too, and must fare the same.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use unstall_events::{Log, Position};
use unstall_postgres::{PostgresLog, Target};

use crate::server::Server;

const WORKS: Result<(), &str> = Ok(());

struct User {
    server: Server,
    home: TempDir,
}

impl User {
    fn new() -> Option<Self> {
        Some(Self { server: Server::private()?, home: tempfile::tempdir().unwrap() })
    }

    fn write(&self, name: &str, text: &str, mode: u32) {
        let path = self.home.path().join(name);
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }

    fn shell(&self, script: &str) {
        let output = Command::new("bash").args(["-ec", script]).current_dir(&self.home).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Restarts the server with these `rules` and `settings`, and with files from the home folder.
    fn set_up_server(&self, rules: &str, settings: &str, files: &[(&str, &str)]) {
        let data = self.server.folder.join("data");
        self.server.control("stop");
        fs::write(data.join("pg_hba.conf"), rules).unwrap();
        fs::write(data.join("postgresql.auto.conf"), settings).unwrap();
        for (from, to) in files {
            fs::copy(self.home.path().join(from), data.join(to)).unwrap();
            chown(data.join(to), Some(data.metadata().unwrap().uid()), None).unwrap();
        }
        self.server.control("start");
    }

    /// Logs in. `PORT`, `SOCKETS` and `~` stand for the server's port and folder, and the home folder.
    #[track_caller]
    fn check(&self, url: &str, variables: &[(&str, &str)], expected: Result<(), &str>) {
        let text = |path: &Path| path.to_str().unwrap().to_owned();
        let expand = |it: &str| {
            it.replace("PORT", &self.server.port.to_string())
                .replace("SOCKETS", &text(&self.server.folder))
                .replace('~', &text(self.home.path()))
        };
        let defaults =
            [("HOME", "~"), ("PGPORT", "PORT"), ("PGHOST", "127.0.0.1"), ("PGDATABASE", "postgres")];
        let env: Vec<_> =
            defaults.iter().chain(variables).map(|(name, value)| (*name, expand(value))).collect();
        let url = expand(url);

        let psql =
            self.server.program("psql").envs(env.clone()).args(["-Xw", "-c", "", &url]).output().unwrap();
        let psql_says = String::from_utf8_lossy(&psql.stderr);
        assert_eq!(psql.status.success(), expected.is_ok(), "psql differs: {psql_says}");

        let look_up = |name: &str| env.iter().rfind(|(it, _)| *it == name).map(|(_, value)| value.clone());
        let mut log = PostgresLog::new(Target::parse(&url, look_up).unwrap());
        match (log.read(&mut Position::default()).map_err(|error| error.to_string()), expected) {
            (Ok(_), Ok(())) => {}
            (Err(error), Err(words)) => assert!(error.contains(words) && !error.contains("3cr"), "{error}"),
            (outcome, _) => panic!("{outcome:?}"),
        }
    }
}

#[test]
fn passwords_and_variables_work_as_for_psql() {
    let Some(user) = User::new() else { return };
    user.server.sql("postgres", "CREATE ROLE ann LOGIN PASSWORD 's3cr:t#?'");
    user.set_up_server("local all tester trust\nhost all all 127.0.0.1/32 scram-sha-256", "", &[]);

    user.check("postgres://ann:s3cr%3At%23%3F@127.0.0.1:PORT/postgres", &[], WORKS);
    user.check("postgres://ann:s3cr:t#?@/", &[("PGPASSWORD", "wrong")], WORKS);
    user.check("postgres://", &[("PGUSER", "ann"), ("PGPASSWORD", "s3cr:t#?")], WORKS);
    user.check("postgres://ann:s3cr3t@/", &[], Err("password authentication failed"));
    user.check("postgres://ann@/", &[], Err("asks for a password"));
    user.check("postgres://tester@/", &[("PGHOST", "SOCKETS"), ("PGSSLMODE", "require")], WORKS);
    user.check("postgres://tester@/nowhere?host=SOCKETS", &[], Err("does not exist"));
    user.check("postgres://tester@/?host=~,SOCKETS", &[], WORKS);

    let passwords =
        "# Comment\n*:*:*:bob:no\n127.0.0.1:*:other:ann:no\r\n127.0.0.1:*:postgres:ann:s3cr\\:t#?\r\n";
    user.write("elsewhere", passwords, 0o600);
    user.check("postgres://ann@/", &[("PGPASSFILE", "~/elsewhere")], WORKS);
    user.write(".pgpass", passwords, 0o644);
    user.check("postgres://ann@/", &[], Err("chmod 600"));
    user.write(".pgpass", passwords, 0o600);
    user.check("postgres://ann@/", &[], WORKS);
    user.check("postgres://ann@/?sslmode=require", &[], Err("server does not support TLS"));

    user.check("postgres://ann@/", &[("PGREQUIRESSL", "1")], Err("server does not support TLS"));
    user.check("postgres://ann@/?requiressl=1", &[], Err("server does not support TLS"));
    user.check("postgres://ann@/", &[("PGREQUIRESSL", "1"), ("PGSSLMODE", "prefer")], WORKS);
    user.check("postgres://ann@/?fallback_application_name=night&krbsrvname=postgres", &[], WORKS);

    user.write(".pg_service.conf", "[night]\nuser=ann\n", 0o644);
    user.check("postgres://", &[("PGSERVICE", "night"), ("PGUSER", "nobody")], WORKS);
}

/// Makes authorities, and certificates that are modern, in version 1, expired and self-signed.
const MAKE_CERTIFICATES: &str = r#"
    umask 077
    request() { openssl req -new -nodes -newkey rsa:2048 -keyout "$1.key" -subj "/CN=$2" "${@:3}"; }
    sign() { request "$1" "$2" | openssl x509 -req -CA "$3.crt" -CAkey "$3.key" -out "$1.crt" "${@:4}"; }
    request root authority -x509 -out root.crt
    request stranger authority -x509 -out stranger.crt
    request self localhost -x509 -out self.crt
    sign modern other root -extfile <(echo subjectAltName=DNS:localhost,IP:127.0.0.1)
    sign named localhost root -extfile <(echo basicConstraints=CA:false)
    sign misnamed localhost root -extfile <(echo subjectAltName=DNS:other)
    sign plain localhost root
    sign expired localhost root -days -1
    sign carl carl root
    printf '[ca]\ndefault_ca=it\n[it]\ndatabase=index\ndefault_md=sha256\ncrlnumber=number\n' >ca.cnf
    touch index; echo 01 >number
    authority() { openssl ca -config ca.cnf -cert root.crt -keyfile root.key "$@"; }
    authority -gencrl -crldays 1 -out empty.crl
    authority -revoke modern.crt
    authority -gencrl -crldays 1 -out revoked.crl
"#;

#[test]
fn tls_works_as_for_psql() {
    let Some(user) = User::new() else { return };
    user.shell(MAKE_CERTIFICATES);
    user.server.sql(
        "postgres",
        "CREATE ROLE carl LOGIN; CREATE ROLE bare LOGIN; CREATE ROLE ann LOGIN PASSWORD 'x'",
    );
    let serve = |name: &str, version: &str| {
        let rules = "hostssl all tester all trust\nhostssl all carl all cert\nhostnossl all bare all trust\n\
                     hostssl all ann all scram-sha-256";
        let settings = format!("ssl = on\nssl_ca_file = 'root.crt'\nssl_max_protocol_version = '{version}'");
        let (certificate, key) = (format!("{name}.crt"), format!("{name}.key"));
        let files = [(&*certificate, "server.crt"), (&*key, "server.key"), ("root.crt", "root.crt")];
        user.set_up_server(rules, &settings, &files);
    };
    let url = |query: &str| format!("postgres://tester@localhost/?hostaddr=127.0.0.1&{query}");
    let (full, any_name) =
        ("sslmode=verify-full&sslrootcert=~/root.crt", "sslmode=verify-ca&sslrootcert=~/root.crt");

    serve("modern", "TLSv1.3");
    user.check("postgres://tester@/", &[], WORKS);
    user.check("postgres://bare@/", &[], WORKS);
    user.check("postgres://bare@/?sslmode=require", &[], Err("no pg_hba.conf entry"));
    user.check("postgres://ann:x@/?channel_binding=require", &[], WORKS);
    user.check(&url("sslmode=allow"), &[], WORKS);
    user.check(&url("sslmode=disable"), &[], Err("no pg_hba.conf entry"));
    user.check(&url("sslmode=verify-ca"), &[], Err("there is no root certificate"));
    user.check(
        "postgres://tester@/",
        &[("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", "~/root.crt")],
        WORKS,
    );
    user.check(&url(&format!("{full}&sslcrl=~/empty.crl")), &[], WORKS);
    user.check(&url(&format!("{full}&sslcrl=~/revoked.crl")), &[], Err("Revoked"));
    user.check("postgres://carl@/?sslmode=require", &[], Err("requires a valid client certificate"));
    user.check("postgres://carl@/?sslcert=~/carl.crt&sslkey=~/carl.key", &[], WORKS);

    for (certificate, version) in
        [("modern", "TLSv1.2"), ("named", "TLSv1.3"), ("plain", "TLSv1.2"), ("plain", "TLSv1.3")]
    {
        serve(certificate, version);
        user.check(&url("sslmode=require"), &[], WORKS);
        user.check(&url(full), &[], WORKS);
        user.check(&url(&format!("{any_name}&host=alias")), &[], WORKS);
        user.check(&url(&format!("{full}&host=alias")), &[], Err("NotValidForName"));
        user.check(&url("sslmode=require&sslrootcert=~/stranger.crt"), &[], Err("invalid peer certificate"));
    }
    serve("misnamed", "TLSv1.2");
    user.check(&url(full), &[], Err("NotValidForName"));
    user.check(&url("sslmode=require&ssl_min_protocol_version=TLSv1.3"), &[], Err("TLS handshake"));
    serve("expired", "TLSv1.3");
    user.check(&url(any_name), &[], Err("Expired"));

    serve("self", "TLSv1.3");
    user.check(&url(full), &[], Err("invalid peer certificate"));
    user.shell("mkdir .postgresql; cp self.crt .postgresql/root.crt; for it in crt key; do cp -p carl.$it .postgresql/postgresql.$it; done");
    user.check(&url("sslmode=verify-full&user=carl"), &[], WORKS);
    user.shell("chmod 644 .postgresql/postgresql.key");
    user.check(&url("sslmode=verify-full&user=carl"), &[], Err("chmod 600"));
}
