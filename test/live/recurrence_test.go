//go:build live && long

package live

import (
	"fmt"
	"regexp"
	"testing"
	"time"
)

// pausedShop waits before each query for as long as a deploy's marker file exists. From outside, its workers are stuck.
const pausedShop = `postgres_up
flask_site "$A" <<'PY'
import time, psycopg2
from contextlib import closing

def index():
    while os.path.exists("/srv/deploying"):
        time.sleep(0.2)
    with closing(psycopg2.connect(os.environ["DATABASE_URL"])) as db, db.cursor() as cursor:
        cursor.execute("select count(*) from orders")
        return {"orders": cursor.fetchone()[0]}
PY
printf '#!/bin/sh\nrm /srv/deploying\n' >/usr/local/bin/end-deploy; chmod 755 /usr/local/bin/end-deploy
more_fixes='run_runbooks: [end-deploy]' usual_config nginx "$A" "$PG" >/run/settings
echo 'runbooks: [{name: end-deploy, command: [/usr/local/bin/end-deploy], user: root}]' >>/run/settings`

func TestARecurrenceHasTheLessonAndSparesTheFixThatFailed(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.startReceiver()
	h.Shell(pausedShop)
	h.Configure(h.Must("cat", "/run/settings"))
	h.WriteFile(secretsPath, fmt.Sprintf("GENERIC_WEBHOOK_URL=http://127.0.0.1:%d/\n", h.R), 0o600)
	h.InstallService()
	h.Must("touch", "/srv/deploying")
	first := h.AwaitIncident("escalated", 2*time.Minute)
	if len(first.Fixes) != 1 || first.Fixes[0].Action != "restart_service" || first.Fixes[0].Outcome != "failed" {
		t.Fatalf("the engine was expected to restart the application in vain; got %+v", first)
	}

	const cause, remedy, note = "A deploy died and left its marker file", "Have the deploy remove the marker in a trap", "Ask Sam before anything"
	agent := h.MCP()
	record := func(kind, text, more string) {
		evidence := evidenceID.FindString(agent.Call("inspect_service", fmt.Sprintf(`{"unit": %q}`, h.A)))
		agent.Call("record_finding", fmt.Sprintf(`{"incident_id": %q, "kind": %q, "text": %q, "evidence": %q%s}`, first.ID, kind, text, evidence, more))
	}
	record("cause", cause, fmt.Sprintf(`, "culprit": "the deploy", "remedy": %q`, remedy))
	record("confirm", "The marker is still there.", "")
	agent.Call("apply_fix", fmt.Sprintf(`{"incident_id": %q, "action": "run_runbook", "target": "end-deploy"}`, first.ID), "waits for approval")
	h.says(true, "resolved", "hermes-sre approve "+first.ID)
	h.Shell(regexp.MustCompile(`hermes-sre cause approve \S+ --words \w+`).FindString(h.Must("hermes-sre", "cause", "approve", first.ID)))
	const skill = "/var/lib/hermes-sre/skills/prevent-*/SKILL.md"
	t.Log(h.says(true, cause+".*Relying on `restart_service`.*"+remedy, "cat "+skill))
	h.Shell(fmt.Sprintf(`echo '%s.' >>%s; remember "$A"; : >/run/received; touch /srv/deploying`, note, skill))

	second := h.AwaitIncident("awaiting_approval", 2*time.Minute)
	h.awaitPageThat("(?i)restarting [^.]* did not help.*end-deploy[^.]* worked.*may differ.*" + cause + ".*" + note)
	t.Log(received[webhookPage](h))
	h.says(true, "resolved", "hermes-sre approve "+second.ID)
	if !h.Holds(`front_door_up && untouched "$A"`) {
		t.Error("the site is down, or the restart that had failed was run again")
	}
	h.says(true, "^[^\n]*-confirmed-[^\n]*:Seen 2 times[^\n]*\n$", "grep -H ^Seen "+skill)
}
