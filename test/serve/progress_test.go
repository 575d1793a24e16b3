package serve

import (
	"net/http"
	"slices"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
)

// threeTurns makes a question take four calls.
func threeTurns(call harness.Call) harness.Reply {
	return harness.LookUp(slices.Repeat([]harness.ToolCall{harness.Search("func")}, 3)...)(call)
}

func TestAStoredTurnIsProgressWhateverFailsNext(t *testing.T) {
	for name, failure := range map[string]harness.Reply{
		"quota":         {Status: http.StatusTooManyRequests, Content: "insufficient_quota"},
		"another error": {Status: http.StatusNotFound, Content: "no such model"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1, "CLAWPATCH_MAX_ATTEMPTS=2")
			r.model.Handle("", func(call harness.Call) harness.Reply {
				if call.Number%2 == 0 {
					return failure
				}
				return threeTurns(call)
			})
			server := r.start()
			equal(t, "attempts", server.Await(server.Submit(r.repo.Dir, branch(r.repo, "a", 1), "main"), queue.Completed).Attempts, 4)
			r.model.WantCount(7)
		})
	}
}

func TestAStoredTurnIsProgressThroughKills(t *testing.T) {
	onBothBackEnds(t, 1, func(t *testing.T, r *rig) {
		r.model.Handle("", threeTurns)
		gate, server := r.model.HoldIf(func(call harness.Call) bool { return call.Number%2 == 0 }), r.start("CLAWPATCH_MAX_ATTEMPTS=2")
		id := server.Submit(r.repo.Dir, branch(r.repo, "a", 1), "main")
		for kills := 1; kills <= 3; kills++ {
			gate.WaitFor(kills)
			server.Kill()
			server = r.start("CLAWPATCH_MAX_ATTEMPTS=2")
		}
		server.Await(id, queue.Completed)
		r.model.WantCount(7)
	})
}
