package cli_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"hermes-sre/internal/cli"
	"hermes-sre/internal/gym"
	"hermes-sre/internal/gym/agent"
	"hermes-sre/internal/host/hosttest"
)

// simulate runs a command with no machine, a broken config and an absent service, none of which it may use.
func simulate(t *testing.T, code int, line string, parts ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	absent := filepath.Join(t.TempDir(), "absent")
	got := cli.Run(t.Context(), cli.Env{
		Args: append(strings.Fields(line), "--config", absent), Stdout: &stdout, Stderr: &stderr, Service: absent,
	})
	for _, part := range append(parts, "") {
		if all := stdout.String() + stderr.String(); got != code || !strings.Contains(all, part) {
			t.Fatalf("`%s` exited %d, want %d and %q:\n%s", line, got, code, part, all)
		}
	}
	return stdout.String()
}

func TestDrill(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	simulate(t, 0, "drill", "detect", "classify", "diagnose", "remediate", "is resolved", "postmortem-", "skill-")
	if left := hosttest.Must(filepath.Glob(temporary + "/hermes-sre-drill-*/*.md"))(t); len(left) != 2 {
		t.Errorf("it left %v", left)
	}

	directory := " --seed 1 --output " + t.TempDir()
	for _, scenario := range gym.Scenarios() {
		var d struct {
			gym.Drill
			Postmortem, Skill string
		}
		err := json.Unmarshal([]byte(simulate(t, 0, "drill --json "+scenario.Name+directory)), &d)
		if acted := len(d.Actions) > 0; err != nil || acted != (d.Skill != "") || (d.Postmortem == "") != (scenario.Name == "false-alarm") {
			t.Errorf("%v: %+v", err, d)
		}
		if scenario.Name == "svc-crash-nginx" {
			if text := hosttest.Must(os.ReadFile(d.Postmortem))(t); !bytes.Contains(text, []byte("**Resolved**")) {
				t.Errorf("the post-mortem is %s", text)
			}
			simulate(t, 0, "drill svc-crash-nginx"+directory)
			hosttest.Must(os.Create(d.Skill))(t).Close()
			simulate(t, 1, "drill svc-crash-nginx"+directory, "has been changed")
		}
	}
	simulate(t, 0, "drill bad-config"+directory, "no recovery is claimed")
	simulate(t, 2, "drill nginx", "svc-crash-nginx")
}

func TestDrillServesTheTools(t *testing.T) {
	stdin, requests := io.Pipe()
	answers, stdout := io.Pipe()
	ended := make(chan int)
	go func() {
		ended <- cli.Run(t.Context(), cli.Env{Args: []string{"drill", "--mcp", "bad-config"}, Stdin: stdin, Stdout: stdout, Stderr: io.Discard})
	}()
	fmt.Fprintln(requests, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"diagnose"}}`)
	answer := hosttest.Must(bufio.NewReader(answers).ReadString('\n'))(t)
	_ = requests.Close()
	if <-ended != 0 || !strings.Contains(answer, "unknown directive") {
		t.Errorf("the answer is %s", answer)
	}
}

func TestGymRefusesBadFlags(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "")
	for line, want := range map[string]string{
		"eval --seeds 0": "1 or more", "eval --agent human": "engine, openai or anthropic", "eval --model m": "need --agent",
		"export --agent openai": "needs --model", "eval --agent anthropic --model m": "$ANTHROPIC_API_KEY",
		"serve --weights fun=1": "no weight", "serve --max-sessions 0": "1 or more", "export nothing": "no scenario",
	} {
		simulate(t, 2, "gym "+line, want)
	}
}

func exported(t *testing.T, flags string) (trajectories []agent.Trajectory) {
	for line := range strings.Lines(simulate(t, 0, "gym export "+flags)) {
		var trajectory agent.Trajectory
		if err := json.Unmarshal([]byte(line), &trajectory); err != nil {
			t.Fatal(err)
		}
		trajectories = append(trajectories, trajectory)
	}
	return trajectories
}

func TestGymWithTheEngine(t *testing.T) {
	simulate(t, 0, "gym eval --seeds 2 bad-config kubesre-hard", "RIGHT CAUSE", "kubesre-hard  2         100%      100%         0%    3.0    0       1.00")
	simulate(t, 0, "gym export --seeds 1 --show-diagnosis bad-config", "(bad_config, ", "1 of 1")
	for n, trajectory := range exported(t, "--seeds 3 --first-seed 5 svc-crash-nginx") {
		m := trajectory.Messages
		if trajectory.Seed != uint64(5+n) || m[4].ToolCalls[0].Function.Name != "diagnose" || m[5].ToolCallID != m[4].ToolCalls[0].ID ||
			!strings.Contains(m[5].Content, "withheld") || trajectory.Tools[len(trajectory.Tools)-1].Function.Name != "finish" {
			t.Errorf("line %d is %+v", n, trajectory)
		}
	}
}

// The scripted model knows the solution of seed 0, and so fails on seed 1. Its server is busy at first.
func TestGymWithAModel(t *testing.T) {
	solution := exported(t, "--seeds 1 kubesre-medium")[0].Messages
	for name, api := range map[string]struct{ path, result, calling, silent string }{
		"openai": {
			"/chat/completions", `"tool_call_id":"c"`,
			`{"choices":[{"message":{"role":"assistant","content":"Hm.","tool_calls":[{"id":"c","type":"function","function":{"name":%q,"arguments":%q}}]}}],"usage":{"total_tokens":10}}`,
			`{"choices":[{"message":{"role":"assistant","content":"I give up."}}],"usage":{"total_tokens":10}}`,
		},
		"anthropic": {
			"/v1/messages", `"tool_use_id":"c"`,
			`{"role":"assistant","content":[{"type":"text","text":"Hm."},{"type":"tool_use","id":"c","name":%q,"input":%s}],"usage":{"input_tokens":7,"output_tokens":3}}`,
			`{"role":"assistant","content":[{"type":"text","text":"I give up."}],"usage":{"input_tokens":7,"output_tokens":3}}`,
		},
	} {
		var asked atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			w.Header().Set("Content-Type", "application/json")
			switch next := 2 + 2*bytes.Count(body, []byte(api.result)); {
			case r.URL.Path != api.path || r.Header.Get("Authorization") != "Bearer dummy" || !bytes.Contains(body, []byte(`"target":{"type":"string"`)):
				http.Error(w, `{"error":"no such key: `+r.Header.Get("Authorization")+`"}`, http.StatusUnauthorized)
			case asked.Add(1) == 1:
				http.Error(w, "{}", http.StatusServiceUnavailable)
			case next < len(solution):
				fmt.Fprintf(w, api.calling, solution[next].ToolCalls[0].Function.Name, solution[next].ToolCalls[0].Function.Arguments)
			default:
				fmt.Fprint(w, api.silent)
			}
		}))
		defer server.Close()
		flags, key := fmt.Sprintf("--agent %s --model m --base-url %s --seeds 2 kubesre-medium", name, server.URL), strings.ToUpper(name)+"_API_KEY"
		t.Setenv(key, "dummy")
		simulate(t, 0, "gym eval --json "+flags, `"resolved": 0.5`, `"tokens": 35`, `"steps": 3`)
		if kept := exported(t, flags); len(kept) != 1 || kept[0].Messages[2].Content != "Hm." {
			t.Errorf("%s: exported %+v", name, kept)
		}
		t.Setenv(key, "wrong-secret")
		simulate(t, 1, "gym eval "+flags, "401", "Bearer …", "seed 0")
	}
}
