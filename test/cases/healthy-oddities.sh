# Nothing is wrong: a full read-only image, a finished one-shot, odd process names, binary log lines, page cache.
expect=quiet seconds=10
traits='core alone'
prepare() {
  service "$A" <<<"signal.signal(signal.SIGUSR1, lambda *_: garbage()); serve($P)"
  service "$B" Type=oneshot <<<'print("backup done, 0 errors")'
  volume "/snap/$C/1" size=8m
  fill "/snap/$C/1/image" 8 2>/dev/null
  mount -o remount,ro "/snap/$C/1"
  remember "$A"
}
config() { cat <<YAML
mem_threshold: 50
watched_services: [$A, $B]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [$A, $B]}
YAML
}
inject() {
  cp /bin/sleep '/tmp/a) R 1 (b'
  stray '/tmp/a) R 1 (b' 100
  systemctl kill -s USR1 "$A"
  systemd-run -q --wait dd if=/dev/zero of=/var/tmp/cached bs=1M count=1300 conv=fsync status=none
}
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched "$A" && (($(starts "$B") == 1)); }
