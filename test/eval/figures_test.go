package eval_test

import (
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestAHistoryIsLabelledReviewedAndCounted(t *testing.T) {
	s, _, cli := setUp(t)
	out := run(cli, 0, "--last", "50")
	want(t, "cases", len(out.Cases), 6)
	for commit, wanted := range map[string]evalCase{
		s.caught:  {FixedBy: []string{s.fixOfCaught}, Caught: true, Blocked: true},
		s.missed:  {FixedBy: []string{s.fixOfMissed}},
		s.blocked: {FixedBy: []string{}, Blocked: true},
		s.last:    {FixedBy: []string{}},
	} {
		got := out.of(t, commit)
		want(t, got.Subject, evalCase{FixedBy: got.FixedBy, Caught: got.Caught, Blocked: got.Blocked}, wanted)
	}
	base := out.Configurations[0]
	want(t, "shares", []share{base.BugsCaught, base.BugsBlocked, base.OthersBlocked}, []share{{1, 2}, {1, 2}, {1, 4}})
	want(t, "comments", base.Comments, 3)
	want(t, "comments under another rule", run(cli.WithEnv("CLAWPATCH_INLINE=blocking"), 0).Configurations[0].Comments, 2)

	cli.Run("eval").WantExit(0).WantStdout("caught, blocked", "missed, passed", "1 of 2 (9-91%)", "1 of 4 (5-70%)", "may still have one", out.Page)
	for _, part := range []string{"charges the discount", "price * (1 - off)", "fixes lines that it added", "1 of 2 (9-91%)"} {
		if !strings.Contains(harness.ReadFile(t, out.Page), part) {
			t.Errorf("the page lacks %q", part)
		}
	}
}

func TestConfigurationsAreComparedAndShareOnlyWhatTheyAskAlike(t *testing.T) {
	s, model, cli := setUp(t)
	model.Handle("", func(call harness.Call) harness.Reply {
		switch {
		case call.IsVerification():
			return harness.JSONReply(map[string]string{"outcome": "refuted", "reason": "no"})
		case call.Model == "blind", !call.MayLookUp():
			return harness.ReviewReply()
		case strings.Contains(call.Prompt, "Mind the rounding") && call.Reads("tax.py"):
			return harness.ReviewReply(harness.NewFinding("medium", "cuts the tax", "tax.py", 5))
		}
		return harness.DefaultReply(call)
	})
	rules := filepath.Join(harness.TempDir(t), "my rules.json")
	harness.WriteFiles(t, filepath.Dir(rules), harness.Files{"my rules.json": `{"rules": [{"paths": ["tax.py"], "guidance": "Mind the rounding"}]}`})
	out := run(cli, 0, "--commit", s.caught, "--commit", s.missed, "--compare", "--model blind", "--compare=--verify",
		"--compare", "--lookups 0", "--compare", "--fail-on medium", "--compare", "--config '"+rules+"'")
	var caught, blocked []float64
	for _, f := range out.Configurations {
		caught, blocked = append(caught, f.BugsCaught.Count), append(blocked, f.BugsBlocked.Count)
	}
	want(t, "caught", caught, []float64{1, 0, 0, 0, 1, 2})
	want(t, "blocked", blocked, []float64{1, 0, 0, 0, 2, 1})
	want(t, "reviewer", out.Configurations[1].Reviewer, "gateway:blind")
	// The second pass asks twice, another threshold asks nothing, and the rule is for one case.
	model.WantCount(2 + 2 + 2 + 2 + 0 + 1)
	want(t, "the calls behind --verify", out.Configurations[2].Cost.Calls, 4)
}

func TestRepeatsAreAskedAnewAndCountAsOneCase(t *testing.T) {
	s, model, cli := setUp(t)
	var asked atomic.Int32
	model.Handle("", func(call harness.Call) harness.Reply {
		if call.Reads("cart.py") && asked.Add(1) == 2 {
			return harness.ReviewReply()
		}
		return harness.DefaultReply(call)
	})
	cases := []string{"--commit", s.caught, "--commit", s.blocked}
	run(cli, 0, append(cases, "--repeat", "2")...)
	out := run(cli, 0, append(cases, "--repeat", "4")...)
	model.WantCount(8)
	base := out.Configurations[0]
	want(t, "shares", []share{base.BugsCaught, base.OthersBlocked, base.Unstable}, []share{{0.75, 1}, {1, 1}, {1, 2}})
	cli.Run(append([]string{"eval", "--repeat", "4"}, cases...)...).WantExit(0).WantStdout("caught 3/4, blocked 3/4", "differ between repeats")
	model.WantCount(8)
}

func TestAJudgeDecidesInPlaceOfThePlace(t *testing.T) {
	s, model, cli := setUp(t)
	model.Handle("judgement", func(call harness.Call) harness.Reply {
		isSame := call.Model == "wise:8b" && strings.Contains(call.Prompt, "has no label") && strings.Contains(call.Prompt, "+tax = round(rate)")
		return harness.JSONReply(map[string]any{"reason": "so it seems", "sameBug": isSame})
	})
	for _, calls := range []int{6 + 2, 0} {
		out := run(cli, 0, "--judge", "wise:8b")
		want(t, "caught", []bool{out.of(t, s.caught).Caught, out.of(t, s.missed).Caught}, []bool{false, true})
		want(t, "reason", out.of(t, s.missed).Reviews[0].Findings[0].Judgement, "so it seems")
		want(t, "calls", out.Paid.Calls, calls)
	}
}

func TestTheJudgeAndThePageGetNoSecretAndNoMarkup(t *testing.T) {
	t.Parallel()
	repo, model := harness.NewRepo(t, file("cart", nil)), harness.NewModel(t)
	bad := repo.Commit("<script>alert(1)</script>", file("cart", map[int]string{10: "pay(x)  # BUG(high): <img src=x> is wrong"}))
	key, pem := "sk_live_"+"4kXq9ZtR2mWb7LcV8nHs3JdP", strings.Repeat("MIIEvQIBADANBgkqhkiG9w0BAQEFAASC", 2)
	files := file("cart", map[int]string{
		10: `pay("` + key + `", "</pre><iframe>")`, 11: "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat(pem+"\n", 3) + "-----END PRIVATE KEY-----",
	})
	files[".env"], files["private/plan.py"], files["clawpatch.config.json"] = "WORD=unlisted\n", "excluded = 1\n", `{"exclude": ["private/**"]}`
	repo.Commit("Fix the payment", files)
	model.Handle("judgement", func(harness.Call) harness.Reply {
		return harness.JSONReply(map[string]any{"reason": "<video>", "sameBug": true})
	})
	out := run(harness.NewCLI(t, repo.Dir, model.Env()...), 0, "--commit", bad, "--judge", "wise")
	want(t, "caught", out.Cases[0].Caught, true)
	page, asked := harness.ReadFile(t, out.Page), model.Calls()[1].Prompt
	for _, secret := range []string{key, pem, "unlisted", "excluded = 1"} {
		if strings.Contains(page+asked, secret) {
			t.Errorf("%q got out", secret)
		}
	}
	for _, markup := range []string{"<script", "<img", "<iframe", "<video"} {
		if strings.Contains(page, markup) || !strings.Contains(page, "&lt;"+markup[1:]) {
			t.Errorf("%s is not shown as text", markup)
		}
	}
}

func TestBadInputIsRefusedBeforeAnythingIsPaid(t *testing.T) {
	s, model, cli := setUp(t)
	for message, args := range map[string][]string{
		`"nonesuch"`:            {"--commit", s.caught, "--commit", "nonesuch"},
		"first commit":          {"--commit", s.caught + "^"},
		"already holds it":      {"--commit", s.last + ".." + s.caught},
		"--compare takes flags": {"--compare", "small"},
		"unknown flag: --last":  {"--compare", "--last 3"},
		"--lanes takes":         {"--compare", "--lanes nonesuch"},
		"--lookups takes":       {"--compare", "--lookups 99"},
		"given twice":           {"--compare=--verify", "--compare=--verify"},
		"--judge takes":         {"--judge", "builtin:x"},
		"up to 1000 cases":      {"--last", "1001"},
		"a readable file":       {"--cases", "nonesuch.txt"},
	} {
		cli.Run(append([]string{"eval"}, args...)...).WantExit(2).WantStderr(message)
	}
	model.WantCount(0)
	harness.NewCLI(t, s.Dir).Run("eval").WantExit(2).WantStderr("eval needs a reviewer")
	cli.WithDir(harness.TempDir(t)).Run("eval").WantExit(2).WantStderr("eval needs git")
}
