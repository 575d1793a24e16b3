package forges

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// withGuard moves the findings of cartAfter four lines down, and puts a critical one on the line that the first had.
var withGuard = strings.Replace(cartAfter, "\nfunc Total(",
	"\nfunc Wipe(db DB) {\n\tdb.Exec(\"DELETE FROM carts\") // BUG(critical): Wipe empties every cart\n}\n\nfunc Total(", 1)

func TestAThreadBelongsToItsFindingWhateverComesToStandOnItsLine(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		server := r.serve()
		r.open()
		r.awaitStatus("failure")
		r.repo.Commit("Add a wipe", harness.Files{"cart/cart.go": withGuard})
		r.push()
		wantIn(t, r.awaitStatus("failure"), "1 critical")
		total := r.findingOn("Total skips")
		if wipe := r.findingOn("Wipe empties"); (wipe.line == total.line) == (r.kind == "gitea") {
			t.Errorf("only Gitea needs them apart, and the threads are on lines %d and %d", total.line, wipe.line)
		}
		if saysWhere := strings.Contains(total.body, "cart/cart.go:12"); saysWhere != (r.kind == "gitea") {
			t.Errorf("only Gitea leaves a comment behind:\n%s", total.body)
		}

		r.reply(author, total, "/clawrun dismiss The first entry is a heading.")
		reply := r.awaitReply(1, "Total skips")
		r.settle(server)
		r.wantStatus("failure", "1 critical")
		if r.kind == "gitea" && (reply.path != "" || !strings.Contains(reply.body, "#issuecomment-")) || r.kind != "gitea" && reply.thread != total.thread {
			t.Errorf("the reply stands under another finding: %+v", reply)
		}
	})
}

func TestGiteaGetsOneFindingALineAndACommandMustChooseWhereThatFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitea")
	r.repo.Commit("Add a note", harness.Files{"one.sh": "rm -rf $1\n"})
	r.model.Handle("", func(call harness.Call) harness.Reply {
		injection := harness.NewFinding("critical", "The query can be injected into", "cart/cart.go", 8)
		return harness.ReviewReply(append(call.Findings(), injection,
			harness.NewFinding("medium", "The argument is not quoted", "one.sh", 1), harness.NewFinding("medium", "No interpreter is named", "one.sh", 1))...)
	})
	r.open()
	r.ci().WantExit(9)
	r.reply(author, r.findingOn("Total skips"), "/clawrun dismiss")
	r.reply(author, r.findingOn("not quoted"), "/clawrun dismiss It is meant.")
	r.respond()
	wantIn(t, r.awaitReply(2, "which finding").body, "not quoted", "No interpreter")

	// The answer is a review of its own, and a reply to that still belongs to the finding.
	r.reply(author, r.awaitReply(2, "give a reason"), "/clawrun dismiss It is meant.")
	r.respond()
	r.wantStatus("failure", "1 critical, 3 medium")
}

func TestTheThreadsKeepTheFindingsOfASummaryThatWasDeleted(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gitea")
	r.open()
	r.ci().WantExit(9)
	r.say(colleague, "/clawrun dismiss "+r.idOf("Mean divides")+" "+neverEmpty)
	r.respond()
	r.host.(gitea).api(colleague, "DELETE", fmt.Sprint("/issues/comments/", r.ours("summary")[0].id), "")
	r.model.Handle("", silent)
	r.ci().WantExit(9)
	wantIn(t, r.summary(), skipsTheFirst, neverEmpty)
	r.wantCounts(1, 2, 1)

	r.repo.Commit("Sum all", harness.Files{"cart/cart.go": strings.Replace(cartAfter, "[1:]) // BUG(high): "+skipsTheFirst, ")", 1)})
	r.push()
	r.ci().WantExit(0)
}
