package repo

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/internal/text"
)

// ChangeKind says what happened to a file.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified"
	Renamed  ChangeKind = "renamed"
	Deleted  ChangeKind = "deleted"
)

// Hunk is one run of changed lines.
type Hunk struct {
	// Start and Count give the new lines. If Count is 0, the removal sits before line Start.
	Start, Count int
	// Removed are the old lines, without line endings.
	Removed []string
}

// Change is what happened to one file.
type Change struct {
	// Path is the new name, or the last name of a deleted file.
	Path string
	// OldPath is the name that a renamed file had at the base, and "" for the other kinds.
	OldPath string
	Kind    ChangeKind
	Hunks   []Hunk
	// Special is set if the path is not a regular file, or was none when it was deleted.
	Special SpecialKind
	// Truncated means that the removed lines were too many to keep, so Hunks lack some.
	Truncated bool
	// OldMode and Mode are git's, as in "100755". Both are set if the mode changed, and Mode alone for a new executable.
	OldMode, Mode string
	// Target is where a symbolic link, or the commit that a submodule, now points to.
	Target string
	// EditedInside marks a submodule whose own files differ from the commit that it is at.
	EditedInside bool
}

// Diff is the difference between a base commit and the code under review.
type Diff struct {
	// Base is a commit id, or "" before the first commit. Of several merge bases it is the newest, and Changes start from their merge.
	Base string
	// Tip is the newest commit of the branch that the change would merge into, or else Base.
	Tip string
	// Changes are sorted by path.
	Changes []Change
}

// Names returns the file's path and, if it was renamed, the one that it had.
func (c Change) Names() []string {
	if c.OldPath == "" {
		return []string{c.Path}
	}
	return []string{c.Path, c.OldPath}
}

// Paths lists the changed files. A nil Diff has none.
func (d *Diff) Paths() (paths []string) {
	if d != nil {
		for _, change := range d.Changes {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// CountLines counts the lines that are added and removed.
func (c Change) CountLines() (count int) {
	for _, hunk := range c.Hunks {
		count += hunk.Count + len(hunk.Removed)
	}
	return count
}

// Change returns the change to path. A nil Diff has none.
func (d *Diff) Change(path string) (Change, bool) {
	if d == nil {
		return Change{}, false
	}
	i, found := slices.BinarySearchFunc(d.Changes, path, func(c Change, path string) int { return cmp.Compare(c.Path, path) })
	if !found {
		return Change{}, false
	}
	return d.Changes[i], true
}

// DiffOptions say what to compare.
type DiffOptions struct {
	// Tip may name the newest commit of the base branch, if Since is an older one.
	Tip string
	// Since is a ref. The base is where Head left it, as in REF...HEAD. Without one the base is Head.
	Since string
	// Head is the commit under review. It defaults to the current head.
	Head string
	// IncludeDirty compares the base with the working tree, untracked files included.
	IncludeDirty bool
	// Staged compares the base with the index.
	Staged bool
	// FromNothing compares Head with an empty tree, as for a root commit.
	FromNothing bool
	// IgnoreDirs are folders to leave out, such as the state directory.
	IgnoreDirs []string
}

// patchFlags fix the form of the patch, whatever the config and attributes say. The limit on renames is that of `git merge`.
var patchFlags = []string{
	"--patch", "--unified=0", "--inter-hunk-context=0", "--text", "--no-ext-diff", "--no-textconv", "--no-color",
	"--find-renames", "-l7000", "--relative", "--no-prefix", "--submodule=short", "--ignore-submodules=dirty",
}

// Diff lists the changed files with their hunks.
func (c *Checkout) Diff(ctx context.Context, options DiffOptions) (*Diff, error) {
	if err := c.needGit("reviewing a change"); err != nil {
		return nil, err
	}
	bases, targets, head, err := c.ends(ctx, options)
	if err != nil {
		return nil, err
	}
	base, from := bases[0], c
	if len(bases) > 1 {
		dir, err := os.MkdirTemp("", "clawrun-base-")
		if err != nil {
			return nil, errorf("merge the change's %d merge bases: %w", len(bases), err)
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if base, err = c.mergeOf(ctx, bases, dir); err != nil {
			return nil, err
		}
		from = c.withEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + dir + "/objects")
	}
	var changes []Change
	ignored := c.folders(options.IgnoreDirs)
	switch {
	case options.IncludeDirty:
		changes, err = from.workTreeChanges(ctx, base, ignored)
	case options.Staged:
		changes, err = from.stagedChanges(ctx, base, ignored)
	case base != head:
		changes, err = from.committedChanges(ctx, base, head, ignored)
	}
	if err != nil {
		return nil, explainPartialClone(err, bases[0], head)
	}
	return &Diff{Base: bases[0], Tip: c.tipOf(ctx, bases[0], head, append(targets, options.Tip)), Changes: tidy(changes)}, nil
}

func (c *Checkout) committedChanges(ctx context.Context, base, head string, ignored folders) ([]Change, error) {
	base, err := c.orEmptyTree(ctx, base)
	if err != nil {
		return nil, err
	}
	return readPatch(ctx, c.git, slices.Concat([]string{"diff-tree", "-r"}, patchFlags, []string{base, head}, allBut(ignored)))
}

// Compare returns how files differ between any two commits, apart from white space. No paths means all.
func (c *Checkout) Compare(ctx context.Context, from, to string, paths []string) ([]Change, error) {
	changes, err := readPatch(ctx, c.git.WithFlags("--literal-pathspecs"), slices.Concat([]string{"diff-tree", "-r"}, patchFlags, []string{"--ignore-all-space", from, to, "--"}, paths))
	return tidy(changes), err
}

// allBut hides folders from git itself, so that a file moved into one is deleted and not renamed.
func allBut(ignored folders) []string {
	pathspec := []string{"--", "."}
	for _, dir := range ignored {
		pathspec = append(pathspec, ":(exclude,literal)"+strings.TrimSuffix(dir, "/"))
	}
	return pathspec
}

func (c *Checkout) ends(ctx context.Context, options DiffOptions) (bases, targets []string, head string, err error) {
	if options.Head != "" {
		head, err = c.pinned(ctx, options.Head)
	} else {
		var current Head
		current, err = c.Head(ctx)
		head = current.Commit
	}
	switch {
	case options.FromNothing:
		return []string{""}, nil, head, err
	case err != nil || options.Since == "":
		return []string{head}, nil, head, err
	case head == "":
		return nil, nil, "", errorf("--since needs a commit, and this branch has none yet; commit first, or use --include-dirty")
	}
	bases, targets, err = c.mergeBases(ctx, options.Since, head)
	return bases, targets, head, err
}

func explainPartialClone(err error, base, head string) error {
	if !strings.Contains(err.Error(), "promisor") && !strings.Contains(err.Error(), "lazy fetching") {
		return err
	}
	return &Error{"this partial clone lacks the old content of the changed files; run: git diff --stat " + base + " " + head, err}
}

func readPatch(ctx context.Context, runner git.Runner, args []string) (changes []Change, err error) {
	// With every unusual byte quoted, a path can be told from the text around it.
	err = runner.WithFlags("-c", "core.quotePath=true").Stream(ctx, func(r io.Reader) error {
		changes, err = parsePatch(r)
		return err
	}, args...)
	return changes, GitError(ctx, err)
}

func (c *Checkout) workTreeChanges(ctx context.Context, base string, ignored folders) ([]Change, error) {
	var changes []Change
	listing := []string{"ls-files", "-z", "--others", "--exclude-standard"}
	if base == "" {
		listing = append(listing, "--cached")
	} else {
		runner, err := c.Runner(ctx)
		if err != nil {
			return nil, err
		}
		args := slices.Concat([]string{"diff-index"}, patchFlags, []string{base}, allBut(ignored))
		if changes, err = readPatch(ctx, runner, args); err != nil {
			return nil, err
		}
	}
	out, err := c.read(ctx, listing...)
	if err != nil {
		return nil, err
	}
	root, err := os.Open(c.Root)
	if err != nil {
		return nil, errorf("cannot open the root: %w", err)
	}
	defer func() { _ = root.Close() }()
	for _, name := range splitNUL(out) {
		if e := (entry{path: strings.TrimSuffix(name, "/")}); !ignored.contain(e.path) && c.observe(&e) {
			changes = append(changes, wholeFile(root, e))
		}
	}
	return c.markEditedSubmodules(ctx, changes, ignored)
}

// markEditedSubmodules opens each as a checkout of its own. Git would look inside with the submodule's filters on.
func (c *Checkout) markEditedSubmodules(ctx context.Context, changes []Change, ignored folders) ([]Change, error) {
	entries, err := c.listIndex(ctx)
	for _, e := range entries {
		if e.kind != Submodule || ignored.contain(e.path) || !c.observe(&e) || e.kind != Submodule {
			continue
		}
		inner := &Checkout{Root: c.Root + "/" + e.path, git: c.git.In(c.Root + "/" + e.path)}
		if inner.discover(ctx) == nil && (!inner.IsGit() || inner.Prefix != "") {
			continue // It is not checked out.
		}
		if edits, err := inner.Diff(ctx, DiffOptions{IncludeDirty: true}); err == nil && len(edits.Changes) == 0 {
			continue
		}
		if i := slices.IndexFunc(changes, func(change Change) bool { return change.Path == e.path }); i >= 0 {
			changes[i].EditedInside = true
		} else {
			changes = append(changes, Change{Path: e.path, Kind: Modified, Special: Submodule, EditedInside: true})
		}
	}
	return changes, err
}

// wholeFile is the change that adds a file. One that cannot be read gets no hunk:
// whoever reads it from the snapshot meets the same error and reports it.
func wholeFile(root *os.File, e entry) Change {
	change := Change{Path: e.path, Kind: Added, Special: e.kind}
	if e.kind == Symlink {
		change.Target, _ = os.Readlink(root.Name() + "/" + e.path) // A link that is gone has no target.
	}
	if content, err := readRegular(root, e.path, DefaultMaxFileBytes); err == nil && len(content) > 0 {
		change.Hunks = []Hunk{{Start: 1, Count: len(text.Lines(content))}}
	}
	return change
}

// tidy sorts changes and leaves one a path. Git reports a change of type, or a file
// that left the index but not the disk, as a deletion and then an addition.
func tidy(changes []Change) []Change {
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	var kept []Change
	for _, change := range changes {
		if last := len(kept) - 1; last >= 0 && kept[last].Path == change.Path {
			kept[last] = replaced(kept[last], change)
		} else {
			kept = append(kept, change)
		}
	}
	return kept
}

func replaced(deleted, added Change) Change {
	if added.Special != deleted.Special {
		added.OldMode, added.Mode = gitModeOf(deleted.Special), cmp.Or(added.Mode, gitModeOf(added.Special))
	}
	if added.Special != regular && deleted.Special == regular {
		deleted.OldMode, deleted.Mode, deleted.Target = added.OldMode, added.Mode, added.Target
		return deleted // What there is to review is that the file's lines are gone.
	}
	added.Kind, added.Truncated = Modified, deleted.Truncated
	if len(deleted.Hunks) > 0 {
		if len(added.Hunks) == 0 {
			added.Hunks = []Hunk{{Start: 1}}
		}
		added.Hunks[0].Removed = deleted.Hunks[0].Removed
	}
	return added
}
