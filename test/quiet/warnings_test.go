package quiet_test

import (
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestAPatternThatMatchesNothingIsNamed(t *testing.T) {
	r := newRig(t, harness.Files{"a/a.go": goFile("a", "")})
	r.configure(`{"include": ["*.go"], "exclude": ["gen/**", "dist/**"]}`)
	r.gate("--all").WantExit(10).WantStderr(`no file matches "*.go"`, `no file matches "gen/**" in`)
}

func TestTrackedSourceUnderADefaultExcludeIsNamed(t *testing.T) {
	r := newRig(t, harness.Files{"a/a.go": goFile("a", ""), "build/tool.go": goFile("build", highBug)})
	r.gate("--all").WantExit(0).WantStderr("default exclude", "build/tool.go")
	r.configure(`{"exclude": ["build"]}`)
	r.gate("--all").WantExit(0).WantAbsent("default exclude")
	r.configure(`{"exclude": ["build/**", "!build/*.go"]}`)
	r.gate("--all").WantExit(9)
}

func TestSourceInALegacyEncodingIsNamed(t *testing.T) {
	r := newRig(t, harness.Files{"a/fine.py": "# 中文\n"})
	r.gate("--all").WantExit(0).WantAbsent("UTF-8")
	r.propose(harness.Files{"a/old.py": "# " + gbk + "\n"})
	r.gate().WantExit(0).WantStderr(`"a/old.py" is not UTF-8`, "GBK")
	r.gate("--all").WantExit(0).WantStderr(`"a/old.py" is not UTF-8`, "GBK")
}
