package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/xeipuuv/gojsonschema"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// oasisSchema is read from go-sarif's source. Its own Validate checks what it would write, not what it was given.
var oasisSchema = sync.OnceValues(func() (*gojsonschema.Schema, error) {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", reflect.TypeFor[sarif.Report]().PkgPath()).Output()
	if err != nil {
		return nil, err
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	if err != nil {
		return nil, err
	}
	return gojsonschema.NewSchema(gojsonschema.NewBytesLoader(source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')]))
})

func schemaErrors(t *testing.T, written string) []gojsonschema.ResultError {
	t.Helper()
	schema, err := oasisSchema()
	if err != nil {
		t.Fatal(err)
	}
	result, err := schema.Validate(gojsonschema.NewStringLoader(written))
	if err != nil {
		t.Fatal(err)
	}
	return result.Errors()
}

// validSARIF checks r's SARIF against the OASIS schema. Strict decoding fills nothing in.
func validSARIF(t *testing.T, r *report.Report) *sarif.Run {
	t.Helper()
	written := render(t, report.SARIF, r)
	log, err := sarif.FromString(written, sarif.WithStrictValidation())
	if problems := schemaErrors(t, written); err != nil || len(problems) > 0 {
		t.Fatalf("%v, %v in:\n%s", err, problems, written)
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
	if len(schemaErrors(t, strings.Replace(render(t, report.SARIF, runReport()), `"level": "error"`, `"level": "critical"`, 1))) == 0 {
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
	if invocation := run.Invocations[0]; *invocation.ExecutionSuccessful || len(invocation.ToolExecutionNotifications) != 4 {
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

// The rules are those of GitHub's "SARIF support for code scanning".
func TestSARIFKeepsGitHubsRules(t *testing.T) {
	r := runReport()
	nowhere := newItem("fnd_nowhere", state.SeverityLow, "No evidence", "", 0, 0)
	nowhere.Finding.Evidence = nil
	r.Items = append(r.Items, nowhere)
	if written := render(t, report.SARIF, r); strings.Contains(written, ": -1") || !strings.Contains(written, `"$schema"`) {
		t.Errorf("an id or index is negative, or the schema is not named:\n%s", written)
	}
	run := validSARIF(t, r)
	for _, rule := range run.Tool.Driver.Rules {
		if rule.ShortDescription == nil || rule.FullDescription == nil || rule.Help == nil {
			t.Errorf("%s lacks a required text", *rule.ID)
		}
	}
	hashes := map[string]bool{"": true}
	for _, result := range run.Results {
		hash := result.PartialFingerprints["primaryLocationLineHash"]
		if len(result.Locations) != 1 || hashes[hash] {
			t.Errorf("%s has %d locations and the hash %q", *result.Message.Text, len(result.Locations), hash)
		}
		hashes[hash] = true
		for _, place := range append(result.Locations, result.RelatedLocations...) {
			region := place.PhysicalLocation.Region
			if *place.PhysicalLocation.ArtifactLocation.URI == "" || slices.Contains([]*int{region.StartLine, region.StartColumn, region.EndLine, region.EndColumn}, nil) {
				t.Errorf("%s has an incomplete location", *result.Message.Text)
			}
		}
	}
	if got, want := *run.Results[0].Locations[0].PhysicalLocation.Region.EndColumn, len("\trows, err := db.Query(statement)")+1; got != want {
		t.Errorf("the end column is %d, want %d", got, want)
	}
}

func TestCodeQualityListsWhatIsUnresolved(t *testing.T) {
	r := runReport()
	r.Prefix = "shop/"
	var issues []struct {
		Description, Fingerprint, Severity string
		CheckName                          string `json:"check_name"`
		Location                           struct {
			Path  string
			Lines struct{ Begin int }
		}
	}
	if err := json.Unmarshal([]byte(render(t, report.CodeQuality, r)), &issues); err != nil {
		t.Fatal(err)
	}
	want := "[{Search text reaches SQL unquoted fnd_injection blocker clawrun/security {shop/search/query.go {41}}} " +
		"{Total drops the last item fnd_moved critical clawrun/bug {shop/cart/cart.go {6}}} " +
		"{Count can go below zero fnd_existing major clawrun/bug {shop/cart/count.go {12}}}]"
	if got := fmt.Sprint(issues); got != want {
		t.Errorf("got %s", got)
	}
	if got := render(t, report.CodeQuality, &report.Report{}); got != "[]\n" {
		t.Errorf("no findings give %q", got)
	}
}
