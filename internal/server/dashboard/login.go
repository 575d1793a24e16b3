package dashboard

import (
	"net/http"
	"net/url"

	"github.com/clawrun/clawrun/internal/server/auth"
)

type loginView struct {
	Next    string
	Refused bool
	// Resend is set if the login interrupted a form, whose fields are in Carried.
	Resend  bool
	Carried url.Values
}

func (d *dashboard) loginForm(w http.ResponseWriter, r *http.Request) error {
	next := auth.LocalPath(r.FormValue("next"))
	if !d.guards.NeedsLogin() {
		return seeOther(w, r, next)
	}
	return render(d, w, http.StatusOK, "login.html", "Log in", loginView{Next: next})
}

// loginFirst answers a form that was sent with no session, and keeps what was typed into it.
func (d *dashboard) loginFirst(w http.ResponseWriter, r *http.Request) error {
	return render(d, w, http.StatusUnauthorized, "login.html", "Log in", loginView{Next: r.URL.RequestURI(), Resend: true, Carried: carried(r)})
}

func carried(r *http.Request) url.Values {
	fields := url.Values{}
	for name, values := range r.PostForm {
		if name != "token" && name != "next" && name != "resend" {
			fields[name] = values
		}
	}
	return fields
}

func (d *dashboard) login(w http.ResponseWriter, r *http.Request) error {
	view := loginView{Next: auth.LocalPath(r.PostFormValue("next")), Resend: r.PostForm.Has("resend"), Carried: carried(r), Refused: true}
	switch {
	case !d.guards.Login(w, r, r.PostFormValue("token")):
		return render(d, w, http.StatusUnauthorized, "login.html", "Log in", view)
	case view.Resend:
		// With this status the browser sends the same fields again.
		http.Redirect(w, r, view.Next, http.StatusTemporaryRedirect)
		return nil
	default:
		return seeOther(w, r, view.Next)
	}
}

func (d *dashboard) logout(w http.ResponseWriter, r *http.Request) error {
	if err := d.guards.Logout(w, r); err != nil {
		return err
	}
	return seeOther(w, r, auth.LoginPath)
}
