package gc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/internal/scratch"
)

// Head is something that was rescued: a ref, a stash, or the commit made of the files.
type Head struct {
	Name scratch.Path `json:"name"`
	ID   string       `json:"id"`
}

// readHistory finds the commits and tags that the holder's refs do not reach.
func (in *inspection) readHistory(ctx context.Context, s *share) error {
	if s.gitDir == "" && s.holder == "" {
		return nil
	}
	s.reader = in.git.at(s.gitDir)
	if s.holder != "" {
		var err error
		if s.held, err = heldBy(ctx, in.git.at(s.holder)); err != nil {
			return err
		}
		s.reader = s.reader.withEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + cQuote(objectsOf(s.holder)))
	}
	if s.gitDir == "" {
		s.reader, s.head = in.git.at(s.holder), in.record.Base
	}
	format, err := s.reader.run(ctx, nil, "rev-parse", "--show-object-format")
	if s.sha256 = format == "sha256\n"; err != nil || s.gitDir == "" {
		return err
	}
	if s.head, err = headOf(ctx, s.reader); err != nil {
		return err
	}
	named, err := namedHeads(ctx, s.reader)
	if err != nil {
		return err
	}
	unnamed, err := s.unnamedHeads(ctx)
	if err != nil {
		return err
	}
	beyond, err := reachBeyond(ctx, s.reader, slices.Concat(named, unnamed), s.held)
	if err != nil {
		return err
	}
	for _, head := range named {
		if beyond.objects[head.ID] {
			s.heads, beyond.covered[head.ID] = append(s.heads, head), true
		}
	}
	for _, head := range unnamed {
		if beyond.objects[head.ID] && !beyond.covered[head.ID] {
			s.heads, beyond.covered[head.ID] = append(s.heads, head), true
		}
	}
	s.commits = beyond.commits
	return nil
}

func objectsOf(gitDir string) string { return filepath.Join(scratch.CommonDir(gitDir), "objects") }

// headOf returns "" on a branch that has no commit yet.
func headOf(ctx context.Context, g plumbing) (string, error) {
	head, err := g.run(ctx, nil, "rev-parse", "--quiet", "--verify", "HEAD")
	if failure, ok := errors.AsType[*git.Error](err); ok && failure.ExitCode == 1 && failure.Message == "" {
		return "", nil
	}
	return strings.TrimSpace(head), err
}

// heldBy lists what a repository's refs and head name.
func heldBy(ctx context.Context, g plumbing) ([]string, error) {
	held, err := g.lines(ctx, nil, "for-each-ref", "--format=%(objectname)")
	if err != nil {
		return nil, err
	}
	head, err := headOf(ctx, g)
	if head != "" {
		held = append(held, head)
	}
	slices.Sort(held)
	return slices.Compact(held), err
}

// namedHeads lists every ref, and every entry of the stash.
func namedHeads(ctx context.Context, g plumbing) ([]Head, error) {
	refs, err := g.lines(ctx, nil, "for-each-ref", "--format=%(objectname) %(refname)")
	if err != nil {
		return nil, err
	}
	var heads []Head
	for _, ref := range refs {
		id, name, _ := strings.Cut(ref, " refs/")
		heads = append(heads, Head{Name: scratch.Path(name), ID: id})
		if name != "stash" {
			continue
		}
		stashes, err := g.lines(ctx, nil, "rev-list", "--walk-reflogs", "refs/stash", "--")
		if err != nil {
			return nil, err
		}
		for i, stash := range stashes {
			if stash != id {
				heads = append(heads, Head{Name: scratch.Path(fmt.Sprintf("stash-%d", i)), ID: stash})
			}
		}
	}
	return heads, nil
}

// unnamedHeads lists a detached head, the stash of an unfinished rebase or merge, and
// the commits that a checkout or a reset left behind.
func (s *share) unnamedHeads(ctx context.Context) ([]Head, error) {
	var heads []Head
	if s.head != "" {
		heads = append(heads, Head{Name: "detached", ID: s.head})
	}
	for i, file := range []string{"rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"} {
		if id, err := os.ReadFile(filepath.Join(s.gitDir, file)); err == nil {
			heads = append(heads, Head{Name: scratch.Path(fmt.Sprintf("autostash-%d", i)), ID: strings.TrimSpace(string(id))})
		}
	}
	logged, err := s.reader.lines(ctx, nil, "rev-list", "--no-walk", "--reflog", "--stdin")
	for _, id := range logged {
		heads = append(heads, Head{Name: scratch.Path(fmt.Sprintf("reflog-%.12s", id)), ID: id})
	}
	return heads, err
}

// reach is what some heads lead to and others do not.
type reach struct {
	objects map[string]bool
	// covered are the parents of the commits among the objects.
	covered map[string]bool
	commits int
}

func reachBeyond(ctx context.Context, g plumbing, heads []Head, held []string) (reach, error) {
	var revisions []string
	for _, head := range heads {
		if head.ID == "" || !isHex(head.ID) {
			return reach{}, fmt.Errorf("%q names no object", head.Name)
		}
		revisions = append(revisions, head.ID)
	}
	for _, id := range held {
		revisions = append(revisions, "^"+id)
	}
	r := reach{objects: map[string]bool{}, covered: map[string]bool{}}
	objects, err := g.lines(ctx, revisions, "rev-list", "--objects", "--no-object-names", "--timestamp", "--parents", "--stdin")
	for _, line := range objects {
		ids := strings.Fields(line)
		if len(ids) > 1 { // Only a commit has a timestamp.
			ids, r.commits = ids[1:], r.commits+1
		}
		r.objects[ids[0]] = true
		for _, parent := range ids[1:] {
			r.covered[parent] = true
		}
	}
	return r, err
}
