package git

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
)

const (
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
	// emptyVariable is always empty in git's environment, for --config-env to point at.
	emptyVariable = "CLAWRUN_GIT_EMPTY"
)

// safetyFlags turn off the ways in which a repository's own config runs a command, and in
// which a reading command writes. They make it safe to accept a checkout that another user owns.
var safetyFlags = []string{
	"--no-pager", "--no-optional-locks", "--no-replace-objects",
	"-c", "safe.directory=*",
	"-c", "core.fsmonitor=",
	"-c", "core.hooksPath=/dev/null",
	"-c", "diff.autoRefreshIndex=false",
	"-c", "log.showSignature=false",
	"-c", "gc.auto=0",
	"-c", "maintenance.auto=false",
}

// droppedVariables would point git at another repository, as they do inside a hook,
// or change the output that we parse.
var droppedVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
	"GIT_NAMESPACE", "GIT_CONFIG", "GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS", "GIT_FLUSH",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

// networkVariables are an operator's means of reaching a remote.
const networkVariables = `HOME TMPDIR XDG_CONFIG_HOME HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy
	all_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR GIT_SSL_CAINFO GIT_SSL_CAPATH GIT_SSH_COMMAND SSH_AUTH_SOCK
	GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM`

// Runner starts git. The methods that return a Runner return a changed copy.
type Runner struct {
	// program is "" if git is not installed.
	program, dir      string
	env, flags        []string
	online, strict    bool
	inOwnProcessGroup bool
}

// ForUser returns a runner for a user's own checkout. It keeps their environment and git
// config, which decide what is ignored, how lines end and how a remote is reached.
func ForUser(environ []string) Runner {
	return newRunner(environ, slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(droppedVariables, name)
	}))
}

// Isolated returns a runner for the repositories that we keep ourselves. It takes only PATH
// from environ, reads no user or system config, and leaves no process behind if we are killed.
func Isolated(environ []string) Runner {
	r := newRunner(environ, []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_GRAFT_FILE=/nonexistent"})
	r.inOwnProcessGroup = true
	return r
}

// Isolated returns an [Isolated] runner of the same git.
func (r Runner) Isolated() Runner { return Isolated(r.env) }

// ForFetch returns a runner that reaches remotes by one protocol, with the operator's git
// config, proxies and certificates. It sees no other part of environ.
func ForFetch(environ []string, protocol string) Runner {
	env := []string{"GIT_ALLOW_PROTOCOL=" + protocol}
	for name := range strings.FieldsSeq(networkVariables) {
		if value := config.Environ(environ).Get(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	r := newRunner(environ, env)
	r.online, r.inOwnProcessGroup = true, true
	return r
}

func newRunner(environ, env []string) Runner {
	// A relative folder in PATH could name a program in the checkout.
	path := proc.AbsolutePath(cmp.Or(config.Environ(environ).Get("PATH"), defaultPath))
	program, _ := proc.LookPath("git", path) // Installed and Run report that it is missing.
	return Runner{program: program, env: append(env, "PATH="+path, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", emptyVariable+"=")}
}

// Installed reports whether git was found.
func (r Runner) Installed() bool { return r.program != "" }

// In sets the working directory.
func (r Runner) In(dir string) Runner {
	r.dir = dir
	return r
}

// WithEnv adds NAME=value entries to the environment.
func (r Runner) WithEnv(variables ...string) Runner {
	r.env = slices.Concat(r.env, variables)
	return r
}

// WithFlags adds options that go before the subcommand.
func (r Runner) WithFlags(flags ...string) Runner {
	r.flags = slices.Concat(r.flags, flags)
	return r
}

// Online lets git reach a remote, and so lets a partial clone fetch what it lacks.
func (r Runner) Online() Runner {
	r.online = true
	return r
}

// Strict makes a warning an error. Git only warns of a broken ref, and goes on without it.
func (r Runner) Strict() Runner {
	r.strict = true
	return r
}

// WithoutFilters blanks every filter driver that is configured where the runner works.
func (r Runner) WithoutFilters(ctx context.Context) (Runner, error) {
	out, err := r.Run(ctx, "config", "--null", "--name-only", "--get-regexp", `^filter\.`)
	if err != nil && ExitCode(err) != 1 {
		return Runner{}, err
	}
	for _, key := range Split(string(out), "\x00") {
		// -c would split a driver's name at an equals sign.
		r = r.WithFlags("--config-env=" + key + "=" + emptyVariable)
	}
	return r, nil
}

func (r Runner) arguments(args []string) []string { return slices.Concat(safetyFlags, r.flags, args) }

func (r Runner) environment() []string {
	if r.online {
		return slices.Clip(r.env)
	}
	// A partial clone would fetch missing objects through a command that its own config names.
	return slices.Concat(r.env, []string{"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none"})
}

// Split cuts output into the records that terminator ends.
func Split(out, terminator string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, terminator), terminator)
}
