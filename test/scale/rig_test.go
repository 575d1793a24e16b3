// Package scale_test shows that what makes a large tree or a large state cheap changes no result.
package scale_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/engine"
	"github.com/clawrun/clawrun/test/harness/postgres"
)

func TestMain(m *testing.M) { engine.Main(m) }

type rig struct {
	*testing.T
	repo  *harness.Repo
	model *harness.Model
	cli   *harness.CLI
	store *state.Store
}

func newRig(t *testing.T, files harness.Files, inDatabase bool) *rig {
	r := &rig{T: t, repo: harness.NewRepo(t, files), model: harness.NewModel(t)}
	r.cli = harness.NewCLI(t, r.repo.Dir, r.model.Env()...)
	var err error
	if inDatabase {
		url, project := postgres.SharedURL(t), postgres.NewName()
		r.cli = r.cli.WithEnv("CLAWPATCH_DATABASE_URL="+url, "CLAWPATCH_PROJECT="+project)
		r.store, err = state.Open(t.Context(), state.Options{DatabaseURL: url, Project: project})
	} else {
		dir := harness.TempDir(t)
		r.cli = r.cli.WithEnv("CLAWPATCH_STATE_DIR=" + dir)
		r.store, err = state.Open(t.Context(), state.Options{Dir: dir})
	}
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, r.store.Close()) })
	return r
}

func onBothBackEnds(t *testing.T, files harness.Files, test func(*rig)) {
	t.Parallel()
	for name, inDatabase := range map[string]bool{"files": false, "postgres": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, files, inDatabase))
		})
	}
}

func (r *rig) branch(name string, files harness.Files) {
	r.repo.Git("switch", "-q", "-c", name, "main")
	r.repo.Commit(name, files)
}

func (r *rig) entries(shelf state.ShelfName) []state.Entry {
	entries, err := r.store.Shelf(shelf).List(r.Context())
	harness.Must(r, err)
	return entries
}

// findings returns the stored findings by title.
func (r *rig) findings() map[string]state.Finding {
	byTitle := map[string]state.Finding{}
	harness.Must(r, r.store.Findings().Each(r.Context(), func(f state.Finding) { byTitle[f.Title] = f }))
	return byTitle
}

// faulty is a function with a finding of its own.
func faulty(name string) string {
	return fmt.Sprintf("\nfunc %[1]s(v []int) int {\n\tat := len(v) + len(%[1]q)\n\treturn v[at] // BUG(high): %[1]s overruns\n}\n", name)
}

// legacy returns packages that have nine findings each.
func legacy(packages int) harness.Files {
	files := harness.Files{"go.mod": "module m\n"}
	for i := range packages {
		source := fmt.Sprintf("package old%d\n", i)
		for j := range 9 {
			source += faulty(fmt.Sprintf("Old%dx%d", i, j))
		}
		files[fmt.Sprintf("legacy/old%d/code.go", i)] = source
	}
	return files
}

// padded adds enough files for a large tree.
func padded(files harness.Files) harness.Files { return paddedWith(2000, files) }

func paddedWith(count int, files harness.Files) harness.Files {
	files = maps.Clone(files)
	for i := range count {
		files[fmt.Sprintf("pad/p%d/f%d.go", i/10, i)] = fmt.Sprintf("package pad\n\nvar Pad%d = 1\n", i)
	}
	return files
}
