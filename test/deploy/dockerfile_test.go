package deploy

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// The tests build on stand-ins for the base image, so only the Dockerfile's text shows what users get.
func TestTheImageHasSSHAndAGitThatReadsReftable(t *testing.T) {
	dockerfile := harness.ReadFile(t, filepath.Join(harness.Root(t), "Dockerfile"))
	for want, pattern := range map[string]string{
		"a Debian with git 2.45 or later": `(?m)^ARG BASE_IMAGE=debian:(trixie|forky)\b`,
		"the ssh client":                  `apt-get install .* openssh-client\b`,
	} {
		if !regexp.MustCompile(pattern).MatchString(dockerfile) {
			t.Errorf("the Dockerfile lacks %s", want)
		}
	}
}
