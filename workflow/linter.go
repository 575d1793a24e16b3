package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	linterTimeout  = 10 * time.Minute
	maxLinterBytes = 64 << 20
)

// linter is a lane that prints SARIF. It runs once for the whole checkout, and each feature takes its share.
type linter struct {
	command string

	once   sync.Once
	key    answerKey
	byPath map[string][]answer.Finding
	err    error
}

func (r *run) readLinter(ctx context.Context, l *lane, j *job, g *reading) error {
	lint := l.linter
	lint.once.Do(func() {
		var stored *storedAnswer
		if stored, lint.err = r.lint(ctx, lint); lint.err != nil {
			return
		}
		lint.byPath = map[string][]answer.Finding{}
		for _, finding := range stored.Findings {
			path := finding.Evidence[0].Path
			lint.byPath[path] = append(lint.byPath[path], finding)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.result.Dropped = append(r.result.Dropped, stored.Dropped...)
	})
	if lint.err != nil {
		return lint.err
	}
	share := &storedAnswer{}
	for _, file := range j.Files {
		share.Findings = append(share.Findings, lint.byPath[file.Path]...)
	}
	g.add(l.name, lint.command+j.digest, share)
	return nil
}

func (r *run) lint(ctx context.Context, lint *linter) (*storedAnswer, error) {
	tree, _, err := r.answers.site(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.checkWorkingTree(ctx); err != nil {
		return nil, err
	}
	lint.key = answerKey{digest: text.DigestOf("linter", lint.command, tree)}
	stored, err := r.answers.find(ctx, lint.key)
	if stored != nil || err != nil {
		r.countReuse()
		return stored, err
	}
	timeout := cmp.Or(r.settings.Provider.Timeout, linterTimeout)
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	result, err := proc.Run(limited, proc.Command{
		Path: "/bin/sh", Args: []string{"-c", lint.command}, Dir: r.checkout.Root,
		Env: r.toolEnvironment(), MaxOutput: maxLinterBytes, StopAtLimit: true,
	})
	if err != nil {
		return nil, &provider.Error{Kind: provider.Failed, Message: fmt.Sprintf("the linter: %v", err)}
	}
	// Linters exit non-zero when they find something, so only the output tells success.
	review, err := answer.ParseSARIF(result.Stdout, r.checkout.Root)
	if err != nil {
		detail := text.Clip(text.OneLine(r.redact(string(result.Stderr))), 200)
		return nil, &provider.Error{Kind: provider.Failed, Message: fmt.Sprintf("the linter exited %d without usable SARIF: %v: %s", result.ExitCode, err, detail)}
	}
	checked := r.checkReview(review, r.checkLinterEvidence)
	r.keep(ctx, lint.key, checked)
	return &checked, nil
}

// checkWorkingTree refuses to lint a working tree that is not the commit under review.
func (r *run) checkWorkingTree(ctx context.Context) error {
	if r.session.scope.since == "" || r.session.scope.includeDirty {
		return nil
	}
	dirty, err := r.checkout.DirtyPaths(ctx, r.place.ignored)
	if i := slices.IndexFunc(dirty, r.survey.snapshot.Has); i >= 0 {
		err = errors.Join(err, fmt.Errorf("a linter reads the working tree, where %s differs from the commit; commit it or add --include-dirty", dirty[i]))
	}
	return err
}

func (r *run) checkLinterEvidence(finding answer.Finding) (answer.Finding, string) {
	finding.Evidence = slices.DeleteFunc(slices.Clone(finding.Evidence), func(evidence state.Evidence) bool {
		_, owned := r.survey.Owner(evidence.Path)
		return !owned
	})
	if len(finding.Evidence) == 0 {
		return finding, "it cites no file that a feature owns"
	}
	return finding, ""
}

// toolVariables are what linters and build tools need in order to find themselves and their caches.
var toolVariables = []string{
	"HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "XDG_CACHE_HOME", "GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE",
	"GOFLAGS", "GOPROXY", "CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME", "VIRTUAL_ENV",
}

// toolEnvironment holds no key or token, unless CLAWPATCH_PASS_ENV names it.
func (s *session) toolEnvironment() []string {
	environ := s.settings.Environ
	out := []string{"PATH=" + proc.AbsolutePath(environ.Get("PATH"))}
	for _, name := range slices.Concat(toolVariables, s.settings.Provider.PassEnv) {
		if value := environ.Get(name); value != "" {
			out = append(out, name+"="+value)
		}
	}
	return out
}
