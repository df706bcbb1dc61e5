#!/usr/bin/env bash
# A throwaway PostgreSQL server on loopback, for tests and benchmarks. It lives until stdin closes.
#
# Prints "PORT FOLDER BINARIES" once it is up. Then each line of stdin is `stop`, `crash` or `start`, and is
# answered with `ok`. The superuser `tester` needs no password. Exits with 77 if PostgreSQL is not installed.
set -euo pipefail
unset "${!PG@}"

initdb=$(printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -1)
[ -x "$initdb" ] || initdb=$(command -v initdb) || exit 77
bin=$(dirname "$(readlink -f "$initdb")")

folder=$(mktemp -d /tmp/unstall-pg.XXXXXX)
cd "$folder"
as_owner=(env)
if [ "$(id -u)" = 0 ]; then
  # PostgreSQL refuses to run as root.
  chown nobody "$folder"
  as_owner=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi
control() { "${as_owner[@]}" "$bin/pg_ctl" --pgdata data --log log --silent --timeout 120 "$@" </dev/null >&2; }
trap 'control stop --mode immediate 2>/dev/null || true; rm -rf "$folder"' EXIT

"${as_owner[@]}" "$initdb" --pgdata data --username tester --auth trust --encoding UTF8 --no-locale --no-sync >/dev/null
printf '%s\n' "listen_addresses = '127.0.0.1'" "unix_socket_directories = '$folder'" >>data/postgresql.conf
for tries_left in 4 3 2 1 0; do
  # Below the ports of outgoing connections, one of which could take it during a restart.
  port=$((20000 + RANDOM % 10000))
  echo "port = $port" >>data/postgresql.conf
  control start && break
  [ "$tries_left" -gt 0 ] || { cat log >&2; exit 1; }
done
echo "$port $folder $bin"

while read -r command; do
  case $command in
    stop) control stop --mode fast ;;
    crash) control stop --mode immediate ;;
    start) control start ;;
  esac
  echo ok
done
