// Package past makes up the records of changes that were reviewed on earlier days.
package past

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

var dismissals = [][2]string{
	{"The handler does not check the user's id", "The gateway validates every id."},
	{"The error of Close is ignored", "We only read from it."},
	{"The total may overflow", "Amounts are <b>far</b> below that."},
}

// Write adds pull requests to a state directory, spread over the last days. Each has three rounds of 5 cents
// and two findings, and nine in ten have merged.
func Write(t testing.TB, stateDir string, count, days int) {
	t.Helper()
	folder, random := filepath.Join(stateDir, string(state.Changes)), rand.New(rand.NewPCG(1, 2))
	harness.Must(t, os.MkdirAll(folder, 0o700))
	for i := range count {
		record := change(i, state.TimestampOf(time.Now().AddDate(0, 0, -random.IntN(days))), random)
		data, err := json.Marshal(record)
		harness.Must(t, err)
		harness.Must(t, os.WriteFile(filepath.Join(folder, "change-"+text.DigestOf(record.Name)[:32]+".json"), data, 0o600))
	}
}

func change(i int, at state.Timestamp, random *rand.Rand) findings.Record {
	commit, model := text.DigestOf(fmt.Sprint(i))+"00000000", []string{"gateway:large", "gateway:small"}[i%2]
	base := text.DigestOf("base") + "00000000"
	record := findings.Record{SchemaVersion: 1, Name: findings.PullRequestName(1000 + i), Tip: &findings.Tip{At: at, Base: base, Grounds: state.Grounds{Commit: commit}}}
	if i%10 != 0 {
		record.Merged = at
	}
	for range 3 {
		record.Rounds = append(record.Rounds, findings.RoundFacts{
			At: at, Head: commit, Base: base, State: "read", Reviewer: model, Milliseconds: 20_000 + random.Int64N(60_000),
			Usage: state.Usage{Calls: 1, InputTokens: 9000, OutputTokens: 800, CostUSD: 0.05},
		})
	}
	for n := range 2 {
		words := dismissals[random.IntN(len(dismissals))]
		f := state.Finding{
			ID: fmt.Sprintf("fnd_%.12s_%d", commit, n), Title: words[0], Reasoning: strings.Repeat("It goes wrong. ", 40), CreatedAt: at, Status: state.FindingOpen,
			Category: state.CategoryBug.Values()[random.IntN(3)], Severity: state.SeverityHigh.Values()[random.IntN(4)],
			Evidence: []state.Evidence{{Path: fmt.Sprintf("api/part%d/handler.go", i%50)}}, Sightings: []state.Grounds{{Commit: commit, Change: true, Reviewer: model}},
		}
		switch chance := random.IntN(20); {
		case chance < 12:
			f.AddDecisions(state.Decision{Kind: state.DecisionReview, Status: state.FindingFixed, CreatedAt: at})
		case chance < 14:
			f.AddDecisions(state.Decision{Kind: state.DecisionTriage, Status: state.FindingFalsePositive, CreatedAt: at, Note: state.OptionalString(words[1])})
		case chance < 15:
			f.AddDecisions(state.Decision{Kind: state.DecisionTriage, Status: state.FindingWontFix, CreatedAt: at})
		}
		record.Findings = append(record.Findings, f)
	}
	return record
}
