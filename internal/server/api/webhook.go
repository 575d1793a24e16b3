package api

import (
	"errors"
	"net/http"

	"github.com/clawrun/clawrun/internal/server/intake"
	"github.com/clawrun/clawrun/internal/server/service"
)

func (a api) webhook(w http.ResponseWriter, r *http.Request) error {
	receipt, err := intake.Webhook(a.Service, r)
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
