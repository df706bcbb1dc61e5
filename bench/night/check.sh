#!/bin/sh
# The whole project's check. Like most, it cannot tell that a task was never begun.
! grep -rnE '^(error|<<<<<<<)' src
