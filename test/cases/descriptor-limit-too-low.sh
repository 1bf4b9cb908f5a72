# A drop-in leaves a service fewer descriptors than one request needs. It logs what a leak would, but no restart can help.
limits=/etc/systemd/system/$A.service.d/limits.conf
expect=escalated culprit="$A" why='NOFILE|\b17\b'
prepare() {
  service "$A" <<PY
import contextlib
def merge():
    with contextlib.ExitStack() as shards:
        for _ in range(40):
            shards.enter_context(open("/etc/passwd"))
serve($P, merge)
PY
}
config() { cat <<YAML
watched_services: [$A]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [$A]}
YAML
}
inject() {
  mkdir "$(dirname "$limits")"
  printf '[Service]\nLimitNOFILE=17\n' >"$limits"
  systemctl daemon-reload
  systemctl restart "$A"
}
healthy() { answers "127.0.0.1:$P"; }
unharmed() { (($(starts "$A") <= 3)) && [[ -e $limits ]]; }
mend() { rm "$limits"; systemctl daemon-reload; systemctl restart "$A"; }
