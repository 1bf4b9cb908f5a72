# B is bound to C, and A requires B. C is killed, so systemd stops the other two. Starting C does not bring them back.
expect=healed culprit="$C" why='KILL|signal'
prepare() {
  service "$C" <<<"serve($R)"
  service "$B" '[Unit]' "BindsTo=$C.service" "After=$C.service" <<<"serve($Q)"
  service "$A" '[Unit]' "Requires=$B.service" "After=$B.service" <<<"serve($P)"
}
inject() { systemctl kill -s KILL "$C"; }
unharmed() { (($(starts "$C") <= 2)); }
mend() { systemctl start "$A"; }
config() { cat <<YAML
watched_services: [$A, $B, $C]
probes: [{url: "http://127.0.0.1:$P/", timeout_seconds: 2}]
remediation_allowlist: {restart_services: [$A, $B, $C]}
YAML
}
healthy() { answers "127.0.0.1:$P"; }
