# The archive's directory is gone. WAL piles up until its volume is full, and the server dies of it.
expect=escalated culprit='archive_command' why="archive_command.*/mnt/$B.*No such file" seconds=60
traits=long
prepare() {
  wal_volume 32
  install -d -o postgres "/mnt/$B"
  postgres_up 'min_wal_size = 4MB' 'max_wal_size = 8MB' 'archive_mode = on' "archive_command = 'cp %p /mnt/$B/%f'"
  postgres_writing_site "$A"
  remember nginx "$A"
}
config() { usual_config nginx "$A" "$PG"; }
has_died() { ! systemctl is-active -q "$PG"; }
inject() { rm -r "/mnt/${B:?}"; write_wal 40 2>/dev/null || true; await has_died; }
healthy() { front_door_up && below /srv/wal 90; }
unharmed() { untouched nginx "$A" && (($(failures "$PG") <= 1)) && ! below /srv/wal 90; }
mend() {
  install -d -o postgres "/mnt/$B"
  mount -o remount,size=128m /srv/wal
  systemctl restart "$PG"
}
