package state

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness/postgres"
)

// filesUnder returns what a state directory holds, but for what belongs to its host.
func filesUnder(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if folder, _, _ := strings.Cut(name, "/"); err == nil && entry.Type().IsRegular() && !staysBehind(folder) && name[0] != '.' {
			files[name] = readFile(t, dir, name)
		}
		return err
	}))
	return files
}

func directoryWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		writeFile(t, dir, name, text)
	}
	return dir
}

func TestCopyIsWholeAndRepeatable(t *testing.T) {
	files := map[string]string{
		"project.json": `{"schemaVersion":1,"projectId":"p"}`, "config.json": "// mine\n{}", "notes.txt": "by hand",
		"features/f.json":   "\xef\xbb\xbf{\"zebra\": 1.50, \"schemaVersion\":1,\r\n\"featureId\":\"f\"}",
		"features/cut.json": `{"schemaV`, "features/empty.json": "", "features/f.json.bak": "old",
		"findings/newer.json": `{"schemaVersion":2}`, "findings/" + strings.Repeat("x", 200) + ".json": "{}",
		"answers/1f.json": "\x00\xff'\\", "reports/é.md": "# Report", "aside/features-g.json.1": "{", "unheard-of/x": "y",
		"results/large": strings.Repeat("0123456789", copyBatchBytes/9),
	}
	for _, id := range numbered("plans/p", writeBatch+10) {
		files[id] = id
	}
	ctx, database := t.Context(), databaseSite(t, postgres.SharedURL(t)).client(t)
	source, back := openStore(t, Options{Dir: directoryWith(t, files)}), withHook(openStore(t, Options{Dir: t.TempDir()}), skipSyncs)
	for _, move := range [][2]*Store{{source, database}, {database, back}} {
		first, again := got(move[0].CopyTo(ctx, move[1], CopyOptions{}))(t), got(move[0].CopyTo(ctx, move[1], CopyOptions{}))(t)
		equalList(t, "skipped", first.Skipped)
		equalList(t, "written, then written and unchanged", []int{first.Written, again.Written, again.Unchanged}, len(files), 0, len(files))
	}
	equal(t, "the files are as they were", maps.Equal(filesUnder(t, back.Dir()), files), true)
	equal(t, "a record in the database", featureOf(t, database, "f").ID, "f")
}

func TestCopyKeepsTheDestinationsChanges(t *testing.T) {
	ctx, database := t.Context(), databaseSite(t, postgres.SharedURL(t)).client(t)
	source := openStore(t, Options{Dir: t.TempDir()})
	addFeatures(t, source, "f")
	must(t, got(source.ClaimFeature(ctx, "f", "run"))(t).Commit(ctx, reviewed("x")))
	got(source.CopyTo(ctx, database, CopyOptions{}))(t)
	must(t, triage(ctx, database, "x", "intended"))

	equalList(t, "kept", got(source.CopyTo(ctx, database, CopyOptions{}))(t).Kept, "findings/x.json")
	equal(t, "status", got(database.Findings().Get(ctx, "x"))(t).Status, FindingWontFix)
	equal(t, "written", got(database.CopyTo(ctx, source, CopyOptions{Overwrite: true}))(t).Written, 1)
	equal(t, "status", got(source.Findings().Get(ctx, "x"))(t).Status, FindingWontFix)
}

func TestCopyRefusesLiveLeasesAndClosesDeadRuns(t *testing.T) {
	ctx, s := t.Context(), databaseSite(t, postgres.SharedURL(t))
	database, directory := s.client(t), openStore(t, Options{Dir: t.TempDir()})
	wantError(t, errorOf(database.CopyTo(ctx, directory, CopyOptions{})), ErrNotFound)
	run := got(database.StartRun(ctx, Run{ID: "r"}))(t)
	_ = wantErrorAs[*LockedError](t, errorOf(database.CopyTo(ctx, directory, CopyOptions{})))
	_ = wantErrorAs[*LockedError](t, errorOf(directory.CopyTo(ctx, database, CopyOptions{})))
	s.expire(t, run)
	for range 2 {
		equalList(t, "kept", got(database.CopyTo(ctx, directory, CopyOptions{}))(t).Kept)
		equal(t, "status", statusOfRun(t, directory, "r"), RunCancelled)
	}
}

func TestCopyNamesWhatItSkips(t *testing.T) {
	ctx, database := t.Context(), databaseSite(t, postgres.SharedURL(t)).client(t)
	dir := directoryWith(t, map[string]string{"answers/forged": "pass", "answers/mine": "a", "reports/deep/er.md": "x"})
	must(t, os.Symlink(filepath.Join(dir, "answers"), filepath.Join(dir, "plans")))
	source := openStore(t, Options{
		Dir: dir, AnswerDir: directoryWith(t, map[string]string{"answers/shared": "b"}),
		Untrusted: func(name string) bool { return name == "answers/forged" },
	})
	copied := got(source.CopyTo(ctx, database, CopyOptions{}))(t)
	equal(t, "skipped", len(copied.Skipped), 3)
	equalList(t, "answers", got(database.backend.ids(ctx, kind{folder: "answers"}))(t), "mine", "shared")

	plant(t, database, key{kind{folder: ".."}, "outside"}, "x")
	parent := t.TempDir()
	copied = got(database.CopyTo(ctx, openStore(t, Options{Dir: filepath.Join(parent, "state")}), CopyOptions{}))(t)
	equal(t, "skipped", len(copied.Skipped), 1)
	equalList(t, "files outside", glob(t, parent, "outside"))
}
