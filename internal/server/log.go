package server

import (
	"io"
	"log/slog"

	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/config"
)

// newLogger masks secrets in every text, so that no caller has to remember to.
func newLogger(out io.Writer, level slog.Level, settings *config.Live) *slog.Logger {
	redact := func(_ []string, attr slog.Attr) slog.Attr {
		if _, isError := attr.Value.Any().(error); isError || attr.Value.Kind() == slog.KindString {
			attr.Value = slog.StringValue(checks.Redact(settings.Current().Redact(attr.Value.String())))
		}
		return attr
	}
	return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level, ReplaceAttr: redact}))
}
