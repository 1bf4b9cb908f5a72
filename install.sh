#!/usr/bin/env bash
# Installs hermes-sre. With sudo it makes the copy from which `sudo hermes-sre setup` does the rest.
#
#   sudo ./install.sh [--dry-run] [--prefix DIR]
#   ./install.sh [--dry-run] [--prefix DIR] [--hourly] [--briefing HH:MM] [--deliver TARGET]
#   [sudo] ./install.sh --uninstall [--dry-run] [--prefix DIR]
#
# The program goes in DIR/bin. DIR is /usr/local for root, and otherwise ~/.local.
# Without root, it wires the program into your own Hermes Agent, which can then diagnose and fix little.
# --hourly, --briefing and --deliver are passed to `hermes-sre hermes install`.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
prefix=$HOME/.local
if ((EUID == 0)); then
  prefix=/usr/local
  umask 022 # Hermes's account runs the program too
fi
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
    -h | --help) exec sed -n '2,10s/^# \?//p' "${BASH_SOURCE[0]}" ;;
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

# sudo drops the caller's PATH and Go settings, so their own login is asked for those.
callers_go_env() {
  [[ $EUID == 0 && -n ${SUDO_USER:-} ]] || return 0
  runuser -l "$SUDO_USER" -c "go env $1" 2>/dev/null </dev/null | tail -n 1 || true
}

find_go() {
  local root
  root=$(callers_go_env GOROOT)
  [[ $root && -x $root/bin/go ]] && echo "$root/bin/go" && return
  PATH=$PATH:/usr/local/go/bin:/snap/bin command -v go
}

# The new program replaces the old in one move, so a failed build or a running server comes to no harm.
place_program() {
  local new=$program.new go
  if [[ -e $here/go.mod ]] && go=$(find_go); then
    echo "Building hermes-sre. The first build takes a few minutes."
    local make=(env CGO_ENABLED=0 GOPROXY="${GOPROXY:-$(callers_go_env GOPROXY)}" "$go" build -C "$here" -ldflags '-s -w' -o "$new" ./mcp-server)
  elif [[ -f $here/hermes-sre ]]; then
    local make=(install -m 755 "$here/hermes-sre" "$new")
  else
    fail "there is no hermes-sre beside this script, and no Go to build it; install Go from https://go.dev/dl/, or use a release archive"
  fi
  step mkdir -p "${program%/*}" || fail "cannot make ${program%/*}; choose another place with --prefix"
  step "${make[@]}" || fail "could not put the program in ${program%/*}; the lines above say why"
  step mv -f "$new" "$program"
}

# setup_command prints the command that does the rest. Some systems leave /usr/local/bin out of sudo's PATH.
setup_command() {
  if ((EUID != 0)); then
    echo "sudo ${here@Q}/install.sh && sudo hermes-sre setup"
  elif [[ $(command -v hermes-sre) == "$program" ]]; then
    echo "sudo hermes-sre setup"
  else
    echo "sudo ${program@Q} setup"
  fi
}

install_for_root() {
  if has_hermes && [[ -O $hermes_home ]]; then
    step "$program" hermes install "${schedule[@]}"
  elif ((${#schedule[@]})); then
    echo "Nothing was scheduled, as root has no Hermes. setup does that, and takes --deliver and --briefing."
  fi
  if has_service; then
    echo "To bring the service and Hermes up to date: $(setup_command)"
  else
    echo "Next: $(setup_command) --hermes-user NAME --deliver telegram"
    echo "With no Hermes, leave out both flags."
  fi
}

install_for_user() {
  local status=0
  [[ :$PATH: == *:${program%/*}:* ]] || echo "Add ${program%/*} to your PATH."
  echo
  if has_hermes; then
    step "$program" hermes install "${schedule[@]}" || status=$?
  else
    echo "Hermes Agent was not found. Once it is set up, run: hermes-sre hermes install --hourly --briefing 08:00 --deliver telegram"
  fi
  echo
  # What the first check finds is news about the host, and no failure of the install.
  step "$program" check || true
  echo
  if has_service; then
    echo "The system service has its own copy of the program. To bring that up to date:"
  else
    echo "Pages and fixes need the system service, and a copy of the program that only root can write. To add both:"
  fi
  echo "  $(setup_command)"
  return "$status"
}

uninstall_all() {
  [[ -x $program ]] || fail "there is no $program; if you installed with --prefix, give it again"
  if ((EUID == 0)) && has_service; then
    # This goes to the Hermes that the service's config names, and fails if there is none.
    step "$program" hermes uninstall || echo "No Hermes was changed."
    step "$program" service uninstall --yes
  elif has_hermes; then
    step "$program" hermes uninstall
  fi
  step rm -f "$program"
  $dry_run || echo "Removed $program. The history and the settings were kept."
  if ((EUID != 0)) && has_service; then
    echo "The system service is still there. To remove it: sudo /usr/local/libexec/hermes-sre/hermes-sre service uninstall --yes"
  fi
}

if $uninstall; then
  uninstall_all
else
  place_program
  $dry_run || echo "Installed $program"
  if ((EUID == 0)); then install_for_root; else install_for_user; fi
fi
