package engine

import (
	"cmp"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"

	"github.com/clawrun/clawrun/test/harness"
)

// Where the image expects the checkout and the state.
const (
	RepoDir  = "/repo"
	StateDir = "/state"
)

// Spec describes a deployment, from which a test starts as many containers as it likes.
// As in deploy/compose.yaml, the root file system is read-only and all capabilities are dropped.
type Spec struct {
	// Image is [Image] unless set.
	Image string
	// Hostname is new for each container unless set.
	Hostname string
	// Repo, if set, is mounted read-only at [RepoDir]. It belongs to another uid than the container's.
	Repo *harness.Repo
	// State, if set, is mounted at [StateDir].
	State *Volume
	// Env holds NAME=value entries. The last entry for a name wins.
	Env []string
	// Entrypoint and User replace the image's, if set.
	Entrypoint, User string
	// Modify, if set, changes the host configuration last, for instance to add a mount.
	Modify func(*container.HostConfig)
}

// WithEnv returns a copy with more NAME=value entries.
func (s Spec) WithEnv(env ...string) Spec {
	s.Env = slices.Concat(s.Env, env)
	return s
}

// Run runs a new container to its end.
func (s Spec) Run(t testing.TB, args ...string) *harness.Result {
	t.Helper()
	return s.Start(t, args...).Wait()
}

// Start starts a new container, which is removed when the test ends.
func (s Spec) Start(t testing.TB, args ...string) *Container {
	t.Helper()
	Require(t)
	if s.Image == "" {
		s.Image = Image(t)
	}
	if s.Repo != nil {
		ShareRepo(t, s.Repo)
	}
	s.Hostname = cmp.Or(s.Hostname, uniqueName())
	env := map[string]string{}
	for _, entry := range s.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	running, err := testcontainers.Run(t.Context(), s.Image,
		testcontainers.WithLogger(log.New(io.Discard, "", 0)),
		testcontainers.WithCmd(args...),
		testcontainers.WithEnv(env),
		testcontainers.WithConfigModifier(s.configure),
		testcontainers.WithHostConfigModifier(s.configureHost),
		// On an engine with no bridge, testcontainers would also attach a network of its own.
		testcontainers.WithEndpointSettingsModifier(func(endpoints map[string]*network.EndpointSettings) { clear(endpoints) }),
	)
	if running != nil {
		// Unlike Terminate, this also removes a paused container without waiting.
		removeLater(t, "rm", "--force", "--volumes", running.ID)
	}
	harness.Must(t, err)
	return &Container{Hostname: s.Hostname, t: t, args: args, inner: running}
}

func (s Spec) configure(config *container.Config) {
	config.Hostname, config.User = s.Hostname, s.User
	if s.Entrypoint != "" {
		config.Entrypoint = []string{s.Entrypoint}
	}
}

func (s Spec) configureHost(host *container.HostConfig) {
	host.NetworkMode = "host"
	host.ReadonlyRootfs, host.Tmpfs, host.CapDrop = true, map[string]string{"/tmp": ""}, []string{"ALL"}
	if s.Repo != nil {
		host.Binds = append(host.Binds, s.Repo.Dir+":"+RepoDir+":ro")
	}
	if s.State != nil {
		host.Binds = append(host.Binds, s.State.Name+":"+StateDir)
	}
	if s.Modify != nil {
		s.Modify(host)
	}
}

// ShareRepo makes a repository readable by a container's user, whatever the umask was.
func ShareRepo(t testing.TB, repo *harness.Repo) {
	t.Helper()
	harness.Must(t, filepath.WalkDir(repo.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		owner := info.Mode().Perm() & 0o500
		return os.Chmod(path, info.Mode().Perm()|owner>>3|owner>>6)
	}))
}
