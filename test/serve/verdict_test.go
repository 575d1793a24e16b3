package serve

import (
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestAVerdictBelongsToItsChange(t *testing.T) {
	onBothBackEnds(t, 0, func(t *testing.T, r *rig) {
		const pagesPath = "pages/pages.go"
		perPage := func(value string) harness.Files {
			return harness.Files{"config/config.go": "package config\n\nconst PerPage = " + value + "\n"}
		}
		r.repo.Commit("Add the setting", perPage("20"))
		base := r.repo.Commit("Use it", harness.Files{
			"go.mod": "module m\n", pagesPath: "package pages\n\nimport \"m/config\"\n\nfunc Count(total int) int {\n\treturn total / config.PerPage\n}\n",
		})
		// The reviewer cites only the division, which no change touches.
		r.model.Handle("", func(call harness.Call) harness.Reply {
			if len(call.Results) == 0 {
				return harness.ToolReply(harness.ReadLines("config/config.go"))
			}
			if strings.Contains(call.Results[0].Content, "PerPage = 0") {
				return harness.ReviewReply(harness.NewFinding("high", "Division by zero", pagesPath, 6))
			}
			return harness.ReviewReply()
		})
		r.repo.Git("switch", "-q", "-c", "zero", base)
		zero := r.repo.Commit("Zero", perPage("0"))
		mended := r.repo.Commit("One", perPage("1"))
		r.repo.Git("switch", "-q", "-c", "fifty", base)
		fifty := r.repo.Commit("Fifty", perPage("50"))
		r.repo.Git("switch", "-q", "-c", "fifty-again", base)
		fiftyAgain := r.repo.Commit("Fifty, in other words", perPage("50"))

		server := r.start()
		for _, step := range []struct {
			name, head string
			verdict    state.Verdict
			calls      int
		}{
			{"a harmless branch", fifty, state.VerdictPass, 2},
			{"a branch that breaks unchanged code", zero, state.VerdictFail, 2},
			{"the harmless change again", fiftyAgain, state.VerdictPass, 0},
			{"a push that fixes it", mended, state.VerdictPass, 2},
			{"the old commit again", zero, state.VerdictFail, 0},
		} {
			before := r.model.Count()
			run := server.Await(server.Submit(r.repo.Dir, step.head, base), queue.Completed)
			equal(t, "the verdict on "+step.name, run.Verdict, step.verdict)
			equal(t, "the calls for "+step.name, r.model.Count()-before, step.calls)
		}
	})
}
