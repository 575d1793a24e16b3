package dashboard

import (
	"net/http"

	"github.com/clawrun/clawrun/internal/server/auth"
)

type loginView struct {
	Next    string
	Refused bool
}

func (d *dashboard) loginForm(w http.ResponseWriter, r *http.Request) error {
	next := auth.LocalPath(r.FormValue("next"))
	if !d.guards.NeedsLogin() {
		return seeOther(w, r, next)
	}
	return render(d, w, http.StatusOK, "login.html", "Log in", loginView{Next: next})
}

func (d *dashboard) login(w http.ResponseWriter, r *http.Request) error {
	next := auth.LocalPath(r.PostFormValue("next"))
	if d.guards.Login(w, r, r.PostFormValue("token")) {
		return seeOther(w, r, next)
	}
	return render(d, w, http.StatusUnauthorized, "login.html", "Log in", loginView{Next: next, Refused: true})
}

func (d *dashboard) logout(w http.ResponseWriter, r *http.Request) error {
	d.guards.Logout(w, r)
	return seeOther(w, r, auth.LoginPath)
}
