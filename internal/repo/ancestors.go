package repo

import (
	"context"
	"slices"
	"strings"
)

// AncestorsAmong is IsAncestor for many commits, in two processes. It answers only for full commit ids.
func (c *Checkout) AncestorsAmong(ctx context.Context, candidates []string, commit string) (map[string]bool, error) {
	isID := func(id string) bool { return len(id) == len(commit) && strings.Trim(id, "0123456789abcdef") == "" }
	if !c.IsGit() || commit == "" || !isID(commit) {
		return nil, nil
	}
	candidates = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(candidates))), func(id string) bool { return !isID(id) })
	out, err := c.git.RunWithInput(ctx, strings.NewReader(strings.Join(candidates, "\n")+"\n"), "cat-file", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return nil, GitError(ctx, err)
	}
	answers, revisions := make(map[string]bool, len(candidates)), []string{"^" + commit}
	for line := range strings.Lines(string(out)) {
		id, kind, _ := strings.Cut(line, " ")
		if answers[id] = kind == "commit\n"; answers[id] {
			revisions = append(revisions, id)
		}
	}
	if out, err = c.git.RunWithInput(ctx, strings.NewReader(strings.Join(revisions, "\n")+"\n"), "rev-list", "--stdin"); err != nil {
		return nil, GitError(ctx, err)
	}
	for unreached := range strings.FieldsSeq(string(out)) {
		if answers[unreached] {
			answers[unreached] = false
		}
	}
	return answers, nil
}
