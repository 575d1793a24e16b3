package git_test

import (
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/git"
)

func TestParseRemote(t *testing.T) {
	for address, want := range map[string]git.Remote{
		" HTTPS://me:key@Git.test:8443/A/b.git\n": {Scheme: "https", User: "me:key", Host: "git.test:8443", Path: "/A/b.git"},
		"ssh://git.test/a@b":                      {Scheme: "ssh", Host: "git.test", Path: "/a@b"},
		"git@git.test:a/b":                        {Scheme: "ssh", User: "git", Host: "git.test", Path: "a/b", Short: true},
		"git.test:/a":                             {Scheme: "ssh", Host: "git.test", Path: "/a", Short: true},
		"file:///srv/a":                           {Scheme: "file", Path: "/srv/a"},
		"../a:b":                                  {Path: "../a:b"},
		"":                                        {},
	} {
		if got := git.ParseRemote(address); got != want {
			t.Errorf("%q: got %+v, want %+v", address, got, want)
		}
	}
}

func TestABadURLIsNotRepeated(t *testing.T) {
	if _, err := git.ParseRemote("https://me:se/cret@git.test/a").URL(); err == nil || strings.Contains(err.Error(), "cret") {
		t.Errorf("got %v", err)
	}
}
