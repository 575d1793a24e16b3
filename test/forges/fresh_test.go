package forges

import (
	"net/http"
	"slices"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestAFreshReviewAsksEachTurnOnceThroughQuotaErrors(t *testing.T) {
	t.Parallel()
	for name, inJob := range map[string]bool{"server": false, "job": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "github")
			var job *harness.CLI
			if inJob {
				r.open()
				job = r.job()
				job.Run("ci", "--pull-request", "--fail-on", "high", "--publish", r.kind).WantExit(9)
			} else {
				server := r.serve("CLAWPATCH_MAX_ATTEMPTS=2")
				r.open()
				r.awaitStatus("failure")
				r.settle(server)
			}
			r.model.Handle("", func(call harness.Call) harness.Reply {
				if call.Number%2 == 1 {
					return harness.Reply{Status: http.StatusTooManyRequests, Content: "insufficient_quota"}
				}
				return harness.LookUp(slices.Repeat([]harness.ToolCall{harness.Search("Total")}, 3)...)(call)
			})
			if inJob {
				for range 3 {
					job.Run("ci", "--pull-request", "--fresh", "--fail-on", "high", "--publish", r.kind).WantStderr("quota")
				}
				job.Run("ci", "--pull-request", "--fresh", "--fail-on", "high", "--publish", r.kind).WantExit(9)
			} else {
				r.say(author, "/clawrun review --fresh")
				r.model.WaitFor(8)
				r.awaitStatus("failure")
			}
			for i, call := range r.model.Calls()[1:] {
				if want := (i + 1) / 2; len(call.Results) != want {
					t.Errorf("call %d has %d turns, want %d", call.Number, len(call.Results), want)
				}
			}
			r.model.WantCount(8)
		})
	}
}
