// Package dashboard is the server's pages. They are rendered here, work without
// JavaScript, and load nothing from elsewhere; one script keeps the open page current.
package dashboard

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"sync"

	"github.com/clawrun/clawrun/internal/server/auth"
	"github.com/clawrun/clawrun/internal/server/service"
)

//go:embed pages assets
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(templateFuncs()).ParseFS(files, "pages/*.html"))
})

type dashboard struct {
	service *service.Service
	guards  *auth.Guard
}

// Mount adds the pages to mux, each behind its guard.
func Mount(mux *http.ServeMux, s *service.Service, guards *auth.Guard) {
	d := &dashboard{service: s, guards: guards}
	page := func(serve handler) http.Handler { return guards.Pages(d.handle(serve), d.handle(d.loginFirst)) }
	mux.Handle("GET /{$}", page(d.runs))
	mux.Handle("POST /runs", page(d.submit))
	mux.Handle("GET /runs/{id}", page(d.run))
	mux.Handle("POST /runs/{id}/cancel", page(d.cancel))
	mux.Handle("POST /runs/{id}/findings/{finding}", page(d.triageInRun))
	mux.Handle("GET /runs/{id}/findings/{finding}/transcript", page(d.transcriptInRun))
	mux.Handle("POST /runs/{id}/again", page(d.again))
	mux.Handle("GET /repos", page(d.repos))
	mux.Handle("GET /repos/{id}", page(d.repo))
	mux.Handle("GET /repos/{id}/lessons", page(d.lessons))
	mux.Handle("POST /repos/{id}/lessons", page(d.forgetLesson))
	mux.Handle("GET /stats", page(d.outcomes))
	mux.Handle("POST /repos/{id}/findings/{finding}", page(d.triageInRepo))
	mux.Handle("GET /repos/{id}/findings/{finding}/transcript", page(d.transcriptInRepo))
	mux.Handle("GET /locks", page(d.locks))
	mux.Handle("GET "+auth.LoginPath, guards.Open(d.handle(d.loginForm)))
	mux.Handle("POST "+auth.LoginPath, guards.Open(d.handle(d.login)))
	mux.Handle("POST /logout", guards.Open(d.handle(d.logout)))
	mux.Handle("GET /assets/{name}", guards.Open(http.FileServerFS(files)))
}

type handler func(http.ResponseWriter, *http.Request) error

// handle bounds and reads a form, and shows an error as a page.
func (d *dashboard) handle(serve handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, service.MaxRequestBytes)
		problem := service.Problem{Status: http.StatusBadRequest, Message: "The form is malformed, or larger than 64 KiB."}
		if r.ParseForm() == nil {
			err := serve(w, r)
			if err == nil {
				return
			}
			problem = d.service.Explain(err)
		}
		if render(d, w, problem.Status, "problem.html", http.StatusText(problem.Status), problem) != nil {
			http.Error(w, problem.Message, problem.Status)
		}
	})
}

// page is what every template is given.
type page[T any] struct {
	Title     string
	CanLogOut bool
	Content   T
}

// render sends nothing unless the whole page could be made.
func render[T any](d *dashboard, w http.ResponseWriter, status int, name, title string, content T) error {
	var out bytes.Buffer
	data := page[T]{Title: title, CanLogOut: d.guards.NeedsLogin() && name != "login.html", Content: content}
	if err := templates().ExecuteTemplate(&out, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = out.WriteTo(w) // The client may have gone.
	return nil
}

func seeOther(w http.ResponseWriter, r *http.Request, path string) error {
	http.Redirect(w, r, path, http.StatusSeeOther)
	return nil
}
