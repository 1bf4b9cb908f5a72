#!/usr/bin/env bash
# Installs hermes-sre for this user, and wires it into Hermes Agent if that is here. It needs no root.
#
#   ./install.sh [--dry-run] [--prefix DIR] [--hourly] [--briefing HH:MM] [--deliver TARGET]
#   ./install.sh --uninstall [--dry-run] [--prefix DIR]
#
# The program goes in DIR/bin. DIR is ~/.local, or /usr/local for root.
# --hourly, --briefing and --deliver are passed to `hermes-sre hermes install`.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
prefix=$HOME/.local
((EUID != 0)) || prefix=/usr/local
dry_run=false uninstall=false schedule=()

fail() {
  echo "install.sh: $1" >&2
  exit "${2:-1}"
}

while (($#)); do
  [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
  case $1 in
    --dry-run) dry_run=true ;;
    --uninstall) uninstall=true ;;
    --hourly) schedule+=("$1") ;;
    --prefix | --briefing | --deliver)
      [[ -n ${2:-} && $2 != --* ]] || fail "$1 needs a value; see --help" 2
      if [[ $1 == --prefix ]]; then prefix=${2/#\~\//$HOME/}; else schedule+=("$1" "$2"); fi
      shift
      ;;
    -h | --help) exec sed -n '2,8s/^# \?//p' "${BASH_SOURCE[0]}" ;;
    *) fail "unknown option $1; see --help" 2 ;;
  esac
  shift
done
[[ $(uname -s) == Linux ]] || fail "hermes-sre runs on Linux only"
program=$(realpath -ms -- "$prefix/bin/hermes-sre")

# step COMMAND...: runs it, or in a dry run shows it.
step() {
  if $dry_run; then echo "would run: ${*@Q}"; else "$@"; fi
}

hermes_home=${HERMES_HOME:-$HOME/.hermes}
# `hermes-sre dashboard` makes that folder too.
has_hermes() { [[ -d $hermes_home && $(ls -A "$hermes_home") != dashboard.html ]]; }
has_service() { [[ -e /etc/systemd/system/hermes-sre.service ]]; }

# The new program replaces the old in one move, so a failed build or a running server comes to no harm.
place_program() {
  local new=$program.new
  if [[ -e $here/go.mod ]] && command -v go >/dev/null; then
    echo "Building hermes-sre. The first build takes a few minutes."
    local make=(env CGO_ENABLED=0 go build -C "$here" -ldflags '-s -w' -o "$new" ./mcp-server)
  elif [[ -f $here/hermes-sre ]]; then
    local make=(install -m 755 "$here/hermes-sre" "$new")
  else
    fail "there is no hermes-sre beside this script, and no Go to build it; install Go from https://go.dev/dl/, or use a release archive"
  fi
  step mkdir -p "${program%/*}" || fail "cannot make ${program%/*}; choose another place with --prefix"
  step "${make[@]}" || fail "could not put the program in ${program%/*}; the lines above say why"
  step mv -f "$new" "$program"
}

install_all() {
  local status=0
  place_program
  $dry_run || echo "Installed $program"
  [[ :$PATH: == *:${program%/*}:* ]] || echo "Add ${program%/*} to your PATH."
  echo
  if has_hermes; then
    step "$program" hermes install "${schedule[@]}" || status=$?
  else
    echo "Hermes Agent was not found. Once it is set up, run: hermes-sre hermes install --hourly --briefing 08:00 --deliver telegram"
  fi
  echo
  if has_service; then
    echo "The system service has its own copy of the program. To bring that up to date:"
    echo "  sudo ${program@Q} service install --yes"
  else
    echo "Fixes need the system service. To add it:"
    if ((EUID == 0)); then
      echo "  ${program@Q} service install --yes"
    else
      echo "  sudo ${program@Q} service install --hermes-user $(id -un) --yes"
    fi
  fi
  echo
  # What the first check finds is news about the host, and no failure of the install.
  step "$program" check || true
  return "$status"
}

uninstall_all() {
  [[ -x $program ]] || fail "there is no $program; if you installed with --prefix, give it again"
  if has_hermes; then step "$program" hermes uninstall; fi
  step rm -f "$program"
  $dry_run || echo "Removed $program. The history and the settings were kept."
  if has_service; then echo "The system service is still there. To remove it: sudo /usr/local/libexec/hermes-sre/hermes-sre service uninstall --yes"; fi
}

if $uninstall; then uninstall_all; else install_all; fi
