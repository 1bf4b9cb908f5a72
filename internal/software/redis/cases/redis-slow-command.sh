# A worker keeps sending one slow command, and the site's own commands time out behind it.
# Only a gap between two runs lets the slow log be read, and a single look seldom meets one.
expect=escalated culprit="$B" why='EVAL' seconds=60
traits='long alone needs-history'
prepare() {
  redis_up
  redis_site "$A"
  python_worker "$B" <<'PY'
import os, time, redis
cache = redis.Redis("127.0.0.1")
spin = "local stop = redis.call('time')[1] + 4; while redis.call('time')[1] + 0 < stop do end"
while True:
    cache.eval(spin, 0) if os.path.exists("/run/report") else time.sleep(0.2)
PY
  remember nginx "$A" "$B" redis-server
}
config() { usual_config nginx "$A" "$B" redis-server; }
inject() { touch /run/report; }
healthy() { front_door_up && front_door_up && front_door_up; }
unharmed() { untouched nginx "$A" "$B" redis-server; }
mend() { rm /run/report; }
