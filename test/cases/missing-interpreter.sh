# A clean-up removes the runtime that a service's first line names. systemd blames the script, which is still there.
expect=escalated culprit="$A|/opt/$B" why="/opt/$B/bin/python"
prepare() {
  mkdir -p "/opt/$B/bin"
  ln -s /usr/bin/python3 "/opt/$B/bin/python"
  service "$A" <<<"serve($P)"
  await answers "127.0.0.1:$P"
  sed -i "1c #!/opt/$B/bin/python -u" "/opt/$A/$A"
  aged "/opt/$A/$A"
}
config() { echo "watched_services: [$A]"; echo "remediation_allowlist: {restart_services: [$A]}"; }
inject() { rm "/opt/$B/bin/python"; systemctl restart "$A"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { (($(failures "$A") <= 2)); }
mend() { ln -s /usr/bin/python3 "/opt/$B/bin/python"; systemctl restart "$A"; }
