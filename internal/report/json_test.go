package report_test

import (
	"encoding/json"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

func decode[T any](t *testing.T, data string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(data), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestJSONHasTheKeysThatCallersRead(t *testing.T) {
	r := &report.Report{Program: "clawpatch", Items: []report.Item{newItem("fnd_a", state.SeverityHigh, "Title", "a.go", 6, 8)}}
	item := `{"id":"fnd_a","title":"Title","severity":"high","category":"bug","confidence":"high","triage":"confirmed-bug",
		"status":"open","feature":{"id":"feat_cart","title":"Go package cart"},
		"evidence":[{"path":"a.go","startLine":6,"endLine":8,"symbol":null}],"recommendation":"Range over the slice.",
		"reproduction":null,"whyTestsDoNotAlreadyCoverThis":"","suggestedRegressionTest":null,"minimumFixScope":"",
		"next":"clawpatch show --finding fnd_a","reasoning":"The last item is never counted."}`
	want := `{"findings":1,"total":1,"output":null,"items":[` + item + `],"results":[` + item + `]}`
	if diff := cmp.Diff(decode[any](t, want), decode[any](t, render(t, report.JSON, r))); diff != "" {
		t.Error(diff)
	}
	wantAll(t, render(t, report.JSON, &report.Report{}), `"items": []`, `"results": []`)
}

func TestARunsJSONSetsResolvedFindingsApart(t *testing.T) {
	got := decode[report.Document](t, render(t, report.JSON, runReport()))
	if got.Findings != 4 || len(got.Items) != 4 || len(got.Resolved) != 1 || got.Resolved[0].ID != "fnd_triaged" {
		t.Errorf("findings %d, items %d, resolved %v", got.Findings, len(got.Items), got.Resolved)
	}
	if got.Verdict != state.VerdictFail || len(got.Coverage.Gaps) != 2 || !got.Items[3].Existing || !got.Items[2].PossiblyAddressed {
		t.Errorf("the verdict, the gaps or the marks are lost: %+v", got)
	}
}

func TestJSONIsWrittenAsAnEncoderWould(t *testing.T) {
	r := runReport()
	r.Items[0].Finding.Title, r.Reasons = "<a>\n  \"results\": [", []string{"\n  \"items\": ["}
	var want strings.Builder
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(report.NewDocument(r)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want.String(), render(t, report.JSON, r)); diff != "" {
		t.Error(diff)
	}
}

func TestAStoredReportComesBackWholeOrNotAtAll(t *testing.T) {
	packed, err := report.Pack(runReport())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := report.Unpack(packed); err != nil || !reflect.DeepEqual(got, runReport()) {
		t.Errorf("got %+v, %v", got, err)
	}
	for size := range len(packed) {
		if _, err := report.Unpack(packed[:size]); err == nil {
			t.Fatalf("the first %d of %d bytes read as a report", size, len(packed))
		}
	}
}

func TestLedgerHasALineForEachFindingThatStands(t *testing.T) {
	var out strings.Builder
	if err := report.Ledger(&out, runReport()); err != nil {
		t.Fatal(err)
	}
	lines := slices.Collect(strings.Lines(out.String()))
	if len(lines) != 3 {
		t.Fatalf("want no refuted or triaged finding:\n%s", out.String())
	}
	wantAll(t, lines[0], `{"kind":"clawpatch-review","finding_id":"fnd_injection","plan_id":null,"round":1,"agent_pubkey":null,`+
		`"agent_label":"clawpatch-gateway","severity":"critical","category":"security","claim_hash":"sig_fnd_injection",`+
		`"claim_uri":null,"stake":null,"timestamp":"20`, `"signature":null,"run_id":"20260102T030405-abcdef"}`)
	if keys := slices.Collect(maps.Keys(decode[map[string]any](t, lines[0]))); len(keys) != 14 {
		t.Errorf("keys %v", keys)
	}
}

func TestRenderReportsAFailedWriteAndAnUnknownFormat(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	for _, format := range report.Markdown.Values() {
		if report.Render(closed, format, runReport()) == nil {
			t.Errorf("%s hides a failed write", format)
		}
	}
	if err := report.Render(io.Discard, "pdf", runReport()); err == nil || !strings.Contains(err.Error(), "sarif") {
		t.Errorf("the error does not list the formats: %v", err)
	}
}
