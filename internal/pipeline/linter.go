package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/reviewers"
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
	// home is the file that takes the results which have no place of their own.
	home string

	once    sync.Once
	dropped []state.Drop
	byPath  map[string][]answer.Finding
	err     error
}

// lintResults returns the results that are filed under some paths.
func (p *Pipeline) lintResults(ctx context.Context, lint *linter, paths []string) (results []answer.Finding, err error) {
	lint.once.Do(func() {
		var stored *ask.Answer
		if stored, lint.err = p.lint(ctx, lint); lint.err == nil {
			lint.home = cmp.Or(lint.home, paths[0])
			p.shareOut(lint, stored.Findings)
		}
	})
	for _, path := range paths {
		results = append(results, lint.byPath[path]...)
	}
	return results, lint.err
}

// LinterDrops lists the linters' results in files that the user left out of the review.
func (set *Lanes) LinterDrops() (dropped []state.Drop) {
	for _, l := range set.all {
		if l.linter != nil {
			dropped = append(dropped, l.linter.dropped...)
		}
	}
	return dropped
}

func (p *Pipeline) lint(ctx context.Context, lint *linter) (*ask.Answer, error) {
	if err := p.checkWorkingTree(ctx); err != nil {
		return nil, err
	}
	tree, _, err := p.Site.Identify(ctx, true)
	if err != nil {
		return nil, err
	}
	kept := p.Asker.Result(text.DigestOf("linter results", lint.command, tree))
	if err := kept.FindStored(ctx); err != nil || kept.Answer != nil {
		p.Asker.CountReuse(1)
		return kept.Answer, err
	}
	timeout := cmp.Or(p.Session.Settings.Provider.Timeout, linterTimeout)
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	result, err := proc.Run(limited, proc.Command{
		Path: "/bin/sh", Args: []string{"-c", lint.command}, Dir: p.Session.Checkout.Root,
		Env: reviewers.ToolEnvironment(p.Session), MaxOutput: maxLinterBytes, StopAtLimit: true,
	})
	if err != nil {
		return nil, &provider.Error{Kind: provider.Failed, Message: fmt.Sprintf("the linter: %v", err)}
	}
	// Linters exit non-zero when they find something, so only the output tells success.
	review, err := answer.ParseSARIF(result.Stdout, p.lintedTree(lint))
	if err != nil {
		detail := text.Clip(text.OneLine(p.Session.Redact(string(result.Stderr))), 200)
		return nil, &provider.Error{Kind: provider.Failed, Message: fmt.Sprintf("the linter exited %d without usable SARIF: %v: %s", result.ExitCode, err, detail)}
	}
	// Which results count depends on the settings and the diff, so all are stored.
	results := redactReview(p.Session.Redact, review)
	_, err = kept.Keep(ctx, results)
	return &results, err
}

// checkWorkingTree refuses to lint a working tree that is not the commit under review.
func (p *Pipeline) checkWorkingTree(ctx context.Context) error {
	if scope := p.Session.Scope; !scope.IsDiff() || scope.IncludeDirty || scope.Staged {
		return nil
	}
	dirty, err := p.Session.Checkout.DirtyPaths(ctx, p.Session.Place.Ignored)
	if i := slices.IndexFunc(dirty, p.Map.Snapshot.Has); i >= 0 {
		err = errors.Join(err, fmt.Errorf("a linter reads the working tree, where %s differs from the commit; commit it or add --include-dirty", dirty[i]))
	}
	return err
}

func (p *Pipeline) lintedTree(lint *linter) answer.LintedTree {
	root := p.Session.Checkout.Root
	return answer.LintedTree{Root: root, Files: p.Map.Snapshot.Paths(), Command: lint.command, Exists: func(path string) bool {
		_, err := os.Lstat(filepath.Join(root, path))
		return err == nil
	}}
}
