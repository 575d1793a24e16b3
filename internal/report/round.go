package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// IsAdvisory reports whether the review gates nothing.
func (r *Report) IsAdvisory() bool { return r.FailOn == state.FailOnNone }

// Blocking counts the findings that fail the verdict.
func (r *Report) Blocking() int { return r.countOf(r.Blocks) }

func (r *Report) countOf(counts func(Item) bool) (n int) {
	for _, item := range r.Items {
		if counts(item) {
			n++
		}
	}
	return n
}

// Outcome is the verdict in a word that fits the commit's status. A warning lets a change merge, and an unfinished run does not.
func (r *Report) Outcome() string {
	switch {
	case r.IsAdvisory():
		return "advisory"
	case r.Verdict != state.VerdictFail && r.Unfinished():
		return "incomplete"
	default:
		return string(r.Verdict)
	}
}

// isNew goes by the commit too, so that a second review of it tells the same round.
func (r *Report) isNew(item Item) bool {
	sightings := item.Finding.Sightings
	return item.Active() && (item.New || r.Change != "" && len(sightings) > 0 && sightings[0].Commit == r.Commit)
}

// roundLine tells what the reviewed commit brought, as in "3 new, 2 fixed, 3 still block".
func (r *Report) roundLine() string {
	var parts []string
	add := func(n int, words string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", words))
		}
	}
	add(r.countOf(r.isNew), "new")
	add(r.countOf(func(item Item) bool { return r.Commit != "" && item.fixedIn() == r.Commit }), "fixed")
	blocking, verb := r.Blocking(), "block"
	if blocking == 1 {
		verb = "blocks"
	}
	if r.Change != "" && blocking > r.countOf(func(item Item) bool { return r.Blocks(item) && r.isNew(item) }) {
		verb = "still " + verb
	}
	switch {
	case r.IsAdvisory():
		parts = append(parts, fmt.Sprint(r.countOf(Item.Active), " open"))
	case blocking > 0:
		add(blocking, verb)
	case r.Unfinished():
		parts = append(parts, "not all of it was reviewed")
	default:
		parts = append(parts, "nothing blocks")
	}
	return strings.Join(parts, ", ")
}

// decision returns the one that gave the finding its status.
func (i Item) decision() state.Decision {
	for _, d := range slices.Backward(i.Finding.History) {
		if d.Status == i.Finding.Status {
			return d
		}
	}
	return state.Decision{}
}

// fixedIn returns the commit on which a finding was found to be fixed, or "".
func (i Item) fixedIn() string {
	if i.Finding.Status != state.FindingFixed {
		return ""
	}
	return cmp.Or(i.decision().Grounds, &state.Grounds{}).Commit
}

// ending says in Markdown what ended a finding, and why. It is empty for one that stands.
func (i Item) ending() string {
	how, why := "Marked "+Inline(string(i.Finding.Status)), i.Finding.Note()
	switch {
	case i.Finding.Status.Unresolved() && !i.Refuted():
		return ""
	case i.Finding.Status.Unresolved():
		how, why = "Refuted by a second pass", i.Finding.Verification.Reason
	case i.fixedIn() != "":
		how = fmt.Sprintf("Fixed by %.10s", Inline(i.fixedIn()))
	case i.decision().By != "":
		return shortLine(why) // The note of a command says who gave it.
	}
	return strings.TrimSuffix(how+": "+shortLine(why), ": ")
}

var (
	featureID    = text.Pattern(`(?:review )?\bfeat_[\w-]+(?::\s)?`)
	absolutePath = text.Pattern(`(^|[\s"'(=])/(?:[^\s/:"']+/)+`)
)

// Public takes out of a message what means something only on the machine that ran the review: features' ids, and folders.
func Public(message string) string {
	return absolutePath().ReplaceAllString(featureID().ReplaceAllString(message, ""), "$1…/")
}

// Public returns the report with its messages fit for a pull request.
func (r *Report) Public() *Report {
	public := *r
	public.Errors = nil
	for _, message := range r.Errors {
		message = Public(message)
		if !slices.Contains(public.Errors, message) {
			public.Errors = append(public.Errors, message)
		}
	}
	if r.Coverage != nil {
		public.Coverage = new(*r.Coverage)
		public.Coverage.Gaps = slices.Clone(r.Coverage.Gaps)
		for i, gap := range r.Coverage.Gaps {
			public.Coverage.Gaps[i].Reason = Public(gap.Reason)
			if !slices.ContainsFunc(r.Features, func(f FeatureCoverage) bool { return f.ID == gap.Feature && f.Title != "" }) {
				public.Coverage.Gaps[i].Feature = ""
			}
		}
	}
	return &public
}
