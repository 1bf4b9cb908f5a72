package watchdog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hermes-sre/internal/history"
)

func TestADamagedHistoryDoesNotStopThePage(t *testing.T) {
	r := newRig(t, allowRestart)
	must(t, os.Mkdir(r.stateDir, 0o700))
	must(t, os.WriteFile(filepath.Join(r.stateDir, history.FileName), []byte(strings.Repeat("rubbish\n", 2000)), 0o600))
	r.shop.Kill()
	r.watch()
	r.awaitPage("opened")
	r.awaitPage("resolved")
	contains(t, r.log.String(), "set aside in "+r.stateDir)
}
