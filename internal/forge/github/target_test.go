package github_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/forge/github"
	"github.com/clawrun/clawrun/test/harness"
)

func TestJobFrom(t *testing.T) {
	for _, test := range []struct {
		repository, ref, event string
		pull                   int
		head, problem          string
	}{
		{repository: " acme/shop\n", ref: "refs/heads/main", event: `{"after":"abc"}`},
		{repository: "acme/shop", ref: "refs/pull/7/merge", pull: 7},
		{repository: "acme/shop", ref: "refs/heads/main", event: "\ufeff" + `{"pull_request":{"number":8,"head":{"sha":"abc"}}}`, pull: 8, head: "abc"},
		{repository: "acme/shop", event: `{"issue":{"number":9,"pull_request":{"url":""}}}`, pull: 9},
		{repository: "acme/shop", event: `{"issue":{"number":9}}`},
		{repository: "", problem: "GITHUB_REPOSITORY"},
		{repository: "acme/../x", problem: "GITHUB_REPOSITORY"},
		{repository: "acme/sh?op", problem: "GITHUB_REPOSITORY"},
		{repository: "acme/shop", ref: "refs/pull/x/merge", problem: "GITHUB_REF"},
		{repository: "acme/shop", event: "{", problem: "GITHUB_EVENT_PATH"},
	} {
		var path string
		if test.event != "" {
			path = filepath.Join(t.TempDir(), "event.json")
			harness.WriteFiles(t, filepath.Dir(path), harness.Files{"event.json": test.event})
		}
		got, err := github.JobFrom(test.repository, test.ref, path)
		if test.problem != "" {
			if err == nil || !strings.Contains(err.Error(), test.problem) {
				t.Errorf("%+v: got %v", test, err)
			}
		} else if err != nil || got.Target != (forge.Target{Owner: "acme", Repo: "shop", PullRequest: test.pull, HeadSHA: test.head, MergeRef: strings.HasSuffix(test.ref, "/merge")}) {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
	}
}

func TestParseRemote(t *testing.T) {
	for remote, want := range map[string]string{
		"https://github.com/acme/shop.git":             "github.com acme shop",
		"https://user:key@GitHub.com/acme/shop.js/\n":  "github.com acme shop.js",
		"git@github.com:acme/shop.git":                 "github.com acme shop",
		"ssh://git@ssh.github.com:443/acme/shop":       "github.com acme shop",
		"ssh://git@git.example.com:2222/acme/shop.git": "git.example.com acme shop",
		"https://git.example.com:8443/acme/shop":       "git.example.com:8443 acme shop",
		"https://git.example.com/group/team/shop":      "",
		"https://github.com/acme":                      "",
		"file:///acme/shop":                            "",
		"/srv/a:acme/shop":                             "",
		"acme/shop":                                    "",
		"":                                             "",
	} {
		host, owner, name, ok := github.ParseRemote(remote)
		if got := strings.TrimSpace(host + " " + owner + " " + name); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %t", remote, got, ok)
		}
	}
}
