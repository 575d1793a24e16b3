package findings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// roundOf starts a round on the change from one tree to another. Each tree's digest stands for its commit.
func roundOf(record *Record, base, head tree) *Round {
	version, diff := head.version(), &repo.Diff{Base: "base"}
	version.Commit = version.Tree
	for _, path := range head.Paths() {
		if base[path] != head[path] {
			hunks := repo.HunksBetween(base.version().Content(path).Lines, version.Content(path).Lines)
			diff.Changes = append(diff.Changes, repo.Change{Path: path, Kind: repo.Modified, Hunks: hunks})
		}
	}
	round := &Round{Record: record, RunID: "run", At: record.NextTime(), Diff: diff}
	round.Start(version, &Past{})
	return round
}

// keep adds the outcome of a round to its record.
func keep(round *Round, judged []Candidate) {
	for i := range judged {
		if facts, has := judged[i].Facts(); has {
			round.Record.Replace(facts)
		}
	}
	round.Record.Rounds = append(round.Record.Rounds, RoundFacts{At: round.At, Head: round.head.Commit})
}

func lineOfF(line state.Line) []state.Evidence {
	return []state.Evidence{{Path: "f", StartLine: line, EndLine: line}}
}

func division(severity state.Severity, line state.Line) answer.Finding {
	return answer.Finding{Title: "Division by zero", Category: state.CategoryBug, Severity: severity, Evidence: lineOfF(line)}
}

func TestWhatALaterRoundMakesOfAFinding(t *testing.T) {
	base, first := tree{"f": "start end"}, tree{"f": "start sum/n end"}
	says := func(status answer.StatementStatus, line state.Line) Report {
		return Report{Earlier: []answer.Statement{{Status: status, Evidence: lineOfF(line)}}}
	}
	reports := func(severity state.Severity) Report { return Report{Findings: []answer.Finding{division(severity, 2)}} }
	for name, test := range map[string]struct {
		dismissed bool
		push      string
		answers   []Report
		want      string
	}{
		"no question":                       {false, "start sum/n end more", nil, "high open, not listed"},
		"silence":                           {false, "start sum/n end more", []Report{{}}, "high open"},
		"two silences":                      {false, "start sum/n end more", []Report{{}, {Pass: 1}}, "high open"},
		"a milder report":                   {false, "start sum/n end more", []Report{reports("low")}, "high open"},
		"a graver report":                   {false, "start sum/n end more", []Report{reports("critical")}, "critical open"},
		"fixed by a new line":               {false, "start guard sum/n end", []Report{says(answer.Fixed, 2)}, "high fixed"},
		"fixed by a line that was there":    {false, "start guard sum/n end", []Report{says(answer.Fixed, 4)}, "high open"},
		"fixed for one, and holds for one":  {false, "start guard sum/n end", []Report{says(answer.Fixed, 2), says(answer.Holds, 3)}, "high open"},
		"edited, and one silence":           {false, "start sum/m end", []Report{{}}, "high open, edited"},
		"edited, and two silences":          {false, "start sum/m end", []Report{{}, {Pass: 1}}, "high fixed"},
		"edited, and two silences together": {false, "start sum/m end", []Report{{}, {}}, "high open, edited"},
		"edited, and it holds":              {false, "start sum/m end", []Report{{}, says(answer.Holds, 2)}, "high open"},
		"dismissed, and reported again":     {true, "start sum/n end more", []Report{reports("critical")}, "high wont-fix"},
		"dismissed, and reopened by a line": {true, "start sum/n end more", []Report{says(answer.Reopened, 4)}, "high open"},
		"dismissed, and reopened by none":   {true, "start sum/n end more", []Report{says(answer.Reopened, 2)}, "high wont-fix"},
	} {
		t.Run(name, func(t *testing.T) {
			record := &Record{Name: "#1"}
			round := roundOf(record, base, first)
			keep(round, round.Judge([]Report{{Lane: "a", Reviewer: "m", Findings: []answer.Finding{division("high", 2)}}}, nil))
			then, stored := round.head, &record.Findings[0]
			if test.dismissed {
				stored.AddDecisions(state.Decision{Kind: state.DecisionTriage, Status: state.FindingWontFix, CreatedAt: round.At, Grounds: new(then.Grounds("high"))})
			}
			answers := slices.Clone(test.answers)
			for i := range answers {
				answers[i].Lane, answers[i].Reviewer, answers[i].Listed = "a", "m", []string{stored.ID}
				for j := range answers[i].Earlier {
					answers[i].Earlier[j].ID = stored.ID
				}
			}
			round = roundOf(record, base, tree{"f": test.push})
			round.Then[then.Commit] = map[string]Content{"f": then.Content("f")}
			var got []string
			for _, c := range round.Judge(answers, nil) {
				got = append(got, fmt.Sprint(c.Finding.Severity, " ", c.Finding.Status, []string{"", ", not listed", ", edited"}[c.Unsettled]))
			}
			if strings.Join(got, "; ") != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
