// Package dashboard_test drives the server's pages in Chromium.
package dashboard_test

import (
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

const token = "made-up-token-for-the-dashboard"

func shop() harness.Files {
	files := harness.Files{"cart/cart.go": `package cart

// Total adds up the prices in a cart.
func Total(prices []int) (total int) {
	for i := 1; i < len(prices); i++ { // BUG(high): Total skips the first price
		total += prices[i]
	}
	return total
}
`}
	for _, name := range []string{"auth", "billing", "catalog", "orders", "search", "shipping", "stock", "tax"} {
		files[name+"/"+name+".go"] = "package " + name + "\n"
	}
	return files
}

func setUp(t *testing.T, files harness.Files, env ...string) (*harness.Repo, *harness.Model, *harness.CLI) {
	repo, model, dir := harness.NewRepo(t, files), harness.NewModel(t), harness.TempDir(t)
	named := filepath.Join(harness.TempDir(t), "shop")
	harness.Must(t, os.Rename(repo.Dir, named))
	repo.Dir = named
	cli := harness.NewCLI(t, dir, model.Env()...).WithEnv("CLAWPATCH_STATE_DIR="+dir, "CLAWPATCH_ALLOWED_REPOS="+repo.Dir)
	return repo, model, cli.WithEnv(env...)
}

func TestARunIsFollowedThroughAKillAndTriaged(t *testing.T) {
	repo, model, cli := setUp(t, shop(), "CLAWPATCH_API_TOKEN="+token)
	server, b := servetest.Start(t, cli), newBrowser(t)

	b.do(chromedp.Navigate(server.URL))
	b.fill("[name=token]", "wrong\r")
	b.sees("[role=alert]", "not the token")
	b.shoot("login")
	b.fill("[name=token]", token+"\r")
	b.sees("#live", "No runs")

	slow := model.HoldIf(func(call harness.Call) bool { return call.Reads("cart/cart.go") || call.Reads("orders/orders.go") })
	others := model.HoldIf(func(call harness.Call) bool { return !call.Reads("cart/cart.go") && !call.Reads("orders/orders.go") })
	b.click("summary")
	b.fill("[name=repo]", repo.Dir)
	b.fill("[name=head]", "main\r")
	b.sees("#progress", "0/9")
	b.click(`nav a[href="/locks"]`)
	b.sees("td", "L2: the holder still has its kernel lock")
	b.shoot("locks")
	b.click(`td a[href^="/runs/"]`)
	b.sees("#state", "running")
	others.Release()
	b.sees("#progress", "7/9")
	b.until(`document.querySelectorAll(".bar.open").length === 2`)

	// The page is not reloaded from here on: it follows the redeploy by itself.
	b.until("window.sameDocument = true")
	server.Kill()
	b.until(`!document.getElementById("offline").hidden`)
	server = servetest.StartOn(t, cli, strings.TrimPrefix(server.URL, "http://"))
	b.sees(".took-over", "rule L2")
	b.until(`document.querySelectorAll(".bar .takeover").length === 2 && document.querySelectorAll(".bar.lost").length === 2`)
	slow.Release()
	b.sees("#state", "verdict: fail")
	b.sees("pre .cited", "for i := 1")
	b.until(`window.sameDocument && document.getElementById("offline").hidden`)
	b.shoot("run")

	b.fill("[name=note]", "The first is the deposit.")
	b.click("[value=false-positive]")
	b.sees(".settled .history", "false-positive: The first is the deposit.")
	server.Token = token
	if run := server.Run(server.Runs("")[0].ID); len(run.Resolved) != 1 {
		t.Errorf("the API has %d resolved findings, want 1", len(run.Resolved))
	}

	b.click("nav .brand")
	b.sees("td", "completed")
	b.shoot("runs")
	b.click("nav button")
	b.sees("h1", "Log in")
}

func TestMarkupStaysTextAndARunCanBeCancelled(t *testing.T) {
	const markup = `<img src=x onerror="document.title='taken'"><script>document.title='taken'</script>`
	repo, model, cli := setUp(t, harness.Files{"<b>a/a.go": "package a\n\n// BUG(low): " + markup + "\n"})
	server, b := servetest.Start(t, cli), newBrowser(t)
	id := server.Submit(repo.Dir, repo.Head(), "")
	server.Await(id, queue.Completed)

	b.do(chromedp.Navigate(server.URL + "/runs/" + id))
	b.sees("h3", markup)
	b.sees("pre", markup)
	b.until(`!document.querySelector("main img, main script") && document.title !== "taken"`)
	b.do(chromedp.EmulateViewport(390, 800))
	b.until("document.documentElement.scrollWidth <= innerWidth")
	b.shoot("narrow")

	gate := model.Hold()
	id = server.Submit(repo.Dir, repo.Commit("more", harness.Packages(12)), "")
	gate.WaitFor(1)
	b.do(chromedp.Navigate(server.URL + "/runs/" + id))
	b.click(`form[action$="/cancel"] button`)
	b.sees("#state", "stopping")
	b.sees("#state", "cancelled")
}

func TestPagesAreGuarded(t *testing.T) {
	repo, _, cli := setUp(t, shop(), "CLAWPATCH_API_TOKEN="+token)
	server := servetest.Start(t, cli)
	server.Token = ""
	const form, html = "Content-Type: application/x-www-form-urlencoded", "Accept: text/html"
	for _, path := range []string{"/", "/locks", "/runs/x", "/repos", "/repos/x", "/runs/x/findings/y/transcript", "/repos/x/findings/y/transcript"} {
		server.Do(http.MethodGet, path, "", html).Want(http.StatusSeeOther)
	}
	for _, path := range []string{"/runs", "/runs/x/cancel", "/runs/x/again", "/runs/x/findings/y", "/repos/x/findings/y"} {
		server.Do(http.MethodPost, path, "", form).Want(http.StatusUnauthorized)
	}
	login := server.Do(http.MethodPost, "/login", "next=//elsewhere.invalid&token="+token, form).Want(http.StatusSeeOther)
	if next := login.Header.Get("Location"); next != "/" {
		t.Errorf("the login leads to %q", next)
	}

	server.Token = token
	server.Do(http.MethodPost, "/runs", "head=main&repo="+repo.Dir, form, "Sec-Fetch-Site: cross-site").Want(http.StatusForbidden)
	server.Do(http.MethodPost, "/runs", "head=main&repo=/not/allowed", form).Want(http.StatusForbidden, "CLAWPATCH_ALLOWED_REPOS")
	server.Do(http.MethodPost, "/runs", "repo="+strings.Repeat("x", 70<<10), form).Want(http.StatusBadRequest, "64 KiB")
	server.Do(http.MethodGet, "/runs/nope", "").Want(http.StatusNotFound)
	server.Do(http.MethodGet, "/?status=nope", "").Want(http.StatusBadRequest, "queued")
	if runs := server.Runs(""); len(runs) != 0 {
		t.Errorf("%d runs were accepted", len(runs))
	}
}
