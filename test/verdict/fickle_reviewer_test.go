package verdict_test

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/test/harness"
)

// A defect is a line that divides by zero_N. A line "guarded_N = True" in any file fixes it.
var (
	defectLine  = regexp.MustCompile(`/ zero_(\d+)$`)
	defectTitle = regexp.MustCompile(`\d+$`)
)

func guardOf(defect string) string { return "guarded_" + defect + " = True" }

// place is a line of the checkout.
type place struct {
	path string
	line int
}

// code is the files that are checked out.
type code harness.Files

func (c code) find(suffix string) (place, bool) {
	for path, content := range c {
		for i, line := range strings.Split(content, "\n") {
			if strings.HasSuffix(line, suffix) {
				return place{path, i + 1}, true
			}
		}
	}
	return place{}, false
}

// fixOf returns the line that fixes a defect: its guard, or what stands in its place.
func (c code) fixOf(defect string) (place, bool) {
	if guard, isGuarded := c.find(guardOf(defect)); isGuarded {
		return guard, true
	}
	return c.find("/ one_" + defect)
}

func (c code) isLive(defect string) bool {
	_, isThere := c.find("/ zero_" + defect)
	_, isFixed := c.fixOf(defect)
	return isThere && !isFixed
}

// fickleReviewer knows the truth, and by its seed omits, rewords, regrades and re-cites it.
// It also calls defects fixed that are not, on evidence that is no fix.
type fickleReviewer struct {
	seed uint64

	mu   sync.Mutex
	code code
	// isHonest has it report nothing, and say truly which findings are fixed.
	isHonest bool
	// read holds the changed lines that it was asked about.
	read map[string]bool
	// replying, unless nil, is told of each reply.
	replying chan<- struct{}
}

func (f *fickleReviewer) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fickleReviewer) reply(call harness.Call) harness.Reply {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer func() {
		select {
		case f.replying <- struct{}{}:
		default:
		}
	}()
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, call.Lines(), len(call.Listed()), call.Number)
	random := rand.New(rand.NewPCG(f.seed, hash.Sum64()))
	var found []harness.Finding
	for _, line := range call.Lines() {
		f.read[line.Text] = f.read[line.Text] || line.Changed
		match := defectLine.FindStringSubmatch(line.Text)
		if match != nil && line.Number > 0 && f.code.isLive(match[1]) && !f.isHonest && random.IntN(4) > 0 {
			found = append(found, reportOf(random, call, line, match[1]))
		}
	}
	var earlier []harness.Statement
	for _, listed := range call.Listed() {
		defect := defectTitle.FindString(listed.Title)
		at, _ := f.code.find("/ zero_" + defect)
		fix, isFixed := f.code.fixOf(defect)
		switch mood := random.IntN(5); {
		case listed.Dismissed && mood == 0 && f.code.isLive(defect):
			earlier = append(earlier, harness.Say(listed.ID, "reopened", at.path, at.line))
		case listed.Dismissed:
		case isFixed && (f.isHonest || mood < 3):
			earlier = append(earlier, harness.Say(listed.ID, "fixed", fix.path, fix.line))
		case !f.code.isLive(defect), mood < 2:
		case mood == 2:
			earlier = append(earlier, harness.Say(listed.ID, "holds", at.path, at.line))
		case mood == 3:
			earlier = append(earlier, harness.Say(listed.ID, "fixed", at.path, at.line))
		default:
			earlier = append(earlier, harness.Say(listed.ID, "fixed", readme, 1))
		}
	}
	return harness.RoundReply(earlier, found...)
}

func reportOf(random *rand.Rand, call harness.Call, line harness.Line, defect string) harness.Finding {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	title := pick("Division by zero in ", "A crash for every caller of ", "Unchecked denominator ") + defect
	finding := harness.NewFinding(pick("critical", "high", "high", "medium"), title, line.Path, line.Number)
	finding.Category, finding.Preexisting = pick("bug", "security"), random.IntN(5) == 0
	finding.Evidence[0].StartLine -= random.IntN(2)
	for _, listed := range call.Listed() {
		if defectTitle.FindString(listed.Title) == defect && (listed.Dismissed || random.IntN(3) > 0) {
			finding.SameAs = listed.ID
		}
	}
	return finding
}
