package dashboard_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/postgres"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestALoginCarriesOnWithTheLinkOrTheForm(t *testing.T) {
	repo, _, cli := setUp(t, harness.Packages(1), "CLAWPATCH_API_TOKEN="+token)
	server, b := servetest.Start(t, cli), newBrowser(t)
	server.Token = token
	id := server.Await(server.Submit(repo.Dir, "main", ""), queue.Completed).ID

	b.open(server.URL + "/v1/runs/" + id + "/report?format=html")
	b.fill("[name=token]", token+"\r")
	b.sees(".finding .title", "reads past the end")

	b.open(server.URL + "/runs/" + id)
	const note = `It is "checked" <above> & café`
	b.fill("[name=note]", note)
	b.until(`(window.out ??= fetch("/logout", {method: "POST"}).then(() => window.loggedOut = true), window.loggedOut)`)
	b.click("[value=false-positive]")
	b.sees("form", "sent once you log in")
	b.fill("[name=token]", "wrong\r")
	b.sees("[role=alert]", "not the token")
	b.fill("[name=token]", token+"\r")
	b.sees(".history", "false-positive: "+note)
}

func TestACookieIsRefusedAfterItsLogoutByEveryServer(t *testing.T) {
	for _, backEnd := range []string{"files", "postgres"} {
		t.Run(backEnd, func(t *testing.T) {
			_, _, cli := setUp(t, harness.Packages(1), "CLAWPATCH_API_TOKEN="+token)
			if backEnd == "postgres" {
				cli = cli.WithEnv("CLAWPATCH_DATABASE_URL=" + postgres.NewDatabase(t))
			}
			first, second := servetest.Start(t, cli), servetest.Start(t, cli)
			logIn := func() string {
				response := first.Do(http.MethodPost, "/login", "token="+token, "Content-Type: application/x-www-form-urlencoded")
				cookie, _, _ := strings.Cut(response.Header.Get("Set-Cookie"), ";")
				return "Cookie: " + cookie
			}
			ended, other := logIn(), logIn()
			second.Do(http.MethodGet, "/v1/runs", "", ended).Want(http.StatusOK)
			first.Do(http.MethodPost, "/logout", "", ended).Want(http.StatusSeeOther)
			for _, server := range []*servetest.Server{first, second} {
				server.Do(http.MethodGet, "/v1/runs", "", ended).Want(http.StatusUnauthorized)
				server.Do(http.MethodGet, "/", "", ended, "Accept: text/html").Want(http.StatusSeeOther)
				server.Do(http.MethodGet, "/", "", other).Want(http.StatusOK)
			}
		})
	}
}
