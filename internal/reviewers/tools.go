package reviewers

import (
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
)

// toolVariables are what linters and build tools need in order to find themselves and their caches.
var toolVariables = []string{
	"HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "XDG_CACHE_HOME", "GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE",
	"GOFLAGS", "GOPROXY", "CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME", "VIRTUAL_ENV",
}

// ToolEnvironment holds no key or token, unless CLAWPATCH_PASS_ENV names it.
func ToolEnvironment(s *session.Session) []string {
	environ := s.Settings.Environ
	out := []string{"PATH=" + proc.AbsolutePath(environ.Get("PATH"))}
	for _, name := range slices.Concat(toolVariables, s.Settings.Provider.PassEnv) {
		if value := environ.Get(name); value != "" {
			out = append(out, name+"="+value)
		}
	}
	return out
}

// RefuseLinterElsewhere is for a linter, which needs the dependencies that only the working tree has.
func RefuseLinterElsewhere(ctx context.Context, s *session.Session, snapshot *repo.Snapshot) error {
	switch elsewhere, err := s.IsElsewhere(ctx, snapshot); {
	case err != nil || !elsewhere:
		return err
	case s.Scope.Staged:
		return config.Invalid("a linter reads the working tree, which has unstaged changes; stage or stash them, or leave out its lane")
	default:
		return config.Invalid("a linter reads the working tree, which differs from %.12s; check that commit out with no other change, or leave out its lane", s.Head.Commit)
	}
}
