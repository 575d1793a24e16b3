package verdict_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

const notesPath = "docs/notes.txt"

func shopWithNotes(notes string) harness.Files {
	files := shop()
	files[notesPath] = notes
	return files
}

func TestBadLookupsAreRefusedAndTheReviewGoesOn(t *testing.T) {
	files := shop()
	files[".env"], files["big.txt"] = "TOKEN=do-not-show\n", strings.Repeat("a line of a big file\n", 5000)
	r := onFiles(t, files)
	r.cli = r.cli.WithEnv("CLAWPATCH_MAX_FILE_BYTES=50000")
	r.branch("pr", harness.Files{configPath: "package config\n\nconst PerPage = 0 // BUG(high): zero\n"})
	r.model.Handle("", harness.LookUpTogether(
		harness.ToolCall{Name: "shell", Arguments: `{"command":"ls"}`}, harness.ToolCall{Name: "read_file", Arguments: `{"path":`},
		harness.ReadLines("../x"), harness.ReadLines(".env"), harness.ReadLines(".git/config"), harness.ReadLines("big.txt"),
	))
	r.gate(9)
	results := r.lastCall().Results
	want(r, "results", len(results), 6)
	for _, result := range results {
		if !strings.HasPrefix(result.Content, "Refused:") || len(result.Content) > 300 {
			t.Errorf("got %q, want a short refusal", result.Content)
		}
	}
}

// loops looks things up for as long as it may, several at a time.
func loops(call harness.Call) harness.Reply {
	if call.MayLookUp() {
		return harness.ToolReply(harness.Search("PerPage"), harness.Search("Check"), harness.Search("Count"), harness.Search("total"))
	}
	return harness.DefaultReply(call)
}

func TestAModelThatLoopsIsMadeToAnswer(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("pr", perPage("21"))
	r.model.Handle("", loops)
	want(r, "calls", r.gate(0).Calls, 4)
	last := r.lastCall()
	want(r, "the last call must answer", last.MustAnswer, true)
	want(r, "the tenth look-up is served", strings.HasPrefix(last.Results[9].Content, "Refused:"), false)
	want(r, "the eleventh is refused", strings.HasPrefix(last.Results[10].Content, "Refused:"), true)

	want(r, "calls with --lookups 2", r.gate(0, "--fresh", "--lookups", "2").Calls, 2)
	r.gate(0, "--fresh", "--lookups", "0")
	want(r, "tools with --lookups 0", len(r.lastCall().Tools), 0)
	r.gate(0, "--whole-features")
	want(r, "tools for a whole feature", len(r.lastCall().Tools), 0)
	r.gate(0, "--whole-features", "--fresh", "--lookups", "1")
	want(r, "results for a whole feature, on request", len(r.lastCall().Results), 4)
	r.cli.Run("ci", "--lookups", "51").WantExit(2).WantStderr("0 to 50")
}

func TestAKillBetweenTurnsCostsOneTurn(t *testing.T) {
	onBothBackEnds(t, shopWithNotes("BUG(high): found by a look-up\n"), func(r *rig) {
		r.branch("pr", perPage("21"))
		r.model.Handle("", func(call harness.Call) harness.Reply {
			if len(call.Results) == 2 {
				return harness.ReviewReply(harness.NewFinding("high", "Found by a look-up", notesPath, 1))
			}
			return harness.LookUp(harness.Search("PerPage"), harness.ReadLines(notesPath))(call)
		})
		gate := r.model.HoldIf(func(call harness.Call) bool { return len(call.Results) == 2 })
		killed := r.cli.Start(gateArgs...)
		gate.WaitFor(1)
		killed.Kill()
		gate.Release()
		want(r, "calls after the kill", r.gate(9).Calls, 1)
		r.model.WantCount(4)
	})
}

func TestAnAnswerHoldsExactlyWhileItsLookupsGiveTheSame(t *testing.T) {
	onBothBackEnds(t, shopWithNotes("All is well.\n"), func(r *rig) {
		r.model.Handle("", harness.LookUp(harness.ReadLines(notesPath)))
		onNewMain := func(name string, files harness.Files) summary {
			r.checkOut("main")
			r.repo.Commit("Main moves", files)
			r.branch(name, perPage("21"))
			return r.gate(0)
		}
		want(r, "calls", onNewMain("first", harness.Files{"README.md": "One.\n"}).Calls, 2)
		want(r, "calls after a change that was not looked up", onNewMain("second", harness.Files{"README.md": "Two.\n"}).Calls, 0)
		want(r, "calls after a change that was", onNewMain("third", harness.Files{notesPath: "Not any more.\n"}).Calls, 2)
		r.checkOut("first")
		want(r, "calls back on the first tree", r.gate(0).Calls, 0)
	})
}

func TestAModelThatLooksUpOneThingATurnGetsThreeTurns(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("pr", perPage("21"))
	r.model.Handle("", harness.LookUp(slices.Repeat([]harness.ToolCall{harness.Search("PerPage")}, 30)...))
	want(r, "calls", r.gate(0).Calls, 4)
	r.wantInPrompt("up to 10 look-ups", "at most 3 turns", "together")
	want(r, "calls with --lookups 30", r.gate(0, "--fresh", "--lookups", "30").Calls, 11)
}

func TestATranscriptShowsTheWholeExchangeRedacted(t *testing.T) {
	const secret = "ghp_" + "r8Kq2ZtV7nLw4XcB9mJd3HsF6yPa1UeG5oTi"
	onBothBackEnds(t, shopWithNotes("The token is "+secret+"\n"), func(r *rig) {
		r.branch("pr", harness.Files{configPath: "package config\n\nconst PerPage = 0 // " + secret + " \x1b[2J\n"})
		r.model.Handle("", func(call harness.Call) harness.Reply {
			if len(call.Results) == 0 {
				return harness.ToolReply(harness.ReadLines(notesPath))
			}
			finding := division("high")
			finding.Reasoning = "PerPage is zero, and the key is " + harness.ModelKey
			return harness.ReviewReply(finding)
		})
		r.gate(9)
		id := r.report("--category", "bug")[0].ID
		r.cli.Run("show", "--finding", id, "--transcript").WantExit(0).
			WantStdout("Sent to gateway scripted:", "3+| const PerPage = 0", "Read ", "The token is", "What became of the report:", "PerPage is zero").
			WantAbsent(secret, harness.ModelKey, "\x1b")
		r.cli.Run("show", "--finding", id, "--transcript", "--json").WantExit(0).WantStdout(`"tool": "read_file"`).WantAbsent(secret)

		r.branch("other", harness.Files{"bad.json": "{"})
		r.gate(9, "--provider", "builtin", "--fail-on", "low")
		r.cli.Run("show", "--finding", r.report()[0].ID, "--transcript").WantExit(2).WantStderr("has no transcript")
	})
}

func TestLookupsLeaveOutWhatTheUserExcludes(t *testing.T) {
	files := shop()
	files["clawpatch.config.json"], files["private/deal.txt"] = `{"exclude": ["private/**"]}`, "PerPage is a trade secret\n"
	r := onFiles(t, files)
	r.branch("pr", perPage("21"))
	r.model.Handle("", harness.LookUp(
		harness.ReadLines("private/deal.txt"), harness.Search("PerPage"), harness.ToolCall{Name: "list_files", Arguments: `{"path":""}`},
	))
	r.gate(0)
	results := r.lastCall().Results
	want(r, "the read is refused", strings.Contains(results[0].Content, "excluded"), true)
	want(r, "the search finds other files", strings.Contains(results[1].Content, pagesPath), true)
	want(r, "the file is named", strings.Contains(results[1].Content+results[2].Content, "private"), false)
}

func TestATranscriptHoldsNoPartOfAKeyWhoseHeaderWasNotShown(t *testing.T) {
	const line, last = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj", "Xq7Lm2Pz9w=="
	notes := "-----BEGIN PRIVATE" + " KEY-----\n" + strings.Repeat(line+"\n", 400) + last + "\n-----END PRIVATE KEY-----\n"
	r := onFiles(t, shopWithNotes(notes))
	r.branch("pr", harness.Files{notesPath: notes + "BUG(high): below the key\n"})
	r.gate(9)
	for _, part := range []string{"BEGIN", line[8:24], last[:8]} {
		want(r, part+" is in the prompt", strings.Contains(r.lastCall().Prompt, part), false)
	}
	r.cli.Run("show", r.report()[0].ID, "--transcript").WantExit(0).WantStdout("below the key").WantAbsent(line[8:24], last[:8])
}
