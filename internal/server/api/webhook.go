package api

import (
	"errors"
	"net/http"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/server/intake"
	"github.com/clawrun/clawrun/internal/server/service"
)

func (a api) webhook(kind forge.Kind) handler {
	return func(w http.ResponseWriter, r *http.Request) error { return a.receive(w, r, kind) }
}

func (a api) receive(w http.ResponseWriter, r *http.Request, kind forge.Kind) error {
	receipt, err := intake.Webhook(a.Service, kind, r)
	switch {
	case errors.Is(err, intake.ErrSignature):
		refuse(w, service.Problem{Status: http.StatusUnauthorized, Code: "bad-signature", Message: err.Error()})
		return nil
	case err != nil:
		return err
	case receipt.Ignored != "":
		return reply(w, http.StatusOK, receipt)
	default:
		return reply(w, http.StatusAccepted, receipt)
	}
}
