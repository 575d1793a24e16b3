package stats

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/state"
)

func TestARangeAndItsPeriods(t *testing.T) {
	for since, want := range map[string]string{
		" Week ":     "2024-02-26 day 7 2024-02-26",
		"":           "2024-02-03 week 5 2024-02-03",
		"1d":         "2024-03-03 day 1 2024-03-03",
		"2023-06-15": "2023-06-15 month 10 2023-06",
		"1000d":      "2021-06-08 quarter 12 2021-Q2",
		"all":        "2000-01-01 year 25 2000",
		"0d":         "refused", "7": "refused", "2023-02-29": "refused", "2024-03-04": "refused",
	} {
		got := "refused"
		if r, err := ParseRange(since, "2024-03-03"); err == nil {
			step, names, _ := r.periods()
			got = fmt.Sprintf("%s %s %d %s", r.Since, step, len(names), names[0])
		}
		if got != want {
			t.Errorf("since %q: got %s, want %s", since, got, want)
		}
	}
}

func TestTheFiguresOfARecord(t *testing.T) {
	const before, first, last, after = "2024-02-29T23:59:59.999Z", "2024-03-01T00:00:00.000Z", "2024-03-03T23:59:59.999Z", "2024-03-04T00:00:00.000Z"
	record := &findings.Record{Name: "#1", Merged: first, Overrides: []findings.Override{{At: last}, {At: after}}}
	for _, each := range []findings.RoundFacts{
		{At: first, Reviewer: "large", State: "read", Milliseconds: 10_000},
		{At: first, Reviewer: "large", Milliseconds: 900_000}, // It gave no verdict.
		{At: last, Reviewer: "small", State: "read", Milliseconds: 30_000},
		{At: after, Reviewer: "small", State: "read"},
	} {
		each.Usage = state.Usage{InputTokens: 90, OutputTokens: 10, CostUSD: 0.1}
		record.Rounds = append(record.Rounds, each)
	}
	add := func(at state.Timestamp, status state.FindingStatus, isOlder bool) {
		record.Findings = append(record.Findings, state.Finding{CreatedAt: at, Status: status, Sightings: []state.Grounds{{Reviewer: "large", Preexisting: isOlder}}})
	}
	add(before, state.FindingFixed, false)
	add(first, state.FindingFixed, false)
	add(first, state.FindingFixed, false)
	add(first, state.FindingFalsePositive, false)
	add(first, state.FindingOpen, false)
	add(first, state.FindingOpen, true)
	add(last, state.FindingOpen, false)

	days := Range{"2024-03-01", "2024-03-03"}
	report := days.Report(days.Outcomes(nil, "shop", []history.Summary{Extract.Summary(record)}))
	var got strings.Builder
	if err := report.WriteCSV(&got); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"total,2024-03-01 to 2024-03-03,1,2,1,0,1,1,1,300,0.3,0.5,20,150,0.15",
		"day,2024-03-02,0,0,0,0,0,0,0,0,0,,,,",
		"model,large,1,2,1,0,1,1,0,200,0.2,0.5,10,100,0.1",
		"model,small,0,0,0,0,0,0,0,100,0.1,,30,,",
	} {
		if !strings.Contains(got.String(), "\n"+want+"\n") {
			t.Errorf("no row %s in:\n%s", want, &got)
		}
	}
}

func TestNoNameBecomesAFormulaInASpreadsheet(t *testing.T) {
	for name, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "\t\r =1": "'=1", "a,\"b\"\n=1": `a,"b" =1`, "gpt-é": "gpt-é",
	} {
		var out strings.Builder
		if err := (&Report{ByModel: []Group{{Name: name}}}).WriteCSV(&out); err != nil {
			t.Fatal(err)
		}
		if rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll(); err != nil || rows[2][1] != want {
			t.Errorf("%q: got %q, %v; want %q", name, rows, err, want)
		}
	}
}
