package forges

import (
	"testing"
)

func TestCommandsAreReadAsPeopleTypeThem(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.serve()
		r.open()
		r.awaitStatus("failure")
		total, mean := r.idOf("Total skips"), r.idOf("Mean divides")
		r.review(colleague, "Looks good. /clawrun dismiss "+mean+" A cart is never empty.")
		r.awaitReply(1, "1 finding still blocks")

		r.say(author, "Thanks!\n/clawrun dismiss "+total)
		r.awaitReply(2, "give a reason")
		r.edit(r.saidBy(author), "Thanks!\n/clawrun dismiss "+total+" The first entry is a heading.")
		r.awaitReply(3, "Nothing blocks")
		r.wantStatus("success", "")
		// The tests' Gitea has no API for this.
		if resolved := r.findingOn("Total skips").resolved; resolved != (r.kind != "gitea") {
			t.Errorf("the thread is resolved: %t", resolved)
		}
	})
}
