package servetest

import (
	"encoding/json"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// AnyPort lets the system choose the port, which [Connect] then reads from the log.
const AnyPort = "CLAWPATCH_LISTEN=127.0.0.1:0"

// Server is a running `clawrun serve`.
type Server struct {
	Client
	*harness.Process
}

// Start starts the server and waits until it listens. Its state is in .clawpatch under cli.Dir,
// unless cli says otherwise, so a second Start with the same cli is a redeploy.
func Start(t testing.TB, cli *harness.CLI) *Server {
	t.Helper()
	return start(t, cli.WithEnv(AnyPort))
}

// StartOn is [Start] at the address that a server before it had.
func StartOn(t testing.TB, cli *harness.CLI, address string) *Server {
	t.Helper()
	return start(t, cli.WithEnv("CLAWPATCH_LISTEN="+address))
}

func start(t testing.TB, cli *harness.CLI) *Server {
	t.Helper()
	process := cli.Start("serve")
	return &Server{Client: Connect(t, process), Process: process}
}

// Connect waits for a process or a container to listen.
func Connect(t testing.TB, server interface{ WaitStderr(string) string }) Client {
	t.Helper()
	var line struct{ Address string }
	harness.Must(t, json.Unmarshal([]byte(server.WaitStderr(`"msg":"listening"`)), &line))
	return Client{T: t, URL: "http://" + line.Address}
}
