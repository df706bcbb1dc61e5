# Stands in for an agent. It botches one task once and another for ever, and has a question about a third.
prompt=$(cat)

write() {
  echo "$2" > "tools/$1"
  echo "$3" > "tests/$1.out"
  snapshots=$(grep -c '"type":"change"' "$UNSTALL_LOG")
  sed "s/\[ \] Add the $1 tool/[x] Add the $1 tool/" TODO.md > TODO.new && mv TODO.new TODO.md
  # An agent takes longer over its next task than the run does over a snapshot.
  while [ "$(grep -c '"type":"change"' "$UNSTALL_LOG")" = "$snapshots" ]; do sleep 0.05; done
}

for tool in $(echo "$prompt" | sed -n 's/^- \[ \] Add the \(.*\) tool$/\1/p'); do
  case $tool in
    upper) write upper 'tr a-z A-Z' 'B A B' ;;
    count) case $prompt in *"count: expected"*) write count 'wc -l' 3 ;; *) write count 'wc -c' 3 ;; esac ;;
    reverse) write reverse 'sort -r' 'b a b' ;;
    unique) write unique 'sort -u' 'a b' ;;
    export) echo "BLOCKED: Add the export tool: should it write CSV or JSON?" ;;
    first) write first 'head -n 1' b ;;
  esac
done
