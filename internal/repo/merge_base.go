package repo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
)

// ErrUnrelated means that two commits share no history.
var ErrUnrelated = errors.New("no commit in common")

// mergeBases returns the newest commits that head shares with ref. Branches that have merged each other have several.
func (c *Checkout) mergeBases(ctx context.Context, ref, head string) (bases, targets []string, err error) {
	target, err := c.Resolve(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	targets = slices.Compact(append([]string{target}, c.upstreamOf(ctx, ref, head)...))
	out, err := c.read(ctx, slices.Concat([]string{"merge-base", "--all", head}, targets)...)
	if err != nil && git.ExitCode(err) != 1 {
		return nil, nil, err
	}
	bases = strings.Fields(string(out))
	switch {
	case slices.Equal(bases, targets):
	case c.IsShallow(ctx) && (len(bases) == 0 || c.mayHideNewerBase(ctx, head, targets, bases)):
		return nil, nil, errorf("this shallow clone lacks the commit where HEAD left %.100q; run: %s", ref, c.fetchCommand(ctx, "--unshallow "))
	case len(bases) == 0:
		return nil, nil, errorf("%.100q and HEAD have %w; give a ref from this branch's history", ref, ErrUnrelated)
	}
	return bases, targets, nil
}

// tipOf returns the newest of some commits that follow base and lack head, or else base.
func (c *Checkout) tipOf(ctx context.Context, base, head string, candidates []string) string {
	tip := base
	for _, ref := range candidates {
		if ref == "" || ref == tip {
			continue
		}
		// A commit that this clone lacks, or that git cannot place, is no tip.
		commit, err := c.pinned(ctx, ref)
		if err != nil {
			continue
		}
		follows, _ := c.IsAncestor(ctx, tip, commit)
		if hasHead, _ := c.IsAncestor(ctx, head, commit); follows && (!hasHead || head == base) {
			tip = commit
		}
	}
	return tip
}

// upstreamOf returns the remote's copy of a local branch, which is often ahead of it and is what a change merges into.
// One that has head already is left out, since nothing would remain to review.
func (c *Checkout) upstreamOf(ctx context.Context, ref, head string) []string {
	if isObjectID(ref) {
		return nil
	}
	out, _ := c.read(ctx, "for-each-ref", "--count=1", "--format=%(refname) %(upstream)", "refs/heads/"+ref) // Without output there is none.
	upstream, isBranch := strings.CutPrefix(chomp(out), "refs/heads/"+ref+" ")
	if !isBranch {
		return nil
	}
	out, _ = c.read(ctx, "for-each-ref", "--count=1", "--format=%(objectname)", "--no-contains="+head, cmp.Or(upstream, "refs/remotes/origin/"+ref))
	return strings.Fields(string(out))
}

// mayHideNewerBase reports whether a shallow clone's history is cut between the bases and either side. On the
// target's side, whose dates can be trusted, a cut that is older than the base has nothing newer behind it.
func (c *Checkout) mayHideNewerBase(ctx context.Context, head string, targets, bases []string) bool {
	isCut := func(side ...string) bool {
		out, err := c.read(ctx, slices.Concat([]string{"rev-list", "--max-parents=0"}, side, []string{"--not"}, bases, []string{"--"})...)
		return err != nil || len(out) > 0
	}
	date, err := c.read(ctx, "rev-list", "--max-count=1", "--timestamp", bases[0], "--")
	seconds, _, _ := strings.Cut(string(date), " ")
	return err != nil || isCut(head) || isCut(append([]string{"--max-age=" + seconds}, targets...)...)
}

// mergeOf merges several bases into a commit, as git does before it merges two branches. Compared with any one of them, a
// change could undo another's work unseen. It works in the empty folder dir, so that it writes nothing to the
// checkout and meets none of its merge drivers. The commit's objects are in dir/objects.
func (c *Checkout) mergeOf(ctx context.Context, bases []string, dir string) (string, error) {
	out, err := c.read(ctx, "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return "", err
	}
	format, common, _ := strings.Cut(chomp(out), "\n")
	apart := c.git.Isolated().In(dir).WithEnv("GIT_DIR="+dir).WithFlags("-c", "user.name=clawrun", "-c", "user.email=clawrun@invalid")
	if _, err = apart.Run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format); err == nil {
		err = errors.Join(os.WriteFile(dir+"/objects/info/alternates", []byte(common+"/objects\n"), 0o600), os.Symlink(common+"/shallow", dir+"/shallow"))
	}
	merged := bases[0]
	for i := 1; i < len(bases) && err == nil; i++ {
		// With conflicts it exits 1, and the tree holds both sides between markers.
		err = apart.Stream(ctx, func(r io.Reader) (err error) {
			out, err = io.ReadAll(r)
			return err
		}, "merge-tree", "--write-tree", "--allow-unrelated-histories", merged, bases[i])
		if err == nil || git.ExitCode(err) == 1 {
			tree, _, _ := strings.Cut(string(out), "\n")
			out, err = apart.Run(ctx, "commit-tree", "-m", "Merge", "-p", merged, "-p", bases[i], tree)
			merged = chomp(out)
		}
	}
	if err != nil {
		return "", errorf("the change has %d merge bases, which takes git 2.38 and a full clone; or merge its base branch into it: %w", len(bases), err)
	}
	return merged, nil
}

// BaseOrBranch returns the commit that a forge calls a pull request's base, unless a force-push
// has taken it off the base branch. Then it returns the branch.
func (c *Checkout) BaseOrBranch(ctx context.Context, commit, branch string) string {
	tip, err := c.Resolve(ctx, "refs/remotes/origin/"+branch)
	if err != nil {
		return commit
	}
	// The clone's copy of the branch may be older than the commit.
	if out, _ := c.read(ctx, "merge-base", "--end-of-options", commit, tip); chomp(out) == commit || chomp(out) == tip {
		return commit
	}
	return tip
}
