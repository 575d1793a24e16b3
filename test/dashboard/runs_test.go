package dashboard_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// costing makes each of the model's answers cost that much.
func costing(model *harness.Model, usd string) {
	model.Handle("", func(call harness.Call) harness.Reply {
		reply := harness.DefaultReply(call)
		reply.Header = http.Header{"X-Litellm-Response-Cost": {usd}}
		return reply
	})
}

func TestAPageGoesOnUnderASelectionAndTheFocus(t *testing.T) {
	repo, model, cli := setUp(t, shop())
	server, b := servetest.Start(t, cli), newBrowser(t)
	last := model.HoldIf(func(call harness.Call) bool { return call.Reads("cart/cart.go") })
	others := model.Hold()
	b.open(server.URL + "/runs/" + server.Submit(repo.Dir, "main", ""))
	b.sees("#progress", "0/9")
	b.until(`(document.querySelector("header button").focus({focusVisible: true}), getSelection().selectAllChildren(document.querySelector("h1")), true)`)

	others.Release()
	b.sees("#progress", "8/9")
	b.until(`getSelection().toString().endsWith("shop") && document.activeElement.textContent === "Cancel"`)
	last.Release()
	b.sees("#state", "verdict: fail")
	b.until(`getSelection().toString().endsWith("shop")`)
	// The focus must not pass from Cancel to Run again, and the patched page must be the one that a reload gives.
	b.until(`document.activeElement === document.body`)
	b.until(`(fetch(location.href).then(r => r.text()).then(html => window.same =
		new DOMParser().parseFromString(html.replace(/(?<="nonce" value=")\w+/, document.querySelector("[name=nonce]").value), "text/html").getElementById("live").isEqualNode(document.getElementById("live"))), window.same)`)
}

func TestRunsAreToldApartAndReadableOnAPhone(t *testing.T) {
	model, root := harness.NewModel(t), harness.TempDir(t)
	costing(model, "0.004")
	server := servetest.Start(t, harness.NewCLI(t, harness.TempDir(t), model.Env()...).WithEnv("CLAWPATCH_ALLOWED_REPOS="+root+"/**"))
	for _, team := range []string{"a", "b"} {
		harness.Must(t, os.Mkdir(filepath.Join(root, team), 0o755))
		harness.Must(t, os.Rename(harness.NewRepo(t, harness.Packages(1)).Dir, filepath.Join(root, team, "api")))
	}
	var id string
	for _, name := range []string{"a/api", "b/api", "b/api", "b/api", "b/api", "b/api", "b/api", "b/api"} {
		id = server.Await(server.Submit(filepath.Join(root, name), "main", ""), queue.Completed).ID
	}
	b := newBrowser(t)
	b.open(server.URL)
	for _, text := range []string{"/a/api", "/b/api", "main", "$0.004", "already reviewed", server.Run(id).CreatedAt.Format("2 Jan 2006, 15:04")} {
		b.sees("td", text)
	}
	b.shoot("runs-wide")

	b.do(chromedp.EmulateViewport(390, 500))
	b.until(`[...document.querySelectorAll("td, .tag, nav > *")].every(e => e.getBoundingClientRect().right <= innerWidth)`)
	b.until(`document.querySelectorAll(".tag.fail").length === 8`)
	b.until(`getComputedStyle(document.querySelector(".tag.completed")).color === getComputedStyle(document.querySelector(".parent")).color`)
	b.shoot("runs-narrow")
	b.until(`(window.row = document.querySelector("tr[id]:last-child"), row.scrollIntoView(), scrollY > 100)`)
	b.sees("#run-"+server.Submit(filepath.Join(root, "a/api"), "main", ""), "completed")
	b.until(`row.isConnected && scrollY > 100`)

	b.open(server.URL + "/runs/" + id)
	b.sees("#repeat", "already reviewed")
}

func TestACancelledRunShowsWhatItFoundAndWhatItDidNotRead(t *testing.T) {
	repo, model, cli := setUp(t, shop(), "CLAWPATCH_SHUTDOWN_GRACE_MS=100")
	server, b := servetest.Start(t, cli), newBrowser(t)
	model.HoldIf(func(call harness.Call) bool { return call.Reads("tax/tax.go") })
	id := server.Submit(repo.Dir, "main", "")
	b.open(server.URL + "/runs/" + id)
	b.sees("#progress", "8/9")
	b.click(`form[action$="/cancel"] button`)
	b.sees("#state", "cancelled")
	b.sees("h3", "Total skips the first price")
	b.sees("#gaps", "Go package tax")
	b.shoot("cancelled")
	if run := server.Run(id); run.Verdict != "" || run.Coverage.Complete || len(run.Findings) != 1 {
		t.Errorf("the API has the verdict %q, %d findings and the coverage %+v", run.Verdict, len(run.Findings), run.Coverage)
	}
	server.Get("/v1/runs/"+id+"/report").Want(http.StatusOK, "Total skips the first price")
}

func TestARunWhoseReviewerFailsSaysSoAndCanBeRunAgain(t *testing.T) {
	repo, model, cli := setUp(t, harness.Packages(1), "CLAWPATCH_RETRY_DELAY_MS=600000")
	model.Handle("", func(harness.Call) harness.Reply {
		return harness.Reply{Status: http.StatusNotFound, Content: "no such model"}
	})
	server, b := servetest.Start(t, cli), newBrowser(t)
	id := server.Submit(repo.Dir, "main", "")
	b.open(server.URL + "/runs/" + id)
	b.sees("#reason", "no such model")
	b.sees("#next", server.Run(id).NotBefore.Format("15:04:05"))
	b.shoot("waiting")
	server.Kill()

	server = servetest.Start(t, cli.WithEnv("CLAWPATCH_MAX_ATTEMPTS=1"))
	id = server.Await(server.Submit(repo.Dir, "main", ""), queue.Failed).ID
	b.open(server.URL + "/runs/" + id)
	b.sees("#no-findings", "Nothing was reviewed")
	b.shoot("failed")
	model.Handle("", nil)
	gate := model.Hold()
	b.doubleClick(`form[action$="/again"] button`)
	b.sees("#state", "running")
	// A slower second click lands on the next page, and must miss its Cancel.
	b.until(`document.querySelector("form[action$=cancel]").getBoundingClientRect().right < sessionStorage.clickedFrom`)
	gate.Release()
	b.sees("#state", "verdict: fail")
	for runs := 3; runs <= 4; runs++ {
		if got := len(server.Runs("")); got != runs {
			t.Fatalf("%d runs, want %d", got, runs)
		}
		b.until("(setTimeout(() => history.back()), true)")
		b.sees("#state", "failed")
		b.click(`form[action$="/again"] button`)
		b.sees("#repeat", "already reviewed")
	}
}

func TestARunsFindingsCanBeFilteredAndADoubleClickStoresOneNote(t *testing.T) {
	files := harness.Packages(60)
	files["tax/tax.go"] = "package tax\n\n// BUG(low): The rate is rounded twice\nconst Rate = 19\n"
	repo, _, cli := setUp(t, files)
	server, b := servetest.Start(t, cli), newBrowser(t)
	b.open(server.URL + "/runs/" + server.Await(server.Submit(repo.Dir, "main", ""), queue.Completed).ID)
	shows := func(count int) {
		t.Helper()
		b.until(fmt.Sprintf(`document.querySelectorAll(".finding").length === %d`, count))
	}
	shows(50)
	b.click(`a[href*="page=2#"]`)
	shows(11)
	b.fill("[name=q]", "nothing has this\r")
	b.sees("#no-findings", "No finding matches")
	b.until(`(document.querySelector("[name=q]").value = "", true)`)
	b.fill("[name=severity]", "low")
	b.click("form.search button")
	shows(1)
	b.fill("[name=note]", "It is the law.")
	b.doubleClick("[value=wont-fix]")
	b.sees("#findings", "60 open, 1 dismissed")
	shows(1)
	b.until(`document.querySelectorAll(".history").length === 1 && document.querySelector("[value=wont-fix]").disabled`)
	b.shoot("filtered")
}

func TestOneCauseOfAGapIsListedOnce(t *testing.T) {
	repo, model, cli := setUp(t, harness.Packages(30), "CLAWPATCH_MAX_ATTEMPTS=1", "CLAWPATCH_REVIEW_RETRIES=0")
	server, b := servetest.Start(t, cli), newBrowser(t)
	for cause, reply := range map[string]harness.Reply{
		"no such model": {Status: http.StatusNotFound, Content: "no such model"}, "malformed": {Content: "Looks fine."},
		"wrong key": {Status: http.StatusUnauthorized, Content: "wrong key"},
	} {
		model.Handle("", func(harness.Call) harness.Reply { return reply })
		b.open(server.URL + "/runs/" + server.Await(server.Submit(repo.Dir, "main", ""), queue.Failed).ID)
		b.sees("#gaps", cause)
		b.shoot("gaps " + cause)
		said, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`[...document.querySelectorAll("#summary, #gaps")].map(e => e.innerText).join()`))
		if err != nil || strings.Count(said, cause) != 1 {
			t.Errorf("the page says: %s (%v)", said, err)
		}
	}
}

func TestTheFormMakesOneRunAndKeepsItsErrors(t *testing.T) {
	repo, _, cli := setUp(t, harness.Packages(1))
	server, b := servetest.Start(t, cli), newBrowser(t)
	b.open(server.URL)
	b.click("summary")
	b.fill("[name=repo]", repo.Dir+"p")
	b.fill("[name=head]", "main\r")
	b.sees("form [role=alert]", "does not list this repository")
	b.until(fmt.Sprintf(`document.querySelector("[name=repo]").value === %q && document.querySelector("#known option").value === %q`, repo.Dir+"p", repo.Dir))
	b.shoot("form")
	// The list under the form stays live, though the page's address is now that of a POST.
	b.sees("#run-"+server.Submit(repo.Dir, "main", ""), "completed")

	// A double click sends the form twice, and the browser follows only the second answer.
	b.until(fmt.Sprintf(`(form => {
		form.repo.value = %q;
		fetch(form.action, {method: "POST", body: new URLSearchParams(new FormData(form))}).then(() => form.requestSubmit());
		return true;
	})(document.querySelector("details form"))`, repo.Dir))
	b.sees("#state", "completed")
	if runs := server.Runs(""); len(runs) != 2 {
		t.Errorf("%d runs, want 2", len(runs))
	}
}

func TestLocksThatAKilledRunLeftAreListedWithTheirRun(t *testing.T) {
	repo, model, cli := setUp(t, shop(), "CLAWPATCH_SHUTDOWN_GRACE_MS=600000")
	server, gate := servetest.Start(t, cli), model.Hold()
	id := server.Submit(repo.Dir, "main", "")
	gate.WaitFor(8)
	server.Do(http.MethodPost, "/v1/runs/"+id+"/cancel", "").Want(http.StatusOK)
	server.Kill()
	server = servetest.Start(t, cli)
	server.Await(id, queue.Cancelled)

	b := newBrowser(t)
	b.open(server.URL + "/locks")
	b.until(fmt.Sprintf(`[...document.querySelectorAll("tr")].filter(row => row.querySelector('.stale') && row.querySelector('a[href="/runs/%s"]') &&
		row.textContent.includes("as long as the kernel says")).length >= 8`, id))
	b.shoot("stale-locks")
}

func TestCodeInAFindingIsShownAsCodeAndCountsFollowTriage(t *testing.T) {
	repo, model, cli := setUp(t, harness.Packages(1))
	const markup = `<img src=x onerror="document.title='taken'">`
	model.Handle("", func(harness.Call) harness.Reply {
		first := harness.NewFinding("high", "`Total` reads past the end", "pkg000/pkg000.go", 4)
		first.Reasoning = "It returns `" + markup + "`:\n\n```go\nreturn a[1] // </pre>" + markup + "\n```\n\n[Not a link](javascript:alert(1))"
		return harness.ReviewReply(first, harness.NewFinding("low", "The package has no comment", "pkg000/pkg000.go", 1))
	})
	server, b := servetest.Start(t, cli), newBrowser(t)
	id := server.Await(server.Submit(repo.Dir, "main", ""), queue.Completed).ID
	b.open(server.URL + "/runs/" + id)
	b.sees("h3 code", "Total")
	b.sees(".prose code", markup)
	b.sees(".prose pre", "</pre>"+markup)
	b.until("!document.querySelector('main img, .prose a') && !document.querySelector('main').textContent.includes('`')")

	b.sees("#findings", "2 open")
	b.click("[value=wont-fix]")
	b.sees("#findings", "1 open, 1 dismissed")
	b.sees("#summary", "1 unresolved finding(s) below high")
	b.shoot("triaged")
	if report := server.Get("/v1/runs/" + id + "/report").Body; !strings.Contains(report, "1 unresolved finding(s) below high") {
		t.Errorf("the report does not follow the decision:\n%s", report)
	}
}
