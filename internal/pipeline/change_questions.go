package pipeline

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// draft is a question of a round before it has its hints.
type draft struct {
	lane *lane
	material
}

// drafts returns what each lane must be asked about some files: the whole features, or else the units that it has not read.
func (c *Change) drafts(ctx context.Context, features []*mapper.Feature, paths []string, withTakenBack bool) (drafts []draft, err error) {
	p := c.pipeline
	if c.options.WholeFeatures && p.Lanes.HasModel() {
		for _, feature := range features {
			parts, err := p.partsOf(feature, prompt.ChangedFeature)
			if err != nil {
				return nil, err
			}
			for _, l := range p.Lanes.models() {
				for _, part := range parts {
					drafts = append(drafts, draft{l, part})
				}
			}
		}
		return drafts, nil
	}
	rank := map[string]int{}
	for i, path := range paths {
		rank[path] = i + 1
	}
	wanted := slices.DeleteFunc(slices.Clone(c.Round.Units), func(unit *change.Unit) bool { return rank[unit.Path] == 0 })
	if withTakenBack {
		wanted = append(wanted, c.Round.TakenBack...)
	}
	// Lanes that have read the same need the same groups.
	divided := map[string][]*change.Group{}
	for _, l := range p.Lanes.models() {
		due := c.due(l, wanted, "")
		if len(due) == 0 {
			continue
		}
		// A round that was cut short is divided as it was, so that its conversations can go on.
		planned := c.due(l, wanted, c.unfinishedHead())
		key := fmt.Sprint(digestOfUnits(planned), p.canLookUp(l.client))
		if divided[key] == nil {
			if divided[key], err = c.divide(ctx, planned, p.canLookUp(l.client)); err != nil {
				return nil, err
			}
		}
		for _, group := range divided[key] {
			if slices.ContainsFunc(group.Units(), func(unit *change.Unit) bool { return due[unit] }) {
				drafts = append(drafts, draft{l, materialOf(group)})
			}
		}
	}
	// The budget is taken in this order.
	first := func(d draft) int {
		return rank[slices.MinFunc(d.Paths, func(a, b string) int { return rank[a] - rank[b] })]
	}
	slices.SortStableFunc(drafts, func(a, b draft) int { return first(a) - first(b) })
	return drafts, nil
}

func digestOfUnits(units map[*change.Unit]bool) string {
	var digests []string
	for unit := range units {
		digests = append(digests, unit.Digest)
	}
	return text.DigestOf(slices.Sorted(slices.Values(digests))...)
}

func (c *Change) divide(ctx context.Context, units map[*change.Unit]bool, canLookUp bool) ([]*change.Group, error) {
	s := c.pipeline.Session
	selection := change.Selection{Wanted: func(unit *change.Unit) bool { return units[unit] }, Before: map[string][]string{}, CanLookUp: canLookUp}
	var paths []string
	for _, unit := range c.Round.TakenBack {
		if units[unit] {
			selection.TakenBack, paths = append(selection.TakenBack, unit), append(paths, unit.Path)
		}
	}
	if len(paths) > 0 {
		for path, file := range history.FilesAt(ctx, s.Checkout, c.Round.Record.Last.Head, paths) {
			selection.Before[path] = file.Lines
		}
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	reading.Go(func() { c.intent() })
	groups, warnings, err := c.code.Divide(ctx, selection)
	s.Warn(warnings...)
	return groups, err
}

func materialOf(group *change.Group) material {
	return material{
		subject: prompt.Change, code: group.Code(), Paths: group.Paths(), shows: group.Shows(), Rules: group.Rules(), group: group,
		halves: func() []material { return lists.Map(group.Halves(), materialOf) },
	}
}

// codeAround implements Task.codeAround.
func (c *Change) codeAround(ctx context.Context, candidate *findings.Candidate) *findings.Report {
	if c.whole == nil && c.ReadsUnits() {
		groups, _, _ := c.code.Divide(ctx, change.Selection{CanLookUp: c.pipeline.canLookUp(c.pipeline.Lanes.verifier)}) // Without them, the second pass still has the cited files.
		for _, group := range groups {
			c.whole = append(c.whole, draft{c.pipeline.Lanes.models()[0], materialOf(group)})
		}
	}
	if len(c.whole) == 0 {
		return &findings.Report{}
	}
	best := c.whole[bestFor(&candidate.Finding, c.whole)]
	return &findings.Report{Code: best.code, TeamRules: best.Rules.Text()}
}

// questions gives each draft its hints. Each open finding goes to one, unless whole features are read: of those
// only the changed ones are asked anew, and a fix may lie in any.
func (c *Change) questions(drafts []draft) []*Question {
	open := make([][]state.Finding, len(drafts))
	for _, candidate := range c.unsettled(c.before) {
		best := bestFor(&candidate.Finding, drafts)
		for i := range drafts {
			if i == best || c.options.WholeFeatures {
				open[i] = append(open[i], candidate.Finding)
			}
		}
	}
	questions := make([]*Question, len(drafts))
	for i, d := range drafts {
		hints := c.hintsFor(d.material)
		hints.Open = append(open[i], hints.Open...)
		questions[i] = c.pipeline.newQuestion(d.lane, d.material, hints, 0, c.fits)
	}
	return questions
}

// unsettled returns the candidates that a question should list, worst first.
func (c *Change) unsettled(all []findings.Candidate) []findings.Candidate {
	all = slices.DeleteFunc(slices.Clone(all), func(candidate findings.Candidate) bool {
		path := findings.CitedPath(&candidate.Finding)
		return candidate.Unsettled == findings.Settled || c.pipeline.Map.View.Withholds(path) || !c.pipeline.Session.Scope.Covers(path)
	})
	slices.SortStableFunc(all, findings.WorstFirst)
	return all
}

// bestFor returns the index of the draft that is best placed to judge a finding: by its files, and then by its lane.
func bestFor(f *state.Finding, drafts []draft) (best int) {
	var marked []string
	for i := range f.Sightings {
		marked = append(marked, findings.MarkedPaths(&f.Sightings[i])...)
	}
	most := -1
	for i, d := range drafts {
		score := 0
		for _, fits := range []bool{
			slices.Contains(d.Paths, findings.CitedPath(f)), slices.Contains(d.shows, findings.CitedPath(f)),
			marked != nil && overlaps(d.Paths, marked), slices.Contains(f.Lanes, d.lane.name),
		} {
			score *= 2
			if fits {
				score++
			}
		}
		if score > most {
			best, most = i, score
		}
	}
	return best
}

// hintsFor lists the base's open findings in the files that are shown, and the dismissed findings: first those
// in these files, and then, unless only prose is asked about, the others, since an edit may defeat any reason.
// A reason that was removed as a lesson stays with its own file.
func (c *Change) hintsFor(code material) prompt.Hints {
	hints := prompt.Hints{Intent: c.intent()}
	var far []state.Finding
	add := func(f state.Finding, isDismissed bool) {
		path := findings.CitedPath(&f)
		switch isShown := slices.Contains(code.shows, path); {
		case c.pipeline.Map.View.Withholds(path) || slices.Equal(f.Lanes, []string{findings.BuiltinLane}):
		case isDismissed && isShown:
			hints.Dismissed = append(hints.Dismissed, f)
		case isDismissed && !c.lessons().Removed[f.ID]:
			far = append(far, f)
		case isShown && f.Status.Unresolved():
			hints.Open = append(hints.Open, f)
		}
	}
	for _, candidate := range c.before {
		if findings.IsDismissal(candidate.Finding.Status) {
			add(candidate.Finding, true)
		}
	}
	for _, old := range c.Round.Inherited {
		add(old.Current, old.IsDismissed)
	}
	if code.group == nil || len(findings.CodeUnits(code.group.Units())) > 0 {
		hints.Dismissed = append(hints.Dismissed, far...)
		hints.Lessons = c.lessonsFor(code)
	}
	return hints
}

// fits rejects an answer that was given beside another change's findings, since it need not repeat those.
func (c *Change) fits(stored *ask.Answer) bool {
	return !slices.ContainsFunc(stored.Listed, func(id string) bool {
		return !c.Round.Record.Has(id) && !slices.ContainsFunc(c.Round.Inherited, func(old findings.Inherited) bool { return old.Stored.ID == id })
	})
}

// followUp implements Task.followUp. It asks again about the findings that no question listed,
// and about those whose lines were edited and of which the reviewer has said nothing.
func (c *Change) followUp(candidates []findings.Candidate, asked []*Question, pass int) (questions []*Question) {
	var drafts []draft
	listedLast := pass == 1
	for _, q := range asked {
		if q.err == nil && q.pass == 0 {
			drafts = append(drafts, draft{q.lane, q.material})
		}
		listedLast = listedLast || q.err == nil && q.pass == pass-1 && len(q.Call.Answer.Listed) > 0
	}
	// A silence counts only where every question had its answer, and a prompt with no room for a finding will not get any.
	if len(drafts) == 0 || !listedLast || slices.ContainsFunc(asked, func(q *Question) bool { return q.err != nil }) {
		return nil
	}
	hints := make([]prompt.Hints, len(drafts))
	for _, candidate := range c.unsettled(candidates) {
		if candidate.Unsettled == findings.Edited || !c.options.WholeFeatures {
			own := &hints[bestFor(&candidate.Finding, drafts)]
			own.Open, own.Again = append(own.Open, candidate.Finding), own.Again || candidate.Unsettled == findings.Edited
		}
	}
	for i, d := range drafts {
		if len(hints[i].Open) > 0 {
			own := c.hintsFor(d.material)
			own.Open, own.Again = hints[i].Open, hints[i].Again
			questions = append(questions, c.pipeline.newQuestion(d.lane, d.material, own, pass, c.fits))
		}
	}
	return questions
}
