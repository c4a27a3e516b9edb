#!/usr/bin/env bash
# Runs the false-finish story with all six real agents: alone, through `aside serve` and under
# `aside run`. They are installed in FOLDER first, which takes about 3 GB.
#
#   scripts/test-agents.sh FOLDER [TEST_FILTER]
#
# Needs Linux, python3.12, npm, tmux, ripgrep and iproute2. The agents get an empty environment, a
# throw-away home, a dummy key and a network that holds only loopback.
#
# The filter `long_hold` runs the four-minute holds instead, and `record` rewrites tests/captures.
set -euo pipefail
mkdir -p "${1:?name a folder for the agents}"
ASIDE_AGENTS=$(realpath "$1")
export ASIDE_AGENTS
cd "$(dirname "$0")/.."

python_agent() {
  [ -d "$ASIDE_AGENTS/$1" ] && return
  python3.12 -m venv "$ASIDE_AGENTS/$1"
  "$ASIDE_AGENTS/$1/bin/pip" install --quiet "${@:2}" || { rm -rf "${ASIDE_AGENTS:?}/$1"; exit 1; }
}
python_agent mini mini-swe-agent==2.4.6
python_agent openhands openhands-sdk==1.58.2 openhands-tools==1.58.2
python_agent harbor harbor==0.26.0
[ -d "$ASIDE_AGENTS/npm/node_modules" ] || npm install --prefix "$ASIDE_AGENTS/npm" --ignore-scripts \
  @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 opencode-ai@1.19.5

cargo test --locked --test aside --no-run
[ "$(id -u)" = 0 ] || as_root=--map-root-user
# The PID namespace ends whatever an agent leaves running.
unshare --net --pid --fork --kill-child --mount-proc ${as_root:-} \
  sh -c 'ip link set lo up && cargo test --locked --offline --test aside "agents::$0" -- --ignored --test-threads 3' "${2:-story}"
