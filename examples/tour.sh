#!/bin/sh -e
# Drives a page with shell verbs, and prints what an agent would read.
cd "$(dirname "$0")"

verb() {
  printf '\n$ onebrowser %s\n' "$*"
  "${ONEBROWSER:-onebrowser}" "$@" --headless --isolated --client tour
}

trap 'verb close' EXIT
verb navigate "$PWD/errands.html"
verb type 'New errand' 'Buy stamps' --submit
verb click 'Buy stamps'
