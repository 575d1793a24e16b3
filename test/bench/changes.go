package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// regression is a commit that brought in a bug, with the lines that show it.
type regression struct {
	// Repo is "owner/name".
	ID, Repo, Commit string
	Fault            place
	Needs            []place
}

type place struct {
	Path string
	Line int
}

// reading is what a program sent about one or more commits.
type reading struct {
	calls, bytes, withoutChange int
	// missing is what the best prompt lacks of the fault and its evidence.
	missing []place
}

func (b *bench) readCases() (cases []regression, err error) {
	if b.cases == "" {
		return nil, nil
	}
	content, err := os.ReadFile(b.cases)
	if err == nil {
		err = json.Unmarshal(content, &cases)
	}
	if err != nil {
		return nil, fmt.Errorf("-cases: %w", err)
	}
	return cases, nil
}

// changes measures what each program sends about each commit, to a reviewer that looks nothing up.
func (b *bench) changes(ctx context.Context) error {
	cases, err := b.readCases()
	if err != nil || len(cases) == 0 {
		return err
	}
	b.sights.heading = []string{"Commit", "Program", "Calls", "Prompt bytes", "Prompts without a changed line", "Fault and evidence in one prompt"}
	add := func(name string, p program, r reading, sight string) {
		b.sights.add(name, p.name, strconv.Itoa(r.calls), strconv.Itoa(r.bytes), strconv.Itoa(r.withoutChange), sight)
	}
	totals, inSight := make([]reading, len(b.changeReviewers)), make([]int, len(b.changeReviewers))
	for _, c := range cases {
		checkout, err := b.checkOut(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.ID, err)
		}
		for i, p := range b.changeReviewers {
			r, err := b.readChange(ctx, p, checkout, c)
			if err != nil {
				return fmt.Errorf("%s: %w", c.ID, err)
			}
			if len(r.missing) == 0 {
				inSight[i]++
				add(c.ID, p, r, "yes")
			} else {
				add(c.ID, p, r, fmt.Sprintf("no: %s:%d", r.missing[0].Path, r.missing[0].Line))
			}
			total := &totals[i]
			total.calls, total.bytes, total.withoutChange = total.calls+r.calls, total.bytes+r.bytes, total.withoutChange+r.withoutChange
		}
	}
	for i, p := range b.changeReviewers {
		add("all", p, totals[i], fmt.Sprintf("%d of %d", inSight[i], len(cases)))
	}
	return nil
}

// readChange gives clawrun no look-ups, since only then does it choose the related code.
func (b *bench) readChange(ctx context.Context, p program, checkout string, c regression) (reading, error) {
	lines := linesOf
	if p.name == ocrName {
		lines = linesOfDiffs
	}
	_, prompts, err := b.reviewAtEndpoint(ctx, p, checkout, c.Commit, "--lookups", "0")
	return weigh(prompts, lines, append([]place{c.Fault}, c.Needs...)), err
}

func weigh(prompts []string, lines func(string) (map[place]bool, bool), wanted []place) reading {
	r := reading{missing: wanted}
	for _, prompt := range prompts {
		shown, hasChange := lines(prompt)
		r.calls, r.bytes = r.calls+1, r.bytes+len(prompt)
		if !hasChange {
			r.withoutChange++
		}
		if missing := slices.DeleteFunc(slices.Clone(wanted), func(p place) bool { return shown[p] }); len(missing) < len(r.missing) {
			r.missing = missing
		}
	}
	return r
}

// checkOut makes a checkout of the commit that borrows the objects of its clone.
func (b *bench) checkOut(ctx context.Context, c regression) (string, error) {
	dir, err := os.MkdirTemp(b.work, "commit-")
	if err != nil {
		return "", err
	}
	git := func(args ...string) ([]byte, error) { return output(exec.CommandContext(ctx, b.bin("git"), args...)) }
	if _, err := git("clone", "--quiet", "--shared", "--no-checkout", "--", filepath.Join(b.clones, path.Base(c.Repo)), dir); err != nil {
		return "", err
	}
	// A clone may lack some large files. Git then reports a failure, but moves to the commit.
	_, checkoutErr := git("-C", dir, "checkout", "--quiet", "--detach", c.Commit, "--")
	if head, err := git("-C", dir, "rev-parse", "HEAD"); err != nil || !strings.HasPrefix(string(head), c.Commit) {
		return "", fmt.Errorf("check out %s: %w", c.Commit, checkoutErr)
	}
	return dir, nil
}

// linesOf returns the numbered lines of a prompt, and whether any line is marked as changed.
func linesOf(prompt string) (shown map[place]bool, hasChange bool) {
	shown = map[place]bool{}
	file := ""
	for _, match := range regexp.MustCompile(`(?m)^(?:=== file: (.+?) ===|(\d*)([+-]?)\|)`).FindAllStringSubmatch(prompt, -1) {
		if match[1] != "" {
			file = match[1]
		} else if line, err := strconv.Atoi(match[2]); err == nil {
			shown[place{file, line}] = true
		}
		hasChange = hasChange || match[3] != ""
	}
	return shown, hasChange
}
