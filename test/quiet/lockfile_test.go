package quiet_test

import (
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestALintersErrorOnALockfileGates(t *testing.T) {
	lockfile := harness.Files{"package-lock.json": "{\n\"a\": 2\n}\n"}
	code := harness.Files{"a.js": "let a = 2\n"}
	both := harness.Files{"a.js": code["a.js"], "package-lock.json": lockfile["package-lock.json"]}
	for name, c := range map[string]struct {
		change harness.Files
		result string
		exit   int
	}{
		"a lockfile that changed with code": {both, errorAt("package-lock.json", 2), 9},
		"a lockfile that changed alone":     {lockfile, errorAt("package-lock.json", 2), 9},
		"a lockfile that did not change":    {code, errorAt("package-lock.json", 2), 0},
		"no location, and only a lockfile":  {lockfile, nowhere, 9},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, harness.Files{"a.js": "let a = 1\n", "package-lock.json": "{\n\"a\": 1\n}\n"})
			r.propose(c.change)
			r.lintWith("", `"results":[`+c.result+`]`)
			// The second run takes the stored answer.
			r.gate("--lanes", "lint").WantExit(c.exit)
			r.gate("--lanes", "lint").WantExit(c.exit)
			r.gate("--all", "--lanes", "lint").WantExit(9)
			r.cli.Run("report").WantStdout("It is wrong")
		})
	}
}
