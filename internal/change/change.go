package change

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/internal/view"
)

// Input is a change to divide.
type Input struct {
	Checkout *repo.Checkout
	View     *view.View
	Diff     *repo.Diff
	// Paths are the changed paths to read. [Wanted] makes them of a map.
	Paths []string
	// Room is the most bytes of code and rules in one prompt, and RuleLimit the most of rules for one file.
	Room, RuleLimit int
	// Rules go with the files that they are about, and take room from the groups that hold those.
	Rules rules.Set
	// Hide, if set, names unchanged files that must not be shown, such as those that the user excludes.
	Hide func(path string) bool
	// IsLockfile, if set, names the files whose change is summed up.
	IsLockfile func(path string) bool
}

// Gap is a change, or a part of one, that no group shows.
type Gap struct {
	Path, Reason string
	ChangedLines int
	// ByRule means that it is withheld on purpose, as a secret file is, and leaves a review complete.
	ByRule bool
	// Partial means that the rest of the file's change is shown.
	Partial bool
}

// Wanted returns the changed paths that a model should see: those that the map owns, the links,
// submodules and lockfiles, and the files that it passed over only for their size.
func Wanted(diff *repo.Diff, mapped *mapper.Result) []string {
	var paths []string
	for _, change := range diff.Changes {
		skip, skipped := mapped.Skip(change.Path)
		if !skipped || skip.Reason == mapper.SkipLockfile && change.Kind != repo.Deleted ||
			slices.Contains([]mapper.SkipReason{mapper.SkipTooLarge, mapper.SkipSymlink, mapper.SkipSubmodule}, skip.Reason) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// Change is a diff whose files have been read. It is not for concurrent use.
type Change struct {
	Gaps []Gap
	// Units lists the units of all the files, by path.
	Units []*Unit

	frame *frame
	files *library
	input Input
	edits []*edit
	// changedBlocks holds the marks of the blocks whose code the change touches.
	changedBlocks map[string]bool
}

// Read reads the changed files.
func Read(ctx context.Context, input Input) (*Change, error) {
	from := tree{input.View, input.Checkout}
	c := &Change{
		frame: &frame{diff: input.Diff, rules: input.Rules, room: input.Room}, files: newLibrary(from, input.Hide),
		input: input, changedBlocks: map[string]bool{},
	}
	// Outlining is most of the work, and concerns one file alone.
	var outlining errgroup.Group
	outlining.SetLimit(runtime.GOMAXPROCS(0))
	for _, path := range slices.Compact(slices.Sorted(slices.Values(input.Paths))) {
		change, changed := input.Diff.Change(path)
		if !changed {
			continue
		}
		e, gap := c.files.readEdit(ctx, change, input.IsLockfile != nil && input.IsLockfile(path))
		if e != nil {
			e.rules = c.RulesFor(change.Names()...)
		}
		if e != nil && len(e.header(true)) > c.capacityFor(e)/2 {
			e, gap = nil, &Gap{Path: path, Reason: "its name leaves no room in a prompt; raise the prompt budget", ChangedLines: change.CountLines()}
		}
		if gap != nil {
			gap.Partial = e != nil && !from.Withholds(path)
			c.Gaps = append(c.Gaps, *gap)
		}
		if e != nil {
			outlining.Go(func() error { e.findUnits(); return nil })
			c.edits = append(c.edits, e)
		}
	}
	_ = outlining.Wait() // It cannot fail.
	for _, e := range c.edits {
		c.Units = append(c.Units, e.units...)
	}
	for _, unit := range c.Units {
		c.changedBlocks[unit.Block] = c.changedBlocks[unit.Block] || unit.IsCode
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("read the change: %w", context.Cause(ctx))
	}
	return c, nil
}

// RulesFor returns the team's rules for a file with these names. They leave room for code in a small prompt.
func (c *Change) RulesFor(names ...string) rules.Choice {
	return c.input.Rules.For(min(c.input.RuleLimit, (c.frame.capacity()-prompt.MinRoom-prompt.SizeOfRules("-"))/2), names...)
}

func (c *Change) capacityFor(e *edit) int { return c.frame.capacity() - sizeOfRules(e.rules) }

// Selection says what of a change is asked about.
type Selection struct {
	// Wanted picks units. Nil picks all.
	Wanted func(*Unit) bool
	// TakenBack holds units that an earlier push had and the change no longer has.
	// Before holds the lines of their files at that push, where those are known.
	TakenBack []*Unit
	Before    map[string][]string
	// CanLookUp is set if the reviewer can find code by itself. It is then shown no file that the change leaves alone.
	CanLookUp bool
}

// Divide puts the selected units into groups that each fit one prompt. The rest of the
// change is context. The warnings say why a group has less context than it should.
func (c *Change) Divide(ctx context.Context, selection Selection) (groups []*Group, warnings []string, err error) {
	clear(c.files.sources)
	var pieces []*piece
	for _, whole := range c.edits {
		if e := whole.narrowedTo(selection.Wanted); e != nil {
			c.files.sources[e.path] = e.source
			pieces = append(pieces, cut(e, c.capacityFor(e))...)
		}
	}
	for _, e := range c.takenBackEdits(selection) {
		pieces = append(pieces, cut(e, c.capacityFor(e))...)
	}
	for _, members := range partition(pieces, c.frame.fits) {
		found, err := c.files.relatedTo(ctx, members, !selection.CanLookUp)
		if ctx.Err() != nil {
			return nil, nil, fmt.Errorf("divide the change: %w", context.Cause(ctx))
		}
		if err != nil {
			warnings = append(warnings, "the search for related code failed, so less of it is shown: "+err.Error())
		}
		groups = append(groups, newGroup(c.frame, members, found, allowanceFor(members, selection.CanLookUp), c.frame.room))
		c.files.forgetUnchanged()
	}
	return groups, slices.Compact(warnings), nil
}
