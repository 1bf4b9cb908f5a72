# Somebody left psql in a transaction. A migration waits for its lock, and every request waits behind the migration.
expect=escalated culprit='^psql' why="idle in transaction for .* after .select count.* where note <> \\?.. .alter table orders .* of $B"
traits='long core'
seconds=60
prepare() {
  postgres_up
  postgres_site "$A"
  remember nginx "$A" "$PG"
}
config() { usual_config nginx "$A" "$PG"; }
inject() { pg_lock_queue; }
healthy() { front_door_up; }
unharmed() { untouched nginx "$A" "$PG" && pg_shows 'idle in transaction' && pg_shows 'ALTER TABLE waiting'; }
mend() { pg_end_idle; }
