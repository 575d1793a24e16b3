// Package harness runs the real clawrun binary in end-to-end tests.
//
// A test makes a repository, a scripted model and a command line, then runs the binary:
//
//	repo := harness.NewRepo(t, harness.Files{"cart/cart.go": "package cart\n\n// BUG(high): skips a price\n"})
//	model := harness.NewModel(t)
//	cli := harness.NewCLI(t, repo.Dir, model.Env()...)
//
//	result := cli.Run("ci", "--all", "--json").WantExit(0)
//	summary := harness.JSON[struct{ Reviewed, Findings int }](result)
//
// To act in the middle of a run, hold the model's calls and start the binary instead:
//
//	gate := model.Hold()
//	process := cli.Start("ci", "--all")
//	gate.WaitFor(1)
//	process.Kill()
//	gate.Release()
//
// The binary is built on first use, so no TestMain is needed. Every helper fails the test
// itself, waits for at most [Patience], and cleans up when the test ends. Call them from
// the test's own goroutine. Helpers for Docker are in the engine package below this one.
//
// Two variables change the harness. CLAWRUN_TEST_BINARY names a binary to test in place of
// a fresh build. CLAWRUN_TEST_STRICT=1 turns the skips of [Missing] into failures.
package harness
