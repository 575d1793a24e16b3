package verdict_test

import (
	"net/http"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func TestADoubtfulFindingBlocksOnlyOnceItIsConfirmed(t *testing.T) {
	judges := func(outcome, severity string) harness.Reply {
		return harness.JSONReply(map[string]string{"reason": "I followed it.", "outcome": outcome, "severity": severity})
	}
	for name, test := range map[string]struct {
		confidence, severity string
		second               harness.Reply
		exit, calls          int
		listed               string
	}{
		"a sure finding":          {"medium", "high", judges("refuted", "low"), 9, 1, "high"},
		"one that does not gate":  {"low", "medium", judges("refuted", "low"), 0, 1, "medium"},
		"confirmed":               {"low", "high", judges("confirmed", "critical"), 9, 2, "high"},
		"confirmed with no grade": {"low", "high", judges("confirmed", ""), 9, 2, "high"},
		"confirmed as less grave": {"low", "high", judges("confirmed", "medium"), 0, 2, "medium"},
		"refuted":                 {"low", "high", judges("refuted", "high"), 0, 2, "high"},
		"the pass fails":          {"low", "high", harness.Reply{Status: http.StatusUnprocessableEntity, Content: "No."}, 10, 2, "high"},
	} {
		t.Run(name, func(t *testing.T) {
			r := onFiles(t, shop())
			r.branch("pr", harness.Files{meanPath: mean})
			finding := meanFinding(test.severity)
			finding.Confidence = test.confidence
			secondPassSays := func(second harness.Reply) {
				r.model.Handle("", func(call harness.Call) harness.Reply {
					if call.IsVerification() {
						return second
					}
					return harness.ReviewReply(finding)
				})
			}
			secondPassSays(test.second)
			r.gate(test.exit, "--lookups", "0")
			r.model.WantCount(test.calls)
			want(r, "its severity", r.report()[0].Severity, test.listed)
			if test.exit == 10 {
				secondPassSays(judges("confirmed", "high"))
				want(r, "calls once the pass works", r.gate(9, "--lookups", "0").Calls, 1)
				return
			}
			want(r, "calls of a rerun", r.gate(test.exit, "--lookups", "0").Calls, 0)

			// What eased the finding held only for the code that the pass saw.
			secondPassSays(judges("confirmed", "critical"))
			r.repo.Commit("Call it", harness.Files{callerPath: careless})
			r.gate(map[string]int{"high": 9, "medium": 0}[test.severity], "--lookups", "0")
		})
	}
}
