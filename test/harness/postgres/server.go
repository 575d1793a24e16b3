// Package postgres gives tests a real PostgreSQL server.
//
// Most tests need only an empty database:
//
//	url := postgres.NewDatabase(t)
//
// It is on a server that the test binary shares, or on the one that CLAWRUN_TEST_DATABASE_URL
// names, whose user must be allowed to create databases. To cut a client off, put a [Proxy]
// in between. To stop or restart a server, start one of your own with [NewServer].
//
// Servers run from the machine's own PostgreSQL programs in a temporary folder, on loopback.
// No TestMain is needed: a server is stopped and removed when the test binary ends, however it ends.
package postgres

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Password is that of every server started here. Tests look for it in output.
const Password = "tulip-Zq83-anvil"

const (
	superuser = "clawrun"
	// nobody runs the servers for root, which PostgreSQL refuses to run as.
	nobody = 65534
)

// Server is a PostgreSQL server in a temporary folder.
type Server struct {
	// Port is where it listens on 127.0.0.1. It stays the same over a restart.
	Port int

	programs, dir string
	janitor       *exec.Cmd
	// lifeline is the janitor's input. It closes when this process ends.
	lifeline io.Closer
}

// NewServer starts a server for one test. Each setting is a line of postgresql.conf.
// For speed, fsync is off unless a setting turns it on. [Server.Crash] loses nothing by that.
func NewServer(t testing.TB, settings ...string) *Server {
	t.Helper()
	server, err := startServer(programs(t), settings)
	must(t, err)
	t.Cleanup(server.remove)
	return server
}

// programs returns the folder of initdb and pg_ctl, which Debian keeps off the PATH.
func programs(t testing.TB) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	return filepath.Dir(findProgram(t, "initdb"))
}

func startServer(programs string, settings []string) (*Server, error) {
	dir, err := privateFolder()
	if err != nil {
		return nil, err
	}
	s := &Server{programs: programs, dir: dir}
	const clearUp = `read -r _; "$1/pg_ctl" stop -D "$2/data" -m immediate; rm -rf "$2"`
	s.janitor = unprivileged(dir, "/bin/sh", "-c", clearUp, "janitor", programs, dir)
	if s.lifeline, err = s.janitor.StdinPipe(); err == nil {
		err = s.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err = s.create(settings); err == nil {
		err = s.start()
	}
	if err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

func (s *Server) create(settings []string) (err error) {
	if s.Port, err = freePort(); err != nil {
		return err
	}
	passwordFile := filepath.Join(s.dir, "password")
	if err := writeReadable(passwordFile, Password); err != nil {
		return err
	}
	err = s.run("initdb", "-D", "data", "-U", superuser, "--pwfile", passwordFile, "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync")
	if err != nil {
		return err
	}
	settings = append([]string{
		"listen_addresses = '127.0.0.1'", "port = " + strconv.Itoa(s.Port), "unix_socket_directories = ''",
		"fsync = off", "max_connections = 200", "dynamic_shared_memory_type = mmap",
	}, settings...)
	return writeReadable(filepath.Join(s.dir, "data", "postgresql.auto.conf"), strings.Join(settings, "\n")+"\n")
}

// URL returns that of the server's first database, for its superuser.
func (s *Server) URL() string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/postgres?sslmode=disable", superuser, Password, s.Port)
}

// Stop shuts the server down in good order, ending its clients' connections.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	must(t, s.control("stop", "-m", "fast"))
}

// Crash ends the server at once, so that the next start has to recover from the log.
func (s *Server) Crash(t testing.TB) {
	t.Helper()
	must(t, s.control("stop", "-m", "immediate"))
}

// Start starts a stopped server, and returns once it accepts connections.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	must(t, s.start())
}

func (s *Server) start() error { return s.control("start", "-l", "log") }

func (s *Server) control(args ...string) error {
	return s.run("pg_ctl", append(args, "-D", "data", "-w", "-t", strconv.Itoa(int(patience.Seconds())))...)
}

func (s *Server) run(program string, args ...string) error {
	if output, err := unprivileged(s.dir, filepath.Join(s.programs, program), args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, output, log)
	}
	return nil
}

func (s *Server) remove() {
	_ = s.lifeline.Close()
	_ = s.janitor.Wait()
}

// unprivileged returns a command in a process group of its own, so that it outlives a Ctrl-C and can clear up.
func unprivileged(dir, program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = dir, []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return command
}

// privateFolder returns a new folder that belongs to the user of [unprivileged].
func privateFolder() (string, error) {
	if os.Geteuid() != 0 {
		return os.MkdirTemp("", "clawrun-postgres-")
	}
	// Root's TMPDIR may be closed to others.
	dir, err := os.MkdirTemp("/tmp", "clawrun-postgres-")
	if err != nil {
		return "", err
	}
	return dir, os.Chown(dir, nobody, nobody)
}

func writeReadable(path, text string) error {
	return errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chmod(path, 0o644))
}

// freePort keeps below the ports that the kernel hands out, so that none takes it while the server is stopped.
func freePort() (port int, err error) {
	for range 100 {
		port = 20000 + rand.N(10000)
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}
