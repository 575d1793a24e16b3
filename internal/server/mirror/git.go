package mirror

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/text"
)

// networkVariables are the operator's means of reaching a remote. Git sees no other part of our environment.
const networkVariables = `HOME TMPDIR XDG_CONFIG_HOME HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy
	all_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR GIT_SSL_CAINFO GIT_SSL_CAPATH GIT_SSH_COMMAND SSH_AUTH_SOCK
	GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM`

// git runs git with none of the operator's configuration, whose filters a repository could call on.
func (m *Mirrors) git(ctx context.Context, dir string, args ...string) (string, error) {
	return m.run(ctx, dir, []string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=none"}, args)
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
	env := []string{"GIT_ALLOW_PROTOCOL=" + remote.scheme, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings))}
	for i, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	for name := range strings.FieldsSeq(networkVariables) {
		if value := m.Environ.Get(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	args := []string{"fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--update-shallow"}
	if remote.scheme == "file" {
		// A mounted repository belongs to another user, and git does not pass -c on to the other end.
		args = append(args, "--upload-pack=git -c 'safe.directory=*' upload-pack")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, m.FetchTimeout, fmt.Errorf("it took longer than CLAWPATCH_FETCH_TIMEOUT_MS (%v)", m.FetchTimeout))
	defer cancel()
	_, err := m.run(ctx, dir, env, slices.Concat(args, []string{"--", remote.URL()}, refspecs))
	return err
}

func (m *Mirrors) run(ctx context.Context, dir string, env, args []string) (string, error) {
	const maxOutput, maxMessage = 1 << 20, 400
	flags := []string{
		"-c", "safe.directory=*", "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
	}
	result, err := proc.Run(ctx, proc.Command{
		Path: "git", Args: slices.Concat(flags, args), Dir: dir, MaxOutput: maxOutput,
		Env: append(env, "PATH="+proc.AbsolutePath(m.Environ.Get("PATH")), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_CEILING_DIRECTORIES="+m.Dir),
	})
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	if result.ExitCode != 0 {
		return "", &gitError{verb: args[0], code: result.ExitCode, message: text.Clip(text.OneLine(string(result.Stderr)), maxMessage)}
	}
	return strings.TrimSpace(string(result.Stdout)), nil
}

// gitError is a git that ran and refused.
type gitError struct {
	verb, message string
	code          int
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s exited %d: %s", e.verb, e.code, e.message)
}
