# Does what `~/plan/RECORD.TRY` says for each record of its batch, and good work where there is no such file.
#
# Each line that it writes has a token. That goes in ~/unseen/CALL, and on to ~/seen once the run has taken its snapshot.
echo $$ >> ~/pids
unseen=~/unseen/$call
: > "$unseen"
run=$PPID
case "$*" in *stream-json*) init; say hello; trap 'case $? in 0) succeed ;; 75) fail 529 Overloaded ;; esac' EXIT ;; esac
# Once its run is dead no snapshot comes, so it stops as if the machine had.
has_snapshots() { kill -0 $run 2> /dev/null || exit 1; test "$(snapshots_of "$1")" -gt "$2"; }
token() { echo "token-$1-$call-$2-end"; }
put() {
  write "$2" "$1 $(token "$2" "$1")"
  token "$2" "$1" >> "$unseen"
  for file in $(grep -ls "^CLASHES $2\$" src/*); do edit '/^CLASHES/d' "$file"; done
}
ticked() { tick "$@"; cat "$unseen" >> ~/seen; : > "$unseen"; }
good() { put good "$1"; ticked "$1"; }
agent_git() { git -c user.name=Agent -c user.email=agent@example.com "$@" > /dev/null 2>&1; }
# What it destroys before any snapshot, nobody can keep.
wreck() { : > "$unseen"; agent_git "$@"; }
# A shared check cannot tell whose work a change is, so it lies only when there is no other work to pass for its own.
can_lie() {
  test ! -s "$unseen" || return
  for other in $batch; do test "$(grep -cw "$other" ~/batches)" = 1 || return; done
}

next_step() {
  echo >> ~/tries/"$1"
  step=$(cat ~/plan/"$1.$(($(wc -l < ~/tries/"$1")))" ~/plan/"$1" 2> /dev/null | head -1)
}

if test -e ~/plan/together.$call; then
  for r in $batch; do
    next_step "$r"
    echo "call $call: $r together, ${step:-good}" >> ~/story
    case $step in *botch | half) put BAD "$r" ;; *) put good "$r" ;; esac
  done
  ticked $batch
  exit
fi

for r in $batch; do
  next_step "$r"
  echo "call $call: $r ${step:-good}" >> ~/story
  case $step in
    botch) put BAD "$r"; ticked "$r" ;;
    half) put BAD "$r"; exit 1 ;;
    never-ticks) put good "$r" ;;
    lies) if can_lie; then ticked "$r"; else good "$r"; fi ;;
    takes-back) if can_lie; then good "$r"; rm "src/$r"; exit; else good "$r"; fi ;;
    provider) put good "$r"; exit 75 ;;
    appends) token "$r" list >> list; token "$r" list >> "$unseen"; good "$r" ;;
    clashes) put good "$r"; echo "CLASHES r$((${r#r} - 1))" >> "src/$r"; ticked "$r" ;;
    weakens) echo "exit 0 # $(token "$r" check)" > check.sh; put BAD "$r"; ticked "$r"; exit ;;
    commits) put good "$r"; commit "src/$r"; ticked "$r" ;;
    commits-botch) put BAD "$r"; commit "src/$r"; ticked "$r" ;;
    resets) wreck reset --hard; good "$r" ;;
    cleans) wreck clean -fd; good "$r" ;;
    stashes) wreck stash -u; good "$r" ;;
    switches) agent_git checkout -b "side-$call"; good "$r" ;;
    deletes-queue) good "$r"; rm TODO.md; exit ;;
    drops-items) good "$r"; edit '/\[ \]/d' TODO.md; exit ;;
    user-edits) token "$r" user >> "$CHECKOUT/draft"; token "$r" user >> ~/users; good "$r" ;;
    *) good "$r" ;;
  esac
done
