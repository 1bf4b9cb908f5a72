package fleettest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// BinVariable may name the directory of initdb and postgres, to test another build than the machine's.
const BinVariable = "HERMES_SRE_POSTGRES_BIN"

// Server is a PostgreSQL of one test's own, on a port of 127.0.0.1.
type Server struct {
	t        testing.TB
	bin, dir string
	account  *syscall.Credential
	settings []string
	process  *exec.Cmd
	Port     int
}

// StartServer takes settings as NAME=VALUE. It skips the test where PostgreSQL is not installed.
func StartServer(t testing.TB, settings ...string) *Server {
	t.Helper()
	s := &Server{t: t, bin: findBin(t), Port: FreePort(t), settings: settings}
	// The server's account could not reach a directory under t.TempDir.
	dir, err := os.MkdirTemp("", "fleettest")
	check(t, err)
	s.dir = dir
	t.Cleanup(func() { s.Stop(); _ = os.RemoveAll(dir) })
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		nobody, err := user.Lookup("nobody")
		check(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		check(t, os.Chown(dir, uid, gid))
	}
	s.Run("initdb", "--no-sync", "--username=postgres", "--auth-local=trust", "--auth-host=scram-sha-256",
		"--encoding=UTF8", "--locale=C", "data")
	s.Start()
	return s
}

func findBin(t testing.TB) string {
	if bin := os.Getenv(BinVariable); bin != "" {
		return bin
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil && len(found) == 0 {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		t.Skip("PostgreSQL is not installed")
	}
	return filepath.Dir(slices.Max(found))
}

// FreePort returns a port of 127.0.0.1 that nothing listens on.
func FreePort(t testing.TB) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// Command prepares a program to run as the server's account, in its directory, with the superuser's access.
func (s *Server) Command(program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(s.bin, program)
	}
	command := exec.Command(program, args...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.account}
	command.Env = []string{"PGHOST=" + s.dir, "PGPORT=" + strconv.Itoa(s.Port), "PGUSER=postgres"}
	return command
}

// Run runs one of PostgreSQL's programs, such as pg_dump, to its end.
func (s *Server) Run(program string, args ...string) {
	s.t.Helper()
	if output, err := s.Command(program, args...).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

// Dir holds the server's files and its socket.
func (s *Server) Dir() string { return s.dir }

// Log returns all that the server has logged.
func (s *Server) Log() string {
	log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(log)
}

// Start returns once the server takes connections.
func (s *Server) Start() {
	s.t.Helper()
	args := []string{"-D", "data", "-k", s.dir, "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port), "--fsync=off", "--shared_buffers=16MB"}
	for _, setting := range s.settings {
		args = append(args, "--"+setting)
	}
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	check(s.t, err)
	defer log.Close()
	s.process = s.Command("postgres", args...)
	s.process.Stderr = log
	check(s.t, s.process.Start())
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := s.connect("postgres")
		if err == nil {
			check(s.t, conn.Close(context.Background()))
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("PostgreSQL did not start: %v\n%s", err, s.Log())
		}
	}
}

// Stop ends the server as a crash would, with no checkpoint.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		_ = s.process.Wait() // it ends with a failure
		s.process = nil
	}
}

// PID is that of the postmaster.
func (s *Server) PID() int { return s.process.Process.Pid }

func (s *Server) connect(database string) (*pgx.Conn, error) {
	return pgx.Connect(context.Background(), fmt.Sprintf("host=%s port=%d user=postgres dbname=%s", s.dir, s.Port, database))
}

// Exec runs each statement as the superuser.
func (s *Server) Exec(database string, statements ...string) {
	s.t.Helper()
	conn, err := s.connect(database)
	check(s.t, err)
	defer conn.Close(context.Background())
	for _, statement := range statements {
		_, err := conn.Exec(context.Background(), statement)
		check(s.t, err)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
