package deploy

import (
	"crypto/rand"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/engine"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// composeProject is a copy of deploy/, so that a developer's own .env is neither read nor replaced.
type composeProject struct {
	t         *testing.T
	dir, name string
	env       []string
}

func newComposeProject(t *testing.T, env ...string) composeProject {
	p := composeProject{t: t, dir: harness.TempDir(t), name: "clawrun-test-" + strings.ToLower(rand.Text())}
	for _, name := range []string{"compose.yaml", "example.env", "fleet/compose.yaml"} {
		harness.WriteFiles(t, p.dir, harness.Files{"deploy/" + name: harness.ReadFile(t, recipePath(t, name))})
	}
	// Compose fills its files in from the environment, so it gets only what finds it and its engine.
	p.env = append(env, slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !strings.HasPrefix(entry, "DOCKER_") && !strings.HasPrefix(entry, "PATH=") && !strings.HasPrefix(entry, "HOME=")
	})...)
	return p
}

// fillIn copies example.env to path, as each file's header says to, with a token and more lines.
func (p composeProject) fillIn(path, more string) {
	example := harness.ReadFile(p.t, recipePath(p.t, "example.env"))
	harness.WriteFiles(p.t, p.dir, harness.Files{path: strings.Replace(example, "CLAWPATCH_API_TOKEN=", "CLAWPATCH_API_TOKEN="+madeUpToken, 1) + more})
}

func (p composeProject) start(args ...string) *harness.Process {
	program := []string{"docker", "compose"}
	if exec.Command("docker", "compose", "version").Run() != nil {
		program = []string{harness.Program(p.t, "docker-compose")}
	}
	command := exec.Command(program[0], slices.Concat(program[1:], []string{"--project-name", p.name}, args)...)
	command.Dir, command.Env = p.dir, p.env
	return harness.Start(p.t, command)
}

type composeService struct {
	Environment map[string]string
	ReadOnly    bool   `yaml:"read_only"`
	StopGrace   string `yaml:"stop_grace_period"`
	Deploy      struct{ Replicas int }
}

// services returns what Compose makes of a file, after the checks that every server must pass.
func (p composeProject) services(file string) map[string]composeService {
	var resolved struct{ Services map[string]composeService }
	harness.Must(p.t, yaml.Unmarshal([]byte(p.start("--file", file, "config").Wait().WantExit(0).Stdout), &resolved))
	server := resolved.Services["server"]
	grace, _ := time.ParseDuration(server.StopGrace)
	if !server.ReadOnly || grace.Seconds() <= longestDrainSeconds ||
		server.Environment["CLAWPATCH_API_TOKEN"] != madeUpToken || server.Environment["CLAWPATCH_LISTEN"] != "0.0.0.0:8080" {
		p.t.Errorf("%s gives the server %+v", file, server)
	}
	return resolved.Services
}

func TestComposeServesWithTheEnvFileAndKeepsItsRuns(t *testing.T) {
	t.Parallel()
	repo := harness.NewRepo(t, harness.Packages(1))
	engine.ShareRepo(t, repo)
	p := newComposeProject(t, "REPO="+repo.Dir)
	// The override swaps in the test's image and loopback. `run` leaves the published port out.
	harness.WriteFiles(t, p.dir, harness.Files{"override.yaml": "services:\n  server:\n    image: " + engine.Image(t) + "\n    network_mode: host\n"})
	files := []string{"--file", "deploy/compose.yaml", "--file", filepath.Join(p.dir, "override.yaml")}
	serve := func(args ...string) *harness.Process {
		return p.start(slices.Concat(files, []string{"run", "--rm", "-T", "--name", p.name}, args, []string{"server"})...)
	}
	t.Cleanup(func() {
		_ = exec.Command("docker", "rm", "--force", p.name).Run() // It is gone unless the test failed.
		p.start(append(files, "down", "--volumes")...).Wait().WantExit(0)
	})
	serve().Wait().WantExit(2).WantStderr("CLAWPATCH_API_TOKEN")

	p.fillIn("deploy/.env", "CLAWPATCH_PROVIDER=builtin\n")
	p.services("deploy/compose.yaml")
	var id string
	for range 2 {
		server := serve("-e", servetest.AnyPort)
		client := servetest.Connect(t, server)
		client.Do(http.MethodGet, "/v1/runs", "").Want(http.StatusUnauthorized)
		if client.Token = madeUpToken; id == "" {
			id = client.Submit(engine.RepoDir, "main", "")
		}
		client.Await(id, queue.Completed)
		engine.Docker(t, "stop", p.name)
		server.Wait().WantExit(0).WantAbsent("unknown variable", `"level":"ERROR"`)
		harness.Eventually(t, "the container to go", func() bool { return engine.Docker(t, "ps", "--all", "--quiet", "--filter", "name="+p.name) == "" })
	}
}

// The fleet is not started, since its database is an image that would have to be pulled.
func TestTheFleetsComposeFileJoinsThreeServersToItsDatabase(t *testing.T) {
	t.Parallel()
	const file = "deploy/fleet/compose.yaml"
	p := newComposeProject(t)
	p.fillIn("deploy/fleet/.env", "")
	p.start("--file", file, "config").Wait().WantExit(1).WantStderr("POSTGRES_PASSWORD", "deploy/fleet/.env")

	p.fillIn("deploy/fleet/.env", "POSTGRES_PASSWORD=made-up-password\n")
	services := p.services(file)
	server, database := services["server"], services["database"].Environment
	// The image names its database after its user.
	want := "postgres://" + database["POSTGRES_USER"] + ":made-up-password@database/" + database["POSTGRES_USER"]
	if server.Deploy.Replicas != 3 || server.Environment["CLAWPATCH_DATABASE_URL"] != want || database["POSTGRES_PASSWORD"] != "made-up-password" {
		t.Errorf("got the services %+v", services)
	}
}
