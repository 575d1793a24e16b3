package forges

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

const (
	// bot is the account that clawrun uses, and owner administers the server.
	bot, owner = "clawrun", "owner"
	password   = "made-up-password-Zq83"
	// nobody runs Gitea for root, which it refuses to run as.
	nobody = 65534
)

const giteaConfig = `WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = %[1]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$50
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// giteaServer is the one Gitea that the tests share.
type giteaServer struct {
	dir, url string
	// tokens holds an access token for each account.
	tokens map[string]string
	// janitor ends Gitea when lifeline closes, as it does however this process ends.
	janitor  *exec.Cmd
	lifeline io.Closer
}

var shared struct {
	sync.Mutex
	server  *giteaServer
	started bool
}

func sharedGitea(t *testing.T) *giteaServer {
	program := harness.Program(t, "gitea")
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil {
		shared.server = &giteaServer{tokens: map[string]string{}}
		shared.server.start(t, program)
		shared.started = true
	}
	if !shared.started {
		t.Fatal("Gitea did not start")
	}
	return shared.server
}

func (s *giteaServer) start(t *testing.T, program string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	harness.Must(t, listener.Close())
	s.url = fmt.Sprintf("http://127.0.0.1:%d", port)
	s.dir, err = os.MkdirTemp("/tmp", "clawrun-gitea-")
	harness.Must(t, err)
	if os.Getuid() == 0 {
		harness.Must(t, os.Chown(s.dir, nobody, nobody))
	}
	// The program may lie where only its installer can reach it.
	harness.Start(t, exec.Command("cp", program, filepath.Join(s.dir, "gitea"))).Wait().WantExit(0)
	run := func(stdin, name string, args ...string) string {
		command := s.command(name, args...)
		command.Stdin = strings.NewReader(stdin)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %v: %v\n%s", name, args, err, output)
		}
		return string(output)
	}
	run("RUN_USER = "+run("", "id", "-un")+fmt.Sprintf(giteaConfig, s.dir, port), "tee", "app.ini")
	run("", "./gitea", "-c", s.dir+"/app.ini", "migrate")
	run("", "./gitea", "-c", s.dir+"/app.ini", "admin", "user", "create", "--admin", "--must-change-password=false",
		"--username", owner, "--password", password, "--email", owner+"@example.invalid")

	s.janitor = s.command("sh", "-c", `./gitea -c "$PWD/app.ini" web >log 2>&1 </dev/null & read -r _; kill -9 $!; wait; rm -rf "$PWD"`)
	s.lifeline, err = s.janitor.StdinPipe()
	harness.Must(t, err)
	harness.Must(t, s.janitor.Start())
	eventually(t, "Gitea to answer", func() bool {
		response, err := http.Get(s.url + "/api/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	for _, name := range []string{owner, bot, author, colleague, visitor} {
		scopes := `"all"`
		if name == bot {
			scopes = `"write:repository","write:issue","read:user"`
		}
		if name != owner {
			s.call(t, owner, "POST", "/admin/users", `{"username":%q,"email":"%[1]s@example.invalid","password":%q,"must_change_password":false}`, name, password)
		}
		s.tokens[name] = decode[struct{ SHA1 string }](s.call(t, name, "POST", "/users/"+name+"/tokens", `{"name":"tests","scopes":[%s]}`, scopes)).SHA1
	}
}

func (s *giteaServer) command(name string, args ...string) *exec.Cmd {
	command := exec.Command(name, args...)
	command.Dir, command.Env = s.dir, []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + s.dir}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Getuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return command
}

func stopGitea() {
	if s := shared.server; s != nil {
		if s.lifeline != nil {
			_ = s.lifeline.Close()
			_ = s.janitor.Wait()
		}
		_ = os.RemoveAll(s.dir)
	}
}
