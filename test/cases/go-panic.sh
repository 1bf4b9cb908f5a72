# A service panics once, and the deciding line is far above its last words. Python prints the trace that Go would.
expect=healed culprit="$A" why="nil map|$B\.go:87"
prepare() {
  service "$A" <<PY
def panic(*_):
    print("panic: assignment to entry in nil map\n\ngoroutine 71 [running]:")
    print("main.(*Basket).Add(0xc0001a2000, {0xc00001c0f0, 0x6})\n\t/src/shop/$B.go:87 +0x5d")
    for n in range(40):
        print(f"\ngoroutine {100 + n} [IO wait]:\nnet/http.(*conn).serve(0xc000{n:03}000)\n\t/usr/local/go/src/net/http/server.go:2039 +0x6f0")
    os._exit(2)
signal.signal(signal.SIGUSR1, panic)
print("WARN error reporting is switched off")
serve($P)
PY
}
config() { cat <<YAML
watched_services: [$A]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [$A]}
YAML
}
inject() { systemctl kill -s USR1 "$A"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { (($(starts "$A") <= 2)); }
mend() { systemctl restart "$A"; }
