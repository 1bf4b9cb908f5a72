# A service works for four seconds, meets the same bad job and is restarted by systemd, so nearly every look finds it active.
# The cause is the innermost exception. Python prints the trace that Java would.
expect=escalated culprit="$A" why="NumberFormatException|$B" seconds=50
prepare() {
  service "$A" Restart=always RestartSec=100ms StartLimitInterval=0 <<PY
threading.Thread(target=serve, args=($P,), daemon=True).start()
while True:
    time.sleep(4)
    if os.path.exists("/var/spool/$A.job"):
        sys.exit("""Exception in thread "main" java.lang.IllegalStateException: Worker failed
\tat com.shop.jobs.Worker.run(Worker.java:64)
\tat com.shop.Main.main(Main.java:21)
Caused by: java.util.concurrent.ExecutionException: Job aborted
\tat java.base/java.util.concurrent.FutureTask.report(FutureTask.java:122)
\t... 2 more
Caused by: java.lang.NumberFormatException: For input string: "$B"
\tat java.base/java.lang.Integer.parseInt(Integer.java:668)
\tat com.shop.jobs.Invoice.parse(Invoice.java:112)
\t... 4 more""")
PY
}
config() { cat <<YAML
verify_seconds: 10
settle_seconds: 15
watched_services: [$A]
remediation_allowlist: {restart_services: [$A]}
YAML
}
restarted_thrice() { (($(systemctl show -P NRestarts "$A") >= 3)); }
inject() { echo "$B" >"/var/spool/$A.job"; await restarted_thrice; }
healthy() { answers "127.0.0.1:$P" && (($(ps -o etimes= -C "$A") >= 6)); }
unharmed() { (($(stops "$A") <= 1)); }
mend() { rm "/var/spool/$A.job"; }
