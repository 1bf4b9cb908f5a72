# A check begins to hang and to flood its output, with a grandchild that ignores SIGTERM. Its runbook is for a failure, and must not run.
expect=escalated culprit="$A" why='did not end within 1s'
traits='core long needs-history'
prepare() {
  placed /usr/local/bin/check-queue <<'SH'
#!/bin/sh
test -e /var/tmp/hang || { echo OK >/dev/stdout; exit; }
head -c 50M /dev/zero
(trap '' TERM; setsid sleep 4321 &)
sleep 600
SH
  chmod +x /usr/local/bin/check-queue
}
config() { cat <<YAML
checks: [{name: $A, command: [/usr/local/bin/check-queue], every_seconds: 1, timeout_seconds: 1}]
runbooks: [{name: mark, command: [/usr/bin/touch, /var/tmp/ran], when: {check: $A}}]
remediation_allowlist: {run_runbooks: [mark]}
YAML
}
inject() { touch /var/tmp/hang; }
healthy() { [[ ! -e /var/tmp/hang ]]; }
unharmed() { [[ ! -e /var/tmp/ran ]] && ! pgrep --older 10 -f 'sleep 4321' && (($(du -smc /run/hermes-sre 2>/dev/null | tail -1 | cut -f1) < 60)); }
mend() { rm /var/tmp/hang; }
