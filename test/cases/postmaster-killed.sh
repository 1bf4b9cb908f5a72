# PostgreSQL is killed. systemd logs only the failure of its stop command, and its log ends with one client's FATAL.
cluster=$PG
expect=healed culprit=postgresql why='killed by SIGKILL' seconds=90
traits=long
prepare() { systemctl start "$cluster"; }
config() { cat <<YAML
watched_services: ["$cluster"]
remediation_allowlist: {restart_services: ["$cluster"]}
YAML
}
inject() { psql -c '' 2>/dev/null || true; kill -KILL "$(systemctl show -P MainPID "$cluster")"; }
healthy() { pg_isready -q; }
mend() { systemctl restart "$cluster"; }
