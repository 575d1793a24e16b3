package pullrequest

import (
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

func TestFindMeant(t *testing.T) {
	item := func(id string, status state.FindingStatus) report.Item {
		return report.Item{Finding: state.Finding{ID: id, Status: status}}
	}
	open, other := item("fnd_open1", state.FindingOpen), item("fnd_open2", state.FindingOpen)
	fixed, meant := item("fnd_fixed", state.FindingFixed), item("fnd_meant", state.FindingWontFix)
	for _, c := range []struct {
		body        string
		all, thread []report.Item
		// want is the finding and the reason, or words of the problem.
		want string
	}{
		{"/clawrun dismiss It is meant.", []report.Item{open, fixed, meant}, nil, "fnd_open1: It is meant."},
		{"It is meant. /clawrun accept", []report.Item{open, other}, []report.Item{other}, "fnd_open2: It is meant."},
		{"/clawrun dismiss `FND_OPEN2`: no", []report.Item{open, other}, []report.Item{open}, "fnd_open2: no"},
		{"/clawrun reopen", []report.Item{open, fixed, meant}, nil, "fnd_meant: "},
		{"/clawrun reopen", []report.Item{open, fixed}, []report.Item{fixed}, "fnd_fixed: "},
		{"/clawrun dismiss It is meant.", []report.Item{open, other}, nil, "say which finding"},
		{"/clawrun dismiss fnd_open It is meant.", []report.Item{open, other}, nil, "say which finding"},
		{"/clawrun dismiss It is meant.", []report.Item{open, fixed}, []report.Item{fixed, open}, "say which finding"},
		{"/clawrun dismiss It is meant.", []report.Item{open, fixed}, []report.Item{fixed}, "is fixed already"},
		{"Thanks! /clawrun dismiss", []report.Item{open}, nil, "give a reason"},
		{"/clawrun dismiss fnd_gone It is meant.", []report.Item{open}, nil, "has no finding `fnd_gone`"},
		{"/clawrun reopen", []report.Item{open}, nil, "no dismissed finding"},
	} {
		command, _ := forge.ParseCommand(forge.Comment{Body: c.body})
		found, reason, got := findMeant(command, &report.Report{Items: c.all}, c.thread, len(c.thread))
		if got == "" {
			got = found.Finding.ID + ": " + reason
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.body, got, c.want)
		}
	}
}
