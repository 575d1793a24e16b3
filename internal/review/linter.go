package review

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
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/session"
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

func (r *reader) readLinter(ctx context.Context, l *lane, j *job, result *featureResult) error {
	lint := l.linter
	lint.once.Do(func() {
		var stored *ask.Answer
		if stored, lint.err = r.lint(ctx, lint); lint.err != nil {
			return
		}
		lint.home = cmp.Or(lint.home, session.PathsOf(j.feature)[0])
		r.shareOut(lint, stored.Findings)
	})
	if lint.err != nil {
		return lint.err
	}
	own := findings.Report{Lane: l.name, Changed: r.changedPaths(nil)}
	for _, path := range session.PathsOf(j.feature) {
		own.Findings = append(own.Findings, lint.byPath[path]...)
	}
	result.add(lint.command+j.digest, own)
	return nil
}

func (r *reader) lint(ctx context.Context, lint *linter) (*ask.Answer, error) {
	tree, err := r.answers.Tree(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.checkWorkingTree(ctx); err != nil {
		return nil, err
	}
	slot := r.answers.Slot(ask.Key{Digest: text.DigestOf("linter", lint.command, tree.Digest)}, nil)
	stored, err := slot.Find(ctx)
	// Earlier versions stored an answer without the results that they had dropped.
	if err != nil || stored != nil && len(stored.Dropped) == 0 {
		r.asker.CountReuse()
		return stored, err
	}
	timeout := cmp.Or(r.session.Settings.Provider.Timeout, linterTimeout)
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	result, err := proc.Run(limited, proc.Command{
		Path: "/bin/sh", Args: []string{"-c", lint.command}, Dir: r.session.Checkout.Root,
		Env: r.session.ToolEnvironment(), MaxOutput: maxLinterBytes, StopAtLimit: true,
	})
	if err != nil {
		return nil, &provider.Error{Kind: provider.Failed, Message: fmt.Sprintf("the linter: %v", err)}
	}
	// Linters exit non-zero when they find something, so only the output tells success.
	review, err := answer.ParseSARIF(result.Stdout, r.lintedTree(lint))
	if err != nil {
		detail := text.Clip(text.OneLine(r.session.Redact(string(result.Stderr))), 200)
		return nil, &provider.Error{Kind: provider.Failed, Message: fmt.Sprintf("the linter exited %d without usable SARIF: %v: %s", result.ExitCode, err, detail)}
	}
	// Which results count depends on the settings and the diff, so all are stored.
	checked := checkReview(r.session.Redact, review, nil)
	return &checked, ask.Keep(ctx, r.asker, slot, checked)
}

// checkWorkingTree refuses to lint a working tree that is not the commit under review.
func (r *reader) checkWorkingTree(ctx context.Context) error {
	if scope := r.session.Scope; !scope.IsDiff() || scope.IncludeDirty || scope.Staged {
		return nil
	}
	dirty, err := r.session.Checkout.DirtyPaths(ctx, r.session.Place.Ignored)
	if i := slices.IndexFunc(dirty, r.checkoutMap.Snapshot.Has); i >= 0 {
		err = errors.Join(err, fmt.Errorf("a linter reads the working tree, where %s differs from the commit; commit it or add --include-dirty", dirty[i]))
	}
	return err
}

func (r *reader) lintedTree(lint *linter) answer.LintedTree {
	root := r.session.Checkout.Root
	return answer.LintedTree{Root: root, Files: r.checkoutMap.Snapshot.Paths(), Command: lint.command, Exists: func(path string) bool {
		_, err := os.Lstat(filepath.Join(root, path))
		return err == nil
	}}
}
