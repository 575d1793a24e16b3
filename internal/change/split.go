package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/rules"
)

type (
	// Guidance is what a reviewer is told to look for. It is part of the question.
	Guidance = prompt.Advice
	// Hints are claims for a reviewer to check. They are no part of the question.
	Hints = prompt.Hints
	// HintFinding is a finding from before.
	HintFinding = prompt.HintFinding
)

// minRoom is the least that a budget must leave for code.
const minRoom = 512

// Input is a change to divide.
type Input struct {
	Checkout *repo.Checkout
	Snapshot *repo.Snapshot
	Diff     *repo.Diff
	// Paths are the changed paths to read. [Wanted] makes them of a map.
	Paths []string
	// Budget limits each prompt, in bytes. Zero means prompt.DefaultBudget.
	Budget int
	// Guidance lists what the groups will be asked with. The longest decides how much code fits.
	Guidance []Guidance
	// Rules go with the files that they are about, and take room from the groups that hold those.
	Rules rules.Set
	// Hide, if set, names unchanged files that must not be shown, such as those that the user excludes.
	Hide func(path string) bool
}

// Result is a divided change.
type Result struct {
	Groups []*Group
	Gaps   []Gap
	// ChangedLines is the sum over the groups and the gaps.
	ChangedLines int
	// Warnings say why a group has less context than it should.
	Warnings []string
}

// Gap is a change, or a part of one, that no group shows.
type Gap struct {
	Path, Reason string
	ChangedLines int
	// ByRule means that it is withheld on purpose, as a secret file is, and leaves a review complete.
	ByRule bool
}

// Wanted returns the changed paths that a model should see: those that the map owns, the links
// and submodules, and the files that it passed over only for their size.
func Wanted(diff *repo.Diff, mapped *mapper.Result) []string {
	var paths []string
	for _, change := range diff.Changes {
		skip, skipped := mapped.Skip(change.Path)
		if !skipped || slices.Contains([]mapper.SkipReason{mapper.SkipTooLarge, mapper.SkipSymlink, mapper.SkipSubmodule}, skip.Reason) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// Split divides a change into groups that each fit one prompt.
func Split(ctx context.Context, input Input) (Result, error) {
	return split(ctx, checkoutTree{input.Checkout, input.Snapshot, input.Diff.Base}, input)
}

func split(ctx context.Context, from tree, input Input) (Result, error) {
	shared, err := newFrame(input)
	if err != nil {
		return Result{}, err
	}
	var result Result
	files := newLibrary(from, input.Diff, input.Hide)
	var pieces []*piece
	for _, path := range slices.Compact(slices.Sorted(slices.Values(input.Paths))) {
		change, changed := input.Diff.Change(path)
		if !changed {
			continue
		}
		e, gap := files.readEdit(ctx, change)
		capacity := shared.capacity()
		if e != nil {
			e.rules = input.Rules.For(shared.ruleLimit(), change.Names()...)
			capacity -= sizeOfRules(e.rules)
		}
		if e != nil && len(e.header(true)) > capacity/2 {
			e, gap = nil, &Gap{Path: path, Reason: "its name leaves no room in a prompt; raise the prompt budget", ChangedLines: countLines(change.Hunks)}
		}
		if gap != nil {
			result.Gaps, result.ChangedLines = append(result.Gaps, *gap), result.ChangedLines+gap.ChangedLines
		}
		if e != nil {
			pieces, result.ChangedLines = append(pieces, cut(e, capacity)...), result.ChangedLines+len(e.rows)+e.unlisted
		}
	}
	for _, members := range partition(pieces, shared.fits) {
		found, err := gather(ctx, files, members)
		if err != nil && ctx.Err() == nil {
			result.Warnings = append(result.Warnings, "the search for related code failed, so less of it is shown: "+err.Error())
		}
		if ctx.Err() != nil {
			break
		}
		result.Groups = append(result.Groups, newGroup(shared, members, found, shared.room))
		files.forgetUnchanged()
	}
	if ctx.Err() != nil {
		return Result{}, fmt.Errorf("divide the change: %w", context.Cause(ctx))
	}
	result.Warnings = slices.Compact(result.Warnings)
	return result, nil
}

// frame is what the groups of one change share.
type frame struct {
	diff  *repo.Diff
	rules rules.Set
	// budget limits a prompt, and room the code in it.
	budget, room int
}

func newFrame(input Input) (*frame, error) {
	preamble := len(prompt.ChangePreamble(Guidance{}))
	for _, guidance := range input.Guidance {
		preamble = max(preamble, len(prompt.ChangePreamble(guidance))+len(prompt.LaneAdvice(guidance)))
	}
	f := &frame{diff: input.Diff, rules: input.Rules, budget: cmp.Or(input.Budget, prompt.DefaultBudget)}
	// The room for hints is kept even if unused, so that a hint never moves a cut.
	f.room = f.budget - preamble - min(max(f.budget/10, prompt.MinHintBytes), prompt.MaxHintBytes)
	if f.room < minRoom {
		return nil, fmt.Errorf("a prompt of %d bytes has no room for the change after %d bytes of instructions: "+
			"raise the prompt budget or shorten the guidance", f.budget, preamble)
	}
	return f, nil
}

// capacity is how much of the room hunks may take. The rest is kept for related code.
func (f *frame) capacity() int { return f.room * 4 / 5 }

// ruleLimit is the most bytes of rules that go with one file. It leaves room for code in a small prompt.
func (f *frame) ruleLimit() int {
	return min(rules.Limit(f.budget), (f.capacity()-minRoom-len(prompt.ChangeRules("-")))/2)
}

// rulesOf returns the rules of a group of these pieces.
func (f *frame) rulesOf(pieces []*piece) rules.Choice {
	choices := make([]rules.Choice, len(pieces))
	for i, p := range pieces {
		choices[i] = p.rules
	}
	return f.rules.Join(choices)
}

func sizeOfRules(choice rules.Choice) int { return len(prompt.ChangeRules(choice.Text())) }

// fits is false for two pieces of one file, which would need one header.
func (f *frame) fits(all []placed) bool {
	var pieces []*piece
	seen, left := map[*edit]bool{}, f.capacity()
	for _, p := range all {
		if left -= p.weight; left < 0 || seen[p.edit] {
			return false
		}
		pieces, seen[p.edit] = append(pieces, p.piece), true
	}
	return sizeOfRules(f.rulesOf(pieces)) <= left
}

func countLines(hunks []repo.Hunk) int {
	count := 0
	for _, hunk := range hunks {
		count += hunk.Count + len(hunk.Removed)
	}
	return count
}
