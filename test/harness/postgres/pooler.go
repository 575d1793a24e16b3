package postgres

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

const poolerConfig = `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`

// NewPooler starts PgBouncer in transaction mode, and returns the URL of the same database through it.
// It has three connections to the server and uses them in turn, so nothing that needs a session works.
func NewPooler(t testing.TB, databaseURL string) string {
	t.Helper()
	program := "/usr/sbin/pgbouncer"
	if _, err := os.Stat(program); err != nil {
		program = findProgram(t, "pgbouncer")
	}
	dir, err := privateFolder()
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	port, err := freePort()
	must(t, err)
	address := "127.0.0.1:" + strconv.Itoa(port)
	pooled := Change(t, databaseURL, func(u *url.URL) {
		password, _ := u.User.Password()
		must(t, writeReadable(filepath.Join(dir, "users"), fmt.Sprintf("%q %q\n", u.User.Username(), password)))
		must(t, writeReadable(filepath.Join(dir, "config"), fmt.Sprintf(poolerConfig, u.Hostname(), cmp.Or(u.Port(), "5432"), port)))
		u.Host, u.RawQuery = address, "sslmode=disable"
	})

	const runUntilInputEnds = `"$1" config & read -r _; kill -KILL $!; wait; rm -rf "$2"`
	command := unprivileged(dir, "/bin/sh", "-c", runUntilInputEnds, "pooler", program, dir)
	lifeline, err := command.StdinPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() {
		_ = lifeline.Close()
		_ = command.Wait()
	})
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			must(t, conn.Close())
			return pooled
		}
		if time.Now().After(deadline) {
			t.Fatalf("PgBouncer did not start: %v", err)
		}
	}
}
