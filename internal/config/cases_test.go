package config

import (
	"reflect"
	"strings"
	"testing"
)

func TestAListOfCasesIsReadAsPeopleWriteIt(t *testing.T) {
	bare := []Case{{Commit: "1a2b3c4"}, {Base: "v1", Commit: "v2"}}
	full := []Case{{ID: "café", Commit: "1a2b3c4", Fix: "5d6e7f8", Bug: "Sums twice, at times"}}
	full[0].Fault.Path, full[0].Fault.Line = "cart.py", 7
	for content, want := range map[string][]Case{
		"1a2b3c4\nv1..v2\n":                                                   bare,
		"```json\n[\"1a2b3c4\", \"v1..v2\"]\n```":                             bare,
		"\ufeff# ours\r\n\r\n - `1a2b3c4` \r\n2. v1...v2 # a release":         bare,
		"1a2b3c4 (HEAD -> main) Sign each, commit, and tag\nv1..v2 A release": bare,
		`["1a2b3c4", {"base": "v1", "commit": " v2 "},] // ours`:              bare,
		`[{"id": "café", "commit": "1a2b3c4", "fix": "5d6e7f8", "bug": "Sums twice, at times", "fault": {"path": "cart.py", "line": "7"}, "note": 1}]`: full,
		"id,commit,fix,bug,path,line\ncafé,1a2b3c4,5d6e7f8,\"Sums twice, at times\",cart.py,7\n,,,,,\n":                                                full,
		"Our bugs\nID; Commit ;Fix;Bug;Path;Line;Who\ncaf\xe9;1a2b3c4;5d6e7f8;Sums twice, at times;cart.py;7.0;x":                                      full,
	} {
		if got, err := ReadCases("cases", []byte(content)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", content, got, err)
		}
	}
}

func TestAnUnclearListOfCasesIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		"# none\n":                              "names no case",
		"v1\n1a2b3c4, 5d6e7f8":                  "cases:2 has two commits",
		`{"commit": "1a2b3c4"}`:                 "takes a JSON list",
		"[\n{\"commit\": 1a2b3c4}]":             "cases:2",
		`[{"sha": "1a2b3c4"}]`:                  "case 1 of cases needs a commit",
		"commit,path,line\n1a2b3c4,cart.py,":    "both a path and a line",
		"commit,path,line\n1a2b3c4,cart.py,7.5": `"7.5" is no whole number`,
		"commit,bug\n1a2b3c4,Sums twice, then":  "more cells than its header",
	} {
		if _, err := ReadCases("cases", []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
