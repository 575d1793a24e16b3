package answer_test

import (
	"fmt"
	"testing"

	"github.com/clawrun/clawrun/internal/answer"
)

var anyTree = answer.LintedTree{Root: "/repo", Exists: func(string) bool { return true }}

func TestParseSARIFReadsLevelsAndPaths(t *testing.T) {
	at := func(artifact string) string {
		return `"message":{"text":"m"},"locations":[{"physicalLocation":{"artifactLocation":` + artifact + `,"region":{"startLine":3}}}]`
	}
	log := `a banner line
	{"runs":[{"tool":{"driver":{"name":"lint","rules":[{"id":"S1","defaultConfiguration":{"level":"error"},"properties":{"tags":["security"]}}]}},
	"originalUriBaseIds":{"SRC":{"uri":"file:///repo/src/"}},"artifacts":[{"location":{"uri":"indexed.go"}}],"results":[
	{"ruleId":"S1",` + at(`{"uri":"file:///repo/caf%C3%A9.go"}`) + `},
	{` + at(`{"uri":"a.go","uriBaseId":"SRC"}`) + `},
	{"level":"note",` + at(`{"index":0}`) + `},
	{"level":"error",` + at(`{"uri":"./100%.go"}`) + `},
	{"kind":"pass",` + at(`{"uri":"a.go"}`) + `},
	{"suppressions":[{"kind":"inSource"}],` + at(`{"uri":"a.go"}`) + `}]}]}
	4 issues`
	review, err := answer.ParseSARIF([]byte(log), anyTree)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for _, f := range review.Findings {
		got += fmt.Sprintf("%s %s %s:%d; ", f.Severity, f.Category, f.Evidence[0].Path, f.Evidence[0].EndLine)
	}
	if want := "high security café.go:3; medium bug src/a.go:3; low maintainability indexed.go:3; high bug 100%.go:3; "; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestParseSARIFNeverTakesAFailureForACleanRun(t *testing.T) {
	for _, log := range []string{
		"", "command not found", `{}`, `{"runs":[]}`, `{"runs":[{}]}`, `{"runs":[{"results":[`,
		`{"runs":[{"results":[]}]} {"runs":[{"results":[`,
		`{"runs":[{"results":[{"locations":[{"physicalLocation":{"artifactLocation":{"uri":"file:///src/a.go"}}}]}]}]}`,
		`{"runs":[{"invocations":[{"executionSuccessful":false}],"results":[]}]}`,
	} {
		if _, err := answer.ParseSARIF([]byte(log), anyTree); err == nil {
			t.Errorf("%q was accepted", log)
		}
	}
}

func TestParseSARIFReadsEveryLogAndFindsEachRule(t *testing.T) {
	const rules = `"rules":[{"id":"E1","defaultConfiguration":{"level":"error"}}]`
	review, err := answer.ParseSARIF([]byte(`{"runs":[{"results":[]}]} 0 issues
		{"runs":[{"tool":{"driver":{`+rules+`}},"results":[{"ruleIndex":0}]}]}
		{"runs":[{"tool":{"extensions":[{`+rules+`}]},"results":[{"ruleId":"E1"}]}]} {2 issues}`), anyTree)
	if err != nil || len(review.Findings) != 2 || review.Findings[0].Severity != "high" || review.Findings[1].Severity != "high" {
		t.Errorf("got %+v, %v", review, err)
	}
}
