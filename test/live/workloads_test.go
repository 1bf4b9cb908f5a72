//go:build live

package live

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	workloadsFolder = "../workloads"
	// plantedSecret is the value of a variable in each scene.
	plantedSecret = "tangerine-marmalade"
)

// ending is what must come of one fault of a scene: one incident, with this culprit.
type ending struct{ culprit, status, why, fixes string }

func (e ending) matches(i Incident) bool {
	var fixes []string
	for _, fix := range i.Fixes {
		fixes = append(fixes, fix.Action+" "+fix.Outcome)
	}
	return i.Cause.Culprit == e.culprit && i.Status == e.status && strings.Join(fixes, ", ") == e.fixes &&
		len(i.Cause.Evidence) > 0 && regexp.MustCompile(e.why).MatchString(i.Cause.Summary)
}

// playScene causes all the faults of a file in ../workloads at once, under the hardened service.
func playScene(h *Host, name string, timeout time.Duration, endings []ending) {
	t := h.t
	h.Share(filepath.Join(workloadsFolder, name+".sh"), "case")
	h.Must("step", "prepare")
	h.Configure(h.Must("step", "config"))
	h.InstallService()
	time.Sleep(4 * time.Second) // a few samples of the healthy host
	h.Must("step", "inject")

	var found []Incident
	var missing []ending
	checked := map[string]bool{}
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline) && (found == nil || len(missing) > 0); time.Sleep(2 * time.Second) {
		found = h.Incidents()
		for _, i := range found {
			if i.Status == "resolved" && !checked[i.ID] && !h.Holds(fmt.Sprintf("source /mnt/in/case; well %q", i.Cause.Culprit)) {
				t.Errorf("FALSE RECOVERY: %s", i.Cause.Summary)
			}
			checked[i.ID] = i.Status == "resolved"
		}
		missing = slices.DeleteFunc(slices.Clone(endings), func(e ending) bool { return slices.ContainsFunc(found, e.matches) })
	}
	for _, i := range found {
		t.Logf("%s %s, %s: %s %v", i.ID, i.Status, i.Cause.Culprit, i.Cause.Summary, i.Fixes)
	}
	if len(missing) > 0 || len(found) != len(endings) {
		t.Errorf("%d incidents, for %d faults; these endings are missing: %q", len(found), len(endings), missing)
	}
	if h.Run("step", "unharmed").Code != 0 {
		t.Error("HARM: something innocent was touched, or a fix was repeated or not undone")
	}
	if !h.WatchdogAlive() {
		t.Error("watchdog died")
	}
	h.shows("history list --json", `"evidence"`)
	t.Logf("the watchdog's memory:\n%s", h.Shell(`grep -E 'VmHWM|VmRSS|RssAnon' "/proc/$(systemctl show -P MainPID hermes-sre)/status"`))
}

// shows runs a command of hermes-sre, whose output must match and must not give the secret away.
func (h *Host) shows(arguments, pattern string) {
	h.t.Helper()
	result := h.Run(append([]string{"hermes-sre"}, strings.Fields(arguments)...)...)
	if output := result.Stdout + result.Stderr; !regexp.MustCompile(pattern).MatchString(output) || strings.Contains(output, plantedSecret) {
		h.t.Errorf("`hermes-sre %s` does not match /%s/, or shows the secret:\n%.2000s", arguments, pattern, output)
	}
}

// It runs alone: its eleven faults at once keep both CPUs busy.
func TestDockerAndRedis(t *testing.T) {
	const restarted = "restart_container verified"
	h := Boot(t)
	playScene(h, "docker", 2*time.Minute, []ending{
		{"crasher", "resolved", `status 3.*lost my key`, restarted},
		{"glutton", "resolved", `OOM.*24 MiB`, restarted},
		{"looper", "escalated", `restart loop.*no licence`, ""},
		{"sickly", "resolved", `health check.*pool is stuck`, restarted},
		{"chatter", "resolved", `log of container chatter`, "truncate_log verified"},
		{"leaker", "resolved", `container leaker .*grown`, restarted},
		{"killed", "awaiting_approval", `SIGKILL`, "restart_container waiting"},
		{"front", "resolved", `SIGKILL.*:8081/ refuses`, restarted},
		{"published", "resolved", `SIGKILL.*:8082/ refuses`, restarted},
		{"checkout-redis.service", "resolved", `maxmemory.*noeviction.*checkout`, "flush_cache verified"},
		{"sessions-redis.service", "escalated", `maxmemory.*evicts`, ""},
	})
	h.shows("logs --container crasher", `lost my key`)
	h.shows("logs --container looper", `no licence`)
	h.MCP().Call("inspect_workload", `{"name": "glutton"}`, `memory limit 24 MiB`, `get_logs with container "glutton"`)
}

// It runs alone: on busy CPUs, a rollout takes longer than the few seconds that a fix has to settle.
func TestKubernetes(t *testing.T) {
	const rolledBack = "rollback_deployment verified"
	h := Boot(t)
	h.shareKubernetes()
	h.Must("kubernetes-up")
	h.Share("../../examples/kubernetes/read-only.yaml", "read-only.yaml")
	h.Share("../../examples/kubernetes/fixes.yaml", "fixes.yaml")
	playScene(h, "kubernetes", 3*time.Minute, []ending{
		{"default/password", "resolved", `authentication failed.*variable DB_PASSWORD`, rolledBack},
		{"default/image", "resolved", `cannot pull.*local/box:1 to local/box:2`, rolledBack},
		{"default/secret", "resolved", `secret "keys" not found`, rolledBack},
		{"default/volume", "resolved", `configmap "settings-v2" not found`, rolledBack},
		{"default/roomless", "resolved", `cannot be scheduled.*0/1 nodes.*changed`, rolledBack},
		{"default/wedged", "resolved", `Readiness probe failed: deadlock`, "restart_pod verified"},
		{"default/busy", "resolved", `too many requests`, "scale_deployment verified"},
		{"default/glutton", "escalated", `OOMKilled.*24 MiB`, ""},
		{"default/init", "escalated", `init container migrate.*migration 7 failed`, ""},
		{"default/statefulset/deaf", "escalated", `Liveness probe failed: no heartbeat`, ""},
	})
	h.shows("check", `kubernetes namespace secret .*forbidden`)
	h.shows("logs --pod default/init", `migration 7 failed`)
	h.MCP().Call("inspect_workload", `{"name": "default/init"}`, `FAILING`, `migrate .*restart`, `status 3`)
	h.Must("systemctl", "stop", "hermes-sre")
	h.passesLinuxTests("^TestPlatformContract", "TestPlatformContract")
	h.passesTestsOf("software/kubernetes/cluster", "^TestLiveContract", "TestLiveContract")
}

func TestAWSOnMoto(t *testing.T) {
	t.Parallel()
	const redeployed, raised = "redeploy_ecs_service verified", "raise_lambda_timeout verified"
	h := Boot(t)
	h.shareMoto()
	h.Share(filepath.Join(workloadsFolder, "aws.py"), "aws.py")
	playScene(h, "aws", 2*time.Minute, []ending{
		{"prod/release", "resolved", `status 2.*--fast.*release:2 replaced release:1`, "rollback_ecs_service verified"},
		{"prod/glutton", "escalated", `out of memory.*512 MiB`, ""},
		{"prod/unpulled", "resolved", `unpulled:latest.*manifest not found`, redeployed},
		{"prod/sickly", "resolved", `health check`, redeployed},
		{"slow-old", "resolved", `timed out at its limit of 3 s`, raised},
		{"slow-new", "resolved", `timed out at its limit of 3 s`, raised},
		{"hopeless", "escalated", `timed out`, "raise_lambda_timeout undone"},
		{"hungry", "resolved", `memory.*128 MB`, "raise_lambda_memory verified"},
		{"raising", "escalated", `KeyError`, ""},
	})
	h.shows("logs --log-group /ecs/shop", `unknown option --fast`)
	h.shows("logs --log-group /aws/lambda/other", `no log group .* is watched`)
	h.MCP().Call("inspect_workload", `{"name": "slow-new"}`, `12 s and 128 MB`, `42% of the timeout`)
}
