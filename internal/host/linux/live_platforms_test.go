//go:build linux && live

package linux

import (
	"fmt"
	"strings"
	"testing"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/hosttest"
)

type platformWorld struct{ machine *Machine }

// TestPlatformContract needs a host on which test/guest/kubernetes-up has run.
func TestPlatformContract(t *testing.T) { hosttest.RunPlatforms(t, platformWorld{liveMachine(t)}) }

func (w platformWorld) Machine() host.Machine { return w.machine }
func (platformWorld) Clock() host.Clock       { return host.SystemClock{} }

func (platformWorld) StartContainer(t *testing.T, name, greeting string) {
	command(t, "docker", "run", "-d", "--network", "none", "--name", name, "local/box:1", "sh", "-c", "echo "+greeting+"; exec sleep 999")
	hosttest.Eventually(t, host.SystemClock{}, "it has logged", func() bool { return command(t, "docker", "logs", name) != "" })
}

func (platformWorld) CrashContainer(t *testing.T, name string) {
	command(t, "kill", "-KILL", strings.TrimSpace(command(t, "docker", "inspect", "-f", "{{.State.Pid}}", name)))
}

func (platformWorld) StopContainer(t *testing.T, name string) {
	command(t, "docker", "stop", "-t", "1", name)
}

func (platformWorld) Deploy(t *testing.T, name host.WorkloadName) {
	manifest := t.TempDir() + "/deployment.yaml"
	write(t, manifest, fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %s}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: contract}}
  template:
    metadata: {labels: {app: contract}}
    spec:
      nodeName: node
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      containers: [{name: app, image: "local/box:1", command: [/bin/sh, -c, '[ -z "$MODE" ] && exec sleep 999; echo $MODE; exit 1']}]
`, name.Short()))
	command(t, "kubectl", "create", "namespace", name.Namespace())
	command(t, "kubectl", "apply", "-n", name.Namespace(), "-f", manifest)
}

func (platformWorld) RollOutCrash(t *testing.T, name host.WorkloadName, line string) {
	command(t, "kubectl", "set", "env", "-n", name.Namespace(), "deploy/"+name.Short(), "MODE="+line)
}
