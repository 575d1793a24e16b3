package patch

import (
	"testing"

	"github.com/clawrun/clawrun/internal/config"
)

func TestATokenIsUsedOnlyForAnOriginOnGitHub(t *testing.T) {
	settings := &config.Settings{}
	settings.GitHub.Token = "made-up"
	for origin, want := range map[string]bool{"git@github.com:o/r.git": true, "git@example.invalid:o/r.git": false} {
		request := &PullRequest{Settings: settings, Manifest: &Manifest{}, Origin: origin, Base: "main"}
		if open, err := request.throughAPI(); err != nil || (open != nil) != want {
			t.Errorf("%s: the API is used: %t, %v", origin, open != nil, err)
		}
	}
}
