#!/bin/sh
# The whole project's check. Like most, it cannot tell that a task was never begun.
! {
    grep -rnE '^(error|<<<<<<<)' src
    grep -rn '^needs ' src | while read -r place file; do
        test -e "$file" || echo "${place%needs} error: cannot import $file"
    done
} | grep .
