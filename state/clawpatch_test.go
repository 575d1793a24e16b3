package state

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const fixtures = "testdata/clawpatch"

func openFixtures(t *testing.T) *Store {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(fixtures)))
	return openStore(t, Options{Dir: dir, Warn: func(err error) { t.Errorf("warning: %v", err) }})
}

func fieldsOf(t *testing.T, text string) map[string]json.RawMessage {
	t.Helper()
	var fields map[string]json.RawMessage
	must(t, json.Unmarshal([]byte(text), &fields))
	return fields
}

func TestReadsClawpatchState(t *testing.T) {
	store, ctx := openFixtures(t), t.Context()
	equal(t, "unreadable", len(got(store.Inspect(ctx))(t).Unreadable), 0)
	equal(t, "test command", got(store.Project(ctx))(t).Detected.Commands.Test, "go test ./...")
	equal(t, "exit code", got(store.Patches().Get(ctx, "pat_1"))(t).CommandsRun[0].ExitCode, nil)
	early := got(store.Findings().Get(ctx, "fnd_early"))(t)
	equal(t, "triage of an older finding", early.Triage, TriageContractMismatch)
	equal(t, "history of an older finding is a list", early.History != nil, true)
}

func TestTakesOverFromAKilledClawpatch(t *testing.T) {
	store, ctx := openFixtures(t), t.Context()
	lease := got(store.ClaimFeature(ctx, "feat_loans", "ours"))(t)
	equal(t, "rule", lease.Reclaimed().Rule, RuleAge)
	equal(t, "its run", statusOfRun(t, store, "20251103T091500-aa11bb"), RunCancelled)
	lock := fieldsOf(t, readFile(t, store.Dir(), "locks/feat_loans.json"))
	for name := range fieldsOf(t, readFile(t, fixtures, "locks/feat_loans.json")) {
		equal(t, "our lock has "+name, lock[name] != nil, true)
	}
	must(t, lease.Commit(ctx, reviewed("fnd_triaged", "fnd_new")))
	must(t, triage(ctx, store, "fnd_triaged", "again"))

	for name, kept := range map[string][]string{
		"features/feat_loans.json":  {`"x-owner": "circulation"`, `"id": 9007199254740993`, `"Loans & <returns>"`, `"lock": null`},
		"findings/fnd_triaged.json": {`"x-by": "desk"`, `"status": "wont-fix"`, `"signature": "sig_triaged"`},
	} {
		for _, text := range kept {
			equal(t, name+" has "+text, strings.Contains(readFile(t, store.Dir(), name), text), true)
		}
	}
}

// clawpatch refuses a record that lacks a key, or has null for a list.
func TestNewRecordsHaveEveryKey(t *testing.T) {
	store, ctx := openStore(t, Options{Dir: t.TempDir()}), t.Context()
	got(store.UpdateProject(ctx, func(p *Project) error { p.ID = "x"; return nil }))(t)
	addFeatures(t, store, "x")
	must(t, got(store.ClaimFeature(ctx, "x", "x"))(t).Commit(ctx, reviewed("x")))
	must(t, store.FinishRun(ctx, got(store.StartRun(ctx, Run{ID: "x"}))(t), nil))
	must(t, store.Patches().Upsert(ctx, []string{"x"}, func(id string, p *Patch) error { p.ID = id; return nil }))
	for ours, theirs := range map[string]string{
		"project.json": "project.json", "features/x.json": "features/feat_loans.json", "findings/x.json": "findings/fnd_triaged.json",
		"runs/x.json": "runs/20251103T091500-aa11bb.json", "patches/x.json": "patches/pat_1.json",
	} {
		have, want := fieldsOf(t, readFile(t, store.Dir(), ours)), fieldsOf(t, readFile(t, fixtures, theirs))
		delete(want, "x-ticket")
		equalList(t, "keys of "+ours, slices.Sorted(maps.Keys(have)), slices.Sorted(maps.Keys(want))...)
		for name, value := range want {
			equal(t, ours+" "+name+" is a list", have[name][0] == '[', value[0] == '[')
		}
	}
}

func TestReadsRecordsSavedByAWindowsEditor(t *testing.T) {
	store := openFixtures(t)
	name := "findings/fnd_early.json"
	writeFile(t, store.Dir(), name, "\ufeff"+strings.ReplaceAll(readFile(t, fixtures, name), "\n", "\r\n"))
	must(t, triage(t.Context(), store, "fnd_early", "é"))
	equal(t, "status", got(store.Findings().Get(t.Context(), "fnd_early"))(t).Status, FindingWontFix)
}

func FuzzLock(f *testing.F) {
	f.Add(readFile(f, fixtures, "locks/feat_loans.json"))
	f.Add(string(got(newScene().lock.encode())(f)))
	f.Add(`{"lockedByRunId":"r","pid":-1,"token":"t","renewalMs":-9223372036854775808}`)
	f.Fuzz(func(t *testing.T, data string) {
		s := newScene()
		s.lock, s.flaw = parseLock([]byte(data))
		if s.lock != nil && s.lock.PID <= 0 {
			t.Fatalf("pid %d was accepted", s.lock.PID)
		}
		// Whatever a foreign lock says, time clears it, unless its date cannot be read.
		s.self.hostname, s.self.bootID = "", ""
		s.now = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC).Add(48 * time.Hour)
		status := judge(s.observation, s.self, s.policy)
		if _, dated := status.Holder.LockedAt.Time(); !status.Stale && (s.lock == nil || dated) {
			t.Fatalf("it is held for ever: %+v", status)
		}
	})
}

func FuzzRecord(f *testing.F) {
	for _, file := range append(glob(f, fixtures, "*/*.json"), fixtures+"/project.json") {
		f.Add(readFile(f, "", file))
	}
	f.Add(`{"schemaVersion":1,"featureId":"feat_loans","TITLE":"a","title":"b","tags":null,"tests":[null,{"x":1}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		survivesARewrite(t, "project", data, func(p *Project) *string { return &p.Name })
		survivesARewrite(t, "feat_loans", data, func(f *Feature) *string { return &f.Title })
		survivesARewrite(t, "fnd_triaged", data, func(f *Finding) *string { return &f.Title })
		survivesARewrite(t, "20251103T091500-aa11bb", data, func(r *Run) *string { return &r.Command })
		survivesARewrite(t, "pat_1", data, func(p *Patch) *string { return &p.Plan })
	})
}

// survivesARewrite checks that whatever can be read can be changed, and reads back as changed.
func survivesARewrite[T any, P storable[T]](t *testing.T, id, data string, field func(*T) *string) {
	value, err := decodeRecord[T, P](id, []byte(data))
	if err != nil {
		return
	}
	var changed *T
	written := got(rewriteRecord[T, P](id, []byte(data), value, func(record *T) error {
		changed = record
		*field(record) += "!"
		return nil
	}))(t)
	again := got(decodeRecord[T, P](id, written))(t)
	equal(t, "the record read back", string(got(marshal(again))(t)), string(got(marshal(*changed))(t)))
}
