package history_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sync/errgroup"

	"hermes-sre/internal/history"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident"
)

const (
	// The test binary runs as another process when it is given a place.
	placeVariable = "HISTORY_TEST_PLACE"
	perWriter     = 10
)

func TestMain(m *testing.M) {
	p := place(os.Getenv(placeVariable))
	if p == "" {
		os.Exit(m.Run())
	}
	job := map[string]func(*history.Store) error{"write": writeMany, "claim": claimAndWait}[os.Args[1]]
	if err := job(history.New(p.state(), p.runtime())); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (p place) process(t *testing.T, job string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), hosttest.Must(os.Executable())(t), job)
	command.Env, command.Stderr = append(os.Environ(), placeVariable+"="+string(p)), os.Stderr
	return command
}

func writeMany(store *history.Store) error {
	ctx := context.Background()
	for range perWriter {
		// Reading takes no lock, and so meets a database that another process is still making.
		if _, err := store.List(ctx, 1); err != nil {
			return err
		}
		if err := record(ctx, store, incident.New(finding("nginx"), "test", start())); err != nil {
			return err
		}
	}
	return nil
}

func claimAndWait(store *history.Store) error {
	release, err := store.Claim("nginx.service")
	if err != nil {
		return err
	}
	defer release()
	fmt.Println("claimed")
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func TestProcessesAndGoroutinesShareANewHistory(t *testing.T) {
	const each = 3
	p := newPlace(t)
	shared := p.open(t)
	var writers errgroup.Group
	for range each {
		writers.Go(p.process(t, "write").Run)
		writers.Go(func() error { return writeMany(shared) })
	}
	succeeds(t, writers.Wait())
	all := hosttest.Must(shared.List(t.Context(), 0))(t)
	if want := 2 * each * perWriter; len(all) != want || all[0].ID != incident.FormatID(int64(want)) || shared.Spooling() {
		t.Errorf("%d incidents up to %s, want %d; spooling: %t", len(all), all[0].ID, want, shared.Spooling())
	}
}

func TestAClaimEndsWithItsProcess(t *testing.T) {
	p := newPlace(t)
	holder, store := p.process(t, "claim"), p.open(t)
	hosttest.Must(holder.StdinPipe())(t)
	output := hosttest.Must(holder.StdoutPipe())(t)
	succeeds(t, holder.Start())
	hosttest.Must(bufio.NewReader(output).ReadString('\n'))(t)

	if _, err := store.Claim("nginx.service"); !errors.Is(err, history.ErrHeld) {
		t.Errorf("a second claim: %v", err)
	}
	hosttest.Must(store.Claim("../redis.service"))(t)()
	succeeds(t, holder.Process.Kill())
	_ = holder.Wait() // it reports the kill
	hosttest.Must(store.Claim("nginx.service"))(t)()
}
