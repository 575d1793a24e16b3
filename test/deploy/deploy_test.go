// Package deploy tests the recipes in deploy/: their files are linted, and their commands run the real binary.
package deploy

import (
	"os/exec"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/engine"
)

func TestMain(m *testing.M) { engine.Main(m) }

const (
	madeUpToken = "made-up-api-token"
	// longestDrainSeconds is the default shutdown grace and the time in which runs are put back.
	longestDrainSeconds = 8 + 15
)

func recipePath(t *testing.T, name string) string {
	return filepath.Join(harness.Root(t), "deploy", name)
}

func readRecipe[T any](t *testing.T, name string) (recipe T) {
	t.Helper()
	harness.Must(t, yaml.Unmarshal([]byte(harness.ReadFile(t, recipePath(t, name))), &recipe))
	return recipe
}

// branchWithTwoBugs returns a repository on the branch feature, which adds two packages to main.
func branchWithTwoBugs(t *testing.T) *harness.Repo {
	repo := harness.NewRepo(t, harness.Files{"old/old.go": "package old\n"})
	repo.Git("checkout", "-b", "feature")
	repo.Commit("Add two packages", harness.Files{
		"cart/cart.go": "package cart\n\n// BUG(high): skips a price\n",
		"tax/tax.go":   "package tax\n\n// BUG(low): rounds down\n",
	})
	return repo
}

// restoreCache copies a folder as a CI cache does: the files are new, with their old times.
func restoreCache(t *testing.T, from, to string) {
	t.Helper()
	harness.Start(t, exec.Command("cp", "-Rp", from, to)).Wait().WantExit(0)
}

// holdSecondTurn has the model look something up, and holds the call that follows. By then the first turn is stored.
func holdSecondTurn(model *harness.Model) *harness.Gate {
	model.Handle("", harness.LookUp(harness.ReadLines("tax/tax.go")))
	return model.HoldIf(func(call harness.Call) bool { return len(call.Results) > 0 })
}
