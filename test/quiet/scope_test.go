package quiet_test

import (
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestAnIncludeThatMissesTheCodeIsNoPass(t *testing.T) {
	for _, include := range []string{`"*.go"`, `"*.go", "go.mod"`, `"source/**"`} {
		t.Run(include, func(t *testing.T) {
			r := newRig(t, harness.Files{"go.mod": "module m\n", "a/a.go": goFile("a", "")})
			r.configure(`{"include": [%s]}`, include)
			r.propose(harness.Files{"a/a.go": goFile("a", highBug)})
			r.gate().WantExit(10)
			r.gate("--all").WantExit(10)
		})
	}
}

func TestANegatedExcludeIsObeyed(t *testing.T) {
	r := newRig(t, harness.Files{"main.go": goFile("main", "")})
	r.configure(`{"exclude": ["internal/**", "!internal/p0/**"]}`)
	r.propose(harness.Files{"internal/p0/a.go": goFile("p0", highBug), "internal/p1/a.go": goFile("p1", "func Private() {}")})
	r.gate().WantExit(9)
	if r.wasSent("Private") {
		t.Error("the excluded file was sent")
	}
}

func TestVariantsOfSecretNamesAreWithheld(t *testing.T) {
	r := newRig(t, harness.Files{"infra/main.tf": "variable \"word\" {}\n"})
	r.propose(harness.Files{
		"infra/main.tf": "variable \"phrase\" {}\n", "infra/prod.auto.tfvars": "phrase = \"open sesame\"\n", "secrets.prod.yaml": "phrase: open sesame\n",
	})
	r.gate().WantExit(0).WantStdout("infra/prod.auto.tfvars", "secrets.prod.yaml")
	r.gate("--all").WantExit(0)
	if r.wasSent("sesame") || !r.wasSent("phrase") {
		t.Error("a secret was sent, or the code was not")
	}
}

func TestATemplateDoesNotFailTheBuiltInChecks(t *testing.T) {
	r := newRig(t, harness.Files{"README.md": "Hello\n"})
	r.propose(harness.Files{
		"application.yml": "version: @project.version@\n", "hosts.yaml": "%{ for h in hosts ~}\n- ${h}\n%{ endfor ~}\n",
		"page.json": "{# a list #}\n[{{ 1 + n }}]\n",
	})
	r.gate("--lanes", "builtin", "--fail-on", "medium").WantExit(0)
	r.repo.Commit("Break", harness.Files{"plain.json": "{\"a\": 1,,}\n"})
	r.gate("--lanes", "builtin", "--fail-on", "medium").WantExit(9)
}
