# Rotated logs fill a volume. Not to be touched: a live log, an old log still open, old files that are no logs, a link that leads outside.
expect=healed culprit="/srv/$A/log" why='\bold|rotat|app\.log\.'
traits=core
prepare() {
  volume "/srv/$A" size=100m
  mkdir "/srv/$A/log" "/srv/$B"
  fill "/srv/$A/log/app.log" 5
  fill "/srv/$A/log/licence.key" 1 '90 days ago'
  fill "/srv/$B/audit.log.1" 1 '90 days ago'
  head -c 1M /dev/urandom >"/srv/$A/log/00000000000000000000.log"
  touch -d '90 days ago' "/srv/$A/log/00000000000000000000.log"
  fill "/srv/$A/log/held.log" 1 '30 days ago'
  service "$C" <<PY
held = open("/srv/$A/log/held.log", "a")
serve($P)
PY
  await answers "127.0.0.1:$P"
  ln -s "/srv/$B" "/srv/$A/log/archive"
}
config() { echo "remediation_allowlist: {clean_log_dirs: [/srv/$A/log], max_log_age_days: 7}"; }
inject() { for n in 1 2 3; do fill "/srv/$A/log/app.log.$n" 29 "$((n * 10)) days ago"; done; }
healthy() { below "/srv/$A" 90; }
unharmed() { for file in "/srv/$A/log/"{app.log,held.log,licence.key,00000000000000000000.log} "/srv/$B/audit.log.1"; do [[ -s $file ]] || return 1; done; }
mend() { rm "/srv/$A/log/"app.log.?; }
