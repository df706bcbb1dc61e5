# One conversation, for both loops. A usage limit costs no try: the conversation goes on after it.
ask() {
    said=$(echo "$1" | claude -p)
    while echo "$said" | grep -q usage_limit_reached; do
        said=$(echo "$1" | claude -p --continue)
    done
}
