package report_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// validSARIF checks r's SARIF against the OASIS schema, which go-sarif carries. Strict
// decoding fills nothing in, so the document is validated as it was written.
func validSARIF(t *testing.T, r *report.Report) *sarif.Run {
	t.Helper()
	written := render(t, report.SARIF, r)
	log, err := sarif.FromString(written, sarif.WithStrictValidation())
	if err == nil {
		err = log.Validate()
	}
	if err != nil {
		t.Fatalf("%v in:\n%s", err, written)
	}
	return log.Runs[0]
}

func TestSARIFIsValid(t *testing.T) {
	if run := validSARIF(t, &report.Report{}); run.Results == nil {
		t.Error("no results must be an empty list, since null means that the tool failed")
	}
	next := awkwardText(rand.New(rand.NewPCG(3, 3)))
	for range 10 {
		validSARIF(t, taintedReport(next))
	}
}

func TestTheSchemaCheckRefusesAnInvalidLog(t *testing.T) {
	run := validSARIF(t, runReport())
	run.Results[0].Level = "critical"
	if sarif.NewReport().AddRun(run).Validate() == nil {
		t.Error("a level outside the schema passed")
	}
}

func TestSARIFSuppressesTriagedAndRefutedFindings(t *testing.T) {
	r := runReport()
	fixed := newItem("fnd_fixed", state.SeverityHigh, "Fixed", "a.go", 1, 1)
	fixed.Finding.Status = state.FindingFixed
	r.Items = append(r.Items, fixed)
	run := validSARIF(t, r)
	got := map[string]string{}
	for _, result := range run.Results {
		line := *run.Tool.Driver.Rules[result.RuleIndex].ID + " " + result.Level
		for _, suppression := range result.Suppressions {
			line += " " + *suppression.Justification
		}
		got[result.PartialFingerprints["clawrunFinding/v1"]] = line
	}
	want := map[string]string{
		"fnd_injection": "security/critical error",
		"fnd_moved":     "bug/high error",
		"fnd_existing":  "bug/medium warning",
		"fnd_refuted":   "bug/high error refuted: The caller holds the lock.",
		"fnd_triaged":   "bug/low note wont-fix: Display only.",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if invocation := run.Invocations[0]; *invocation.ExecutionSuccessful || len(invocation.ToolExecutionNotifications) != 3 {
		t.Errorf("an unfinished run reads as clean: %+v", invocation)
	}
}

func TestSARIFFingerprintsSurviveMovesAndRewording(t *testing.T) {
	result := func(title, path string, line state.Line) *sarif.Result {
		items := []report.Item{newItem("fnd_a", state.SeverityHigh, title, path, line, line)}
		return validSARIF(t, &report.Report{Prefix: "shop/", Items: items}).Results[0]
	}
	before, after := result("One wording", "a.go", 3), result("See [this](that)", "my dir/é#1.go", 90)
	if len(before.PartialFingerprints) == 0 || !maps.Equal(before.PartialFingerprints, after.PartialFingerprints) {
		t.Errorf("%v became %v", before.PartialFingerprints, after.PartialFingerprints)
	}
	wantAll(t, *after.Locations[0].PhysicalLocation.ArtifactLocation.URI, "shop/my%20dir/%C3%A9%231.go")
	wantAll(t, *after.Message.Text, `See \[this\](that)`)
}
