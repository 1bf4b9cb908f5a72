# A service stops reaping its helpers, and the dead fill its TasksMax. They cannot be killed: only their parent's end frees them.
expect=healed culprit="$A" why='zombie|defunct|reap'
prepare() {
  cp /bin/true "/usr/local/bin/$B"
  service "$A" TasksMax=40 <<PY
careless = threading.Event()
def convert():
    helper = os.posix_spawn("/usr/local/bin/$B", ["$B"], {})
    if not careless.is_set():
        os.waitpid(helper, 0)
signal.signal(signal.SIGUSR1, lambda *_: careless.set())
serve($P, convert)
PY
}
config() { cat <<YAML
watched_services: [$A]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [$A], kill_processes: [$B]}
YAML
}
inject() { systemctl kill -s USR1 --kill-whom=main "$A"; curl -s -m 2 "127.0.0.1:$P/[1-45]"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { [[ $(systemctl show -P TasksMax "$A") == 40 ]] && (($(starts "$A") <= 2)); }
mend() { systemctl restart "$A"; }
