#!/bin/sh
# A project's test suite. A file in src/ fails if it says BAD, or NEEDS one that is missing, or CLASHES with one that
# is there. A test can add to it with the script `check` in its home.
echo >> ~/checks
test ! -e ~/check || . ~/check
status=0
for file in src/*; do
  test -f "$file" || continue
  while read -r word other _; do
    case $word in
      BAD) problem="is broken" ;;
      NEEDS) test -e "src/$other" && continue; problem="needs $other" ;;
      CLASHES) test -e "src/$other" || continue; problem="clashes with $other" ;;
      *) continue ;;
    esac
    echo "$file:1:1: error: ${file#src/} $problem"
    status=1
  done < "$file"
done
exit $status
