#!/bin/sh
# Every scripted worker starts with this. What it notes for the test goes in its home, outside the project.
#
# $batch holds its records, and $call counts all conversations from 1.
PATH=/usr/bin:/bin
role=${0##*/}
batch=$(grep -o '{"id":"[^"]*"' "$UNSTALL_BATCH" | cut -d'"' -f4 | awk '!seen[$0]++' | paste -sd' ' -)
call=1
until (set -C; echo "$*" > ~/arguments$call) 2> /dev/null; do
  while call=$((call + 1)); test -e ~/arguments$call; do :; done
done
cat > ~/prompt$call
if test "$role" = worker; then echo "$batch"; else echo "$role: $batch"; fi >> ~/batches

# Waits until a command succeeds. The test fails if it never does.
eventually() {
  patience=3000
  until "$@"; do
    test $((patience -= 1)) -gt 0 || { echo "call $call: $*" >> ~/gave-up; exit 99; }
    sleep 0.02
  done
}
await() { eventually test -e ~/"$1"; }
hang() { echo $$ >> ~/pids; touch ~/hanging; exec sleep 600; }
has() { case " $batch " in *" $1 "*) ;; *) false ;; esac; }
# Succeeds only the first time that it is called with this name.
first() { mkdir ~/"first-$1" 2> /dev/null; }

# The work of a record is its file in src/. See check.sh for what fails.
write() { mkdir -p src; echo "$2" > "src/$1"; }
work() { for r; do write "$r" "good $r of call $call"; done; }
botch() { for r; do write "$r" "BAD $r of call $call"; done; }
commit() { git add -- "$@" && git -c user.name=Agent -c user.email=agent@example.com commit -qm "Agent: $*" -- "$@"; }

queue=TODO.md
edit() { sed "$1" "$2" > ~/edited$call && cat ~/edited$call > "$2"; }
# Ticks records in one write, and does not wait.
mark() { test ! -e "$queue" || edit "$(for r; do echo "s/\[ \] $r\$/[x] $r/"; done)" "$queue"; }
snapshots_of() { grep -s '"type":"change"' "$UNSTALL_LOG" | grep -cF "\"$1\""; }
has_snapshots() { test "$(snapshots_of "$1")" -gt "$2"; }
# Makes a claim of $1 with the command after it, and waits until the run has taken its snapshot.
claim() {
  claimed=$1 earlier=$(snapshots_of "$1")
  shift
  "$@"
  test ! -e ~/in-git || eventually has_snapshots "$claimed" "$earlier"
}
tick() { grep -qs "\[x\] $1\$" "$queue" || claim "$1" mark "$@"; }
finish() { for task; do work "$task"; tick "$task"; done; }
# Does and ticks the batch in order, but botches the records given.
botching() {
  for task in $batch; do
    case " $* " in *" $task "*) botch "$task" ;; *) work "$task" ;; esac
    tick "$task"
  done
}

# These print Claude Code's stream. A resumed conversation keeps its ID, and reports the cost of all its turns.
session=s-$call
case " $* " in *" --resume "*) session=$(echo "$*" | sed 's/.*--resume \([^ ]*\).*/\1/') ;; esac
said=ok lines=0 denials=
line() { printf '{"session_id":"%s",%s}\n' "$session" "$1"; }
init() { line '"type":"system","subtype":"init","model":"claude-x","apiKeySource":"'"${1:-none}"'"'; }
usage='"usage":{"input_tokens":1000,"output_tokens":100}'
block() { line '"type":"assistant","message":{"id":"m'$call-$((lines += 1))'","model":"claude-x",'$usage',"content":['"$1"']}'; }
say() { said=$1; block '{"type":"text","text":"'"$1"'"}'; }
tool() { block '{"type":"tool_use","id":"t","name":"Bash","input":{"command":"make"}}'; }
output() { line '"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"'"$1"'"}]}'; }
deny() { denials='{"tool_name":"'$1'","tool_use_id":"t","tool_input":{"file_path":"src/r1"}}'; }
retry() { line '"type":"system","subtype":"api_retry","attempt":1,"error_status":429,"error":"rate_limit","retry_delay_ms":'"$1"; }
limit() { line '"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":'$(($(date +%s) + $1))'}'; }
succeed() {
  echo "${1:-0} $lines" >> ~/"cost-$session"
  totals=$(awk '{ usd += $1; n += $2 } END { printf "\"total_cost_usd\":%s,\"modelUsage\":{\"claude-x\":{\"inputTokens\":%d,\"outputTokens\":%d,\"costUSD\":%s}}", usd, n * 1000, n * 100, usd }' ~/"cost-$session")
  tokens='"usage":{"input_tokens":'$((lines * 1000))',"output_tokens":'$((lines * 100))'}'
  line '"type":"result","subtype":"success","is_error":false,"result":"'"$said"'",'"$totals,$tokens"',"permission_denials":['"$denials"']'
}
fail() { line '"type":"result","subtype":"success","is_error":true,"api_error_status":'"$1"',"result":"'"$2"'"'; exit 1; }
