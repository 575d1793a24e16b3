package mirror

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
)

// git runs git with none of the operator's configuration, whose filters a repository could call on.
func (m *Mirrors) git(ctx context.Context, dir string, args ...string) (string, error) {
	return m.run(ctx, git.Isolated(m.Environ).In(dir), args)
}

// inMirror names the mirror outright, since a git with safe.bareRepository=explicit does not look for one.
func (m *Mirrors) inMirror(ctx context.Context, gitDir string, args ...string) (string, error) {
	return m.run(ctx, git.Isolated(m.Environ).In(gitDir).WithEnv("GIT_DIR="+gitDir), args)
}

// fetch is the one command that leaves this machine. The token travels in the environment, bound to the address.
func (m *Mirrors) fetch(ctx context.Context, dir string, remote Remote, refspecs ...string) error {
	settings := [][2]string{
		{"http.followRedirects", "false"}, {"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "120"},
		// A pack arrives whole or not at all, so a commit that is here has its files here.
		{"fetch.unpackLimit", "1"},
	}
	if remote.Token != nil {
		token, err := remote.Token(ctx)
		if err != nil {
			return err
		}
		if token != "" {
			header := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token.Reveal()))
			settings = append(settings, [2]string{"http." + remote.Host() + "/.extraHeader", header})
		}
	}
	env := []string{"GIT_DIR=" + dir, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings))}
	for i, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	args := []string{"fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--update-shallow"}
	if remote.scheme == "file" {
		// A mounted repository belongs to another user, and git does not pass -c on to the other end.
		args = append(args, "--upload-pack=git -c 'safe.directory=*' upload-pack")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, m.FetchTimeout, fmt.Errorf("it took longer than CLAWPATCH_FETCH_TIMEOUT_MS (%v)", m.FetchTimeout))
	defer cancel()
	_, err := m.run(ctx, git.ForFetch(m.Environ, remote.scheme).In(dir).WithEnv(env...), slices.Concat(args, []string{"--", remote.URL()}, refspecs))
	return err
}

func (m *Mirrors) run(ctx context.Context, runner git.Runner, args []string) (string, error) {
	// Without the ceiling, git would take a repository around our folder for a damaged mirror.
	out, err := runner.WithEnv("GIT_CEILING_DIRECTORIES="+m.Dir).Run(ctx, args...)
	return strings.TrimSpace(string(out)), err
}
